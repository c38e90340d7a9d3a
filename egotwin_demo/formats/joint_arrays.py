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
# Where those are among its 77, which add every finger joint and the tips of the head and the toes.
_SOMA_30_OF_77 = [*range(7), *range(8, 15), 18, 28, *range(39, 43), 46, 56, *range(67, 71), *range(72, 76)]


def joints_rig(positions: Array, Rs_world_joint: Array | None, fps: float) -> Rig:
    """Joint positions in HumanML3D's order, which is SMPL's, or in Kimodo's."""
    positions = positions[0] if positions.ndim == 4 and len(positions) == 1 else positions
    if positions.shape[1:] not in ((22, 3), (24, 3), (30, 3), (77, 3)):
        raise Refusal(
            f"its array has the shape {positions.shape}, where HumanML3D's joints have (frames, 22, 3)"
        )
    is_soma = positions.shape[1] >= 30
    names, parents = (_SOMA_NAMES, _SOMA_PARENTS) if is_soma else (smpl.NAMES, smpl.PARENTS)
    check_size(len(positions), len(names), fps)
    kept = _SOMA_30_OF_77 if positions.shape[1] == 77 else list(range(len(names)))
    Rs = (
        None if Rs_world_joint is None else Rs_world_joint.reshape(*positions.shape, 3)[:, kept].astype(float)
    )
    return Rig(names, parents, fps, np.array(positions[:, kept], float), Rs, may_be_in_camera=not is_soma)
