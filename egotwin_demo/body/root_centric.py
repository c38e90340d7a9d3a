"""The root-centric representation that the paper argues against, for its ablation.

It holds what HumanML3D's does (the root's turn rate, velocity and height, the joints in the root's
space, contacts), laid out in the head-centric columns so that every network keeps its size.
"""

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import PARTS, start_frame
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ANKLES, PELVIS


def to_features(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Float[Array, "frames 286"]:
    heading = rot.heading(motion.Rs_world_joint[:, PELVIS])
    Rs_heading_world, positions = rot.about("y", -heading), motion.positions
    steps = np.diff(positions, axis=0, prepend=positions[:1]) @ Rs_heading_world.mT
    parts = (
        rot.to_6d(Rs_heading_world @ motion.Rs_world_joint[:, PELVIS]),
        rot.to_6d(rot.about("y", np.diff(heading, prepend=heading[0]))),
        motion.pelvis * [0, 1, 0],
        steps[:, PELVIS],
        (positions[:, 1:] - motion.pelvis[:, None]) @ Rs_heading_world.mT,
        steps[:, 1:],
        rot.to_6d(motion.Rs_parent_joint[:, 1:]),
        contacts,
    )
    return np.concatenate([part.reshape(len(motion), -1) for part in parts], axis=1)


def from_features(features: Float[Array, "frames 286"]) -> tuple[Motion, Bool[Array, "frames 4"]]:
    """In the start frame, as the head-centric inverse is."""
    tilt, turn, height, step, joints, _, local, contacts = (features[:, part] for part in PARTS.values())
    Rs_world_heading = rot.about("y", np.cumsum(rot.heading(rot.from_6d(turn))))
    pelvis = np.cumsum(rot.apply(Rs_world_heading, step), axis=0)
    pelvis[:, 1] = height[:, 1]
    rotations = rot.from_6d(np.concatenate([tilt, local], axis=1).reshape(len(features), -1, 6))
    rotations[:, PELVIS] = Rs_world_heading @ rotations[:, PELVIS]
    ankles = joints.reshape(len(features), -1, 3)[:, np.subtract(ANKLES, 1)] @ Rs_world_heading.mT
    motion = place_ankles(Motion(pelvis, rotations), pelvis[:, None] + ankles)
    return motion.transformed(np.linalg.inv(start_frame(motion))), contacts > 0.5
