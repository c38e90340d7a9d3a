"""The bones that the mesh hangs on: the 23 joints, then each hand's fingers, then each forearm's twist."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.fingers import DIGIT_POINTS, DIGITS, POINT_SIGNS
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ARMS, HUMANOID_NAMES, PARENTS, REST_POSITIONS, SIDES, WRISTS

# Two bones share out the hand's turn about the forearm, so that the wrist does not pinch.
TWIST_SHARES = (0.45, 0.9)

_names, _parents, _positions = list(HUMANOID_NAMES), list(PARENTS), list(REST_POSITIONS)
FINGER_BONES: dict[str, range] = {}
TWIST_BONES: dict[str, range] = {}
for _side, _wrist in zip(SIDES, WRISTS, strict=True):
    FINGER_BONES[_side] = range(len(_names), len(_names) + 15)
    for _digit, _points in zip(DIGITS, DIGIT_POINTS * POINT_SIGNS[_side], strict=True):
        _parents += [_wrist, len(_names), len(_names) + 1]
        _names += [f"{_side}Hand{_digit}{number}" for number in (1, 2, 3)]
        _positions += list(REST_POSITIONS[_wrist] + _points[:3])
for _side, (_, _elbow, _wrist) in ARMS.items():
    TWIST_BONES[_side] = range(len(_names), len(_names) + 2)
    _parents += [_elbow, _elbow]
    _names += [f"{_side}ForeArmTwist{number}" for number in (1, 2)]
    _positions += list(np.linspace(REST_POSITIONS[_elbow], REST_POSITIONS[_wrist], 4)[1:3])

BONE_NAMES, BONE_PARENTS, BONE_POSITIONS = tuple(_names), tuple(_parents), np.array(_positions)
BONE_COUNT = len(BONE_NAMES)
BONE_OFFSETS = BONE_POSITIONS - BONE_POSITIONS[np.maximum(BONE_PARENTS, 0)]
# The joint that each bone is a part of.
BONE_JOINTS = np.array(
    [*range(len(PARENTS)), *np.repeat(WRISTS, 15), *np.repeat([ARMS[side][1] for side in SIDES], 2)]
)


def bone_rotations(motion: Motion) -> Float[Array, "frames 57 3 3"]:
    """Each relative to its parent."""
    Rs = motion.Rs_parent_joint[:, WRISTS]
    twists = np.arctan2(Rs[..., 2, 1] - Rs[..., 1, 2], Rs[..., 1, 1] + Rs[..., 2, 2])
    fingers = rot.from_rotvec(motion.finger_rotvecs.reshape(len(motion), -1, 3))
    shared = rot.about("x", (twists[..., None] * TWIST_SHARES).reshape(len(motion), -1))
    return np.concatenate([motion.Rs_parent_joint, fingers, shared], axis=1)


def skinning_transforms(motion: Motion) -> Float[Array, "frames 57 3 4"]:
    """For each bone, from the T-pose to the world."""
    Ts = rot.rigid(bone_rotations(motion), BONE_OFFSETS)
    Ts[:, 0, :3, 3] = motion.pelvis
    for bone, parent in enumerate(BONE_PARENTS[1:], start=1):
        Ts[:, bone] = Ts[:, parent] @ Ts[:, bone]
    Ts[..., :3, 3] -= rot.apply(Ts[..., :3, :3], BONE_POSITIONS)
    return Ts[..., :3, :]
