"""What each of the fast preset's shortcuts costs, measured on the compact model.

Run as `egotwin eval --only shortcuts --cache CACHE`.
"""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.head_centric import from_features
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.prompt_table import PROMPTS, attempts
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.evaluation.studies.scales import row
from egotwin_demo.model.placement import is_heavy
from egotwin_demo.model.video_vae import video_condition
from egotwin_demo.pipeline.generation.window import Window
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.sampling.asynchronous import lockstep
from egotwin_demo.sampling.sampler import Sample, denoise_along
from egotwin_demo.sampling.shortcuts import EXACT, FAST, Shortcuts
from egotwin_demo.training.shards import read_shard, shard_paths

# The shortcuts, the share of the steps, and whether in FP8.
VARIANTS = {
    "none": (EXACT, 1, False),
    "half the steps, DDIM": (EXACT, 0.5, False),
    "half the steps, DPM-Solver++(2M)": (Shortcuts(second_order=True), 0.5, False),
    "guidance interval": (Shortcuts(guided_above=FAST.guided_above), 1, False),
    "step caching": (Shortcuts(cached_between=FAST.cached_between), 1, False),
    "FP8": (EXACT, 1, True),
    "all four": (FAST, 0.5, True),
}
CLIPS = 6


def in_fp8(rows: torch.Tensor) -> torch.Tensor:
    scale = rows.abs().amax(-1, keepdim=True).clamp_min(1e-12) / torch.finfo(torch.float8_e4m3fn).max
    return (rows / scale).to(torch.float8_e4m3fn).to(rows.dtype) * scale


def compact(fp8: bool) -> Models:
    """A CPU has no FP8 kernels, so weights and inputs are rounded by the row, as torchao rounds them."""
    models = Models(WEIGHTS)
    for name, module in models.dit.named_modules():
        if fp8 and is_heavy(module, name):
            module.weight.copy_(in_fp8(module.weight))
            module.register_forward_pre_hook(lambda _, given: in_fp8(given[0]))
    return models


def motion() -> Table:
    prompts = [(action, prompt) for action, own in PROMPTS["tuning"].items() for prompt in own]
    table = Table(f"Motion alone, from 20 steps, on {len(prompts)} prompts", [])
    for name, (shortcuts, share, fp8) in VARIANTS.items():
        if name != "step caching":  # it skips layers that only video passes through
            with patch("egotwin_demo.pipeline.generation.window.EXACT", shortcuts):
                made = attempts(Candidate(compact(fp8), steps=round(20 * share)), prompts)
            table.rows[name] = row([a.action for a in made], [a.motion for a in made])
    return table


def video(cache: Path) -> Table:
    """As a large model is sampled: 50 steps in lockstep, with guidance on both modalities."""
    clips, captions = read_shard(shard_paths(Path(cache, "held_out/clips"))[0])
    windows = read_shard(shard_paths(Path(cache, "held_out/windows"))[0])[0]["features"]
    request, made = Request(prompt="any", out="-", motion_only=True, video_scale=2, motion_scale=2), {}
    table = Table(f"Video and motion, from 50 steps, on {CLIPS} held-out clips", [])
    for name, (shortcuts, share, fp8) in VARIANTS.items():
        models, made[name] = compact(fp8), []
        for clip in range(CLIPS):
            true = from_features(windows[clips["window"][clip]].astype(float))[0]
            window = Window(models, true[:1], detect_contacts(true)[:1])
            draft = video_condition(models.config.dit, models.video_vae, torch.tensor(clips["draft"][[clip]]))
            given = replace(window.conditions(captions[clip][-1], request), draft=draft, shortcuts=shortcuts)
            noise = Sample.noise(models.config.dit, torch.Generator().manual_seed(clip), models.device)
            sample = denoise_along(models.dit, noise, given, lockstep(round(50 * share)), lambda: None)
            frames = models.video_vae.decode(sample.video)[0].clamp(0, 255).numpy()
            made[name].append((frames, window.decoded(sample)[0].positions))
        frames, joints = map(np.array, zip(*made[name], strict=True))
        exact_frames, exact_joints = map(np.array, zip(*made["none"], strict=True))
        table.rows[name] = {
            "Pixels moved, of 255": mean_of(np.abs(frames - exact_frames).mean((1, 2, 3, 4))),
            "Joints moved, cm": mean_of(100 * np.linalg.norm(joints - exact_joints, axis=-1).mean((1, 2))),
            "Error to the true video, of 255": mean_of(
                np.abs(frames - clips["video"][:CLIPS]).mean((1, 2, 3, 4))
            ),
        }
    return table


def run(options: EvalOptions) -> None:
    with torch.no_grad():
        print(video(options.cache), flush=True)
        print(motion())
