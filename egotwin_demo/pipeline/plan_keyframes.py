"""A plan's constraints as keyframes, with the poses that they name read from their files."""

from pathlib import Path

import numpy as np

from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import PELVIS
from egotwin_demo.formats.motion_file import pose_in, read_motion
from egotwin_demo.planning.plan import JOINTS_BY_NAME, Constraint, Plan


def _keyframe(constraint: Constraint, number: int, home: Path) -> Keyframe:
    index, name = (
        max(round(constraint.time * MOTION_FPS), 1),
        f"Constraint {number}, at {constraint.time:g} s,",
    )
    if constraint.joint is not None:
        return Keyframe(index, name, JOINTS_BY_NAME[constraint.joint], np.array(constraint.position))
    if constraint.ground is not None:
        return Keyframe(index, name, PELVIS, np.insert(constraint.ground, 1, np.nan))
    if constraint.look_at is not None:
        return Keyframe(index, name, look_at=np.array(constraint.look_at))
    file = constraint.pose_file(home)
    pose = pose_in(read_motion(file), constraint.frame or 0) if file else preset_pose(str(constraint.pose))
    return Keyframe(index, name, pose=pose, floats=True)


def keyframes_of(plan: Plan, home: Path) -> tuple[Keyframe, ...]:
    """One for each constraint, in the plan's order. Its files are named from the folder `home`."""
    return tuple(_keyframe(own, number, home) for number, own in enumerate(plan.constraints, start=1))
