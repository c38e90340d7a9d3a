"""Textures the fitted boxes."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.box_fitting import is_indoors
from egotwin_demo.reconstruction.boxes import Box, Quad, distance_to_boxes
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.point_map import Mask, PointMap, Points, dilated, look_up, tolerance_m
from egotwin_demo.reconstruction.texturing import (
    Material,
    Projection,
    commonest_colour,
    inpainted,
    material_of,
    project_photo,
    unseen,
    without_clutter,
)
from egotwin_demo.rooms.textures import boards
from egotwin_demo.scene.camera import pixel_centres

_PATTERN_M = {"floor": 0.3, "ceiling": 0.0, "wall": 0.06, "furniture": 0.03}
_UNSEEN_TEXELS_PER_M = {"floor": 120, "ceiling": 20, "wall": 50, "furniture": 70}
_LEAST_FLOOR_M2, _LEAST_WALL_M2, _DARKEST_FLOOR = 0.5, 0.7, 0.14
_FEATHER_M = {"floor": 0.12, "ceiling": 0.4, "wall": 0.25, "furniture": 0.0}
_SMEARING_SLOPES = (0.12, 0.33)  # below the first, even its own grain is
_OCCLUSION_STEPS_M = np.array([0.07, 0.3])


class Face(NamedTuple):
    quad: Quad
    texture: UInt8[Array, "height width 3"]


def usable_pixels(view: PointMap, behind: DepthBuffer, boxes: Sequence[Box], covered: Mask) -> Mask:
    """Those that show the box fitted there: not a thing in front, nor a sliver at its edge."""
    gap = (view.depth_m - behind.depth_m) * view.incidence / tolerance_m(view.depth_m)
    kinds = np.array([box.kind for box in boxes])[behind.box]
    # A wall shows what is seen through it, such as the view from a window.
    fits = np.where(kinds == "furniture", np.abs(gap) < 2.5, gap > -2.5)
    fits &= np.where(kinds == "floor", gap > -0.8, ~view.floor | (np.abs(gap) < 1))
    fits |= view.wall & (kinds == "wall") & (gap > -5) | view.ceiling & (kinds == "ceiling")
    nearness = 1 / behind.depth_m
    beside_nearer = (cv2.dilate(nearness, np.ones((3, 3))) > 1.09 * nearness) & (
        cv2.morphologyEx(behind.box.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    )
    return fits & ~dilated(covered, 1) & ~beside_nearer & ~(dilated(~fits, 1) & (kinds != "furniture"))


def _is_seen(view: PointMap, pixels: Mask, points: Points) -> Bool[Array, "*batch"]:
    uv, _, in_frame = view.project(points)
    return in_frame & look_up(pixels, uv)


def _shading(quad: Quad, occluders: Sequence[Box], is_floor: bool) -> Float[Array, "rows columns"]:
    """Ambient occlusion: a point is darker the nearer it is to other boxes."""
    columns, rows = np.clip(quad.size_m / 0.07, 3, 110 if is_floor else 48).astype(int)
    points, reach = quad.at(pixel_centres(columns, rows)), Box.around(quad.at(np.eye(2)), 0).padded(0.6)
    near = [
        box
        for box in occluders
        if (box.corners.min(0) < reach.high).all() and (box.corners.max(0) > reach.low).all()
    ]
    if not near:
        return np.ones((rows, columns))
    probes = points + _OCCLUSION_STEPS_M[:, None, None, None] * quad.normal
    open_share = (distance_to_boxes(probes, near) / _OCCLUSION_STEPS_M[:, None, None]).clip(0, 1).mean(0)
    return cv2.GaussianBlur(1 - (0.42 if is_floor else 0.24) * (1 - open_share), (0, 0), 0.8)


def _key_light(quad: Quad, box: Box, seen_normals: Sequence[Float[Array, "3"]]) -> float:
    """Relative to the box's seen faces, so that faces that meet are told apart."""
    light = np.array([0.05, 0.13, -0.03])
    usual = np.mean([normal @ light for normal in seen_normals]) if seen_normals else 0
    return 1.0 if box.kind in ("floor", "ceiling") else float(1 + quad.normal @ light - usual)


def project_onto_boxes(
    photo: UInt8[Array, "height width 3"],
    view: PointMap,
    behind: DepthBuffer,
    boxes: Sequence[Box],
    usable: Mask,
) -> list[list[Projection]]:
    """Six for each box."""
    projections = []
    for index, box in enumerate(boxes):
        own = []
        for number, quad in enumerate(box.quads):
            pixels = (behind.box == index) & (behind.quad == number)
            pixels = pixels & usable | dilated(pixels & usable, 1) & usable & ~view.at_edge & _level_with(
                view, behind, quad
            )
            is_seen = partial(_is_seen, view, pixels) if pixels.sum() > 8 else None
            own.append(project_photo(photo, view, quad.at, quad.size_m, is_seen))
        projections.append(own)
    return projections


def unseen_projections(box: Box) -> list[Projection]:
    return [unseen(quad.size_m) for quad in box.quads]


def _level_with(view: PointMap, behind: DepthBuffer, quad: Quad) -> Mask:
    """Where the nearest box is within a few centimetres of this quad's plane, as at its creases."""
    return np.abs((view.eye - quad.corner) @ quad.normal + behind.depth_m * (view.rays @ quad.normal)) < 0.05


def cleared_top(top: Projection, bare: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection:
    """From a low angle, what stands on a top is smeared across it, and is left out. `bare` lacks its sink."""
    slope, material = rot.unit(eye - quad.at(np.full(2, 0.5)))[1], material_of([bare])
    if slope > _SMEARING_SLOPES[1] or material is None:
        return top
    plain = without_clutter(bare, material.colour) & (slope > _SMEARING_SLOPES[0])
    return top._replace(seen=plain | top.seen & ~bare.seen, material=Material(material.colour))


def near_part(projection: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection:
    """Far off, a floor shows glare and blur more than its own material."""
    if not projection.seen.any():
        return projection
    ranges_m = np.linalg.norm(quad.at(pixel_centres(*projection.seen.shape[::-1])) - eye, axis=-1)
    return projection._replace(seen=projection.seen & (ranges_m < 1.7 * ranges_m[projection.seen].min()))


def _area_m2(projections: Sequence[Projection]) -> float:
    return sum(projection.seen.sum() * projection.sample_m**2 for projection in projections)


def _floor_material(projections: Sequence[Projection], white: Float[Array, "3"]) -> Material:
    """The little that shows under furniture is in its shadow, and then the floor gets boards."""
    own = material_of(projections, _PATTERN_M["floor"]) if _area_m2(projections) > _LEAST_FLOOR_M2 else None
    if own is None:
        planks = boards().astype(np.float32)
        return Material(white * [0.6, 0.47, 0.35], planks / planks.mean((0, 1)), 1.3)
    return own._replace(colour=(own.colour + 0.02) * max(_DARKEST_FLOOR / (own.colour.mean() + 0.02), 1))


def box_materials(
    boxes: Sequence[Box], projections: Sequence[Sequence[Projection]], white: Float[Array, "3"]
) -> list[Material]:
    """A box that was hardly seen takes the commonest material of its kind."""

    def of_kind(kind: str) -> list[Projection]:
        return [one for box, six in zip(boxes, projections, strict=True) if box.kind == kind for one in six]

    # The commonest colour may be that of a wall in shadow, which would make all the room gloomy.
    colours = np.concatenate([0.9 * white[None], *(one.colours[one.seen] for one in of_kind("wall"))])
    wall = Material(commonest_colour(colours[colours.mean(1) >= np.percentile(colours.mean(1), 45)]))
    ceiling = material_of(of_kind("ceiling")) or Material((wall.colour + white) / 2)
    usual = {"floor": _floor_material(of_kind("floor"), white), "ceiling": Material(ceiling.colour)}
    materials: dict[Box, Material] = {}
    for box, six in zip(boxes, projections, strict=True):
        own = material_of(six, _PATTERN_M[box.kind]) if box.kind in ("furniture", "wall") else None
        if own and (box.kind == "furniture" or _area_m2(six) > _LEAST_WALL_M2 and own.differs_from(wall)):
            materials[box] = own

    def borrowed(box: Box) -> Material:
        """A leg that was not seen is made of what it holds up."""
        above = box.padded(np.array([0, 0.05, 0]))
        held = (
            own
            for other, own in materials.items()
            if other.kind == box.kind == "furniture" and other.overlaps(above)
        )
        return next(held, usual.get(box.kind, wall))

    return [materials.get(box) or borrowed(box) for box in boxes]


def textured_faces(
    box: Box, projections: Sequence[Projection], material: Material, room: Box, occluders: Sequence[Box]
) -> list[Face | None]:
    """None for a face that cannot be seen from inside the room."""
    others = [other for other in occluders if other is not box]
    faces: list[Face | None] = []
    seen = [quad.normal for quad, one in zip(box.quads, projections, strict=True) if one.texels is not None]
    for quad, projection in zip(box.quads, projections, strict=True):
        if not room.contains(quad.at(pixel_centres(3, 3)) + 0.02 * quad.normal).any():
            faces.append(None)
            continue
        is_sky = box.kind in ("wall", "ceiling") and not is_indoors(room)
        shading = _shading(quad, [] if is_sky else others, box.kind == "floor")
        own = material_of([projection], _PATTERN_M[box.kind]) if box.kind == "furniture" else None
        own = projection.material or own
        shading *= 1 if own or is_sky else _key_light(quad, box, seen)
        texture = inpainted(
            projection, own or material, shading, _UNSEEN_TEXELS_PER_M[box.kind], _FEATHER_M[box.kind]
        )
        faces.append(Face(quad, texture))
    return faces
