"""The 15 finger bones of a hand, in MANO's and SMPL-X's order, and their poses from anatomical angles.

Tables are for the left hand in its Hand joint's frame: fingers along +X, palm towards -Y, thumb towards +Z.
With zero rotations the hand is flat.
"""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot

Fingers = Float[Array, "15 3"]  # a rotation vector for each bone, relative to its parent

DIGITS = ("Index", "Middle", "Pinky", "Ring", "Thumb")
INDEX, MIDDLE, PINKY, RING, THUMB = range(5)
# Each digit's three joints and its tip, which `tools/bake_body.py` checks against the mesh.
DIGIT_POINTS = 1e-3 * np.array(
    [
        [[109, -4, 27], [136, -4, 29], [160, -4, 31], [188, -4, 33]],
        [[108, 0, 0], [143, 0, 0], [172, 0, 0], [200, 0, 0]],
        [[92, -4, -40], [114, -4, -43], [130, -4, -46], [150, -4, -49]],
        [[102, 1, -20], [133, 1, -23], [159, 1, -24], [186, 1, -26]],
        [[40, -3, 26], [52, -25, 46], [78, -44, 66], [101, -60, 74]],
    ]
)
THUMB_PAD = rot.unit(np.array([0.21, -0.12, -0.97]))  # the way that the thumb's pad faces
_ALONG = rot.unit(np.diff(DIGIT_POINTS, axis=1))
PADS = np.array([*[[0.0, -1.0, 0.0]] * 4, THUMB_PAD])
_FLEXION_AXES = rot.unit(np.cross(_ALONG, PADS[:, None]))
# A reflection in x = 0 turns a left hand's points and rotation vectors into a right hand's.
POINT_SIGNS = {"Left": np.ones(3), "Right": np.array([-1.0, 1.0, 1.0])}
ROTVEC_SIGNS = {"Left": np.ones(3), "Right": np.array([1.0, -1.0, -1.0])}


def digit_rotations(digit: int, degrees: Float[Array, "*batch 4"]) -> Float[Array, "*batch 3 3 3"]:
    """The local rotations of a left digit's three bones.

    A finger's angles are its spread towards the thumb, then the flexion of each joint. The thumb's are its
    spread from the index, its opposition (a swing under the palm), then the flexion of its outer joints.
    """
    angles = np.radians(degrees)
    Rs = rot.from_rotvec(angles[..., 1:, None] * _FLEXION_AXES[digit])
    spread = rot.about("y", -angles[..., 0])
    if digit == THUMB:
        Rs[..., 0, :, :] = rot.about("x", angles[..., 1]) @ spread
    else:
        Rs[..., 0, :, :] = spread @ Rs[..., 0, :, :]
    return Rs


def digit_transforms(
    digit: int, Rs_parent_bone: Float[Array, "*batch 3 3 3"]
) -> Float[Array, "*batch 3 4 4"]:
    """For each bone of a left digit, from the flat hand to the posed one."""
    joints = DIGIT_POINTS[digit, :3]
    Ts = rot.rigid(Rs_parent_bone, joints - rot.apply(Rs_parent_bone, joints))
    for bone in (1, 2):
        Ts[..., bone, :, :] = Ts[..., bone - 1, :, :] @ Ts[..., bone, :, :]
    return Ts


def from_angles(degrees: Float[Array, "5 4"], side: str) -> Fingers:
    """Each digit's angles are those of `digit_rotations`."""
    Rs = np.concatenate([digit_rotations(digit, np.asarray(own, float)) for digit, own in enumerate(degrees)])
    return rot.to_rotvec(Rs) * ROTVEC_SIGNS[side]


# For the index, middle, little and ring fingers, and the thumb.
SHAPE_ANGLES = {
    "relaxed": [[-4, 16, 24, 12], [0, 20, 31, 15], [5, 24, 36, 18], [2, 22, 35, 17], [-8, 18, 8, 12]],
    "open": [[5, 6, 14, 8], [0, 8, 16, 9], [-8, 10, 18, 10], [-4, 9, 18, 10], [18, 42, 0, 4]],
    "flat": [[2, 0, 3, 2], [0, 0, 3, 2], [-4, 0, 4, 3], [-1, 0, 4, 2], [-12, -24, 0, -4]],
    "point": [[0, 8, 4, 2], [0, 68, 92, 48], [6, 80, 88, 48], [3, 76, 92, 48], [-8, 34, 22, 28]],
    "fist": [[-3, 78, 95, 52], [0, 82, 95, 52], [7, 86, 90, 52], [3, 84, 95, 52], [-4, 30, 30, 48]],
}
RELAXED_HANDS = np.array([from_angles(np.array(SHAPE_ANGLES["relaxed"]), side) for side in POINT_SIGNS])
