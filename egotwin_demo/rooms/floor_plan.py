"""Finds places along a room's walls where pieces overlap nothing and leave each other's fronts clear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.shapes import Point, pose

IsFree = Callable[[Float[Array, "4 4"], Float[Array, "3"]], bool]
CLEARANCE_M = 0.7
_TRIES = 30


class Wall(NamedTuple):
    """`start` is on the floor. A turn by `yaw` about Y takes +X along the wall and +Z into the room."""

    start: Float[Array, "3"]
    yaw: float
    length_m: float

    def pose(self, along_m: float, up_m: float = 0.0, out_m: float = 0.0) -> Float[Array, "4 4"]:
        return pose(self.start, self.yaw) @ pose((along_m, up_m, out_m))


class Slot(NamedTuple):
    """An upright box, with the middle of its bottom face at the origin of its frame."""

    T_world_piece: Float[Array, "4 4"]
    size: Float[Array, "3"]

    def beside(self, at: Point, size: Point, yaw: float = 0.0) -> "Slot":
        """Another box, placed in this one's frame."""
        return Slot(self.T_world_piece @ pose(at, yaw), np.array(size, float))

    def in_front(self, depth_m: float) -> "Slot":
        return self.beside((0, 0, (self.size[2] + depth_m) / 2), (self.size[0], self.size[1], depth_m))

    def overlaps(self, others: Sequence["Slot"]) -> bool:
        """By the separating axis test. Boxes that only touch do not overlap."""
        if not others:
            return False
        Ts = np.array([self.T_world_piece, *(other.T_world_piece for other in others)])
        halves = np.array([self.size, *(other.size for other in others)]) / 2 - 1e-3
        centres = Ts[:, :3, 3] + halves * [0, 1, 0]
        offsets, R, Rs = centres[1:] - centres[0], Ts[0, :3, :3], Ts[1:, :3, :3]
        cosines = np.abs(R.T @ Rs)
        ours = np.abs(offsets @ R) < halves[0] + (cosines @ halves[1:, :, None])[..., 0]
        theirs = np.abs((offsets[:, None] @ Rs)[:, 0]) < halves[1:] + halves[0] @ cosines
        return bool((ours & theirs).all(1).any())


@dataclass
class FloorPlan:
    """The pieces placed so far, the boxes that they fill, and the boxes that are kept clear."""

    walls: Sequence[Wall]
    ceiling_m: float
    is_free: IsFree
    rng: Random
    groups: list[Group] = field(default_factory=list)
    filled: list[Slot] = field(default_factory=list)
    kept_clear: list[Slot] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.masonry = [
            Slot(wall.pose(wall.length_m / 2, 0, -0.03), np.array([wall.length_m, self.ceiling_m, 0.06]))
            for wall in self.walls
        ]

    def fits(self, slot: Slot, clear_m: float = 0.0) -> bool:
        return (
            slot.T_world_piece[1, 3] + slot.size[1] <= self.ceiling_m + 1e-6
            and not slot.overlaps(self.masonry + self.filled + self.kept_clear)
            and not (clear_m and slot.in_front(clear_m).overlaps(self.masonry + self.filled))
            and self.is_free(*slot)
        )

    def find(
        self, size: Point, up_m: float = 0.0, out_m: float = 0.0, clear_m: float = CLEARANCE_M
    ) -> Slot | None:
        """A place with its back to a wall, `out_m` from it and `up_m` above the floor."""
        walls = [wall for wall in self.walls if wall.length_m >= size[0] + 0.04]
        for _ in range(_TRIES if walls else 0):
            wall = self.rng.choices(walls, [wall.length_m for wall in walls])[0]
            share = np.clip(self.rng.uniform(-0.15, 1.15), 0, 1)  # corners waste the least wall
            along = size[0] / 2 + 0.02 + share * (wall.length_m - size[0] - 0.04)
            slot = Slot(wall.pose(along, up_m, out_m + size[2] / 2), np.array(size, float))
            gap = slot.beside((0, 0, -(size[2] + out_m) / 2), (size[0], size[1], out_m))
            if self.fits(slot, clear_m) and not (out_m and gap.overlaps(self.masonry)):
                return slot
        return None

    def backed_by_wall(self, slot: Slot) -> bool:
        """Whether both back corners of the box are at a wall."""
        x, _, z = slot.size / 2
        corners = [slot.beside((side * (x - 0.02), 0, -z - 0.03), (0.01, 0.01, 0.06)) for side in (-1, 1)]
        return all(corner.overlaps(self.masonry) for corner in corners)

    def add(self, slot: Slot, group: Group, clear_m: float = 0.0) -> None:
        self.groups.append([item.transformed(slot.T_world_piece) for item in group])
        self.filled.append(slot)
        self.keep_clear(slot, clear_m)

    def keep_clear(self, slot: Slot, clear_m: float) -> None:
        if clear_m:
            self.kept_clear.append(slot.in_front(clear_m))


def box_walls(low: Point, high: Point) -> list[Wall]:
    """The four walls of a box, starting with the one at the lowest z."""
    (x0, _, z0), (x1, _, z1) = low, high
    return walls_round([(x0, z0), (x1, z0), (x1, z1), (x0, z1)])


def walls_round(corners: Sequence[tuple[float, float]]) -> list[Wall]:
    """The walls of a polygon of (x, z) corners, which run clockwise when seen from above."""
    return [
        Wall(
            np.array([x, 0.0, z]), float(np.arctan2(z - to_z, to_x - x)), float(np.hypot(to_x - x, to_z - z))
        )
        for (x, z), (to_x, to_z) in zip(corners, [*corners[1:], corners[0]], strict=True)
    ]
