"""Fits the walls as a floor plan: one wall for each bearing from the camera, with few corners and gaps."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, bearing
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.furniture import Piece
from egotwin_demo.reconstruction.point_map import Mask, PointMap, Points
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import Vector

THICKNESS_M = 0.14
_BIN, _STEP = np.radians(0.6), 0.015  # of bearing, and of the logarithm of range
_LOG_RANGES = np.arange(np.log(0.25), np.log(25), _STEP)
_SLACK = 0.16  # in that logarithm, of a wall's estimated range
_CORNER, _GAP = 1.2, 2.2  # each costs as much as this many bins that are quite wrong
_LINTEL_M, _WIDEST_DOORWAY_M = 1.98, 2.6
_STANDING_ROOM_M, _LEAST_STEP = 0.4, 0.2


class Segment(NamedTuple):
    """It faces along `yaw` from `distance_m` away, and is seen between two bearings."""

    yaw: float
    distance_m: float
    bearings: tuple[float, float]

    def range_m(self, bearings: Array) -> Array:
        return self.distance_m / np.maximum(-np.cos(bearings - self.yaw), 1e-3)

    def along_m(self, bearings: Array) -> Array:
        """From the camera, along its own +X."""
        return self.range_m(bearings) * np.sin(bearings - self.yaw)


def _range_m(view: PointMap, depth_m: Array) -> Array:
    return np.linalg.norm(view.rays * FLAT, axis=-1) * depth_m


def _costs(view: PointMap, pieces: Sequence[Piece], bins: Int[Array, "rows columns"], yaws: Array) -> Array:
    """For each way that a wall can face, each bin and each range."""
    count, ranges_m = bins.max() + 1, _range_m(view, view.depth_m)

    def histogram(own_m: Array, weights: Array) -> Float[Array, "bins ranges"]:
        steps = np.round((np.log(own_m + 1e-6) - _LOG_RANGES[0]) / _STEP).clip(0, len(_LOG_RANGES) - 1)
        cells = (bins * len(_LOG_RANGES) + steps.astype(int)).ravel()
        return np.bincount(cells, weights.ravel() * 1.0, count * len(_LOG_RANGES)).reshape(count, -1)

    backs_m = ranges_m.copy()
    for piece in pieces:
        if piece.instance.name != "open door":
            backs_m[piece.cells] += (
                0.7 * piece.build.depths_m[0] * (np.abs(view.normals[piece.cells, 1]) < 0.5)
            )
    weights = view.wall * ~view.at_edge * np.where(view.points[..., 1] < _LINTEL_M, 1, 0.35)
    weights *= np.where(view.labels == Label.WINDOW, 0.5, 1)
    in_front = ~view.wall & ~view.ceiling & ~view.at_edge
    to_floor_m = _range_m(view, view.eye[1] / np.maximum(-view.rays[..., 1], 1e-3))
    beyond = _LOG_RANGES[:, None] - _LOG_RANGES  # how far a pixel is beyond a wall
    shared = histogram(ranges_m, weights) @ np.minimum(np.abs(beyond) / _SLACK, 1 + np.abs(beyond) / 4)
    shared += histogram(backs_m, in_front * np.where(view.floor, 2, 0.6)) @ (beyond / 0.06).clip(0, 1)
    shared += histogram(to_floor_m, 2 * weights) @ (-beyond / 0.04).clip(0, 1)
    agreement = (view.normals @ rot.about("y", yaws)[:, :, 2].T).clip(0, 1) ** 2
    askew = [
        np.bincount(bins.ravel(), (weights * (1 - own)).ravel(), count)
        for own in np.moveaxis(agreement, -1, 0)
    ]
    full = np.percentile(np.bincount(bins.ravel()), 75)
    return (shared + 0.9 * np.array(askew)[..., None]) / (0.5 * full)


def _cheapest_path(
    costs: Float[Array, "4 bins ranges"], facing: Float[Array, "4 bins"]
) -> list[tuple[int, int]]:
    """Viterbi over the way that each bin's wall faces and its distance. `facing` are cosines."""
    steps, ways = np.arange(costs.shape[2]), np.arange(4)[:, None]
    shifts = np.round(-np.log(facing.clip(0.02)) / _STEP).astype(int)  # from a distance to its range
    total, pointers = np.zeros((4, len(steps))), []
    for index in range(costs.shape[1]):
        ranges, own = steps + shifts[:, index, None], ways * len(steps) + steps
        options = [(total, own), (np.full_like(total, total.min() + _GAP), np.full_like(own, total.argmin()))]
        for other in ((ways + 1) % 4, (ways - 1) % 4):
            met = ranges - shifts[other, index]
            before = other * len(steps) + met.clip(0, steps[-1])
            options.append(
                (np.where(met == met.clip(0, steps[-1]), total.ravel()[before] + _CORNER, np.inf), before)
            )
        totals, befores = map(np.array, zip(*options, strict=True))
        pointers.append(np.take_along_axis(befores, totals.argmin(0)[None], 0).ravel())
        is_possible = (facing[:, index, None] > 0.02) & (ranges <= steps[-1])
        total = totals.min(0) + np.where(is_possible, costs[ways, index, ranges.clip(0, steps[-1])], 1e3)
    path = [int(total.argmin())]
    for pointer in pointers[:0:-1]:
        path.append(int(pointer[path[-1]]))
    return [divmod(state, len(steps)) for state in path[::-1]]


def fit_segments(view: PointMap, pieces: Sequence[Piece], yaw: float) -> list[Segment]:
    """In the order of their bearings. A stretch in which no wall shows has none."""
    bearings, yaws = bearing(view.rays), yaw + np.arange(4) * np.pi / 2
    first, bins = bearings.min(), ((bearings - bearings.min()) / _BIN).astype(int)
    middles = first + _BIN * (np.arange(bins.max() + 1) + 0.5)
    path = _cheapest_path(_costs(view, pieces, bins, yaws), -np.cos(middles - yaws[:, None]))
    shown, segments = np.bincount(bins[view.wall], minlength=len(path)), []
    in_frame = np.bincount(bins[~view.at_edge], minlength=len(path)) > 0
    for (way, step), run in groupby(range(len(path)), path.__getitem__):
        if shown[own := [index for index in run if in_frame[index]]].sum() > 40:
            ends = middles[own[0]] - _BIN / 2, middles[own[-1]] + _BIN / 2
            segments.append(Segment(float(yaws[way]), float(np.exp(_LOG_RANGES[step])), ends))
    return _with_corners_closed([_behind(one, pieces, view.eye) for one in _straightened(segments)])


def _behind(segment: Segment, pieces: Sequence[Piece], eye: Vector) -> Segment:
    """Moved a little, so that what stands against it has its usual depth."""
    shifts_m, weights = [0.0], [1.0]
    for piece in pieces:
        least_m, most_m = piece.build.depths_m
        gap_m = piece.box.high[2] - (eye @ piece.box.R_world_box)[2] + segment.distance_m
        is_beside = (
            segment.bearings[0] - 0.1 < bearing(piece.box.corners.mean(0) - eye) < segment.bearings[1] + 0.1
        )
        if (
            np.cos(piece.box.yaw - segment.yaw) > 0.99
            and is_beside
            and least_m > 0.25
            and piece.build.form != "table"
            and 0 < gap_m < most_m + 0.3
        ):
            shifts_m.append(
                np.clip(gap_m, least_m, 1.15 * least_m if piece.build.turns_corners else np.inf) - gap_m
            )
            weights.append(piece.cells.sum())
        # What stands beside it does not reach into it.
        sunk_m = -((piece.box.corners - eye) @ rot.about("y", segment.yaw)[:, 2]).min() - segment.distance_m
        if (
            abs(np.cos(piece.box.yaw - segment.yaw)) < 0.1
            and is_beside
            and 0 < sunk_m < 0.6 * piece.box.size_m[0]
        ):
            shifts_m.append(sunk_m)
            weights.append(piece.cells.sum())
    shift_m = np.clip(np.average(shifts_m, weights=weights), *np.array([-0.1, 0.18]) * segment.distance_m)
    return segment._replace(distance_m=segment.distance_m + float(shift_m))


def _with_corners_closed(segments: list[Segment]) -> list[Segment]:
    """Neighbours that nearly meet at a right angle end where they do."""
    closed = segments[:1]
    for b in segments[1:]:
        a, normals = closed[-1], rot.about("y", np.array([closed[-1].yaw, b.yaw]))[:, :, 2]
        corner = float(bearing(-np.array([a.distance_m, b.distance_m]) @ normals))
        is_near = abs(corner - b.bearings[0]) < 0.12 and a.bearings[0] < corner < b.bearings[1]
        if abs(normals[0] @ normals[1]) < 0.1 and is_near:
            closed[-1], b = (
                a._replace(bearings=(a.bearings[0], corner)),
                b._replace(bearings=(corner, b.bearings[1])),
            )
        closed.append(b)
    return closed


def _straightened(segments: list[Segment]) -> list[Segment]:
    """Estimated depth bends a wall into steps. Parallel walls that are nearly in line are one."""
    for first, last in ((n, n + skip) for skip in (1, 2) for n in range(len(segments) - skip)):
        a, b = segments[first], segments[last]
        is_in_line = a.yaw == b.yaw and abs(np.log(a.distance_m / b.distance_m)) < _LEAST_STEP
        between_m = [np.ptp(one.along_m(np.array(one.bearings))) for one in segments[first + 1 : last]]
        is_opening = any(one.yaw == a.yaw for one in segments[first + 1 : last])
        if is_in_line and sum(between_m) < 0.5 and not is_opening:
            distance_m = np.average(
                [a.distance_m, b.distance_m], weights=np.ptp([a.bearings, b.bearings], axis=1)
            )
            joined = Segment(a.yaw, float(distance_m), (a.bearings[0], b.bearings[1]))
            return _straightened([*segments[:first], joined, *segments[last + 1 :]])
    return segments


def _is_in_sight(segments: Sequence[Segment], offsets: Points, margin: float) -> Array:
    """Whether points, given from the camera, are in front of the wall at their bearing."""
    bearings, ranges_m = bearing(offsets), np.linalg.norm(offsets * FLAT, axis=-1)
    nearer = [
        (bearings > one.bearings[0])
        & (bearings < one.bearings[1])
        & (ranges_m < margin * one.range_m(bearings))
        for one in segments
    ]
    return np.any([ranges_m < _STANDING_ROOM_M, *nearer], axis=0)


def _lintel_pixels(view: PointMap, segment: Segment, span_m: Sequence[float]) -> tuple[Mask, Mask]:
    """The pixels over an opening in a segment's plane, and those of them that show wall in that plane."""
    bearings = bearing(view.rays)
    along_m, range_m = segment.along_m(bearings), segment.range_m(bearings)
    heights_m = view.eye[1] + view.rays[..., 1] * range_m / _range_m(view, np.ones(1))
    over = (along_m > min(span_m)) & (along_m < max(span_m)) & (heights_m > _LINTEL_M + 0.1) & ~view.ceiling
    return over, over & view.wall & (np.abs(np.log(_range_m(view, view.depth_m) / range_m)) < 1.3 * _SLACK)


def wall_boxes(view: PointMap, segments: Sequence[Segment], room: Box) -> Iterator[Box]:
    """Each wall goes on for as long as it stays out of sight, and over a doorway beside it."""
    steps_m, bounds = np.arange(0, room.size_m.max() * 1.2, 0.02), room.padded(THICKNESS_M)
    for number, segment in enumerate(segments):
        R_world_wall = rot.about("y", segment.yaw)
        (x, _, z), others = view.eye @ R_world_wall, [one for one in segments if one is not segment]
        ends_m, spans = np.sort(segment.along_m(np.array(segment.bearings))), []
        # No two faces may coincide, or they would flicker.
        front_m = z - segment.distance_m + 3e-4 * number
        for side, sign in enumerate((-1, 1)):
            along_m = ends_m[side] + sign * steps_m
            offsets = (
                np.column_stack(np.broadcast_arrays(along_m, 0, -segment.distance_m - 0.01)) @ R_world_wall.T
            )
            is_open = _is_in_sight(others, offsets, 0.985)
            stop = int((is_open | ~bounds.contains(view.eye + offsets) | (steps_m == steps_m[-1])).argmax())
            ends_m[side] = along_m[max(stop - 1, 0)]
            width = int((~is_open[stop:] | (steps_m[stop:] == steps_m[-1])).argmax())
            jamb = offsets[min(stop + width + 1, len(offsets) - 1)]
            meets_wall = any(one.bearings[0] < bearing(jamb) < one.bearings[1] for one in others)
            if 0.3 < steps_m[width] < _WIDEST_DOORWAY_M and meets_wall:
                span_m = sorted([ends_m[side], along_m[stop + width] + sign * 0.03])
                over, shown = _lintel_pixels(view, segment, span_m)
                if shown.sum() > 0.4 * over.sum() if over.sum() > 30 else steps_m[width] < 1.1:
                    spans.append((span_m, _LINTEL_M + 0.05, 2e-4))
        for (left_m, right_m), bottom_m, recess_m in [(ends_m, 0, 0), *spans]:
            low = np.array([x + left_m, bottom_m, front_m - THICKNESS_M + recess_m])
            yield Box(
                segment.yaw, low, np.array([x + right_m, room.high[1] + 0.02, front_m - recess_m]), "wall"
            )


def without_posts(walls: Sequence[Box]) -> list[Box]:
    """A sliver of wall that joins no other is the edge of something else."""
    return [
        wall
        for wall in walls
        if wall.size_m[0] > 0.3
        or any(
            other is not wall and other.low[1] == 0 and wall.padded(0.03).overlaps(other) for other in walls
        )
    ]


def wall_feet(view: PointMap, segments: Sequence[Segment]) -> Float[Array, "points 3"]:
    """The ends of what was seen of each."""
    feet = [
        one.range_m(ends := np.array(one.bearings))[:, None] * rot.about("y", ends)[:, :, 2]
        for one in segments
    ]
    return view.eye * FLAT + np.reshape(feet, (-1, 3))
