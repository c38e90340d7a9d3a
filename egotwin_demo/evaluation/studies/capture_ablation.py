"""Trains two capture networks for the same few steps, with RoPE and without.

Run as `egotwin eval --only capture-ablation --cache CACHE --out RUNS`.
"""

from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.training.commands import start
from egotwin_demo.training.options import TrainOptions
from egotwin_demo.training.stages import train_capture

STEPS = 600


def run(options: EvalOptions) -> None:
    assert options.out is not None
    for name, rope in (("rope", True), ("ropeless", False)):
        short = TrainOptions(
            stage="capture",
            out=options.out / name,
            cache=options.cache,
            start_from="scratch",
            steps=STEPS,
            learning_rate=2e-3,
        )
        train_capture(start(short, 24, 128, lambda: None), rope)
