"""How closely keyframes, edits and loops are met: `egotwin eval --only direction`.

Goals are drawn at random, on an open floor. `--split tuning` draws those that the method was developed on.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from egotwin_demo.body.keyframes import placed_along
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import CONTACT_JOINTS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import jerk
from egotwin_demo.evaluation.report import Figure, Table, mean_of
from egotwin_demo.folders import temporary_folder
from egotwin_demo.pipeline.edit import EditRequest, edit
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.plan_keyframes import keyframes_of
from egotwin_demo.pipeline.request import Request
from egotwin_demo.planning.plan import Plan
from egotwin_demo.scene.camera import LEVEL_MOUNT

TRIALS = 6
type Rng = np.random.Generator
_ACTIONS = ("walk forward", "dance", "wave", "box", "jog", "sweep the floor")
_EDITS = ("wave", "jump", "kick", "raise both arms", "look around", "clap")


def _wrist(rng: Rng, ahead_m: float) -> dict[str, Any]:
    side = rng.choice((-1, 1))
    position = [side * rng.uniform(0, 0.45), rng.uniform(0.25, 1.75), ahead_m + rng.uniform(0.2, 0.45)]
    return {"joint": "LeftHand" if side > 0 else "RightHand", "position": position}


# From a generator and a file of poses: the prompt, and the constraint without its time.
GOALS: dict[str, Callable[[Rng, Path], tuple[str, dict[str, Any]]]] = {
    "a wrist, from standing": lambda rng, _: (rng.choice(["reach out", "stand still"]), _wrist(rng, 0)),
    "a wrist, 1 to 2 m away": lambda rng, _: ("walk forward", _wrist(rng, rng.uniform(1, 2))),
    "a point of the floor": lambda rng, _: (
        "walk",
        {"ground": rng.uniform([-1.5, 0.5], [1.5, 2.5]).tolist()},
    ),
    "a whole pose": lambda rng, file: (
        rng.choice(_ACTIONS),
        {"pose": str(file), "frame": int(rng.integers(20, 80))},
    ),
    "a gaze": lambda rng, _: ("stand still", {"look_at": rng.uniform([-3, 0, 1], [3, 2.5, 3]).tolist()}),
}


def slide_cm_s(motion: Motion) -> float:
    """Of the slowest heel or toe."""
    steps_m = np.linalg.norm(np.diff(motion.positions[:, CONTACT_JOINTS], axis=0), axis=-1)
    return 100 * MOTION_FPS * float(steps_m.min(1).mean())


def jerk_ratio(motion: Motion, poses: list[int]) -> float:
    """Within a quarter of a second of these poses, over that elsewhere."""
    jerks = jerk(motion)
    near = np.abs(np.subtract.outer(np.arange(len(jerks)) + 1.5, poses)).min(1) < 4
    return jerks[near].mean() / jerks[~near].mean()


class Trials:
    def __init__(self, options: EvalOptions, home: Path) -> None:
        self.model, self.home, self.numbers = options.model, home, count()
        first = 0 if options.split == "tuning" else 1000
        self.seeds = range(first, first + min(options.most, TRIALS))
        self.sources = [self.take(prompt=_ACTIONS[seed % 6], seed=seed) for seed in self.seeds]

    def new_folder(self) -> Path:
        return self.home / str(next(self.numbers))

    def take(self, **asked: Any) -> Any:
        return generate(Request(motion_only=True, model=self.model, out=self.new_folder(), **asked))

    def keyframes(self) -> Table:
        table = Table("Keyframes: the miss in cm, or in degrees for a gaze", [])
        for name, draw in GOALS.items():
            found = defaultdict(list)
            for seed, source in zip(self.seeds, np.roll(self.sources, 1), strict=True):
                prompt, goal = draw(rng := np.random.default_rng(seed), source.folder / "motion.npz")
                plan = {"constraints": [goal | {"time": round(rng.uniform(2, 3.5), 2)}]}
                (path := self.home / "plan.json").write_text(json.dumps(plan), "utf-8")
                for column, raw in (("Raw", True), ("Refined", False)):
                    motion = self.take(prompt=str(prompt), plan=path, seed=seed, raw=raw).motion
                    [key] = placed_along(motion, keyframes_of(Plan(**plan), self.home))
                    found[column].append(
                        key.miss(motion, LEVEL_MOUNT) * (100 if key.look_at is None else 180 / np.pi)
                    )
                found["slide"].append(slide_cm_s(motion))
                found["Jerk, m/s³"].append(jerk(motion).mean())
                found["Jerk there over elsewhere"].append(jerk_ratio(motion, [key.index]))
            slide = Figure(np.median(found.pop("slide")))  # a jog has no foot down for much of the time
            table.rows[name] = {column: mean_of(values) for column, values in found.items()}
            table.rows[name]["Median foot slide, cm/s"] = slide
            table.rows[name] |= {
                f"{column}, worst": Figure(max(found[column])) for column in ("Raw", "Refined")
            }
        return table

    def edits(self) -> Table:
        ratios, moved, slides = [], [], []
        for seed, source in zip(self.seeds, self.sources, strict=True):
            span = {"start": 1.5, "end": 3.75, "prompt": _EDITS[seed % 6], "seed": seed, "model": self.model}
            motion = edit(EditRequest(take=source.folder, out=self.new_folder(), **span)).motion
            ratios.append(jerk_ratio(motion, [24, 60]))
            moved.append(
                np.delete(np.abs(motion.positions - source.motion.positions), np.s_[25:60], axis=0).max()
            )
            slides.append(slide_cm_s(motion) - slide_cm_s(source.motion))
        row = {"Jerk at the joins over elsewhere": mean_of(ratios), "Worst": Figure(max(ratios))}
        row |= {
            "Most moved outside, mm": Figure(1000 * max(moved)),
            "Median added foot slide, cm/s": Figure(np.median(slides)),
        }
        return Table("Edits of 2.25 s in takes of 5 s", [], {"edits": row})

    def loops(self) -> Table:
        speeds, ratios = [], []
        for seed in self.seeds:
            motion = self.take(prompt=_ACTIONS[seed % 6], end_pose="start", seed=seed).motion
            again = motion.transformed(motion.Ts_world_head[-1] @ np.linalg.inv(motion.Ts_world_head[0]))
            twice = motion.followed_by(again[1:])
            steps = np.diff(twice.positions[len(motion) - 2 :][:3], axis=0) * MOTION_FPS
            speeds.append(np.linalg.norm(steps[1] - steps[0], axis=-1).mean())
            ratios.append(jerk_ratio(twice, [len(motion) - 1]))
        row = {
            "Change of speed at the join, m/s": mean_of(speeds),
            "Jerk there over elsewhere": mean_of(ratios),
        }
        return Table("Loops", [], {"loops": row | {"Worst": Figure(max(ratios))}})

    def tables(self) -> Iterator[Table]:
        return (table() for table in (self.loops, self.edits, self.keyframes))


def run(options: EvalOptions) -> None:
    with temporary_folder() as home:
        for table in Trials(options, home).tables():
            print(table, flush=True)
