"""The paper's model, sampled the plain way and ours. Without a GPU it is scaled down, and says so."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from egotwin_demo.bench.baseline import Baseline, diffusers_rotary, diffusers_twin
from egotwin_demo.bench.meter import seconds_of
from egotwin_demo.bench.random_base import FULL_SIZE, scaled_down, write_random_base
from egotwin_demo.bench.workloads import Workloads
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation.report import Figure, Row, Table
from egotwin_demo.model.base_model import paper_config
from egotwin_demo.model.cogvideox import is_motion, load_cogvideox
from egotwin_demo.model.config import PAPER_DIT, DitConfig, ModelConfig
from egotwin_demo.model.constraints import CONSTRAINT_CHANNELS
from egotwin_demo.model.device import best_device, fast_precision, weight_dtype
from egotwin_demo.model.dit import Dit, Noisy
from egotwin_demo.model.embeddings import video_rotary
from egotwin_demo.model.placement import can_compile, compile_blocks, free_gb, has_fp8, plan_for, to_fp8
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.large_models import unload_large_model
from egotwin_demo.pipeline.loading import base_for_this_device
from egotwin_demo.pipeline.request import Request
from egotwin_demo.sampling.asynchronous import lockstep
from egotwin_demo.sampling.guidance import TextEmbeddings
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.sampling.shortcuts import EXACT, FAST, Shortcuts

SMALL_DIT = replace(
    PAPER_DIT, layers=6, heads=3, time_width=64, text_tokens=16, text_width=64, video_pixels=128
)
# Dense bf16, as NVIDIA states it for the SXM cards.
_PEAK_TFLOPS = {"H100 80GB HBM3": 989, "H200": 989, "A100": 312}
_CONTEXT_GB = 0.8  # which CUDA itself takes of a card, outside torch's cap


def pass_tflop(config: DitConfig) -> float:
    tokens = config.text_tokens + math.prod(config.token_grid)
    matrices = (4 + 2 * config.feed_forward_ratio) * config.width**2
    return config.layers * (2 * tokens * matrices + 4 * tokens**2 * config.width) / 1e12


def _timed(work: Callable[[], Any], device: torch.device) -> float:
    def to_the_end() -> None:
        work()
        torch.get_device_module(device).synchronize()

    torch.get_device_module(device).synchronize()
    return seconds_of(to_the_end)


def random_dit(base: Path, config: DitConfig, device: torch.device) -> Dit:
    """A new motion branch starts silent, and would show no difference between two ways to run it."""
    torch.manual_seed(0)
    with torch.device("meta"):
        shapes = {name: t for name, t in Dit(config).state_dict().items() if is_motion(name)}
    motion = {
        name: torch.randn(t.shape) * 0.7 * t.shape[-1] ** -0.5 + (t.ndim == 1 and "weight" in name)
        for name, t in shapes.items()
    }
    return load_cogvideox(base, config, motion, weight_dtype(device)).to(device)


class Sampling:
    """One text, noise and first frame, for every way of sampling."""

    def __init__(self, config: ModelConfig, device: torch.device) -> None:
        self.steps, self.device, dit = config.steps, device, config.dit
        self.noise = Sample.noise(dit, torch.Generator().manual_seed(0), device)
        words = TextEmbeddings(*torch.randn(2, 1, dit.text_tokens, dit.text_width, device=device))
        known = torch.randn(1, dit.motion_tokens, CONSTRAINT_CHANNELS, device=device)
        self.given = Conditions(words, known, config.scales, draft=torch.randn_like(self.noise.video))

    def run(self, dit: Any, steps: int, shortcuts: Shortcuts = EXACT) -> Sample:
        given = replace(self.given, shortcuts=shortcuts)
        return denoise_along(dit, self.noise, given, lockstep(steps), lambda: None)

    def row(self, dit: Any, blocks: Any, shortcuts: Shortcuts = EXACT) -> tuple[Row, Sample]:
        """A short run first compiles every shape that the timed one meets."""
        steps, made, layers = self.steps // (1 + shortcuts.second_order), [], []
        self.run(dit, 4, shortcuts)
        hooks = [
            block.register_forward_pre_hook(
                lambda _, given: layers.append(len(given[0][0]) * (len(given[0]) > 1))
            )
            for block in blocks
        ]
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        seconds = _timed(lambda: made.append(self.run(dit, steps, shortcuts)), self.device)
        for hook in hooks:
            hook.remove()
        return {
            "Seconds": Figure(seconds),
            "Passes' worth of video layers": Figure(sum(layers) / len(blocks)),
            "Peak GB": Figure(torch.cuda.max_memory_allocated() / 1e9)
            if self.device.type == "cuda"
            else None,
        }, made[0]


def _pass_table(dit: Dit, twin: Any, sampling: Sampling) -> Table:
    device, config, noise = sampling.device, dit.config, sampling.noise.video.repeat(2, 1, 1, 1, 1)
    text, t = torch.cat(sampling.given.words), torch.full((2,), 500, device=device)
    stacked = torch.cat([noise, noise], dim=1).transpose(1, 2).to(twin.dtype)
    rotary = diffusers_rotary(video_rotary(config, device), config)
    if can_compile(device):
        for block in twin.transformer_blocks:
            block.compile()

    def ours() -> None:
        with fast_precision(device):
            dit(text, Noisy(noise, t, noise), None)

    side = 8192 if device.type == "cuda" else 2048
    square = torch.randn(side, side, device=device, dtype=twin.dtype)
    peak = 2 * side**3 / 1e12 / min(_timed(lambda: square @ square, device) for _ in range(5))
    card = torch.cuda.get_device_name() if device.type == "cuda" else ""
    stated = next((tflops for name, tflops in _PEAK_TFLOPS.items() if name in card), None)
    about = f"The peak is the {'stated' if stated else 'measured'} {stated or peak:.3g} TFLOP/s."
    table = Table(f"One pass of the video branch, {pass_tflop(config):.3g} TFLOP", [about])
    theirs: Callable[[], Any] = partial(twin, stacked, text.to(twin.dtype), t, image_rotary_emb=rotary)
    for name, work in {"diffusers" + ", compiled" * can_compile(device): theirs, "ours": ours}.items():
        seconds = min(_timed(work, device) for _ in range(4)) / 2
        share = pass_tflop(config) / seconds / (stated or peak)
        table.rows[name] = {"Seconds": Figure(seconds), "% of the peak": Figure(100 * share)}
    return table


@torch.no_grad()
def _speed_tables(base: Path, device: torch.device, steps: int | None) -> list[Table]:
    config = paper_config(str(base), base)
    config = replace(config, steps=steps or config.steps)
    dit, sampling = random_dit(base, config.dit, device), Sampling(config, device)
    baseline, made = Baseline(dit), {}

    def measure(name: str, network: Any, blocks: Any, shortcuts: Shortcuts = EXACT) -> None:
        made[name] = sampling.row(network, blocks, shortcuts)
        print(
            f"{name}: {made[name][0]['Seconds']} s", file=sys.stderr, flush=True
        )  # the table is minutes away

    measure("baseline", baseline, baseline.blocks)
    del baseline
    measure("ours, not compiled", dit, dit.transformer_blocks)
    if can_compile(device):
        compile_blocks(dit)
        measure("ours", dit, dit.transformer_blocks)
    one_pass = _pass_table(dit, diffusers_twin(dit), sampling)
    if has_fp8(device):
        to_fp8(dit)
    measure("fast" + ", without FP8" * (not has_fp8(device)), dit, dit.transformer_blocks, FAST)

    size = f"{config.dit.layers} layers at width {config.dit.width}, {config.dit.video_pixels} pixels"
    size += f", {config.steps} steps"
    table, (plain, reference) = Table(f"Sampling one window: {size}, on {device.type}", []), made["baseline"]
    for name, (row, sample) in made.items():
        change = (sample.video - reference.video).norm() / reference.video.norm()
        ratio = plain["Seconds"].value / row["Seconds"].value
        table.rows[name] = row | {
            "Times as fast": Figure(ratio),
            "Output differs, %": Figure(100 * float(change)),
        }
    return [table, one_pass]


def _memory_table(base: Path, inputs: Workloads, device: torch.device) -> Table:
    table = Table("A 5 s take with --model cogvideox --steps 5, with loading, on a capped card", [])
    total_gb = torch.cuda.mem_get_info()[1] / 1e9
    for gibibytes in (24, 12):
        unload_large_model()
        torch.cuda.set_per_process_memory_fraction(
            min((gibibytes * 2**30 / 1e9 - _CONTEXT_GB) / total_gb, 1.0)
        )
        torch.cuda.reset_peak_memory_stats()
        table.notes.append(f"{gibibytes} GB: {plan_for(free_gb(device))}.")
        options: dict[str, Any] = {
            "model": "cogvideox",
            "base_model": base,
            "prompt": "walk forward",
            "steps": 5,
        }
        try:
            seconds = seconds_of(
                partial(generate, Request(image=inputs.photo(), out=inputs.new_path(), **options))
            )
            peak = Figure(torch.cuda.max_memory_reserved() / 1e9)
            table.rows[f"{gibibytes} GB"] = {"Seconds": Figure(seconds), "Peak GB": peak}
        except Refusal as refusal:
            table.notes.append(str(refusal))
    unload_large_model()
    torch.cuda.set_per_process_memory_fraction(1.0)
    return table


def full_size_tables(base_model: str | None, inputs: Workloads, steps: int | None = None) -> Iterator[Table]:
    device = best_device() if torch.cuda.is_available() else torch.device("cpu")
    if device.type == "cuda" and free_gb(device) < 22:
        raise Refusal("The full-size baseline needs 22 GB of free GPU memory.")
    base = base_for_this_device(base_model) if base_model and device.type == "cuda" else inputs.new_path()
    if not base.exists():
        size = FULL_SIZE if device.type == "cuda" else scaled_down(SMALL_DIT)
        write_random_base(base, size, weight_dtype(device))
    yield from _speed_tables(base, device, steps)
    if device.type == "cuda":
        yield _memory_table(base, inputs, device)
