"""The paper's baseline and three ablations, each trained at one small budget, beside the compact model.

Run as `egotwin eval --only ablations --cache CACHE --out RUNS`. A rerun resumes.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from egotwin_demo.body.constraints import Constraints
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.head_centric import FEATURE_COUNT
from egotwin_demo.evaluation.evaluators import Evaluators
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.paper_table import PaperMetrics, read_trials
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.model.config import DitConfig, ModelConfig, VaeConfig, save_config
from egotwin_demo.model.dit import Noisy
from egotwin_demo.model.video_vae import first_frame_only
from egotwin_demo.pipeline.generation.window import Window
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.sampling.schedule import add_noise
from egotwin_demo.scene.pictures import resized
from egotwin_demo.training.commands import train
from egotwin_demo.training.options import WORD_VECTORS, TrainOptions

SMALL = ModelConfig(
    dit=DitConfig(layers=6, heads=2, video_pixels=64, motion_layers=3, motion_width=128, anchor=False),
    motion_vae=VaeConfig(FEATURE_COUNT, 48, (128, 128, 128), (1, 1, 1)),
)
# Whether the features are root-centric, and the DiT's switches.
VARIANTS = {
    "VidMLD": (True, {"interaction_mask": False, "shared_timestep": True}),
    "root-centric": (True, {}),
    "no interaction mask": (False, {"interaction_mask": False}),
    "one timestep": (False, {"shared_timestep": True}),
    "the paper's design": (False, {}),
}
# Steps, batch size and learning rate.
BUDGETS = {"motion-vae": (1200, 48, 2e-3), "text-to-motion": (700, 96, 2e-3), "joint": (700, 8, 2e-3)}


def run_stage(stage: str, cache: Path, folder: Path) -> None:
    steps, batch, rate = BUDGETS[stage]
    train(TrainOptions(stage=stage, cache=cache, out=folder, steps=steps, batch=batch, learning_rate=rate))


def train_all(cache: Path, runs: Path) -> None:
    """The switches of the DiT do nothing before the joint stage, so variants share the first two."""
    for name, (root_centric, switches) in VARIANTS.items():
        base, folder = runs / ("root" if root_centric else "head"), runs / name
        config = replace(SMALL, root_centric=root_centric)
        if not folder.exists():
            base.mkdir(parents=True, exist_ok=True)
            save_config(config, base)
            shutil.copyfile(WEIGHTS / "video_vae.safetensors", base / "video_vae.safetensors")
            for stage in ("motion-vae", "text-to-motion"):
                if not (base / f"samples/{stage}.png").exists():
                    run_stage(stage, cache, base)
            shutil.copytree(base, folder)
            save_config(replace(config, dit=replace(config.dit, **switches)), folder)
        run_stage("joint", cache, folder)


def cross_modal_gains(models: Models, trials: list) -> dict:
    """How much lower each modality's denoising error is beside its own clip's other half than a stranger's.

    It needs no sampling and no feature network, so it shows smaller effects than the nine metrics do.
    """
    config, generator = models.config, torch.Generator().manual_seed(0)
    frames = torch.from_numpy(resized(np.array([trial.video for trial in trials]), config.dit.video_pixels))
    features = [config.representation.to_features(t.motion, detect_contacts(t.motion)) for t in trials]
    clean = (
        models.video_vae.encode(frames),
        models.motion_vae.encode(torch.tensor(np.array(features)).float()),
    )
    known = torch.cat(
        [
            Window(models, t.motion[:1], detect_contacts(t.motion)[:1]).constrained(Constraints.none(0))
            for t in trials
        ]
    )
    text, t = models.text_encoder([trial.caption for trial in trials]), torch.full((len(trials),), 600)
    (video, v_video), (motion, v_motion) = (
        add_noise(x, torch.randn(x.shape, generator=generator), t) for x in clean
    )
    own = Noisy(video, t, first_frame_only(clean[0])), Noisy(motion, t, known)
    strangers = [Noisy(*(part.roll(1, 0) for part in modality)) for modality in own]

    def errors(video: Noisy, motion: Noisy) -> list:
        return [
            (v - true).square().flatten(1).mean(1)
            for v, true in zip(models.dit(text, video, motion), (v_video, v_motion), strict=True)
        ]

    matched = errors(*own)
    crossed = errors(own[0], strangers[1])[0], errors(strangers[0], own[1])[1]
    return {
        "Video error": mean_of(matched[0].numpy()),
        "Video's gain from motion, %": mean_of((100 * (1 - matched[0] / crossed[0])).numpy()),
        "Motion's gain from video, %": mean_of((100 * (1 - matched[1] / crossed[1])).numpy()),
    }


@torch.no_grad()
def measure(cache: Path, runs: Path) -> None:
    small = {name: Models(runs / name) for name in VARIANTS}
    trials = read_trials(cache / "held_out")
    rows = {name: cross_modal_gains(models, trials) for name, models in small.items()}
    print(Table(f"Denoising {len(trials)} held-out clips at t = 600", [], rows), flush=True)
    metrics = PaperMetrics(cache / "held_out", Evaluators.load(WEIGHTS, WORD_VECTORS), 1000, None, None)
    print(
        metrics.table(
            {
                name: Candidate(models)
                for name, models in (small | {"compact": load_models("compact")}).items()
            }
        )
    )


def run(options: EvalOptions) -> None:
    assert options.out is not None
    train_all(options.cache, options.out)
    measure(options.cache, options.out)
