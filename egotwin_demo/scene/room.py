"""The box that stands for the whole place: a room's walls, or a street's fronts and sky."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing, metres_along
from egotwin_demo.scene.surface import Surface

_FARTHEST_WALL_M = 45.0
_UNSEEN_WALL_M = 2.6
_HIGHEST_CEILING_M = 8.0


@dataclass(frozen=True)
class Room:
    """`low` and `high` are opposite corners in the room's frame, which is the world turned by `yaw`."""

    yaw: float
    low: Float[Array, "3"]
    high: Float[Array, "3"]

    @property
    def R_world_room(self) -> Float[Array, "3 3"]:
        return rot.about("y", self.yaw)

    @property
    def is_indoors(self) -> bool:
        return bool(self.high[1] < _HIGHEST_CEILING_M and np.ptp([self.low, self.high], axis=0).max() < 40)

    @property
    def corners(self) -> Float[Array, "4 3"]:
        """On the floor, in the world."""
        (x0, _, z0), (x1, _, z1) = self.low, self.high
        return np.array([[x0, 0, z0], [x1, 0, z0], [x1, 0, z1], [x0, 0, z1]]) @ self.R_world_room.T

    def outline(self) -> tuple[Float[Array, "6 3"], Float[Array, "6"]]:
        """The foot of the walls, from behind the camera round to there again, with metres along it."""
        corners = self.corners
        behind = (corners[0] + corners[1]) / 2
        path = np.array([behind, *corners[[1, 2, 3, 0]], behind])
        return path, metres_along(path)

    def distance_to_walls(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
        """Negative outside."""
        inside = points @ self.R_world_room
        return np.minimum(inside - self.low, self.high - inside)[..., ::2].min(-1)

    def grown_around(self, points: Float[Array, "points 3"]) -> "Room":
        inside, margin_m = points @ self.R_world_room, np.array([0.9, 0.3, 0.9])
        low = np.vstack([self.low, inside - margin_m]).min(0) * [1, 0, 1]
        return Room(self.yaw, low, np.vstack([self.high, inside + margin_m]).max(0))

    def hit(self, origin: Float[Array, "3"], rays: Float[Array, "*batch 3"]) -> Float[Array, "*batch 3"]:
        """Where rays from a point inside meet the box."""
        start, towards = origin @ self.R_world_room, rays @ self.R_world_room
        gaps = np.where(towards > 0, self.high - start, start - self.low)
        return origin + rays * (gaps / np.maximum(np.abs(towards), 1e-9)).min(-1, keepdims=True)


def fit_room(surface: Surface, along_wall: Float[Array, "3"] | None) -> Room:
    """Walls stand where the photo shows them, and elsewhere well clear of all that it shows."""
    solid = ~surface.at_edge
    points, normals = surface.points[solid], surface.normals[solid]
    if len(points) < 100:
        points, normals = surface.points.reshape(-1, 3), surface.normals.reshape(-1, 3)
    near = np.linalg.norm(points - surface.eye, axis=1) < 35
    upright = normals[(np.abs(normals[:, 1]) < 0.35) & near] if along_wall is None else along_wall[None]
    # Walls meet at right angles, so four times their direction agrees.
    yaw = float(np.angle(np.exp(4j * bearing(upright)).sum())) / 4
    R_world_room = rot.about("y", yaw)
    points, normals, eye = points @ R_world_room, normals @ R_world_room, surface.eye @ R_world_room
    spacious = float(np.percentile(np.linalg.norm(points - eye, axis=1), 90))

    def wall(axis: int, sign: int) -> float:
        reach = sign * (points[:, axis] - eye[axis])
        facing = (sign * normals[:, axis] < -0.7) & (points[:, 1] > 1.0) & near & (reach > 0.2)
        walkable = np.percentile(np.where(points[:, 1] < 0.1, reach, 0), 98)
        if facing.mean() > 0.03:
            distance = max(np.percentile(reach[facing], 65), walkable)
        elif axis == 1:
            distance = max(np.percentile(reach, 99) + 0.1, 2.7 - eye[1])
        else:
            distance = max(np.percentile(reach, 98) + 0.8, _UNSEEN_WALL_M, 0.45 * spacious)
        return float(eye[axis] + sign * np.clip(distance, 0.4 if axis == 1 else 0.9, _FARTHEST_WALL_M))

    return Room(yaw, np.array([wall(0, -1), 0, wall(2, -1)]), np.array([wall(axis, 1) for axis in range(3)]))


def snapped_to_walls(surface: Surface, room: Room) -> Surface:
    """Pulls what is nearly on a wall or the ceiling onto it, so that straight edges stay straight."""
    rays = (surface.points - surface.eye) / surface.depth_m[..., None]
    wall_depth = np.linalg.norm(room.hit(surface.eye, rays) - surface.eye, axis=-1) / np.linalg.norm(
        rays, axis=-1
    )
    off = np.log(surface.depth_m / wall_depth)
    # Furniture stands just in front of walls, but only a doorway or the sky lies behind one.
    kept = rot.ease(np.where(off < 0, -off / 0.1, off / 0.15) - 0.3)
    return replace(
        surface, depth_m=np.where(surface.on_floor, surface.depth_m, wall_depth * np.exp(off * kept))
    )
