"""Where in the world a click or a named thing is, and where one would sit on it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.scene import Scene
from egotwin_demo.scene.things import Thing

SEATS = ("chair", "couch", "bench", "bed", "toilet")
_LOWEST_THING_M = 0.2
_SEAT_HEIGHTS_M = (0.36, 0.58)


class Place(NamedTuple):
    point: Float[Array, "3"]
    on_floor: bool


class Seat(NamedTuple):
    middle: Float[Array, "3"]  # on its top
    outwards: Float[Array, "3"]

    @property
    def approach(self) -> Float[Array, "3"]:
        """Where one stands to sit down."""
        return self.middle + 0.55 * self.outwards


def place_at(scene: Scene, u: float, v: float) -> Place:
    """What lies beyond the walls, such as the sky, is met at the wall."""
    surface = scene.surface
    rows, columns = surface.depth_m.shape
    point = surface.points[min(int(v * rows), rows - 1), min(int(u * columns), columns - 1)]
    ray = surface.T_world_photo[:3, :3] @ surface.lens.rays_at(np.array([u, v]))
    if point[1] < _LOWEST_THING_M / 4 and ray[1] < 0:
        point = surface.eye - ray * surface.eye[1] / ray[1]  # exact, where the grid is not
    if scene.room.distance_to_walls(point) < 0:
        return Place(scene.room.hit(surface.eye, ray), False)
    return Place(point, bool(point[1] < _LOWEST_THING_M))


def _own_points(scene: Scene, thing: Thing) -> tuple[Float[Array, "points 3"], Float[Array, "points 3"]]:
    """With their normals. A box also holds some floor, some wall behind, and whatever stands in front."""
    surface = scene.surface
    rows, columns = surface.depth_m.shape
    slack = max(0, 1.5 / min(rows, columns) - min(thing.right - thing.left, thing.bottom - thing.top))
    inside = thing._replace(right=thing.right + slack, top=thing.top - slack).covers(rows, columns)
    raised = inside & (surface.points[..., 1] > _LOWEST_THING_M)
    inside = raised if raised.any() else inside
    depth_m = surface.depth_m[inside]
    usual_m = np.percentile(depth_m, 40, method="nearest")
    own = np.abs(depth_m - usual_m) < 0.3 + 0.5 * usual_m * thing.area**0.5
    return surface.points[inside][own], surface.normals[inside][own]


def place_of(scene: Scene, thing: Thing) -> Place:
    return Place(np.median(_own_points(scene, thing)[0], axis=0), False)


def seat_of(scene: Scene, obstacles: Obstacles, thing: Thing, near: Float[Array, "3"] | None = None) -> Seat:
    """`near` picks the spot on a couch or a bed. Else it is the middle, if nothing stands before that."""
    points, normals = _own_points(scene, thing)
    ground = points * FLAT
    along = ground @ np.linalg.svd(ground - ground.mean(0), full_matrices=False)[2][0]
    spots = ground[np.argsort(along)[(np.array([0.5, 0.3, 0.7, 0.15, 0.85]) * len(along)).astype(int)]]
    gaps_m = np.linalg.norm(ground - (spots if near is None else near[None] * FLAT)[:, None], axis=-1)
    parts = (
        [gap < gap.min() + 0.55 for gap in gaps_m] if np.ptp(along) > 1.2 else [np.ones(len(points), bool)]
    )
    seats = [_seat(scene, thing, points[part], normals[part]) for part in parts]
    return max(seats, key=lambda seat: min(obstacles.distances(seat.approach)[0], 0.2))


def _seat(
    scene: Scene, thing: Thing, points: Float[Array, "points 3"], normals: Float[Array, "points 3"]
) -> Seat:
    top = points[:, 1] >= np.percentile(points[:, 1], 70)
    level = ~top & (normals[:, 1] > 0.55)
    back, middle = (
        np.median(points[top], axis=0),
        np.median(points[level] if level.sum() > 4 else points, axis=0),
    )
    # A seat opens away from its back. Seen head on, the back's own normal says more.
    outwards = rot.unit(
        (2 * (middle - back) + 0.5 * normals[top].mean(0) + 0.05 * rot.unit(scene.surface.eye - back)) * FLAT
    )
    if thing.name != "bed":
        middle = middle + outwards * (0.3 - (middle - back) @ outwards)
    return Seat(np.array([middle[0], np.clip(middle[1], *_SEAT_HEIGHTS_M), middle[2]]), outwards)
