"""Constraints on a motion: target values for the head and the wrists, and a mask of those that apply."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import WRISTS


class ConstraintKind(IntEnum):
    """The columns of a mask. `POSE` marks whole poses, and `ACTING` those that the action has to fit into."""

    GROUND_PATH = 0
    HEAD_HEIGHT = 1
    HEAD_ROTATION = 2
    POSE = 3
    ACTING = 4
    LEFT_WRIST = 5
    RIGHT_WRIST = 6
    LEFT_HAND_ROTATION = 7
    RIGHT_HAND_ROTATION = 8


HEAD_KINDS = [ConstraintKind.GROUND_PATH, ConstraintKind.HEAD_HEIGHT, ConstraintKind.HEAD_ROTATION]
# Each in the order of `skeleton.SIDES`.
WRIST_KINDS = [ConstraintKind.LEFT_WRIST, ConstraintKind.RIGHT_WRIST]
HAND_ROTATION_KINDS = [ConstraintKind.LEFT_HAND_ROTATION, ConstraintKind.RIGHT_HAND_ROTATION]


@dataclass(frozen=True)
class Constraints:
    """Values that the mask leaves out are ignored. The wrists are the Hand joints, left then right."""

    Ts_world_head: Float[Array, "poses 4 4"]
    Ts_world_wrist: Float[Array, "poses 2 4 4"]
    mask: Bool[Array, "poses kinds"]

    @classmethod
    def none(cls, poses: int) -> "Constraints":
        return cls(
            np.tile(np.eye(4), (poses, 1, 1)),
            np.tile(np.eye(4), (poses, 2, 1, 1)),
            np.zeros((poses, len(ConstraintKind)), bool),
        )

    @classmethod
    def from_motion(cls, motion: Motion, mask: Bool[Array, "poses kinds"]) -> "Constraints":
        """Constraints that this motion meets exactly."""
        Ts_world_wrist = rot.rigid(motion.Rs_world_joint[:, WRISTS], motion.positions[:, WRISTS])
        return cls(motion.Ts_world_head, Ts_world_wrist, mask)

    def __len__(self) -> int:
        return len(self.mask)

    def __getitem__(self, poses: slice) -> "Constraints":
        return Constraints(self.Ts_world_head[poses], self.Ts_world_wrist[poses], self.mask[poses])
