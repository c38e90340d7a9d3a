"""`egotwin eval`."""

from collections.abc import Iterator
from importlib import import_module

import torch

from egotwin_demo.evaluation.evaluators import Evaluators
from egotwin_demo.evaluation.motion_table import motion_tables
from egotwin_demo.evaluation.options import TABLES, EvalOptions
from egotwin_demo.evaluation.paper_table import PaperMetrics
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.prompt_table import prompt_tables
from egotwin_demo.evaluation.report import Table
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.resources import model_folder
from egotwin_demo.training.shards import shard_paths


def run_study(options: EvalOptions) -> None:
    import_module(f"egotwin_demo.evaluation.studies.{str(options.only).replace('-', '_')}").run(options)


@torch.no_grad()
def evaluate(options: EvalOptions) -> Iterator[Table]:
    parts = {options.only} if options.only else set(TABLES)
    # Missing data is refused before the first minutes are spent.
    for part, folder in (("motion", "windows"), ("motion", "held_out/windows"), ("paper", "held_out/trials")):
        if part in parts:
            shard_paths(options.cache / folder)
    scales = options.model_dump(include={"text_scale", "video_scale", "motion_scale", "fast"})
    candidates = {options.model: Candidate(load_models(options.model, fast=options.fast), **scales)}
    if parts != {"prompts"}:
        evaluators = Evaluators.load(model_folder(options.evaluators), options.word_vectors)
    if "paper" in parts:
        metrics = PaperMetrics(
            options.cache / "held_out", evaluators, options.most, options.i3d, options.clip
        )
        yield metrics.table(candidates)
    if "motion" in parts:
        yield from motion_tables(options.cache, evaluators, candidates, options.most)
    if "prompts" in parts:
        yield from prompt_tables(
            options.model, candidates[options.model], options.split, options.cache / "mocap.npz", options.most
        )
