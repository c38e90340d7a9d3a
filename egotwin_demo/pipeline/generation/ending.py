"""A pose that a take has to end in. Ending in its own first pose makes it a loop."""

from dataclasses import dataclass

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.pipeline.generation.timeline import Segment

# A loop that ends this near its start, or its first heading, was meant to end right there.
_IN_PLACE_M, _SAME_WAY_RADIANS = 0.6, np.radians(45)
_POSES_TO_GET_THERE, _FEWEST_POSES = 40, 16


@dataclass(frozen=True)
class Ending:
    pose: Motion
    loops: bool = False

    def placed(self, reached: Motion) -> Motion:
        """Where the action has taken the body, and facing its way."""
        T_world_own, T_world_end = start_frame(self.pose), start_frame(reached)
        if self.loops:
            if abs(rot.heading(T_world_own[:3, :3].T @ T_world_end[:3, :3])) < _SAME_WAY_RADIANS:
                T_world_end[:3, :3] = T_world_own[:3, :3]
            if np.linalg.norm(T_world_end[:3, 3] - T_world_own[:3, 3]) < _IN_PLACE_M:
                T_world_end[:3, 3] = T_world_own[:3, 3]
        return self.pose.transformed(T_world_end @ np.linalg.inv(T_world_own))


def with_time_to_end(segments: list[Segment]) -> list[Segment]:
    """Only the last window is told the pose, so a short one takes time from the one before."""
    if len(segments) < 2:
        return segments
    *earlier, before, last = segments
    wanted = _POSES_TO_GET_THERE + CARRIED_POSES - last.poses
    moved = max(min(wanted, before.poses - CARRIED_POSES - _FEWEST_POSES), 0)
    return [*earlier, before._replace(poses=before.poses - moved), last._replace(poses=last.poses + moved)]
