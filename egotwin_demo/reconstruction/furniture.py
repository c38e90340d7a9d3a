"""Fits a few boxes to each piece of furniture, from its outline, its depth and the parser's guess."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.reconstruction.boxes import FRONT, Box
from egotwin_demo.reconstruction.furniture_parts import parts_of, solid_boxes
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.nouns import Build
from egotwin_demo.reconstruction.planes import square_yaw
from egotwin_demo.reconstruction.point_map import (
    Mask,
    PointMap,
    convex_hull,
    dilated,
    eroded,
    resized_mask,
    tolerance_m,
)
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import Seat

_FEWEST_CELLS, _RAYS = 60, 200
_SQUARE_TO_ROOM = np.radians(24)
_LEAST_SHOWN, _LEAST_SEEN_M2 = 0.4, 0.1
_HIGHEST_FOOT_M, _STANDING_ROOM_M = 0.45, 0.25

Corners = Float[Array, "2 3"]


class Piece(NamedTuple):
    """`box` holds all of it and faces +Z. `level_m` is the height of its seat, mattress or top."""

    instance: Instance
    build: Build
    box: Box
    level_m: float
    cells: Mask
    is_open_below: bool = False

    @property
    def boxes(self) -> list[Box]:
        return solid_boxes(self.build, self.box, self.level_m, self.is_open_below)

    def seat(self, eye: Float[Array, "3"]) -> Seat | None:
        """A sofa is sat on from its front, and anything else soft from the side that faces `eye`."""
        if not self.boxes[0].is_soft:
            return None
        sides = self.boxes[0].quads
        side = max(
            (sides[FRONT], *[sides[0], sides[1]] * (self.build.form != "sofa")),
            key=lambda side: rot.unit(eye - side.at(np.full(2, 0.5))) @ side.normal,
        )
        return Seat(
            side.at(np.array([0.5, 0])) - min(0.27, self.box.size_m[::2].min() / 2) * side.normal, side.normal
        )


def facings(view: PointMap, cells: Mask, room_yaw: float) -> tuple[Float[Array, "4"], Float[Array, "4"]]:
    """The ways that a piece may face, the likeliest first, and how much the parser and the walls favour each.

    They are square to the room unless it is clearly askew.
    """
    votes, normals = view.votes[cells].mean(0), view.normals[cells]
    by_normals = np.exp(4j * square_yaw(normals)) * (np.abs(normals[:, 1]) < 0.4).mean()
    mean = votes[7] + 1j * votes[8] + by_normals
    is_askew = abs(mean) > 0.45 and np.cos(np.angle(mean) - 4 * room_yaw) < np.cos(4 * _SQUARE_TO_ROOM)
    yaws = (np.angle(mean) / 4 if is_askew else room_yaw) + np.arange(4) * np.pi / 2
    fronts, behind = rot.about("y", yaws)[:, :, 2], dilated(cells, 6) & view.wall
    scores = votes[9] * np.cos(yaws) + votes[10] * np.sin(yaws)
    scores += 0.35 * (normals @ fronts.T > 0.8).mean(0)
    if behind.sum() > 20:
        scores += 0.2 * (view.normals[behind] @ fronts.T > 0.8).mean(0)
    # It does not face a wall from close by.
    middle = voted_corners(view, cells, 0).mean(0)
    walls = (view.points[view.wall & ~view.at_edge] - middle) * FLAT
    ahead_m = walls @ fronts.T
    is_blocking = (ahead_m > 0) & (ahead_m < 0.9) & ((walls**2).sum(1)[:, None] - ahead_m**2 < 0.2**2)
    scores -= 0.8 * (is_blocking.sum(0) > 30)
    order = np.argsort(-scores)
    return yaws[order], scores[order]


def voted_corners(view: PointMap, cells: Mask, yaw: float) -> Corners:
    """The parser's box for these cells, in the frame that is turned by `yaw`."""
    points, votes = view.points[cells], view.votes[cells]
    middle = np.median(points + np.insert(votes[:, :2], 1, 0, axis=1), axis=0) @ rot.about("y", yaw)
    mean_m, cos_m, sin_m = np.median(votes[:, 4:7], axis=0)
    oblong_m = cos_m * np.cos(2 * yaw) + sin_m * np.sin(2 * yaw)
    half = np.array([mean_m + oblong_m, 0, mean_m - oblong_m]).clip(0)
    corners = np.array([middle - half, middle + half])
    corners[:, 1] = np.median(points[:, 1] - votes[:, 3]), np.median(points[:, 1] + votes[:, 2])
    return corners


def _first_guess(view: PointMap, inner: Mask, build: Build, yaw: float) -> Corners:
    """What was seen, and what the parser expects where it was not, within the usual sizes."""
    R_world_box, voted = rot.about("y", yaw), voted_corners(view, inner, yaw)
    points, eye = view.points[inner] @ R_world_box, view.eye @ R_world_box
    corners = np.percentile(points, [3, 97], axis=0)
    for axis, (least_m, most_m) in zip((0, 2), (build.widths_m, build.depths_m), strict=True):
        seen_m, away = np.ptp(corners[:, axis]), int(corners[:, axis].mean() > eye[axis])
        size_m = np.clip(max(np.ptp(voted[:, axis]), seen_m), least_m, most_m)
        hidden = voted[:, axis].mean() > corners[:, axis].mean() if seen_m > 0.2 < size_m - seen_m else away
        side = int(away if size_m < seen_m or axis == 2 and not build.is_deep else hidden)
        corners[side, axis] = corners[1 - side, axis] + (2 * side - 1) * size_m
    corners[:, 1] = min(corners[0, 1], voted[0, 1] + 0.1), max(corners[1, 1], voted[1, 1] - 0.1)
    return corners


def _slabs(parts: Float[Array, "parts 2 3"], rays: Float[Array, "rays 3"]) -> Float[Array, "2 parts rays 3"]:
    """The depths at which rays from the origin enter and leave the space between each pair of faces."""
    depths = parts.swapaxes(0, 1)[:, :, None] / np.where(np.abs(rays) < 1e-4, 1e-4, rays)
    return np.array([np.minimum(*depths), np.maximum(*depths)])


def _crossings(parts: Float[Array, "parts 2 3"], rays: Float[Array, "rays 3"]) -> tuple[Array, Array]:
    """The depth at which each ray meets the parts, and how many metres it passes inside their outline."""
    enters, leaves = _slabs(parts, rays)
    first, second = np.nonzero(1 - np.eye(3))
    across = np.abs(rays[:, first] * rays[:, second]) / (np.hypot(rays[:, first], rays[:, second]) + 1e-6)
    within_m, depths_m = ((leaves[..., second] - enters[..., first]) * across).min(-1), enters.max(-1).clip(0)
    nearest = np.where(within_m > 0, depths_m, 100 - within_m).argmin(0)
    return depths_m[nearest, np.arange(len(rays))], within_m.max(0)


def _fitted(view: PointMap, instance: Instance, cells: Mask, covered: Mask, room_yaw: float) -> Piece | None:
    """Facing the way that fits best."""
    build, inner = instance.noun.build, eroded(cells & ~covered, 1) & ~view.at_edge
    if inner.sum() < _FEWEST_CELLS or build is None:
        return None
    # Estimated depth rounds off an outline, which would be taken for a side.
    inner = core if (core := eroded(cells, 3) & inner).sum() > _FEWEST_CELLS else inner
    yaws, scores = facings(view, inner, room_yaw)
    if build.form in ("backed", "sofa"):  # a headboard, a back and pillows are at the far end
        points = view.points[(cells | dilated(cells, 8) & (view.labels == Label.PILLOW)) & ~view.at_edge]
        backwards = points[points[:, 1] >= np.percentile(points[:, 1], 88)].mean(0) - points.mean(0)
        scores = (
            scores
            - (
                rot.about("y", yaws)[:, :, 2]
                @ backwards
                / np.ptp(points @ rot.about("y", yaws)[:, :, 2].T, axis=0)
            ).clip(-0.4, 0.4)
            * 2.5
        )
    tried = [0] if build.form == "table" else np.flatnonzero(scores > scores.max() - 0.9)
    fits = [_fitted_facing(view, instance, build, cells, inner, covered, yaws[way]) for way in tried]
    piece = fits[np.argmin([np.log(cost) for _, cost in fits] - 0.6 * scores[tried])][0]
    return piece if piece.box.size_m[1] > 0.08 else None


def _fitted_facing(
    view: PointMap, instance: Instance, build: Build, cells: Mask, inner: Mask, covered: Mask, yaw: float
) -> tuple[Piece, float]:
    """And what is left of the cost. Depth is taken from the `inner` cells."""
    level, R_world_box = inner & (view.normals[..., 1] > 0.8), rot.about("y", yaw)
    start, eye = _first_guess(view, inner, build, yaw), view.eye @ R_world_box
    outline = convex_hull(cells) if build.form == "table" else cells
    stands = build.stands or start[0, 1] < _HIGHEST_FOOT_M
    start[0, 1] *= not stands
    level_m = np.median(view.points[level, 1]) if level.sum() > 30 else np.mean(build.levels_m or start[1, 1])
    level_m = np.clip(level_m, *build.levels_m) if build.levels_m else start[1, 1]
    has_back = build.form in ("backed", "sofa")
    start[1, 1] = max(start[1, 1], level_m + 0.05) if has_back else level_m

    def sample(mask: Mask) -> tuple[Array, Array, Array]:
        every = slice(None, None, mask.sum() // _RAYS + 1)
        return view.rays[mask][every] @ R_world_box, view.depth_m[mask][every], view.incidence[mask][every]

    beside = dilated(outline, 2) & ~dilated(outline, 1)
    beside[::7, ::7] |= (dilated(outline, 25) & ~dilated(outline, 2))[::7, ::7]
    inside = sample(level if build.form == "table" and level.sum() > 30 else inner)
    rim, outside = sample(cells & ~eroded(cells, 1)), sample(beside & ~covered)
    # What is at the box's own depth does not hide it, so the box may not cover that either.
    hiding_m = outside[1] + 2.5 * tolerance_m(outside[1])
    squareness = np.abs(view.normals @ R_world_box)
    is_square = eroded(cells & ~covered, 1) & (squareness.max(-1) > 0.93) & (build.form != "table")
    faced, faced_axes = sample(is_square), np.round(squareness[is_square][:: is_square.sum() // _RAYS + 1])
    cell_m = view.cell_slope * np.median(inside[1])
    least_m, most_m = np.transpose([build.widths_m, build.depths_m])
    first = np.append(start.ravel(), level_m)

    def parts(values: Float[Array, "7"]) -> Float[Array, "parts 2 3"]:
        return parts_of(build, values[:6].reshape(2, 3), values[6]) - eye

    def opaque(own: Float[Array, "parts 2 3"]) -> Float[Array, "parts 2 3"]:
        """Of a table, only the top is sure to hide what is behind it."""
        return np.maximum(own, [-np.inf, own[0, 1, 1] - 0.04, -np.inf]) if build.form == "table" else own

    def misfit(own: Float[Array, "parts 2 3"]) -> Array:
        return (_crossings(own, inside[0])[0] - inside[1]) * inside[2] / tolerance_m(inside[1])

    def off_face(own: Float[Array, "parts 2 3"]) -> Array:
        """How far past the plane that its normal names each ray enters the box."""
        entries = _slabs(own, faced[0])[0]
        return (entries.max(-1) - (entries * faced_axes).sum(-1)).min(0).clip(0, 0.5)

    def residuals(values: Float[Array, "7"]) -> Array:
        own, (low, high) = parts(values), values[:6].reshape(2, 3)
        filled_m, (near_m, covered_m) = _crossings(own, rim[0])[1], _crossings(opaque(own), outside[0])
        size_m, top_m = (high - low)[::2], values[6] if has_back else high[1]
        firmly = [
            *(size_m - size_m.clip(least_m, most_m)) / 0.03,
            stands * low[1] / 0.02,
            (top_m - np.clip(top_m, *build.levels_m)) / 0.03 if build.levels_m else 0,
            max(np.minimum(eye - low, high - eye)[::2].min() + _STANDING_ROOM_M, 0) / 0.04,
        ]
        return np.concatenate(
            [
                0.8 * misfit(own),
                off_face(own) * faced[2] / cell_m / 2,
                (-filled_m).clip(0) / cell_m,  # the outline is not filled
                np.minimum(covered_m, hiding_m - near_m).clip(0) / cell_m / 1.3,  # it hides more
                np.repeat(firmly, 40),
                (values - first) / 0.12,
            ]
        )

    slack_m = 4 * tolerance_m(np.median(inside[1])) + 0.25
    fit = least_squares(
        residuals,
        first,
        bounds=(first - slack_m, first + slack_m),
        loss="soft_l1",
        max_nfev=40,
        ftol=1e-3,
        x_scale=0.1,
    )
    values, lacking_m = fit.x, np.insert((least_m - (fit.x[3:6] - fit.x[:3])[::2]).clip(0), 1, 0)
    box = Box(
        yaw, values[:3] * [1, not stands, 1] - lacking_m * [0.5, 0, 1], values[3:6] + lacking_m * [0.5, 0, 0]
    )
    depth_m = box.cast(view.eye, np.moveaxis(view.rays, -1, 0))[0]
    sides = np.isfinite(depth_m) & (view.eye[1] + view.rays[..., 1] * depth_m < box.high[1] - 0.2)
    shown = sides & (cells | (view.depth_m > depth_m + 0.1) | view.floor)
    is_open = build.form == "table" and not (shown.sum() > 50 and cells[shown].mean() > 0.72)
    if instance.name == "dresser" and box.high[1] > 1.55:
        instance = instance._replace(name="wardrobe")
    if build.form == "sofa":
        instance = instance._replace(name="sofa" if box.size_m[0] > 1.25 else "armchair")
    return Piece(
        instance, build, box, float(values[6] if has_back else box.high[1]), cells, is_open
    ), fit.cost + 1


def _depth_of(view: PointMap, boxes: Sequence[Box]) -> Float[Array, "rows columns"]:
    return np.min([box.cast(view.eye, np.moveaxis(view.rays, -1, 0))[0] for box in boxes], axis=0)


def _shared_volume(box: Box, other: Box) -> float:
    """The share of the first that lies in the second, or over it if both stand on the floor."""
    if max(box.low[1], other.low[1]) == 0:
        box = replace(box, high=np.minimum(box.high, [np.inf, other.high[1], np.inf]))
    return float(other.padded(0.03).contains(box.padded(-0.1 * box.size_m).samples(5)).mean())


def _is_borne_out(view: PointMap, piece: Piece, covered: Mask) -> bool:
    """More than a scrap of it shows, and where the photo would show it, the photo does."""
    depth_m = _depth_of(view, piece.boxes[: 1 if piece.is_open_below else None])
    cell_m = view.cell_slope * np.median(view.depth_m[piece.cells])
    if piece.cells.sum() * cell_m**2 < min(_LEAST_SEEN_M2, 0.3 * piece.box.size_m[:2].prod()):
        return False
    shown = (
        (depth_m < view.depth_m + 2 * tolerance_m(view.depth_m))
        & ~covered
        & ((view.labels != Label.OTHER) | piece.cells)
    )
    own = piece.cells | (view.labels == piece.instance.noun.labels[0])
    return not shown.any() or own[shown].mean() > _LEAST_SHOWN


def _without_doubles(view: PointMap, pieces: Sequence[Piece]) -> list[Piece]:
    """A piece that lies mostly within a larger one is a part of that, such as a hob in a counter."""
    kept: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: -piece.cells.sum() * (1 + 9 * bool(piece.instance.use))):
        for index, other in enumerate(kept):
            is_alike = other.instance.name == piece.instance.name
            is_appliance = (
                piece.instance.name in ("stove", "fridge", "microwave") and piece.instance.score > 0.28
            )
            is_tall = np.ptp(view.points[piece.cells, 1]) > 0.7 * piece.box.high[1] * piece.build.stands
            # Nothing could be opened of a unit that has another right before it.
            before = replace(piece.box, low=piece.box.low + [0, 0, 0.4], high=piece.box.high + [0, 0, 0.4])
            is_walled_in = is_alike and piece.build.turns_corners and _shared_volume(before, other.box) > 0.4
            if (
                is_walled_in
                or max(_shared_volume(piece.box, other.box), 1.5 * _shared_volume(other.box, piece.box))
                > (0.35 if is_alike else 0.55)
                and (is_alike or not (is_appliance and is_tall))
            ):
                kept[index] = other._replace(cells=other.cells | piece.cells)
                break
        else:
            kept.append(piece)
    return kept


def fit_pieces(view: PointMap, instances: Sequence[Instance], covered: Mask, room_yaw: float) -> list[Piece]:
    """`covered` marks the things in front of them. Kitchen units that turn a corner become two pieces."""
    pieces: list[Piece] = []
    for instance in instances:
        cells = resized_mask(instance.mask, view.depth_m.shape)
        if instance.use and any(piece.cells[cells].mean() > 0.5 for piece in pieces):
            continue
        for _ in range(3 if instance.noun.build and instance.noun.build.turns_corners else 1):
            if not (piece := _fitted(view, instance, cells, covered, room_yaw)):
                break
            gap = np.abs(_depth_of(view, piece.boxes) - view.depth_m) * view.incidence
            rest = dilated(eroded(cells & ~covered & (gap > 2 * tolerance_m(view.depth_m)), 3), 3) & cells
            if piece.build.turns_corners and 0.15 * cells.sum() < rest.sum() < 0.8 * cells.sum():
                piece = _fitted(view, instance, cells & ~rest, covered | rest, room_yaw) or piece
            else:
                rest[:] = False
            pieces += [piece] * bool(instance.use or _is_borne_out(view, piece, covered))
            cells = rest
    return _without_doubles(view, pieces)


def with_fitted_depth(view: PointMap, pieces: Sequence[Piece], covered: Mask) -> PointMap:
    """The pieces' depth replaces the estimated one, so that what is fitted later makes way for them."""
    depth_m = view.depth_m.copy()
    for piece in pieces:
        own_m = _depth_of(view, piece.boxes)
        cells = piece.cells & np.isfinite(own_m) & ~covered
        depth_m[cells] = own_m[cells]
    return replace(view, depth_m=depth_m)
