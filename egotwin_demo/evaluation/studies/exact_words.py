"""Whether numbers, negation and order in a prompt are obeyed: `egotwin eval --only exact-words`.

The takes are on an open floor, one seed each. Repetitions are counted by thresholds, where the planner counts
peaks.
"""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.kinematics import Kinematics
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import physics_row
from egotwin_demo.evaluation.report import Table
from egotwin_demo.folders import temporary_folder
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import Take

PROMPTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
Verdict = tuple[bool, str]  # whether it was obeyed, and what was made
# A measure, the level above which a repetition starts, and that below which it is over.
_REPETITIONS: dict[str, tuple[Callable[[Kinematics], Array], float, float]] = {
    "jump": (lambda k: k.flight, 0.05, 0.02),
    "kick": (lambda k: k.feet[..., 1].max(1), 0.35, 0.25),
    "squat": (lambda k: -k.hips, -0.7, -0.8),
    "bow": (lambda k: k.lean, 30, 20),
    "clap": (lambda k: -np.linalg.norm(k.hands[:, 0] - k.hands[:, 1], axis=1), -0.2, -0.23),
}


def repetitions(take: Take, action: str) -> int:
    measure, high, low = _REPETITIONS[action]
    values = measure(Kinematics(take.motion))
    states = values[(values > high) | (values < low)] > high
    return int((np.diff(states.astype(int), prepend=0) == 1).sum())


def metres(take: Take, wanted: list[float]) -> Verdict:
    reached = Kinematics(take.motion).offset[-1, ::2]
    return np.linalg.norm(reached - wanted) <= max(
        0.1 * np.linalg.norm(wanted), 0.15
    ), f"{reached.round(2)} m"


def degrees(take: Take, wanted: float) -> Verdict:
    turned = Kinematics(take.motion).turn[-1]
    return abs(turned - wanted) <= 10, f"{turned:.0f}°"


def times(take: Take, action: str, wanted: int) -> Verdict:
    return (count := repetitions(take, action)) == wanted, f"{count} times"


def seconds(take: Take, wanted: float) -> Verdict:
    """The segment has that length, and the body is under way until within a second of its end."""
    length_s = take.outcomes[0].end - take.outcomes[0].start
    moving_s = max(np.flatnonzero(Kinematics(take.motion).speed > 0.3), default=0) / MOTION_FPS
    return length_s == wanted and abs(
        moving_s - wanted
    ) <= 1, f"{length_s:g} s, moving until {moving_s:.1f} s"


def negation(take: Take, forbidden: str, wanted: str) -> Verdict:
    does_forbidden, does_wanted = does(forbidden, take.motion), does(wanted, take.motion)
    return does_wanted and not does_forbidden, f"{forbidden}: {does_forbidden}; {wanted}: {does_wanted}"


def order(take: Take, actions: str) -> Verdict:
    return does(actions, take.motion), f"read as {[own.action for own in take.outcomes]}"


JUDGES: dict[str, Callable[..., Verdict]] = {
    judge.__name__: judge for judge in (metres, degrees, times, seconds, negation, order)
}


def run(options: EvalOptions) -> None:
    table = Table(f"Words obeyed ({options.split})", [])
    for kind, rows in PROMPTS[options.split].items():
        passed, motions, rows = 0, [], rows[: options.most]
        for seed, (prompt, *wanted) in enumerate(rows):
            with temporary_folder() as out:
                asked: dict[str, Any] = {"prompt": prompt, "seed": seed, "model": options.model}
                take = generate(Request(motion_only=True, out=out / "take", **asked))
                is_obeyed, made = JUDGES[kind](take, *wanted)
                motions.append(take.motion)
            passed += bool(is_obeyed)
            print("obeyed" if is_obeyed else "MISSED", repr(prompt), made, *take.notes, flush=True)
        physics = physics_row(motions, [row[0] for row in rows])
        table.rows[kind] = {"Obeyed": f"{passed} of {len(rows)}", "Jerk, m/s³": physics["Jerk, m/s³"]}
    print(table)
