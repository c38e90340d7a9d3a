"""How far a body has to bend to reach its targets, and so the constraints that the model is given."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import HAND_ROTATION_KINDS, WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.ground import FLAT, UP, bearing
from egotwin_demo.body.skeleton import ARMS, EYES_IN_HEAD, HEAD, PELVIS, REST_POSITIONS, SIDES
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets, turn_between

EASY_REACH_M = 0.46  # from the shoulder to the wrist; the arm is 0.52 long
_LEANS, _SQUATS_M = (
    grid.ravel() for grid in np.meshgrid(np.radians(np.arange(0, 76, 4)), np.arange(0, 0.57, 0.04))
)
_EFFORT = _LEANS**2 + 6 * _SQUATS_M**2 + 0.9 * _SQUATS_M
_SHOULDERS = REST_POSITIONS[[ARMS[side][0] for side in SIDES]]
_HAND_M, _LOAD_ASIDE_M = 0.08, np.array([0.1, -0.18, -0.17])
_NEAREST_HAND_M = 0.55
_PITCHES = np.radians([-74, 40])
_MOST_YAW, _MOST_YAW_WITH_LOAD = np.radians([65, 28])  # what is carried stays in view


def _bent(
    points: Float[Array, "3"], leans: Float[Array, " poses"], squats_m: Float[Array, " poses"]
) -> Array:
    """Where a point of the upright trunk is, from the stance. The hips go back to keep the balance."""
    back_m = 0.13 * np.sin(leans) + 0.22 * squats_m + REST_POSITIONS[HEAD, 2]
    hips = np.stack([0 * leans, REST_POSITIONS[PELVIS, 1] - 0.01 - squats_m, -back_m], -1)
    return hips + rot.about("x", leans) @ (points - REST_POSITIONS[PELVIS])


def shortfalls_m(wrists: Float[Array, "poses 3"], hand: int) -> Float[Array, "poses postures"]:
    """By how much each posture leaves a wrist beyond easy reach. Wrists are in the body's frame."""
    shoulders = _bent(_SHOULDERS[hand], _LEANS, _SQUATS_M)
    return (np.linalg.norm(wrists[:, None] - shoulders, axis=-1) - EASY_REACH_M).clip(0)


def _wrists_from_stance(targets: Targets) -> Float[Array, "poses 2 3"]:
    return (targets.Ts_world_wrist[..., :3, 3] - targets.stance[:, None]) @ rot.about("y", targets.heading)


def within_reach(targets: Targets) -> Bool[Array, " poses"]:
    wrists = _wrists_from_stance(targets)
    short_m = np.array([shortfalls_m(wrists[:, hand], hand).min(1) for hand in (0, 1)])
    return np.where(targets.reach_weight.T < 0.99, 0, short_m).max(0) < 0.07


def _head_positions(targets: Targets) -> tuple[Float[Array, "poses 3"], Bool[Array, " poses"]]:
    """In the least tiring posture that reaches, and whether that is a bent one."""
    wrists, weights = _wrists_from_stance(targets), targets.reach_weight
    short_m = sum(shortfalls_m(wrists[:, hand], hand) * weights[:, hand, None] ** 2 for hand in (0, 1))
    # With the face close to the hands, nothing of what they do can be seen.
    from_head_m = np.linalg.norm(wrists[:, :, None] - _bent(REST_POSITIONS[HEAD], _LEANS, _SQUATS_M), axis=-1)
    crowding_m = ((_NEAREST_HAND_M - from_head_m).clip(0) * (weights * (wrists[..., 1] < 1))[..., None]).max(
        1
    )
    best = (_EFFORT + 40 * short_m + 12 * crowding_m).argmin(1)
    leans, squats_m = (
        ndimage.gaussian_filter1d(ndimage.maximum_filter1d(own[best], 5), 2.5, mode="nearest")
        for own in (_LEANS, _SQUATS_M)
    )
    heads = rot.apply(rot.about("y", targets.heading), _bent(REST_POSITIONS[HEAD], 0.92 * leans, squats_m))
    return targets.stance + heads, (leans > 0.1) | (squats_m > 0.03)


def with_load_aside(targets: Targets) -> Targets:
    """While one hand works, what the other carries is drawn in, and goes down as the trunk does."""
    for hand in (0, 1):
        keys, busy = targets.world.holding[:, hand], targets.reach_weight[:, 1 - hand]
        if (
            len(targets)
            and keys[0]
            and (keys == keys[0]).all()
            and keys[0] not in targets.world.holding[:, 1 - hand]
        ):
            share = ndimage.gaussian_filter1d(busy, 4, mode="constant")
            share *= rot.ease(np.minimum(targets.progress, 1 - targets.progress) * len(targets) / 8)
            unburdened = targets.with_hand(hand, reach_weight=0)
            drops = (_head_positions(unburdened)[0] - REST_POSITIONS[HEAD]) * UP
            inwards = rot.about("y", targets.heading) @ (_LOAD_ASIDE_M * [1 - 2 * hand, 1, 1])
            shifts = rot.rigid(
                np.tile(np.eye(3), (len(targets), 1, 1)), share[:, None] * (inwards + 0.8 * drops)
            )
            targets = targets.moving(keys[0], shifts @ targets.world.displacement_of(keys[0]), [hand])
    return targets


def arm_clashes(around: Surroundings, targets: Targets) -> int:
    """In how many poses, of every third, something solid lies between a shoulder and its reaching hand."""
    Rs, wrists = rot.about("y", targets.heading), targets.Ts_world_wrist
    shoulders = _head_positions(targets)[0][:, None] + (_SHOULDERS - REST_POSITIONS[HEAD]) @ Rs.mT
    knuckles = wrists[..., :3, 3] + _HAND_M * wrists[..., :3, 0] * [[1], [-1]]
    reaching = np.argwhere(targets.reach_weight[::3] > 0.9) * [3, 1]
    return sum(not around.can_see(shoulders[*at], knuckles[*at], slack_m=0.02) for at in reaching)


def gaze_rotations(
    targets: Targets, heads: Float[Array, "poses 3"], T_head_camera: Float[Array, "4 4"]
) -> Float[Array, "poses 3 3"]:
    """R_world_head that points the camera at what is to be looked at, as far and as fast as a neck turns."""
    towards = targets.look_at - heads - rot.about("y", targets.heading) @ EYES_IN_HEAD
    aside = turn_between(0, bearing(towards) - targets.heading)
    # The bearing of what is almost underfoot swings wildly, and says little.
    range_m = np.linalg.norm(towards * FLAT, axis=1)
    only_carries = (targets.world.holding != "").any(1) & (
        (targets.world.holding != "") | (targets.reach_weight == 0)
    ).all(1)
    most_yaw = np.where(only_carries, _MOST_YAW_WITH_LOAD, _MOST_YAW)
    yaws = targets.heading + aside.clip(-most_yaw, most_yaw) * rot.ease(range_m / 0.35)
    pitches = np.arctan2(towards[:, 1], range_m).clip(*_PITCHES)
    yaws, pitches = (
        ndimage.gaussian_filter1d(angles, 3.0, mode="nearest") for angles in (np.unwrap(yaws), pitches)
    )
    return rot.about("y", yaws + np.pi) @ rot.about("x", pitches) @ T_head_camera[:3, :3].T


def constraints_for(targets: Targets, T_head_camera: Float[Array, "4 4"]) -> Constraints:
    heads, is_bent = _head_positions(targets)
    mask = np.zeros((len(targets), len(ConstraintKind)), bool)
    mask[:, ConstraintKind.GROUND_PATH] = True
    mask[:, ConstraintKind.HEAD_HEIGHT] = is_bent | (
        np.linalg.norm(np.gradient(targets.stance, axis=0), axis=1) < 0.01
    )
    mask[:, ConstraintKind.HEAD_ROTATION] = targets.look_weight > 0.5
    mask[:, WRIST_KINDS] = mask[:, HAND_ROTATION_KINDS] = targets.reach_weight > 0.7
    return Constraints(
        rot.rigid(gaze_rotations(targets, heads, T_head_camera), heads), targets.Ts_world_wrist, mask
    )
