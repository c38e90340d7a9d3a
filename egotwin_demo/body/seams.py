"""Joins a motion to the pose that it has to start from."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion

_EASE_POSES = 8


def eased_from(pose: Motion, motion: Motion) -> Motion:
    """Makes the first pose exactly `pose`, and lets the correction die away over half a second."""
    remaining = 1 - rot.ease(np.arange(len(motion)) / _EASE_POSES)
    turns = rot.to_rotvec(motion.Rs_parent_joint[0].mT @ pose.Rs_parent_joint[0])
    shift = pose.pelvis - motion.pelvis[0]
    return Motion(
        motion.pelvis + shift * [1, 0, 1] + remaining[:, None] * shift * [0, 1, 0],
        motion.Rs_parent_joint @ rot.from_rotvec(remaining[:, None, None] * turns),
    )
