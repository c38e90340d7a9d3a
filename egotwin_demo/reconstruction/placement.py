"""Makes fitted furniture and fitted walls agree, and tells open doors from shut ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.reconstruction.box_fitting import grown
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.furniture import Piece
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.planes import square_yaw
from egotwin_demo.reconstruction.point_map import PointMap, dilated, eroded, resized_mask
from egotwin_demo.reconstruction.standing import scale_to_support, support_m
from egotwin_demo.reconstruction.walls import THICKNESS_M
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import Vector

_WIDEST_GAP_M, _SAME_WORKTOP_M = 0.3, 0.09


def _stands_open(view: PointMap, door: Instance) -> bool:
    """Beside a shut door is its wall. Past one edge of an open one, the photo sees well beyond its plane."""
    cells = resized_mask(door.mask, view.depth_m.shape)
    if (inner := eroded(cells, 2)).sum() < 150:
        return False
    sides = rot.about("y", square_yaw(view.normals[inner]) + np.arange(4) * np.pi / 2)[:, :, 2]
    normal = sides[(sides @ view.normals[inner].mean(0)).argmax()]
    beside = dilated(cells, 7) & ~dilated(cells, 3) & ~view.floor & (view.points[..., 1] < 1.9)
    behind_m = np.percentile(view.points[inner] @ normal, 20) - view.points[beside] @ normal
    return bool(beside.any() and (behind_m > 0.3).mean() > 0.3)


def with_doors_settled(view: PointMap, instances: Sequence[Instance]) -> tuple[PointMap, list[Instance]]:
    """An open door becomes a piece of furniture, and a shut one part of its wall."""
    settled = [
        one._replace(name="open door")
        if one.name == "door" and not one.use and _stands_open(view, one)
        else one
        for one in instances
    ]
    is_shut = view.labels == Label.DOOR
    for one in settled:
        is_shut &= ~resized_mask(one.mask, is_shut.shape) if one.name == "open door" else True
    return replace(view, labels=np.where(is_shut, Label.PICTURE, view.labels)), settled


def against_walls(view: PointMap, piece: Piece, walls: Sequence[Box]) -> Piece:
    """A narrow gap to a wall is closed, where the photo did not see it. What hangs reaches its wall."""
    box, hangs = piece.box, piece.box.low[1] > 1.1 and piece.instance.name != "tv"
    is_fitted = piece.build.turns_corners
    for wall, (axis, sign) in product(walls, ((2, -1), (2, 1), (0, -1), (0, 1))):
        # A headboard or a handle must not end up in a wall.
        normal = wall.R_world_box[:, 2]
        sunk_m = wall.high[2] - (box.corners @ normal).min()
        is_behind = -sign * box.R_world_box[:, axis] @ normal > 0.99
        if is_behind and 0 < sunk_m < 0.45 * box.size_m[axis] and wall.overlaps(box):
            moved = sunk_m * np.eye(3)[axis]
            box = replace(box, low=box.low + moved) if sign < 0 else replace(box, high=box.high - moved)
    for axis, sign in [(2, -1), *[(0, -1), (0, 1)] * is_fitted] * (piece.build.form != "table"):
        most_m = _WIDEST_GAP_M * (2 if hangs and axis == 2 else 1 if is_fitted else 0.5)
        reached = grown(box, axis, sign, most_m, lambda at: distance_to_boxes(at, walls) > 0, 0.05, 0.5)
        unseen = grown(box, axis, sign, most_m, view.is_hidden, 0.02, 0.8)
        gap_m = reached.size_m[axis] - box.size_m[axis]
        if gap_m < 0.99 * most_m and (
            axis == 2 and (hangs or is_fitted) or unseen.size_m[axis] >= reached.size_m[axis]
        ):
            box = reached
    return piece._replace(box=box) if piece.build.depths_m[1] > 0.2 else piece


def wall_for_door(view: PointMap, door: Box, walls: Sequence[Box], room: Box) -> Iterator[Box]:
    """An open door that touches no wall gets one, in line with it and outside the photo's frame."""
    if distance_to_boxes(door.corners, walls).min() < _WIDEST_GAP_M:
        return
    for sign, x in ((-1, door.low[0]), (1, door.high[0])):
        jamb = Box(
            door.yaw,
            np.array([x, 0, door.high[2] - THICKNESS_M]),
            np.array([x, room.high[1], door.high[2] - 0.01]),
            "wall",
        )
        wall = grown(
            jamb,
            0,
            sign,
            room.size_m.max(),
            lambda at: view.is_hidden(at) & room.padded(0.3).contains(at),
            0.3,
            0.7,
        )
        if wall.size_m[0] > 0.5 and not view.project(wall.corners.mean(0))[2]:
            yield wall
            return


def supported(piece: Piece, others: Sequence[Piece], bare: Sequence[Box], eye: Vector) -> Piece | None:
    """A television or a microwave stands on a top or hangs on a wall. None if it can do neither."""
    box, tops = piece.box, [one.boxes[0] for one in others if one is not piece]
    if piece.build.stands or piece.build.turns_corners or box.low[1] == 0:
        return piece
    gap_m = box.low[1] - support_m(box.corners.mean(0) - (box.size_m[1] / 2 - 0.06) * UP, tops, 0.05)
    if gap_m < _WIDEST_GAP_M / 2:
        return piece._replace(box=replace(box, low=box.low - gap_m * UP, high=box.high - gap_m * UP))
    if scale := scale_to_support(box.corners, eye, tops):
        own = eye @ box.R_world_box
        return piece._replace(
            box=replace(box, low=own + scale * (box.low - own), high=own + scale * (box.high - own))
        )
    hung = grown(box, 2, -1, _WIDEST_GAP_M, lambda at: distance_to_boxes(at, bare) > 0, 0.05, 0.5)
    gap_m = box.low[2] - hung.low[2]
    is_hung = gap_m < 0.99 * _WIDEST_GAP_M or piece.instance.use
    return piece._replace(box=replace(hung, high=box.high - [0, 0, gap_m])) if is_hung else None


def clear_of_appliances(piece: Piece, others: Sequence[Piece]) -> Piece:
    """A counter ends at a stove or a fridge, on whichever side leaves more of it."""
    box = piece.box
    for other in others if piece.instance.name == "counter" else ():
        own = Box.around(other.box.corners, box.yaw)
        if other.instance.name in ("stove", "fridge") and own.padded(np.array([0, 0, -0.12])).overlaps(box):
            left = replace(box, high=np.minimum(box.high, [own.low[0], np.inf, np.inf]))
            right = replace(box, low=np.maximum(box.low, [own.high[0], -np.inf, -np.inf]))
            widest = max(left, right, key=lambda one: one.size_m[0])
            box = widest if widest.size_m[0] > 0.15 else box
    return piece._replace(box=box)


def with_level_worktops(pieces: Sequence[Piece]) -> list[Piece]:
    """Counters and stoves that are nearly of one height get the same."""
    kitchen = [piece for piece in pieces if piece.instance.name in ("counter", "stove")]
    if not kitchen:
        return list(pieces)
    usual_m = max(kitchen, key=lambda piece: piece.cells.sum()).level_m

    def levelled(piece: Piece) -> Piece:
        if piece.instance.name not in ("counter", "stove") or abs(piece.level_m - usual_m) > _SAME_WORKTOP_M:
            return piece
        high = piece.box.high + [0, usual_m - piece.level_m, 0]
        return piece._replace(box=replace(piece.box, high=high), level_m=usual_m)

    return list(map(levelled, pieces))
