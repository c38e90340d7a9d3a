"""Whether the joins of long and continued takes show, as jerk there against jerk elsewhere.

Run as `egotwin eval --only seams`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request

PROMPTS = (
    "walk forward",
    "jog",
    "dance",
    "sweep the floor",
    "wave",
    "walk in a circle",
    "look around",
    "box",
)


def ratio(jerks: np.ndarray, last_poses: list[int]) -> float:
    """Over the quarter second that follows each join, and the steps that span it."""
    near = np.add.outer(last_poses, np.arange(-2, 4)).ravel()
    return jerks[near].mean() / np.delete(jerks, near)[16:].mean()


def run(options: EvalOptions) -> None:
    within, between = [], []
    with TemporaryDirectory() as root:
        for seed, prompt in enumerate(PROMPTS * 2):
            asked = {"prompt": prompt, "seed": seed, "motion_only": True, "model": options.model}
            long = generate(Request(seconds=23, out=Path(root, f"long {seed}"), **asked))
            joins = list(range(WINDOW_POSES - 1, len(long.motion) - 8, WINDOW_POSES - CARRIED_POSES))
            within.append(ratio(jerk(long.motion), joins))
            later = generate(
                Request(continue_from=long.folder, seconds=4, out=Path(root, f"later {seed}"), **asked)
            )
            between.append(ratio(jerk(long.motion[-81:].followed_by(later.motion[1:])), [80]))
    rows = {"between windows": within, "between takes": between}
    print(
        Table(
            "Jerk at a join over jerk elsewhere",
            [],
            {name: {"Ratio": mean_of(r)} for name, r in rows.items()},
        )
    )
