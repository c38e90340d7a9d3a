"""Bare arrays of joint positions, as HumanML3D and Kimodo save them."""

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body import smpl
from egotwin_demo.body.rig import Rig, check_size
from egotwin_demo.errors import Refusal

# Kimodo's 30 SOMA joints, under names that say which limb each is.
_SOMA_NAMES = ["Hips", "Spine1", "Spine2", "Chest", "Neck1", "Neck2", "Head", "Jaw", "LeftEye", "RightEye"]
_SOMA_NAMES += [
    s + n for s in ("Left", "Right") for n in ("Collar", "Arm", "ForeArm", "Hand", "Thumb", "Middle")
]
_SOMA_NAMES += [s + n for s in ("Left", "Right") for n in ("Thigh", "Shin", "Foot", "Toe")]
_SOMA_PARENTS = [-1, 0, 1, 2, 3, 4, 5, 6, 6, 6]
_SOMA_PARENTS += [3, 10, 11, 12, 13, 13, 3, 16, 17, 18, 19, 19, 0, 22, 23, 24, 0, 26, 27, 28]


def joints_rig(positions: Array, Rs_world_joint: Array | None, fps: float) -> Rig:
    """Joint positions in HumanML3D's order, which is SMPL's, or in Kimodo's."""
    positions = positions[0] if positions.ndim == 4 and len(positions) == 1 else positions
    if positions.shape[1:] not in ((22, 3), (24, 3), (30, 3)):
        raise Refusal(
            f"its array has the shape {positions.shape}, where HumanML3D's joints have (frames, 22, 3)"
        )
    names, parents = (_SOMA_NAMES, _SOMA_PARENTS) if positions.shape[1] == 30 else (smpl.NAMES, smpl.PARENTS)
    check_size(len(positions), len(names), fps)
    rotations = None if Rs_world_joint is None else Rs_world_joint.reshape(*positions.shape, 3).astype(float)
    return Rig(names, parents, fps, np.array(positions[:, : len(names)], float), rotations)
