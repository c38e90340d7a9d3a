"""How near the model alone gets to wrist constraints, with no IK. None of the goals was trained on.

Run as `egotwin eval --only wrist-goals`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import HAND_ROTATION_KINDS, WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import CARRIED_POSES, MOTION_FPS, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.seams import eased_from
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.report import Table, mean_of
from egotwin_demo.pipeline.generation.window import Window
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.sampling.asynchronous import lockstep
from egotwin_demo.sampling.sampler import Sample, denoise_along

POSES, ARRIVAL, TRIALS = 96, 26, 12
_WINDOW_ENDS = (40, POSES)  # so that each goal crosses a seam
_POSE = np.arange(1, POSES + 1)
_STANDING = preset_pose("stand")
type Rng = np.random.Generator


def _ramp(start: int, stop: int) -> Array:
    return rot.ease((_POSE - start) / (stop - start))


def _goal(
    rng: Rng, wrist: Array, yaw: Array, ground: Array | None = None, heading: Array = 0 * _POSE
) -> Constraints:
    """The left hand goes from its rest onto the path `wrist`, and the head watches it."""
    rest, weight = Constraints.from_motion(_STANDING, Constraints.none(1).mask), _ramp(2, ARRIVAL)
    goal, T_rest = Constraints.none(POSES), rest.Ts_world_wrist[0, 0]
    pitch = np.interp(wrist[-1, 1], (0.1, 1.0, 1.8), (-0.8, 0, 0.6))
    grip = rot.about("y", yaw - np.pi / 2) @ rot.about("z", pitch) @ rot.about("x", -rng.choice((0, 1.5)))
    goal.Ts_world_wrist[:, 0] = rot.rigid(
        rot.slerp(T_rest[:3, :3], grip, weight), T_rest[:3, 3] + weight[:, None] * (wrist - T_rest[:3, 3])
    )
    down = np.clip(np.arctan2(1.55 - wrist[:, 1], 0.6), -0.5, 1) * _ramp(0, 16)
    head = rest.Ts_world_head[0, :3, 3] + (0 * wrist if ground is None else ground)
    goal.Ts_world_head[:] = rot.rigid(rot.about("y", heading) @ rot.about("x", down), head)
    goal.mask[:, [WRIST_KINDS[0], HAND_ROTATION_KINDS[0], ConstraintKind.HEAD_ROTATION]] = True
    goal.mask[ARRIVAL:, ConstraintKind.GROUND_PATH] = ground is not None
    return goal


def reach(heights_m: tuple[float, float], ahead_m: tuple[float, float], rng: Rng) -> Constraints:
    place = [rng.uniform(-0.1, 0.35), rng.uniform(*heights_m), rng.uniform(*ahead_m)]
    return _goal(rng, np.tile(place, (POSES, 1)), 0 * _POSE + rng.uniform(-0.4, 0.3))[:64]


def keyframe(rng: Rng) -> Constraints:
    goal = reach((0.3, 1.7), (0.25, 0.45), rng)
    goal.mask[:] = False
    goal.mask[rng.integers(ARRIVAL, _WINDOW_ENDS[0]), WRIST_KINDS[0]] = True
    return goal


def carry(rng: Rng) -> Constraints:
    heading = rng.uniform(-1.6, 1.6) * _ramp(46, 76)
    speed = rng.uniform(0.6, 1.1) * _ramp(ARRIVAL, ARRIVAL + 10) * (1 - _ramp(POSES - 12, POSES))
    ground = np.cumsum(rot.about("y", heading)[..., 2] * speed[:, None] / MOTION_FPS, axis=0)
    held = rot.about("y", heading) @ rng.uniform((0.05, 1.05, 0.25), (0.22, 1.3, 0.4))
    return _goal(rng, ground + held, heading - 0.3, ground, heading)


def door(pulled: bool, rng: Rng) -> Constraints:
    """A leaf of 0.75 m, hinged on the hand's side, swings by 60 to 85°."""
    handle, opened = rng.uniform((-0.05, 0.95, 0.38), (0.15, 1.1, 0.48)), _ramp(ARRIVAL + 4, POSES - 16)
    angle = rng.uniform(1.05, 1.5) * opened * (-1 if pulled else 1)
    swung = rot.about("y", angle) @ [-0.75, 0, 0] + [0.75, 0, 0]
    return _goal(rng, handle + swung, angle / 2, swung * [0.5, 0, 0.8 if pulled else 1.2])


def drawer(rng: Rng) -> Constraints:
    handle = rng.uniform((0, 0.5, 0.48), (0.25, 0.95, 0.58))
    return _goal(rng, handle - np.outer(_ramp(32, 52), [0, 0, 0.25]), 0 * _POSE)[:64]


def drink(rng: Rng) -> Constraints:
    lifted, held = _ramp(30, 48) - _ramp(70, 90), rng.uniform((0.05, 1.05, 0.28), (0.2, 1.25, 0.4))
    return _goal(
        rng, held + np.outer(lifted, [0.09, 1.46, 0.2] - held), -0.3 - 0.6 * lifted, np.zeros((POSES, 3))
    )


GOALS: dict[str, tuple[str, Callable[[Rng], Constraints]]] = {
    "floor, 0.1 to 0.3 m": ("pick something up", partial(reach, (0.1, 0.3), (0.25, 0.5))),
    "low, 0.3 to 0.7 m": ("pick something up", partial(reach, (0.3, 0.7), (0.3, 0.55))),
    "table, 0.7 to 1.1 m": ("pick something up", partial(reach, (0.7, 1.1), (0.3, 0.65))),
    "shelf, 1.1 to 1.5 m": ("reach forward", partial(reach, (1.1, 1.5), (0.3, 0.6))),
    "overhead, 1.5 to 1.8 m": ("reach forward", partial(reach, (1.5, 1.8), (0.2, 0.35))),
    "one keyframe": ("reach forward", keyframe),
    "carry, round a bend": ("walk forward", carry),
    "pull a door, stepping back": ("open the door", partial(door, True)),
    "push through a door": ("open the door", partial(door, False)),
    "pull a drawer": ("open a drawer", drawer),
    "drink": ("drink", drink),
    "table, against the words": ("walk forward", partial(reach, (0.7, 1.1), (0.3, 0.65))),
}


def mirrored(goal: Constraints) -> Constraints:
    signs, mask = np.outer([-1, 1, 1, 1], [-1, 1, 1, 1]), goal.mask.copy()
    for kinds in (WRIST_KINDS, HAND_ROTATION_KINDS):
        mask[:, kinds] = goal.mask[:, kinds[::-1]]
    return Constraints(goal.Ts_world_head * signs, goal.Ts_world_wrist[:, ::-1] * signs, mask)


def sampled(models: Models, text: str, goal: Constraints, seed: int) -> Motion:
    """One pose for each of the goal's."""
    request, generator = (
        Request(prompt=text, out=Path(), motion_only=True),
        torch.Generator().manual_seed(seed),
    )
    motion = _STANDING
    for end in _WINDOW_ENDS:
        carried, part = motion[-CARRIED_POSES:], goal[len(motion) - 1 : end]
        window = Window(models, carried, detect_contacts(carried), len(carried) + len(part))
        given = replace(window.conditions(text, request), constraints=window.constrained(part))
        noise = Sample.noise(models.config.dit, generator, models.device)
        sample = denoise_along(models.dit, noise, given, lockstep(models.config.steps), lambda: None)
        with torch.no_grad():
            motion = motion.followed_by(eased_from(carried, window.decoded(sample)[0][: window.poses])[1:])
    return motion[1:]


def misses(motion: Motion, goal: Constraints) -> dict[str, float]:
    """Means over the constrained poses, from the hand's arrival on."""
    made, goal = Constraints.from_motion(motion, goal.mask)[ARRIVAL:], goal[ARRIVAL:]

    def degrees(Ts_made: Array, Ts_goal: Array) -> Array:
        return np.degrees(
            np.linalg.norm(rot.to_rotvec(Ts_made[..., :3, :3].mT @ Ts_goal[..., :3, :3]), axis=-1)
        )

    wrists, head = made.Ts_world_wrist - goal.Ts_world_wrist, made.Ts_world_head - goal.Ts_world_head
    columns = {
        "Wrist, cm": (100 * np.linalg.norm(wrists[..., :3, 3], axis=-1), WRIST_KINDS),
        "Hand, °": (degrees(made.Ts_world_wrist, goal.Ts_world_wrist), HAND_ROTATION_KINDS),
        "Head's path, cm": (100 * np.linalg.norm(head[:, :3:2, 3], axis=-1), ConstraintKind.GROUND_PATH),
        "Gaze, °": (degrees(made.Ts_world_head, goal.Ts_world_head), ConstraintKind.HEAD_ROTATION),
    }
    given = {name: values[goal.mask[:, kinds]] for name, (values, kinds) in columns.items()}
    return {name: float(values.mean()) for name, values in given.items() if len(values)}


def run(options: EvalOptions) -> None:
    models, table = load_models(options.model), Table(f"Missed by, over {TRIALS} goals of each kind", [])
    for name, (text, draw) in GOALS.items():
        goals = [draw(np.random.default_rng(seed)) for seed in range(TRIALS)]
        goals[::2] = map(mirrored, goals[::2])
        trials = [misses(sampled(models, text, goal, seed), goal) for seed, goal in enumerate(goals)]
        table.rows[name] = {
            column: mean_of(np.array([trial[column] for trial in trials])) for column in trials[0]
        }
    print(table)
