"""A performance on someone else's skeleton, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import chain, place_joints
from egotwin_demo.errors import Refusal

MAX_FRAMES = 100_000
MAX_JOINTS = 1000


@dataclass(frozen=True)
class Rig:
    """In the file's own units and axes. Parents come before their children."""

    names: Sequence[str]
    parents: Sequence[int]
    fps: float
    positions: Float[Array, "frames joints 3"]
    Rs_world_joint: Float[Array, "frames joints 3 3"] | None = None
    rest: Float[Array, "joints 3"] | None = None  # where the joints are when no rotation is applied
    usual_up: Float[Array, "3"] | None = None  # of its format, where that is not the rest pose's
    may_be_in_camera: bool = False  # its format is also used for a tilted camera's frame

    @classmethod
    def posed(
        cls,
        names: Sequence[str],
        parents: Sequence[int],
        fps: float,
        offsets: Float[Array, "joints 3"],
        root: Float[Array, "frames 3"],
        Rs_parent_joint: Float[Array, "frames joints 3 3"],
    ) -> "Rig":
        world, unturned = chain(Rs_parent_joint, parents), np.tile(np.eye(3), (1, len(names), 1, 1))
        rest = place_joints(np.zeros((1, 3)), unturned, parents, offsets)[0]
        return cls(names, parents, fps, place_joints(root, world, parents, offsets), world, rest)

    def lineage(self, joint: int) -> list[int]:
        """From the root down to `joint`."""
        line = [joint]
        while self.parents[line[-1]] >= 0:
            line.append(self.parents[line[-1]])
        return line[::-1]


def check_size(frames: int, joints: int, fps: float) -> None:
    if frames < 1:
        raise Refusal("it has no frames")
    if frames > MAX_FRAMES or joints > MAX_JOINTS or frames * joints > 100 * MAX_FRAMES:
        raise Refusal(f"{frames} frames of {joints} joints are past the limit of {MAX_FRAMES} frames of 100")
    if not 1 <= fps <= 1000:
        raise Refusal(f"its frame rate is {fps:.4g}, and has to be from 1 to 1000")


def check_finite(*arrays: Array | None) -> None:
    if not all(np.isfinite(values).all() for values in arrays if values is not None):
        raise Refusal("it holds values that are not numbers (NaN or infinity)")
