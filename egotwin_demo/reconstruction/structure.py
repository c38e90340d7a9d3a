"""The geometry of what a photo saw: boxes for its flat faces, and closed meshes for the other things."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.reconstruction.backdrop import Backdrop, fit_backdrop
from egotwin_demo.reconstruction.box_fitting import (
    attached,
    fit_boxes,
    is_indoors,
    shell_of,
)
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.furniture import Piece, fit_pieces, with_fitted_depth
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.placement import (
    against_walls,
    clear_of_appliances,
    supported,
    wall_for_door,
    with_doors_settled,
    with_level_worktops,
)
from egotwin_demo.reconstruction.planes import find_planes, flattened
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, resized_mask
from egotwin_demo.reconstruction.solids import Cutout
from egotwin_demo.reconstruction.standing import set_down, within_reach
from egotwin_demo.reconstruction.things import leftovers, resting, solid_instances, thing_of, whole_mask
from egotwin_demo.reconstruction.walls import fit_segments, wall_boxes, wall_feet, without_posts
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import SceneObject

FLOOR, OUTER_WALL = 0, 2  # among the boxes
_MOST_CROWDED, _SURE_OF_A_TAP = 0.2, 0.2
_DEEPEST_M = 0.95  # of a counter that is reached from one side
Photo = UInt8[Array, "height width 3"]


class Structure(NamedTuple):
    """The `boxes` start with the floor, the ceiling and the outer walls. `covered` marks the `things`."""

    view: PointMap
    room: Box
    boxes: list[Box]
    pieces: list[Piece | None]  # that each box is part of
    instances: list[Instance]
    behind: DepthBuffer
    things: list[SceneObject]
    covered: Mask
    backdrop: Backdrop | None
    is_parsed: bool

    def is_body(self, index: int) -> bool:
        """Whether a box is the first of its piece."""
        return self.pieces[index] is not self.pieces[index - 1]


def _union(instances: Sequence[Instance], view: PointMap) -> Mask:
    """On the point map's grid, with the cells that a mask only touches."""
    masks = [resized_mask(dilated(instance.mask, 1), view.depth_m.shape) for instance in instances]
    return np.any([np.zeros_like(view.floor), *masks], axis=0)


def _things(
    photo: Photo,
    view: PointMap,
    boxes: Sequence[Box],
    behind: DepthBuffer,
    solids: Sequence[Instance],
    flat: Mask,
) -> tuple[list[SceneObject], Mask]:
    """The things that stand out from the boxes, and their cells. No unnamed one is in `flat`."""
    made: dict[SceneObject, Instance] = {}

    def add(instances: Iterable[Instance]) -> None:
        # The lowest in the picture first, since the others may rest on them.
        for instance in sorted(instances, key=lambda instance: -instance.box[3]):
            cutout = Cutout(photo, view, behind, instance.mask)
            seats = (Box.around(one.vertices * FLAT + one.seat.centre[1] * UP, 0) for one in made if one.seat)
            tops = [*boxes, *(replace(seat, low=seat.low * FLAT) for seat in seats)]
            thing = thing_of(cutout, instance, whole_mask(instance, solids), boxes[0].yaw, tops)
            if thing and not instance.use and _is_crowded(thing, boxes, list(made)):
                continue
            placed = thing and resting(thing, cutout, list(made))
            if placed and (placed := set_down(placed, view.eye, tops) or instance.use and placed):
                made[placed] = instance

    add(solids)
    add(leftovers(photo, view, behind, flat | _union(list(made.values()), view)))
    return list(made), _union(list(made.values()), view)


def _is_crowded(thing: SceneObject, boxes: Sequence[Box], others: Sequence[SceneObject]) -> bool:
    """Of a seat, a plant or a lamp: whether its lower part runs into hard furniture or another of them."""
    if thing.joint or thing.name == "ceiling light":
        return False
    (low_m, high_m), hard = thing.bounds[:, 1], [box for box in boxes if not box.is_soft]
    lower = thing.vertices[thing.vertices[:, 1] < (low_m + high_m) / 2] + 0.02 * UP
    beside = [
        Box.around(other.vertices, 0).padded(-0.04 * FLAT)
        for other in others
        if not other.joint and abs(other.bounds[0, 1] - low_m) < 0.1
    ]
    return bool((distance_to_boxes(lower, [*hard, *beside]) == 0).mean() > _MOST_CROWDED)


def _with_walls(view: PointMap, room: Box, pieces: Sequence[Piece]) -> tuple[Box, list[Box]]:
    """The room, grown to hold the walls that were seen, and the boxes of it when it is bare."""
    segments = fit_segments(view, pieces, room.yaw) if is_indoors(room) else []
    seen = Box.around(np.vstack([view.eye, wall_feet(view, segments)]), room.yaw).padded(0.05)
    room = replace(
        room, low=np.minimum(room.low, seen.low * FLAT), high=np.maximum(room.high, seen.high * FLAT)
    )
    bare = shell_of(room) + without_posts(list(wall_boxes(view, segments, room)))
    for door in (piece.box for piece in pieces if piece.instance.name == "open door"):
        bare += list(wall_for_door(view, door, bare[OUTER_WALL:], room))
    return room, bare


def _placed(view: PointMap, pieces: Sequence[Piece], bare: Sequence[Box]) -> list[Piece]:
    """Against their walls, out of each other, and on what holds them up."""
    pieces = [against_walls(view, piece, [box for box in bare if box.kind == "wall"]) for piece in pieces]
    held = (supported(clear_of_appliances(piece, pieces), pieces, bare, view.eye) for piece in pieces)
    return [piece for piece in held if piece]


def fit_structure(
    photo: Photo, view: PointMap, room: Box, instances: Sequence[Instance], is_parsed: bool
) -> Structure:
    """Unless the photo `is_parsed`, any flat face is taken for a piece of furniture."""
    view, instances = with_doors_settled(view, instances)
    solids = solid_instances(view, instances)
    in_front = _union(solids, view)
    pieces = with_level_worktops(fit_pieces(view, instances, in_front, room.yaw))
    view = with_fitted_depth(view, pieces, in_front)
    backdrop = None if is_indoors(room) else fit_backdrop(view, in_front)
    in_pieces, far = _union([one.instance for one in pieces], view), backdrop.pixels if backdrop else False
    room, bare = _with_walls(view, room, pieces)
    if not is_parsed:
        planes = find_planes(view, ~(view.wall | in_front | in_pieces | far), room.yaw)
        view, given = flattened(view, planes), [box for piece in pieces for box in piece.boxes]
        bare += attached(fit_boxes(view, planes, room, given), bare + given)
    pieces = _placed(view, pieces, bare)

    # No two faces may coincide, or they would flicker.
    parts = [(box.padded(3e-4 * (n % 12 + 1)), one) for n, one in enumerate(pieces) for box in one.boxes]
    boxes, owners = bare + [box for box, _ in parts], [*[None] * len(bare), *(piece for _, piece in parts)]
    behind = DepthBuffer.of(view, boxes)
    asked = _union([one for one in instances if one.use == "open"], view)
    flat = in_pieces & (view.labels != Label.OTHER) | asked | far
    things, covered = _things(photo, view, boxes, behind, solids, flat)
    counters = [
        one.box for one in pieces if one.instance.name == "counter" and one.box.size_m[2] < _DEEPEST_M
    ]
    things = [within_reach(thing, counters) for thing in things]
    covered |= _union([one for one in instances if one.name == "tap" and one.score > _SURE_OF_A_TAP], view)
    return Structure(view, room, boxes, owners, instances, behind, things, covered, backdrop, is_parsed)
