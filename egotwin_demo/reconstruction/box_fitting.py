"""Explains a photo's planes with solid boxes, each grown until it meets space that the photo sees through."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.planes import FEWEST_PIXELS, Plane
from egotwin_demo.reconstruction.point_map import (
    Mask,
    PointMap,
    Points,
    dilated,
    eroded,
    look_up,
    tolerance_m,
)

_CELLS = 72
_STEPS, _SAMPLES = 48, 9
_WALL_THICKNESS_M, _FURNITURE_DEPTH_M, _UNSEEN_WIDTH_M = 0.14, 0.66, 0.35
_SLAB_M = 0.035
_FARTHEST_WALL_M = 45.0
_HIGHEST_CEILING_M = 8.0
_NEAR_GROUND_M = np.array([6, 0.1, 7])
_USUAL_ROOM_M, _UNSEEN_M = 5.2, (1.9, 2.6)

IsOpen = Callable[[Points], Bool[Array, "*batch"]]


def fit_room(view: PointMap, yaw: float, around: Float[Array, "points 3"]) -> Box:
    """The space inside the outermost walls. It holds all that the photo saw, and the points `around`."""
    R_world_room = rot.about("y", yaw)
    solid = ~view.at_edge & ~view.ceiling
    points = (view.points[solid] if solid.sum() > 100 else view.points.reshape(-1, 3)) @ R_world_room
    eye, (low, high) = view.eye @ R_world_room, np.percentile(points, [0.5, 99.5], axis=0)
    spacious_m = float(np.percentile(np.linalg.norm(points - eye, axis=1), 80))
    # The more of a room that a photo shows, the nearer to a wall it was taken.
    seen_m = np.maximum(high - eye, eye - low)
    unseen_m = np.maximum((_USUAL_ROOM_M - seen_m).clip(*_UNSEEN_M), 0.8 * (spacious_m - 6))
    margin_m = 0.15 + 0.02 * spacious_m
    low, high = np.minimum(low - margin_m, eye - unseen_m), np.maximum(high + margin_m, eye + unseen_m)
    low, high = np.maximum(low, eye - _FARTHEST_WALL_M), np.minimum(high, eye + _FARTHEST_WALL_M)
    overhead = view.points[view.ceiling & ~view.at_edge, 1]
    tallest_m = np.percentile(points[:, 1], 99.8)
    high[1] = np.median(overhead) if len(overhead) > 0.01 * solid.size else max(tallest_m + 0.08, 2.5)
    high[1] = np.clip(high[1], max(2.15, eye[1] + 0.4), _FARTHEST_WALL_M)
    if not is_indoors(Box(yaw, low * [1, 0, 1], high)):
        low, high = eye - _FARTHEST_WALL_M, eye + _FARTHEST_WALL_M
    walked = around @ R_world_room
    low = np.vstack([low, walked - 0.9]).min(0) * [1, 0, 1]
    return Box(yaw, low, np.vstack([high, walked + [0.9, 0.3, 0.9]]).max(0))


def is_indoors(room: Box) -> bool:
    return bool(room.high[1] < _HIGHEST_CEILING_M and room.size_m.max() < 40)


def shell_of(room: Box) -> list[Box]:
    """The floor, the ceiling and the four outermost walls."""
    outer, boxes = room.padded(_WALL_THICKNESS_M), []
    for axis in (1, 0, 2):
        own = np.arange(3) == axis
        below = replace(outer, high=np.where(own, room.low, outer.high), kind="floor" if own[1] else "wall")
        above = replace(outer, low=np.where(own, room.high, outer.low), kind="ceiling" if own[1] else "wall")
        boxes += [below, above] if own[1] else [replace(one, low=one.low * FLAT) for one in (below, above)]
    if not is_indoors(room):  # the ground nearby gets a finer texture than all of it can have
        boxes.append(Box(room.yaw, _NEAR_GROUND_M * [-1, -1, -0.7], _NEAR_GROUND_M * [1, 0.03, 1.3], "floor"))
    return boxes


def grown(
    box: Box, axis: int, sign: int, most_m: float, is_open: IsOpen, inset_m: float, share: float = 0.86
) -> Box:
    """Moves one face outwards for as long as this share of it, less a rim of `inset_m`, is in open space."""
    if most_m <= 0:
        return box
    steps_m, inset = np.linspace(0, most_m, _STEPS + 1)[1:], np.minimum(inset_m, 0.4 * box.size_m)
    axes = list(np.linspace(box.low + inset, box.high - inset, _SAMPLES).T)
    axes[axis] = (box.high if sign > 0 else box.low)[axis] + sign * steps_m
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1) @ box.R_world_box.T
    passable = np.moveaxis(is_open(points), axis, 0).mean((1, 2)) > share
    moved = np.eye(3)[axis] * np.cumprod(passable).sum() * steps_m[0]
    return replace(box, high=box.high + moved) if sign > 0 else replace(box, low=box.low - moved)


def best_rectangle(scores: Float[Array, "rows columns"]) -> tuple[slice, slice]:
    """The rows and columns with the greatest sum."""
    sums = np.pad(scores.cumsum(0).cumsum(1), ((1, 0), (1, 0))).astype(np.float32)
    firsts, lasts = np.triu_indices(len(sums), 1)
    bands = sums[lasts] - sums[firsts]
    gains = bands - np.minimum.accumulate(bands, axis=1)
    band, right = np.unravel_index(gains.argmax(), gains.shape)
    return slice(firsts[band], lasts[band]), slice(int(bands[band, : right + 1].argmin()), int(right))


def _rectangle(view: PointMap, plane: Plane, pixels: Mask) -> Box | None:
    """The flat box in the plane that covers the most of `pixels`, and little that is seen through."""
    R_world_plane, along = rot.about("y", plane.yaw), [0, 3 - plane.axis]
    eye, rays = view.eye @ R_world_plane, view.rays[dilated(pixels, 1)] @ R_world_plane
    depths_m = (plane.offset_m - eye[plane.axis]) / np.minimum(rays[:, plane.axis], -1e-3)
    low, high = np.percentile(eye + rays * depths_m[:, None], [0.3, 99.7], axis=0)
    axes = list((low + (np.arange(_CELLS)[:, None] + 0.5) / _CELLS * (high - low)).T)
    axes[plane.axis] = np.array([plane.offset_m])
    cells = np.stack(np.meshgrid(*axes, indexing="ij"), -1).squeeze(plane.axis) @ R_world_plane.T
    uv, _, in_frame = view.project(cells)
    own = look_up(dilated(pixels, 1), uv) & in_frame
    coplanar = look_up(plane.pixels, uv)
    scores = np.where(own, 1, np.where(view.is_free(cells) & ~coplanar, -2.5, -0.08))
    best = best_rectangle(scores)
    if scores[best].sum() < 0.15 * own.sum() or not own[best].any():
        return None
    size = (high - low)[along] / _CELLS
    high[along] = low[along] + size * [span.stop for span in best]
    low[along] += size * [span.start for span in best]
    low[plane.axis] = high[plane.axis] = plane.offset_m
    return Box(plane.yaw, low, high)


def _solid(view: PointMap, flat: Box, axis: int, room: Box) -> Box:
    """A face goes on behind what covers it and beyond the frame, and has a body behind it."""
    inset_m = float(tolerance_m(float(np.linalg.norm(flat.corners.mean(0) - view.eye))))
    bounds = room.padded(0.1)

    def not_free(points: Points) -> Bool[Array, "*batch"]:
        return ~view.is_free(points) & bounds.contains(points)

    def hidden(points: Points) -> Bool[Array, "*batch"]:
        return view.is_hidden(points) & bounds.contains(points)

    box = flat
    width_m, other_m = flat.size_m[[0, 3 - axis]]
    unseen_m = min(_UNSEEN_WIDTH_M, 0.7 * max(width_m, other_m))
    for way, sign in ((0, -1), (0, 1), *[(2, -1), (2, 1)] * (axis == 1)):
        box = grown(box, way, sign, unseen_m, hidden, inset_m)
    if axis == 1:
        box = replace(box, low=box.low - [0, _SLAB_M, 0])
        return grown(box, 1, -1, box.low[1], not_free, inset_m)
    box = grown(box, 1, 1, unseen_m / 2, lambda points: ~view.project(points)[2], inset_m)
    box = grown(box, 1, -1, box.low[1] if box.low[1] < 1.25 else unseen_m, hidden, inset_m)
    if box.low[1] < 0.2:
        box = replace(box, low=box.low * [1, 0, 1])
    box = replace(box, low=box.low - [0, 0, _SLAB_M])
    return grown(box, 2, -1, min(_FURNITURE_DEPTH_M, max(box.size_m[:2])), not_free, inset_m)


def _explained_by(view: PointMap, box: Box, rays: Float[Array, "3 rows columns"]) -> Mask:
    depth_m, quads = box.cast(view.eye, rays)
    near = np.abs(depth_m - view.depth_m) * view.incidence < 1.3 * tolerance_m(view.depth_m)
    normals = np.array([quad.normal for quad in box.quads])[quads[near]]
    explained = np.zeros_like(near)
    explained[near] = (normals * view.normals[near]).sum(-1) > 0.7
    return explained


def fit_boxes(view: PointMap, planes: Sequence[Plane], room: Box, given: Sequence[Box]) -> list[Box]:
    """In the planes' order. A plane that the `given` or earlier boxes already explain adds nothing."""
    boxes: list[Box] = []
    rays, explained = np.moveaxis(view.rays, -1, 0).astype(np.float32, order="C"), np.zeros_like(view.floor)
    for box in given:
        explained |= _explained_by(view, box, rays)
    exact = eroded(explained, 1)

    def hides_given(box: Box) -> bool:
        return (
            box.cast(view.eye, rays[:, exact])[0] < view.depth_m[exact] - 0.002
        ).sum() > FEWEST_PIXELS // 2

    for plane in planes:
        for _ in range(4):
            pixels = plane.pixels & ~explained
            if pixels.sum() < max(FEWEST_PIXELS, 0.06 * plane.pixels.sum()):
                break
            flat = _rectangle(view, plane, pixels)
            if flat is None or np.sort(flat.size_m)[1] < 0.05 or flat.high[1] < 0.08:
                break
            # No two faces may coincide, or they would flicker.
            box = _solid(view, flat, plane.axis, room).padded(2e-4 * (len(boxes) % 16 + 1))
            if hides_given(box):
                box = replace(flat, low=flat.low - _SLAB_M * np.eye(3)[plane.axis])
                if hides_given(box):
                    break
            newly = _explained_by(view, box, rays) & ~explained
            if newly.sum() < FEWEST_PIXELS // 2:
                break
            boxes.append(box)
            explained |= newly
    return boxes


def attached(boxes: Sequence[Box], fixed: Sequence[Box]) -> list[Box]:
    """Those that touch the `fixed` ones, or do so through each other. Small ones that float are noise."""
    held = [*fixed, *(box for box in boxes if np.sort(box.size_m)[1] > 0.45)]
    while more := [box for box in boxes if box not in held and any(map(box.padded(0.06).overlaps, held))]:
        held += more
    return [box for box in boxes if box in held]
