"""Whether the joins of long and continued takes show, as jerk there against jerk elsewhere.

Run as `python -m benchmarks.seams [MODEL]`.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from egotwin_demo import Request, generate
from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.evaluation.report import Table, mean_of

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


def main(model: str = "compact") -> None:
    within, between = [], []
    with TemporaryDirectory() as root:
        for seed, prompt in enumerate(PROMPTS * 2):
            options = {"prompt": prompt, "seed": seed, "motion_only": True, "model": model}
            long = generate(Request(seconds=23, out=Path(root, f"long {seed}"), **options))
            joins = list(range(WINDOW_POSES - 1, len(long.motion) - 8, WINDOW_POSES - CARRIED_POSES))
            within.append(ratio(jerk(long.motion), joins))
            later = generate(
                Request(continue_from=long.folder, seconds=4, out=Path(root, f"later {seed}"), **options)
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


if __name__ == "__main__":
    main(*sys.argv[1:])
