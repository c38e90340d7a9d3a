"""The surfaces that a photo saw, as a grid of world points, and the free space in front of them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.labels import ON_FLOOR, ON_WALLS, Label
from egotwin_demo.scene.parsed import level_yaw, turned

Mask = Bool[Array, "rows columns"]
Points = Float[Array, "*batch 3"]

_GRID_POINTS = 256 * 192
_PANORAMA_GRID = (576, 288)
_FARTHEST_M = 60.0
_EDGE_STEP = 0.1  # in the logarithm of depth, over three cells
_STANDING_ROOM_M = 0.33


def tolerance_m(depth_m: Float[Array, "*batch"] | float) -> Float[Array, "*batch"]:
    """How far estimated points may lie off a flat surface."""
    return 0.03 + 0.025 * np.asarray(depth_m)


def resized_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return cv2.resize(mask.astype(np.uint8) * 255, shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def dilated(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), _disc(radius)) > 0


def eroded(mask: Mask, radius: int) -> Mask:
    return cv2.erode(mask.astype(np.uint8), _disc(radius)) > 0


def convex_hull(cells: Mask) -> Mask:
    own = cells.astype(np.uint8)
    return cv2.fillConvexPoly(own, cv2.convexHull(cv2.findNonZero(own)), 1) > 0


def solidity(mask: Mask) -> float:
    """The share of its convex hull that it fills."""
    return float(mask.sum() / convex_hull(mask).sum())


def look_up(grid: Array, uv: Float[Array, "*batch 2"]) -> Array:
    """The nearest cell's values, or the border's for a place outside."""
    rows, columns = grid.shape[:2]
    inside = uv.clip(0, 1 - 1e-6)
    return grid[(inside[..., 1] * rows).astype(np.intp), (inside[..., 0] * columns).astype(np.intp)]


@dataclass(frozen=True, eq=False)
class PointMap:
    depth_m: Float[Array, "rows columns"]
    normals: Float[Array, "rows columns 3"]
    labels: Int[Array, "rows columns"]
    votes: Float[Array, "rows columns 11"]  # the parser's, in the world and in metres
    lens: Lens
    T_world_camera: Float[Array, "4 4"]
    seen: Mask | None = None  # the frame of a partial panorama

    @property
    def eye(self) -> Float[Array, "3"]:
        return self.T_world_camera[:3, 3]

    @cached_property
    def floor(self) -> Mask:
        return np.isin(self.labels, ON_FLOOR)

    @cached_property
    def wall(self) -> Mask:
        return np.isin(self.labels, ON_WALLS)

    @cached_property
    def ceiling(self) -> Mask:
        return self.labels == Label.CEILING

    def rays_at(self, uv: Float[Array, "*batch 2"]) -> Points:
        """World directions of unit depth."""
        return self.lens.rays_at(uv) @ self.T_world_camera[:3, :3].T

    @cached_property
    def rays(self) -> Float[Array, "rows columns 3"]:
        return self.lens.rays(*self.depth_m.shape[::-1]) @ self.T_world_camera[:3, :3].T

    @property
    def cell_slope(self) -> float:
        """A cell's width for each metre of depth, on the middle row."""
        return float(np.linalg.norm(np.subtract(*self.rays[len(self.rays) // 2, :2])))

    @cached_property
    def points(self) -> Float[Array, "rows columns 3"]:
        return self.eye + self.rays * self.depth_m[..., None]

    @cached_property
    def at_edge(self) -> Mask:
        """Where one surface ends in front of another, or the depth is not known at all."""
        nearest, farthest = _extremes(np.log(self.depth_m))
        at_edge = (farthest - nearest > _EDGE_STEP) & ~eroded(self.floor | self.ceiling, 1)
        return at_edge if self.seen is None else at_edge | ~self.seen

    @cached_property
    def incidence(self) -> Float[Array, "rows columns"]:
        """Metres off the surface for each metre of depth along a ray."""
        return np.abs((self.rays * self.normals).sum(-1)).clip(0.3)

    def project(self, points: Points) -> tuple[Float[Array, "*batch 2"], Float[Array, "*batch"], Array]:
        """Where points fall in the photo, their depth, and whether they are within its frame."""
        in_camera = (points - self.eye.astype(points.dtype)) @ self.T_world_camera[:3, :3].astype(
            points.dtype
        )
        uv = self.lens.project(in_camera)
        in_frame = (np.abs(uv[..., 0] - 0.5) <= 0.5) & (np.abs(uv[..., 1] - 0.5) <= 0.5)
        return uv, self.lens.depth_of(in_camera), in_frame if self.seen is None else look_up(self.seen, uv)

    def clearance(self, points: Points) -> Float[Array, "*batch"]:
        """How far in front of the seen surface points lie, in tolerances. Outside the frame it is -inf."""
        uv, depth_m, in_frame = self.project(points)
        gap_m = (look_up(self.depth_m, uv) - depth_m) * look_up(self.incidence, uv)
        clearance = np.where(in_frame, gap_m / tolerance_m(np.abs(depth_m)), -np.inf)
        at_photographer = np.linalg.norm((points - self.eye)[..., ::2], axis=-1) < _STANDING_ROOM_M
        return np.where(at_photographer, np.inf, clearance)

    def is_free(self, points: Points) -> Bool[Array, "*batch"]:
        """Whether the photo sees through these points."""
        return self.clearance(points) > 1

    def is_hidden(self, points: Points) -> Bool[Array, "*batch"]:
        """Whether they are behind what it sees, or outside its frame."""
        return self.clearance(points) < -0.7


def _extremes(values: Array) -> tuple[Array, Array]:
    return cv2.erode(values, np.ones((3, 3))), cv2.dilate(values, np.ones((3, 3)))


def _on_flat_floor(log_depth: Array, log_floor: Array, floor: Array) -> Array:
    """Puts the floor on y = 0. What stands on it moves with it, or it would hover."""
    sure = (floor > 0.7) & (log_floor < 2)
    if sure.mean() > 0.02:
        log_depth = log_depth + np.clip(np.median((log_floor - log_depth)[sure]), -0.4, 0.4)
    pull = rot.ease((floor - 0.3) / 0.4) * (np.abs(log_floor - log_depth) < 0.5)
    shift = (log_floor - log_depth) * pull
    spread = cv2.GaussianBlur(shift, (0, 0), 16) / (cv2.GaussianBlur(pull, (0, 0), 16) + 0.1)
    return np.minimum(log_depth + shift + spread * (1 - pull), log_floor)


def _with_sharp_edges(log_depth: Array) -> Array:
    """A network draws a ramp between an object and what is behind it. This makes it a step."""
    for _ in range(2):
        nearest, farthest = _extremes(log_depth)
        snapped = np.where(log_depth < (nearest + farthest) / 2, nearest, farthest)
        ramp = cv2.blur(np.abs(cv2.Laplacian(np.exp(nearest - log_depth), cv2.CV_64F)), (3, 3)) > 0.005
        log_depth = np.where((farthest - nearest > _EDGE_STEP) & ramp, snapped, log_depth)
    return log_depth


def point_map(geometry: Geometry, T_world_camera: Float[Array, "4 4"], stretch: float = 1.0) -> PointMap:
    """The camera's height sets the scale, and `stretch` pushes all but the floor back along its ray.

    If it was not parsed, normals, walls and ceiling come from its depth.
    """
    lens, eye = geometry.lens, T_world_camera[:3, 3]
    columns = round((_GRID_POINTS * lens.tan_x / lens.tan_y) ** 0.5)
    size = _PANORAMA_GRID if isinstance(lens, PanoramaLens) else (columns, round(_GRID_POINTS / columns))

    def on_grid(values: Array) -> Array:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_LINEAR).astype(float)

    rays = lens.rays(*size) @ T_world_camera[:3, :3].T
    seen = None if geometry.seen is None else eroded(on_grid(geometry.seen) > 0.99, 1)
    known = np.ones(size[::-1], bool) if seen is None else seen
    log_floor, floor = -np.log(np.maximum(-rays[..., 1], 1e-4)), on_grid(geometry.floor) * known
    if geometry.parsed:
        floor = on_grid(np.isin(geometry.parsed.labels, ON_FLOOR)) * known
    log_depth = _on_flat_floor(on_grid(np.log(geometry.depth)), log_floor, floor)
    log_depth = np.minimum(log_depth + np.log(stretch), log_floor)
    on_floor = (log_depth > log_floor - 0.02) & ((floor > 0.4) | (stretch > 1))
    log_depth = np.where(on_floor, log_floor, np.minimum(_with_sharp_edges(log_depth), log_floor))
    depth_m = np.minimum(np.exp(log_depth) * eye[1], _FARTHEST_M)
    offsets = rays * depth_m[..., None]

    if parsed := geometry.parsed:
        normals = rot.unit(on_grid(parsed.normals)) @ T_world_camera[:3, :3].T
        labels = cv2.resize(parsed.labels.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        votes = turned(cv2.resize(parsed.votes, size), level_yaw(T_world_camera[:3, :3]))
        votes[..., :7] *= eye[1] * stretch
    else:
        down, right = np.gradient(cv2.GaussianBlur(offsets, (0, 0), 1.2), axis=(0, 1))
        normals, votes = rot.unit(np.cross(down, right)), np.zeros((*size[::-1], 11))
        ceiling = (normals[..., 1] < -0.7) & (offsets[..., 1] > 0.4) | (depth_m > 0.8 * _FARTHEST_M)
        range_m = np.linalg.norm(offsets[..., ::2], axis=-1)
        wall = (np.abs(normals[..., 1]) < 0.5) & (range_m > 0.88 * (range_m * ~ceiling).max(0))
        labels = np.select([on_floor, ceiling, wall], [Label.FLOOR, Label.CEILING, Label.WALL], Label.OTHER)
    labels = np.where(np.isin(labels, ON_FLOOR) & ~on_floor | ~known, Label.OTHER, labels)
    return PointMap(depth_m, normals, labels, votes, lens, T_world_camera, seen)
