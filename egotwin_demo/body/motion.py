"""A motion on the skeleton, and its forward kinematics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads a submodule when it is first used
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.fingers import RELAXED_HANDS, ROTVEC_SIGNS
from egotwin_demo.body.skeleton import HEAD, JOINT_COUNT, MIRRORED, OFFSETS, PARENTS, REST_POSITIONS

MOTION_FPS = 16
WINDOW_POSES = 81
CARRIED_POSES = 9  # from one window of a take into the next


def chain(
    Rs_parent_joint: Float[Array, "frames joints 3 3"], parents: Sequence[int]
) -> Float[Array, "frames joints 3 3"]:
    """World rotations from local ones. Parents come before their children."""
    Rs_world_joint = Rs_parent_joint.copy()
    for joint, parent in enumerate(parents[1:], start=1):
        Rs_world_joint[:, joint] = Rs_world_joint[:, parent] @ Rs_parent_joint[:, joint]
    return Rs_world_joint


def unchain(
    Rs_world_joint: Float[Array, "frames joints 3 3"], parents: Sequence[int], in_place: bool = False
) -> Float[Array, "frames joints 3 3"]:
    Rs = Rs_world_joint if in_place else Rs_world_joint.copy()
    for joint in range(len(parents) - 1, 0, -1):  # children first, while their parents are in the world
        Rs[:, joint] = Rs[:, parents[joint]].mT @ Rs[:, joint]
    return Rs


def place_joints(
    root: Float[Array, "frames 3"],
    Rs_world_joint: Float[Array, "frames joints 3 3"],
    parents: Sequence[int],
    offsets: Float[Array, "*frames joints 3"],
) -> Float[Array, "frames joints 3"]:
    positions = np.empty(Rs_world_joint.shape[:-1])
    positions[:, 0] = root
    for joint, parent in enumerate(parents[1:], start=1):
        positions[:, joint] = positions[:, parent] + rot.apply(
            Rs_world_joint[:, parent], offsets[..., joint, :]
        )
    return positions


@dataclass(frozen=True)
class Motion:
    """Poses at `MOTION_FPS`. The pelvis's parent is the world: metres, Y up, floor at y = 0.

    `fingers` are local rotation vectors for the left hand, then the right. None means relaxed hands.
    """

    pelvis: Float[Array, "frames 3"]
    Rs_parent_joint: Float[Array, "frames 23 3 3"]
    fingers: Float[Array, "frames 2 15 3"] | None = None

    @classmethod
    def from_world(
        cls, pelvis: Float[Array, "frames 3"], Rs_world_joint: Float[Array, "frames 23 3 3"]
    ) -> "Motion":
        return cls(pelvis, unchain(Rs_world_joint, PARENTS))

    @classmethod
    def rest(cls, frames: int = 1) -> "Motion":
        pelvis = np.tile(REST_POSITIONS[0], (frames, 1))
        return cls(pelvis, np.tile(np.eye(3), (frames, JOINT_COUNT, 1, 1)))

    def __len__(self) -> int:
        return len(self.pelvis)

    def __getitem__(self, frames: slice | Int[Array, " picked"]) -> "Motion":
        fingers = None if self.fingers is None else self.fingers[frames]
        return Motion(self.pelvis[frames], self.Rs_parent_joint[frames], fingers)

    @property
    def finger_rotvecs(self) -> Float[Array, "frames 2 15 3"]:
        """`fingers`, or relaxed hands where it has none."""
        return np.tile(RELAXED_HANDS, (len(self), 1, 1, 1)) if self.fingers is None else self.fingers

    @cached_property
    def Rs_world_joint(self) -> Float[Array, "frames 23 3 3"]:
        return chain(self.Rs_parent_joint, PARENTS)

    @cached_property
    def positions(self) -> Float[Array, "frames 23 3"]:
        return place_joints(self.pelvis, self.Rs_world_joint, PARENTS, OFFSETS)

    @property
    def Ts_world_head(self) -> Float[Array, "frames 4 4"]:
        return rot.rigid(self.Rs_world_joint[:, HEAD], self.positions[:, HEAD])

    @property
    def is_sound(self) -> bool:
        """Whether it has poses, with true rotations, within 100 km."""
        with np.errstate(all="ignore"):
            turns = all(
                (np.abs(Rs @ Rs.mT - np.eye(3)) < 0.05).all() and (np.linalg.det(Rs) > 0).all()
                for Rs in self.Rs_parent_joint.swapaxes(0, 1)
            )
            turns = turns and (self.fingers is None or bool((np.abs(self.fingers) < 7).all()))
        return bool(len(self) and turns and (np.abs(self.pelvis) < 1e5).all())

    def followed_by(self, later: "Motion") -> "Motion":
        relaxed = self.fingers is None and later.fingers is None
        return Motion(
            np.concatenate([self.pelvis, later.pelvis]),
            np.concatenate([self.Rs_parent_joint, later.Rs_parent_joint]),
            None if relaxed else np.concatenate([self.finger_rotvecs, later.finger_rotvecs]),
        )

    def transformed(self, T_new_old: Float[Array, "4 4"]) -> "Motion":
        local = self.Rs_parent_joint.copy()
        local[:, 0] = T_new_old[:3, :3] @ local[:, 0]
        return Motion(self.pelvis @ T_new_old[:3, :3].T + T_new_old[:3, 3], local, self.fingers)

    def shifted(self, metres: Float[Array, "#frames 3"]) -> "Motion":
        return Motion(self.pelvis + metres, self.Rs_parent_joint, self.fingers)

    def mirrored(self) -> "Motion":
        """Left and right swapped, by a reflection in the plane x = 0."""
        flip = np.array([-1.0, 1.0, 1.0])
        fingers = None if self.fingers is None else self.fingers[:, ::-1] * ROTVEC_SIGNS["Right"]
        return Motion(self.pelvis * flip, self.Rs_parent_joint[:, MIRRORED] * np.outer(flip, flip), fingers)


def resampled(motion: Motion, fps: float, new_fps: float) -> Motion:
    if len(motion) == 1 or abs(fps / new_fps - 1) < 1e-4:
        return motion
    seconds = np.arange(len(motion)) / fps
    wanted = np.arange(0, seconds[-1] + 1e-3, 1 / new_fps)
    return Motion(
        scipy.interpolate.CubicSpline(seconds, motion.pelvis)(wanted),
        rot.splined(seconds, motion.Rs_parent_joint, wanted),
        # A cubic spline would overshoot, into what the fingers close on.
        None
        if motion.fingers is None
        else scipy.interpolate.pchip_interpolate(seconds, motion.fingers, wanted),
    )
