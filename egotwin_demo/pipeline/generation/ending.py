"""A pose that a take has to end in. Ending in its own first pose makes it a loop."""

from dataclasses import dataclass

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_into
from egotwin_demo.pipeline.generation.timeline import Segment

# A loop that ends this near its start, or its first heading, was meant to end right there.
_IN_PLACE_M, _SAME_WAY_RADIANS = 0.6, np.radians(45)
_POSES_TO_GET_THERE, _FEWEST_POSES = 40, 16
_POSES_TO_MATCH_SPEED = 24


@dataclass(frozen=True)
class Ending:
    """A loop also has the pose `before` its last, which gives it the speed that the take opens with."""

    pose: Motion
    before: Motion | None = None
    is_new: bool = False  # a loop to the first of the new poses, whose speed is known only once they are made

    @classmethod
    def loop(cls, opening: Motion) -> "Ending":
        """Back to the first of these poses, moving as from that to the second. One pose alone is at rest."""
        first, second = opening[:1], opening[:2][-1:]
        Rs_before = rot.slerp(first.Rs_parent_joint, second.Rs_parent_joint, -1.0)
        return cls(first, Motion(2 * first.pelvis - second.pelvis, Rs_before))

    @property
    def loops(self) -> bool:
        return self.before is not None

    def approached(self, trial: Motion, first: int) -> tuple[Motion, list[Keyframe]]:
        """The trial, changed after its pose `first` to end as it should, and the keyframes of that end."""
        if self.before is not None:
            steps, left = np.diff(trial.pelvis, axis=0) * FLAT, np.arange(len(trial) - 1)[::-1, None]
            share = 1 - rot.ease(left / np.clip(len(steps) - first, 1, _POSES_TO_MATCH_SPEED))
            speed = np.linalg.norm((self.pose.pelvis - self.before.pelvis) * FLAT)
            wanted = speed * rot.unit(steps[-_FEWEST_POSES:].sum(0))
            trial = trial.shifted(np.vstack([np.zeros(3), (share * (wanted - steps)).cumsum(0)]))
        end = self.placed(trial[-1:])
        keyframes = [
            Keyframe(len(trial) - 1 - back, pose=end[::-1][back : back + 1]) for back in range(len(end))
        ]
        return eased_into(trial, end[-1:]), keyframes

    def placed(self, reached: Motion) -> Motion:
        """The last pose, or a loop's last two, where the action has taken the body and facing its way."""
        T_world_own, T_world_end = start_frame(self.pose), start_frame(reached)
        if self.loops:
            if abs(rot.heading(T_world_own[:3, :3].T @ T_world_end[:3, :3])) < _SAME_WAY_RADIANS:
                T_world_end[:3, :3] = T_world_own[:3, :3]
            if np.linalg.norm(T_world_end[:3, 3] - T_world_own[:3, 3]) < _IN_PLACE_M:
                T_world_end[:3, 3] = T_world_own[:3, 3]
        poses = self.pose if self.before is None else self.before.followed_by(self.pose)
        return poses.transformed(T_world_end @ np.linalg.inv(T_world_own))


def with_time_to_end(segments: list[Segment]) -> list[Segment]:
    """Only the last window is told the pose, so a short one takes time from the one before."""
    if len(segments) < 2:
        return segments
    *earlier, before, last = segments
    wanted = _POSES_TO_GET_THERE + CARRIED_POSES - last.poses
    moved = max(min(wanted, before.poses - CARRIED_POSES - _FEWEST_POSES), 0)
    return [*earlier, before._replace(poses=before.poses - moved), last._replace(poses=last.poses + moved)]
