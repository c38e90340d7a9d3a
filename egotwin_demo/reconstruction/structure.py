"""The geometry of what a photo saw: boxes for its flat faces, and closed meshes for the other things."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.backdrop import Backdrop, fit_backdrop
from egotwin_demo.reconstruction.box_fitting import (
    attached,
    fit_boxes,
    grown,
    is_indoors,
    legs_under,
    shell_of,
)
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.cuboids import fit_cuboids, with_cuboids
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.planes import find_planes, flattened
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, resized_mask
from egotwin_demo.reconstruction.solids import Cutout
from egotwin_demo.reconstruction.things import leftovers, resting, solid_instances, thing_of, whole_mask
from egotwin_demo.scene.objects import SceneObject

Photo = UInt8[Array, "height width 3"]


class Structure(NamedTuple):
    """The `boxes` start with the floor, the ceiling and the outer walls. `covered` marks the `things`."""

    view: PointMap
    boxes: list[Box]
    names: list[Instance | None]  # one for each box
    behind: DepthBuffer
    things: list[SceneObject]
    covered: Mask
    backdrop: Backdrop | None = None


def _union(instances: Sequence[Instance], view: PointMap) -> Mask:
    """On the point map's grid, with the cells that a mask only touches."""
    masks = [resized_mask(dilated(instance.mask, 1), view.depth_m.shape) for instance in instances]
    return np.any([np.zeros_like(view.floor), *masks], axis=0)


def _things(
    photo: Photo, view: PointMap, behind: DepthBuffer, solids: Sequence[Instance], flat: Mask, yaw: float
) -> tuple[list[SceneObject], Mask]:
    """The things that stand out from the boxes, and their cells. No unnamed one is in `flat`."""
    made: dict[SceneObject, Instance] = {}

    def add(instances: Iterable[Instance]) -> None:
        # The lowest in the picture first, since the others may rest on them.
        for instance in sorted(instances, key=lambda instance: -instance.box[3]):
            cutout = Cutout(photo, view, behind, instance.mask)
            if thing := thing_of(cutout, instance, whole_mask(instance, solids), yaw):
                made[resting(thing, cutout, list(made))] = instance

    add(solids)
    add(leftovers(photo, view, behind, flat | _union(list(made.values()), view)))
    return list(made), _union(list(made.values()), view)


def _touches(thing: SceneObject, boxes: Sequence[Box], things: Sequence[SceneObject]) -> bool:
    others = [Box.around(other.vertices, 0) for other in things if other.score]
    return bool(distance_to_boxes(thing.vertices, [*boxes, *others]).min() < 0.06)


def _box_names(
    view: PointMap, behind: DepthBuffer, boxes: Sequence[Box], instances: Sequence[Instance]
) -> list[Instance | None]:
    """For each box of furniture, the surest boxy instance that covers most of it."""
    boxy = [instance for instance in instances if instance.noun.shape == "boxy"]
    areas = np.bincount(behind.box.ravel(), minlength=len(boxes)) + 1
    shares = [
        np.bincount(behind.box[resized_mask(instance.mask, view.depth_m.shape)], minlength=len(boxes)) / areas
        for instance in boxy
    ]
    return [
        next((one for one, share in zip(boxy, shares, strict=True) if share[index] > 0.5), None)
        if box.kind == "furniture"
        else None
        for index, box in enumerate(boxes)
    ]


def fit_structure(photo: Photo, view: PointMap, room: Box, instances: Sequence[Instance]) -> Structure:
    solids = solid_instances(view, instances)
    in_front = _union(solids, view)
    cuboids = fit_cuboids(view, instances, in_front, room.yaw)
    view, in_cuboids = with_cuboids(view, cuboids, in_front), _union([one for one, _ in cuboids], view)
    # What nothing is seen under goes on down, as a fridge does behind a counter.
    pieces = [grown(box, 1, -1, box.low[1] * (box.low[1] < 1.3), view.is_hidden, 0.05) for _, box in cuboids]
    backdrop = None if is_indoors(room) else fit_backdrop(view, in_front)
    taken = in_cuboids | backdrop.pixels if backdrop else in_cuboids
    planes = find_planes(replace(view, wall=view.wall & (backdrop is None)), ~in_front & ~taken, room.yaw)
    view = flattened(view, planes)
    fitted = attached(fit_boxes(view, planes, room, pieces), shell_of(room) + pieces)
    tops = [top for top in fitted if top.kind == "furniture" and top.size_m[1] < 0.25]
    boxes = (
        shell_of(room) + pieces + fitted + [leg for top in tops for leg in legs_under(top, pieces + fitted)]
    )
    behind = DepthBuffer.of(view, boxes)
    asked = _union([one for one in instances if one.use == "open"], view)
    things, covered = _things(photo, view, behind, solids, taken | asked, room.yaw)
    things = [thing for thing in things if thing.score or _touches(thing, boxes, things)]
    return Structure(
        view, boxes, _box_names(view, behind, boxes, instances), behind, things, covered, backdrop
    )
