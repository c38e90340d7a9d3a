"""The 22 body joints that SMPL, SMPL-H and SMPL-X share, without their licensed model files."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion, place_joints, unchain
from egotwin_demo.body.skeleton import ANKLES, ARMS, JOINT, LEGS, OFFSETS, WRISTS

# Each is named as ours that it follows, in SMPL's order.
NAMES = ["Pelvis", "LeftUpperLeg", "RightUpperLeg", "L5", "LeftLowerLeg", "RightLowerLeg", "T12"]
NAMES += ["LeftFoot", "RightFoot", "T8", "LeftToe", "RightToe", "Neck", "LeftShoulder", "RightShoulder"]
NAMES += ["Head", *(side + part for part in ("UpperArm", "ForeArm", "Hand") for side in ("Left", "Right"))]
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
_OURS = [JOINT[name] for name in NAMES]
# A mean body's joints from their parents, made symmetric and rounded to centimetres: SMPL, then SMPL-X.
# The pelvis is given from the model's origin.
_CENTIMETRES = {
    "Pelvis": ((0, -22, 3), (0, -35, 1)),
    "L5": ((0, 11, -3), (0, 11, -3)),
    "T12": ((0, 14, 0), (0, 13, -1)),
    "T8": ((0, 5, 3), (0, 5, 3)),
    "Neck": ((0, 21, -4), (0, 17, -3)),
    "Head": ((0, 7, 5), (0, 16, 2)),
    "UpperLeg": ((7, -9, -1), (6, -10, -2)),
    "LowerLeg": ((4, -38, -1), (5, -37, -1)),
    "Foot": ((-1, -40, -4), (-3, -41, -3)),
    "Toe": ((3, -5, 12), (4, -6, 12)),
    "Shoulder": ((8, 12, -4), (5, 8, -1)),
    "UpperArm": ((9, 3, -1), (11, 6, -1)),
    "ForeArm": ((26, -1, -2), (26, -5, -3)),
    "Hand": ((25, 1, 0), (25, 1, -1)),
}
SMPL_OFFSETS, SMPLX_OFFSETS = np.array(
    [
        np.multiply(
            _CENTIMETRES[name.replace("Left", "").replace("Right", "")],
            [-0.01 if "Right" in name else 0.01, 0.01, 0.01],
        )
        for name in NAMES
    ]
).transpose(1, 0, 2)


def to_smplx(
    motion: Motion, offsets: Float[Array, "22 3"] = SMPLX_OFFSETS
) -> tuple[Float[Array, "frames 3"], Float[Array, "frames 22 3 3"]]:
    """The translation, and rotations from each joint to its parent. Limbs point as ours do."""
    world = motion.Rs_world_joint[:, _OURS]
    for top, middle, end in (*ARMS.values(), *LEGS.values()):
        for joint, child in ((top, middle), (middle, end)):
            straightened = rot.between(offsets[_OURS.index(child)], OFFSETS[child])
            world[:, _OURS.index(joint)] = world[:, _OURS.index(joint)] @ straightened
        if end in WRISTS:
            world[:, _OURS.index(end)] = world[:, _OURS.index(end)] @ straightened
    # Its legs are shorter than ours, so it is placed by the ankles to stand on the floor.
    ankles = place_joints(np.zeros((len(motion), 3)), world, PARENTS, offsets)[
        :, [_OURS.index(a) for a in ANKLES]
    ]
    pelvis = (motion.positions[:, ANKLES] - ankles).mean(1)
    pelvis[:, 1] = motion.positions[:, ANKLES, 1].min(1) - ankles[..., 1].min(1)
    return pelvis - offsets[0], unchain(world, PARENTS)
