"""Joins a motion to the poses that it has to go on from, or end in."""

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion

_EASE_POSES = 8


def eased_from(before: Motion, motion: Motion) -> Motion:
    """`motion` opens with its own version of `before`; the result opens with the last pose of `before`.

    The difference in pose and in speed at that moment dies away over half a second.
    """
    last_two = slice(max(len(before) - 2, 0), len(before))
    turns = rot.to_rotvec(motion.Rs_parent_joint[last_two].mT @ before.Rs_parent_joint[last_two])
    shifts = before.pelvis[last_two] - motion.pelvis[last_two]
    motion = motion[len(before) - 1 :]
    poses = np.arange(len(motion))
    remaining = 1 - rot.ease(poses / _EASE_POSES)[:, None]
    coasting = (poses * np.maximum(1 - poses / _EASE_POSES, 0) ** 2)[:, None]
    turn = remaining[..., None] * turns[-1] + coasting[..., None] * (turns[-1] - turns[0])
    shift = shifts[-1] * ([1, 0, 1] + remaining * [0, 1, 0]) + coasting * (shifts[-1] - shifts[0])
    return Motion(motion.pelvis + shift, motion.Rs_parent_joint @ rot.from_rotvec(turn))


def eased_into(motion: Motion, end: Motion) -> Motion:
    """Ends exactly in the one or two poses of `end`. Two also set the speed.

    A miss along the ground is made up slowly, so that feet can stay planted.
    """
    left = np.arange(len(motion))[::-1, None]
    quickly, slowly = (
        1 - rot.ease(left / min(poses, len(motion) - 1)) for poses in (2 * _EASE_POSES, 4 * _EASE_POSES)
    )
    turns = rot.to_rotvec(motion.Rs_parent_joint[-1].mT @ end.Rs_parent_joint[-1])
    shift = (end.pelvis[-1] - motion.pelvis[-1]) * np.hstack([slowly, quickly, slowly])
    motion = Motion(
        motion.pelvis + shift, motion.Rs_parent_joint @ rot.from_rotvec(quickly[..., None] * turns)
    )
    if len(end) == 1:
        return motion
    coasting = left * np.maximum((_EASE_POSES - left) / (_EASE_POSES - 1), 0) ** 2
    turns = coasting[..., None] * rot.to_rotvec(motion.Rs_parent_joint[-2].mT @ end.Rs_parent_joint[0])
    shift = coasting * (end.pelvis[0] - motion.pelvis[-2])
    return Motion(motion.pelvis + shift, motion.Rs_parent_joint @ rot.from_rotvec(turns))
