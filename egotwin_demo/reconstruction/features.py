"""Finds the named parts of the boxes' faces, and replaces those that the photo saw too badly to show."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.boxes import FRONT, TOP, Box
from egotwin_demo.reconstruction.details import with_details
from egotwin_demo.reconstruction.fronts import WITH_FRONTS
from egotwin_demo.reconstruction.point_map import PointMap, resized_mask
from egotwin_demo.reconstruction.regions import Region, beyond_the_frame, is_symmetric, regions_of
from egotwin_demo.reconstruction.standing import tap_meshes
from egotwin_demo.reconstruction.structure import Structure
from egotwin_demo.rooms import fittings, textures
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.scene.camera import pixel_centres
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import SceneObject

_SURE_OF_A_FRONT, _SURE_OF_A_SINK = 0.3, 0.25
_LEAST_SLOPE, _LEAST_IN_FRAME = 0.33, 0.55
_SHOWN_AS = {
    "window": (Label.WINDOW, Label.CURTAIN),
    "curtain": (Label.CURTAIN, Label.WINDOW),
    "picture": (Label.PICTURE, Label.OTHER),
    "mirror": (Label.PICTURE, Label.WINDOW),
}
_WINDOW_M, _PICTURE_M = ((0.6, 0.8), (1.8, 1.6)), ((0.3, 0.3), (1.2, 0.9))  # the least and the greatest
_SINK_M = (0.42, 0.75)


def _belongs(region: Region, structure: Structure) -> bool:
    """A drawer that the detector sees in a bed, or a sink in a wall, is none."""
    piece, is_wall = structure.pieces[region.owner], structure.boxes[region.owner].kind == "wall"
    if structure.backdrop and is_wall:
        return False
    if region.instance.use:
        return True
    if region.name == "door":
        return not piece
    if region.instance.noun.shape == "front":
        return piece.instance.name in WITH_FRONTS if piece else region.instance.score > _SURE_OF_A_FRONT
    if region.name in _SHOWN_AS and structure.is_parsed:
        labels = structure.view.labels[resized_mask(region.instance.mask, structure.covered.shape)]
        return is_wall and np.isin(labels, _SHOWN_AS[region.name]).sum() > 0.25 * len(labels)
    return region.name != "tap" and not (region.name == "sink" and is_wall)


def _front_of(structure: Structure, index: int, found: Sequence[Region]) -> Region | None:
    """The whole front of a piece's body. The plain back of a kitchen island has no doors."""
    piece, quad = structure.pieces[index], structure.boxes[index].quads[FRONT]
    if piece is None or not structure.is_body(index):
        return None
    front = Region(piece.instance.name, piece.instance, index, FRONT, quad, np.array([[0.0, 0], [1, 1]]))
    if front.name != "counter":
        return front
    has_doors = any(
        (one.owner, one.side, one.instance.noun.shape) == (index, FRONT, "front") for one in found
    )
    is_unseen = _slope(front, structure.view) < 0.2
    doors = replace(front.part(1, 0.05, 0.89), name="cabinet")
    return doors if has_doors or is_unseen else None


def regions_in(structure: Structure) -> list[Region]:
    view, regions = structure.view, []
    for instance in structure.instances:
        is_solid = any(thing.box == instance.box for thing in structure.things)
        if instance.noun.shape in ("front", "flat") or instance.use and not is_solid:
            own = regions_of(view, structure.behind, structure.boxes, instance)
            regions += [one for one in own if _belongs(one, structure)][: 1 + (instance.noun.shape == "boxy")]
    fronts = [
        front for index in range(len(structure.boxes)) if (front := _front_of(structure, index, regions))
    ]
    return [beyond_the_frame(region, view) if is_symmetric(region) else region for region in regions] + fronts


def _slope(region: Region, view: PointMap) -> float:
    """The sine of the angle at which the photo sees it."""
    return float(rot.unit(view.eye - region.quad.at(np.full(2, 0.5))) @ region.quad.normal)


def is_badly_seen(region: Region, view: PointMap) -> bool:
    """Of a door, a window or a picture: almost edge on, or mostly outside the photo."""
    if not is_symmetric(region) or region.name == "rug":
        return False
    in_frame = view.project(region.quad.at(pixel_centres(8, 8)))[2].mean()
    return bool(_slope(region, view) < _LEAST_SLOPE or in_frame < _LEAST_IN_FRAME)


def stand_ins(regions: Sequence[Region], palette: Palette, rng: Random) -> list[Group]:
    """Parametric windows and pictures in the places of these, none on top of another."""
    groups: list[Group] = []
    taken: list[Box] = []
    for region in regions:
        around = Box.around(region.quad.at(np.eye(2)), 0).padded(0.12)
        if region.name == "door" or any(map(around.overlaps, taken)):
            continue
        if region.name == "window":
            width_m, height_m = region.quad.size_m.clip(*_WINDOW_M)
            item, at = (
                fittings.window((width_m + 0.4, height_m + 0.22, 0.13), palette, rng)[0],
                (0, -0.1, 0.065),
            )
        else:
            size = np.append(region.quad.size_m.clip(*_PICTURE_M), 0.024)
            item, at = (
                fittings.picture(size, 2 * textures.PICTURES + 2 + len(groups), palette, rng)[0],
                (0, 0, 0.012),
            )
        item = replace(item, name=region.name, origin="photo", box=region.instance.box)
        groups.append([item.transformed(region.T_world_front @ pose(at))])
        taken.append(Box.around(groups[-1][0].vertices, 0))
    return groups


def sink_in(regions: Sequence[Region], owner: int) -> Region | None:
    """The surest sink in a box's top, at a usual size and in the middle of the top's depth."""
    sinks = (one for one in regions if (one.owner, one.side, one.name) == (owner, TOP, "sink"))
    if (sink := next(sinks, None)) is None or sink.instance.score < _SURE_OF_A_SINK:
        return None
    is_length = np.array([True, False])
    half = np.where(is_length, sink.quad.size_m.clip(*_SINK_M), _SINK_M[0]) / sink.face.size_m / 2
    middle = np.where(is_length, sink.span.mean(0), 0.5).clip(half, 1 - half)
    return replace(sink, span=middle + [-half, half]) if half.max() < 0.5 else None


def taps_for(structure: Structure, regions: Sequence[Region], white: Float[Array, "3"]) -> list[Group]:
    sinks = (sink for owner in range(len(structure.boxes)) if (sink := sink_in(regions, owner)))
    return [
        [
            SceneObject(
                "tap",
                "photo",
                tuple(
                    tap_meshes(
                        pose(sink.quad.at(np.array([0.5, -0.07])), structure.boxes[sink.owner].yaw), white
                    )
                ),
            )
        ]
        for sink in sinks
    ]


def redrawn(texture: Array, region: Region, colour: Float[Array, "3"]) -> Array:
    """The face's texture, with the region drawn anew in this colour."""
    plain = np.uint8(255 * colour.clip(0, 1))[None, None]
    drawn, result = with_details(plain, region.name, region.quad.size_m, np.ones((1, 1))), texture.copy()
    cells = region.cells(texture.shape)
    result[cells] = cv2.resize(drawn, result[cells].shape[1::-1], interpolation=cv2.INTER_AREA)
    return result
