"""Turns keyframes into constraints of the kind that the DiT was trained on: paths, and not lone moments."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, WRISTS

_REACH_M, _SLACK_M = (
    0.38,
    0.15,
)  # how far from under the head a limb's end is at ease, and how far off is near
_FASTEST_M_S, _WALKING_M_S = 4.5, 0.4
_HEAD_OVER_WRIST_M = 0.7
_HELD_POSES, _EASED_POSES = 2, 14  # on either side of a keyframe


def _head_goal(key: Keyframe, trial: Motion, came_from: Float[Array, "3"]) -> Float[Array, "3"] | None:
    """Where on the floor the head has to be, or None if the keyframe does not say."""
    own = trial.positions[min(key.index, len(trial) - 1)] * FLAT
    if key.pose is not None and not key.floats:
        return key.pose.positions[0, HEAD] * FLAT
    if key.position is None:
        return None
    goal = np.nan_to_num(key.position) * FLAT
    if key.joint not in (*WRISTS, *ANKLES, *(ankle + 1 for ankle in ANKLES)):
        return goal + own[HEAD] - own[key.joint]
    if np.linalg.norm(goal - own[HEAD]) < _REACH_M + _SLACK_M:
        return own[HEAD]
    return goal - rot.unit(goal - came_from) * min(_REACH_M, np.linalg.norm(goal - came_from))


def _head_path(keys: Sequence[Keyframe], trial: Motion, now: int) -> Float[Array, "poses 3"]:
    """From the pose `now` to the last keyframe that has a place. It is the trial's, if that is near all."""
    heads = trial.positions[:, HEAD] * FLAT
    goals = {now: heads[now]}
    # Of two keyframes at one moment, that of the pelvis or of a whole pose says more.
    for key in sorted(keys, key=lambda key: (key.index, key.joint)):
        last = max(goals)
        if key.index > last and (goal := _head_goal(key, trial, goals[last])) is not None:
            step, most_m = goal - goals[last], _FASTEST_M_S * (key.index - last) / MOTION_FPS
            goals[key.index] = goals[last] + rot.unit(step) * min(np.linalg.norm(step), most_m)
    times, places = np.array(list(goals)), np.array(list(goals.values()))
    if np.linalg.norm(heads[times.clip(max=len(heads) - 1)] - places, axis=1).max() < _SLACK_M:
        return heads[now : times[-1] + 1]
    speeds = PchipInterpolator(times, places).derivative()(times)
    speeds[0] = heads[now] - heads[max(now - 1, 0)]
    end = min(times[-1], len(heads) - 1)
    goes_on = np.linalg.norm(heads[end] - heads[end - 1]) * MOTION_FPS > _WALKING_M_S
    passes = times[-1] - times[-2] == 1 or goes_on and all(key.joint not in WRISTS for key in keys)
    speeds[-1] = passes * (places[-1] - places[-2]) / (times[-1] - times[-2])
    return CubicHermiteSpline(times, places, speeds)(np.arange(now, times[-1] + 1))


def keyframe_hints(
    keys: Sequence[Keyframe], trial: Motion, now: int, T_head_camera: Float[Array, "4 4"]
) -> tuple[Constraints, Motion]:
    """For the poses of a `trial` after the pose `now`. Also returns the trial, moved onto their path.

    Keyframes that come after the trial's end draw the path towards them.
    """
    path, shifts = _head_path(keys, trial, now)[: len(trial) - now], np.zeros((len(trial), 3))
    shifts[now : now + len(path)] = path - trial.positions[now : now + len(path), HEAD] * FLAT
    shifts[now + len(path) :] = shifts[now + len(path) - 1]
    moved = trial.shifted(shifts)
    hints = Constraints.from_motion(moved, Constraints.none(len(trial)).mask)
    hints.mask[: now + len(path), ConstraintKind.GROUND_PATH] = True
    for key in keys:
        share = 1 - rot.ease((np.abs(np.arange(len(trial)) - key.index) - _HELD_POSES) / _EASED_POSES)
        share *= rot.ease((np.arange(len(trial)) - now) / np.clip(key.index - now, 1, _EASED_POSES))
        near, heads = share > 0, hints.Ts_world_head
        if key.look_at is not None and key.index < len(trial):
            heads[:, :3, :3] = rot.slerp(heads[:, :3, :3], key.gaze(moved, T_head_camera), share)
            hints.mask[near, ConstraintKind.HEAD_ROTATION] = True
        elif key.position is not None and key.joint in WRISTS and key.may_be_reached(moved):
            hand, at = WRISTS.index(key.joint), min(key.index, len(trial) - 1)
            wrists = hints.Ts_world_wrist[:, hand, :3, 3]
            wrists += share[:, None] * (key.position + (heads[:, :3, 3] - heads[at, :3, 3]) * FLAT - wrists)
            hints.mask[near, WRIST_KINDS[hand]] = True
            if (drop_m := heads[at, 1, 3] - key.position[1] - _HEAD_OVER_WRIST_M) > 0:
                heads[:, 1, 3] -= share * drop_m
                hints.mask[near, ConstraintKind.HEAD_HEIGHT] = True
    return hints[now + 1 :], moved
