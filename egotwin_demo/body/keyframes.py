"""Keyframes: where a joint is, where the head looks or what the whole pose is, at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, bearing
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import EYES_IN_HEAD, HEAD, JOINT_COUNT, PELVIS

_REACH_FROM_HIPS_M = 1.3


@dataclass(frozen=True)
class Keyframe:
    """For the pose numbered `index`. It has a `position` for its `joint`, a point to `look_at`, or a `pose`.

    A coordinate that is NaN is free. A pose that `floats` takes the place and heading that the body has then.
    A keyframe with no `name` only guides the model: IK does not enforce it, and no note tells of a miss.
    """

    index: int
    name: str = ""
    joint: int = PELVIS
    position: Float[Array, "3"] | None = None
    look_at: Float[Array, "3"] | None = None
    pose: Motion | None = None
    floats: bool = False

    @property
    def is_placed(self) -> bool:
        """Whether it says where on the floor the body is."""
        return self.look_at is None and not self.floats

    def may_be_reached(self, motion: Motion) -> bool:
        """From where the hips of `motion` are then."""
        if self.position is None:
            return True
        hips = motion.pelvis[min(self.index, len(motion) - 1)]
        return bool(np.linalg.norm(np.nan_to_num(self.position - hips)) < _REACH_FROM_HIPS_M)

    def later(self, poses: int) -> "Keyframe":
        return replace(self, index=self.index + poses)

    def positions(self) -> Float[Array, "23 3"]:
        """Of all the joints, with NaN where it asks for nothing."""
        if self.pose is not None:
            return self.pose.positions[0]
        positions = np.full((JOINT_COUNT, 3), np.nan)
        if self.position is not None:
            positions[self.joint] = self.position
        return positions

    def gaze(self, motion: Motion, T_head_camera: Float[Array, "4 4"]) -> Float[Array, "3 3"]:
        """The R_world_head that points the camera at `look_at`, with a level horizon."""
        towards = rot.unit(self.look_at - motion[self.index :][:1].Ts_world_head[0, :3] @ [*EYES_IN_HEAD, 1])
        R_world_camera = rot.about("y", bearing(towards) + np.pi) @ rot.about("x", np.arcsin(towards[1]))
        return R_world_camera @ T_head_camera[:3, :3].T

    def miss(self, motion: Motion, T_head_camera: Float[Array, "4 4"]) -> float:
        """In radians for a gaze. Otherwise in metres, as the mean over the joints of a whole pose."""
        own = motion[self.index :][:1]
        if self.look_at is not None:
            turn = self.gaze(motion, T_head_camera) @ own.Rs_world_joint[0, HEAD].T
            forward = own.Rs_world_joint[0, HEAD] @ T_head_camera[:3, 2]
            return float(np.arccos(np.clip(forward @ turn @ forward, -1, 1)))
        gaps = np.linalg.norm(np.nan_to_num(self.positions() - own.positions[0]), axis=1)
        return float(gaps[self.joint] if self.pose is None else gaps.mean())


def _T_world_hips(pose: Motion) -> Float[Array, "4 4"]:
    return rot.rigid(rot.about("y", rot.heading(pose.Rs_parent_joint[0, PELVIS])), pose.pelvis[0] * FLAT)


def placed_along(motion: Motion, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """Puts each floating pose where `motion` is then, or where a keyframe of that moment puts the pelvis."""
    places = {
        key.index: key.position for key in keyframes if key.position is not None and key.joint == PELVIS
    }

    def placed(key: Keyframe) -> Keyframe:
        if key.pose is None or not key.floats:
            return key
        T_world_hips = _T_world_hips(motion[min(key.index, len(motion) - 1) :][:1])
        if key.index in places:
            T_world_hips[:3:2, 3] = places[key.index][::2]
        pose = key.pose.transformed(T_world_hips @ np.linalg.inv(_T_world_hips(key.pose)))
        return replace(key, pose=pose, floats=False)

    return list(map(placed, keyframes))
