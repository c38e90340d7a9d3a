"""From a fitted structure and its regions to a texture for every face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.backdrop import sky_colour
from egotwin_demo.reconstruction.boxes import TOP, UPRIGHT, Box
from egotwin_demo.reconstruction.features import is_badly_seen, redrawn, sink_in
from egotwin_demo.reconstruction.materials import box_materials, near_part
from egotwin_demo.reconstruction.regions import Region, completed, is_symmetric, without
from egotwin_demo.reconstruction.retouching import (
    cleared_top,
    unsmeared,
    upholstered,
    without_fragments,
    without_marks,
    without_shadows,
)
from egotwin_demo.reconstruction.solids import colour_of
from egotwin_demo.reconstruction.structure import FLOOR, Photo, Structure
from egotwin_demo.reconstruction.surfaces import Face, textured_faces
from egotwin_demo.reconstruction.texturing import Material, Projection
from egotwin_demo.reconstruction.visibility import project_onto_boxes, usable_pixels

_SURE_OF_A_REGION = 0.2


class Painted(NamedTuple):
    """The photo on each box's six faces, and each box's material, which is not that of what hangs on it."""

    projections: list[list[Projection]]
    materials: list[Material]


def painted(
    photo: Photo, structure: Structure, regions: Sequence[Region], white: Float[Array, "3"]
) -> Painted:
    view, boxes = structure.view, structure.boxes
    projections = project_onto_boxes(photo, view, structure.behind, boxes, usable_pixels(structure))
    bare = [list(six) for six in projections]
    bare[FLOOR][TOP] = near_part(bare[FLOOR][TOP], boxes[FLOOR].quads[TOP], view)
    for region in regions:
        owner, side = region.owner, region.side
        if boxes[owner].kind != "furniture" and region.instance.score > _SURE_OF_A_REGION:
            bare[owner][side] = without(bare[owner][side], [region])
        if is_badly_seen(region, view):
            projections[owner][side] = without(projections[owner][side], [region.padded(0.06)])
        elif is_symmetric(region):
            projections[owner][side] = completed(projections[owner][side], region)
    for index, (box, six) in enumerate(zip(boxes, projections, strict=True)):
        if box.is_soft:
            six[:] = (upholstered(own, quad, view.eye) for own, quad in zip(six, box.quads, strict=True))
        elif box.kind != "furniture":
            for side, own in enumerate(six):
                named = [
                    one for one in regions if (one.owner, one.side) == (index, side) and one.name != "curtain"
                ]
                kept = own.seen & ~without(own, named).seen
                if box.kind == "floor":
                    six[side] = without_fragments(without_shadows(own, kept), kept)
                elif structure.is_parsed and not structure.backdrop:
                    six[side] = without_marks(without_fragments(own, kept), kept)
        else:
            sinks = [one for one in regions if (one.owner, one.side, one.name) == (index, TOP, "sink")]
            top = without(six[TOP], sinks) if sink_in(regions, index) else six[TOP]
            six[TOP] = cleared_top(top, box.quads[TOP], view.eye) or without_fragments(
                top, np.zeros_like(top.seen)
            )
            for side in UPRIGHT * (structure.is_parsed or structure.pieces[index] is not None):
                six[side] = unsmeared(six[side], box.quads[side], view.eye)
    materials = box_materials(structure, bare, photo, white)
    if structure.backdrop:
        sky = Material(sky_colour(photo, view), np.ones((2, 2, 3), np.float32))
        materials = [
            sky if box.kind in ("wall", "ceiling") else own for box, own in zip(boxes, materials, strict=True)
        ]
    return Painted(projections, materials)


def all_faces(
    photo: Photo,
    structure: Structure,
    paint: Painted,
    regions: Sequence[Region],
    occluders: Sequence[Box],
    white: Float[Array, "3"],
) -> list[list[Face | None]]:
    """Six for each box. A sink, and a door that was badly seen, are drawn anew."""
    faces = []
    for index, (box, piece) in enumerate(zip(structure.boxes, structure.pieces, strict=True)):
        name, six = (
            piece.instance.name if piece and structure.is_body(index) else box.kind,
            paint.projections[index],
        )
        own = textured_faces(box, name, six, paint.materials[index], structure.room, occluders)
        doors = [
            one
            for one in regions
            if (one.owner, one.name) == (index, "door") and is_badly_seen(one, structure.view)
        ]
        anew = [(door, colour_of(photo, door.instance.mask)) for door in doors[::-1]]
        if sink := sink_in(regions, index):
            anew.append((sink, 0.8 * white))
        for region, colour in anew:
            if face := own[region.side]:
                own[region.side] = face._replace(texture=redrawn(face.texture, region, colour))
        faces.append(own)
    return faces
