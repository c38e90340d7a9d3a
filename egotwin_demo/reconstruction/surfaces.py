"""Textures the fitted boxes."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.box_fitting import is_indoors
from egotwin_demo.reconstruction.boxes import BACK, FRONT, Box, Quad, distance_to_boxes
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.details import DRAWN, with_details
from egotwin_demo.reconstruction.furniture import Piece
from egotwin_demo.reconstruction.point_map import (
    Mask,
    PointMap,
    Points,
    dilated,
    eroded,
    look_up,
    tolerance_m,
)
from egotwin_demo.reconstruction.retouching import mirrored_outwards, squared_off
from egotwin_demo.reconstruction.solids import colour_of
from egotwin_demo.reconstruction.structure import Photo, Structure
from egotwin_demo.reconstruction.texturing import (
    Material,
    Projection,
    commonest_colour,
    inpainted,
    material_of,
    project_photo,
    unseen,
)
from egotwin_demo.rooms.textures import boards, fabric, wood
from egotwin_demo.scene.camera import PanoramaLens, pixel_centres
from egotwin_demo.scene.labels import Label

_PATTERN_M = {"floor": 0.3, "ceiling": 0.0, "wall": 0.06, "furniture": 0.03}
_UNSEEN_TEXELS_PER_M = {"floor": 120, "ceiling": 20, "wall": 50, "furniture": 130}
_LEAST_FLOOR_M2, _LEAST_WALL_M2, _DARKEST_FLOOR = 0.12, 0.7, 0.14
_FEATHER_M = {"floor": 0.12, "ceiling": 0.4, "wall": 0.25, "furniture": 0.0}
_SMEARING_SLOPE = 0.28
_LEAST_SIDE_SLOPE = 0.27
_DARKEST = 0.16  # below which a plain face looks like a hole
_FLAT_FRONTED = (Label.WALL_CABINET, Label.CHEST, Label.SHELF, Label.FRIDGE, Label.TV, Label.DOOR)
_OCCLUSION_STEPS_M = np.array([0.07, 0.3])


class Face(NamedTuple):
    quad: Quad
    texture: UInt8[Array, "height width 3"]


def usable_pixels(structure: Structure) -> Mask:
    """Those that show the box fitted there: not a thing in front, nor a sliver at its edge."""
    view, _, boxes, pieces, _, behind, _, covered, backdrop, _ = structure
    gap = (view.depth_m - behind.depth_m) * view.incidence / tolerance_m(view.depth_m)
    kinds = np.array([box.kind for box in boxes])[behind.box]
    covered = covered | backdrop.pixels & (kinds != "ceiling") if backdrop else covered
    own_label = np.array([piece.instance.noun.labels[0] if piece else -1 for piece in pieces])[behind.box]
    is_bare = view.floor | view.wall | view.ceiling
    modelled = np.any([np.zeros_like(is_bare), *(piece.cells for piece in pieces if piece)], axis=0)
    # What got no shape of its own stays a picture, if it is nearly flat on an upright face.
    could_be_flat = (view.labels == Label.OTHER) | ~modelled & np.isin(view.labels, _FLAT_FRONTED) & (
        kinds == "wall"
    )
    lies_flat = could_be_flat & (np.abs(gap) < 2)
    # On a wall, only something as large as a rail of clothes makes a picture of its own.
    large = ndimage.binary_propagation(eroded(could_be_flat, 9), mask=could_be_flat)
    lies_flat &= large | (kinds != "wall") | (not structure.is_parsed)
    is_loose = ~is_bare & ~modelled | (view.labels == Label.CURTAIN)
    # Seen edge on it is a streak, and cut by the photo's edge it fades into a stain.
    rim = np.pad(
        np.zeros(np.subtract(is_loose.shape, 2), bool),
        1,
        constant_values=not isinstance(view.lens, PanoramaLens),
    )
    normals = np.array([quad.normal for box in boxes for quad in box.quads])[6 * behind.box + behind.quad]
    is_edge_on = -(rot.unit(view.rays) * normals).sum(-1) < _LEAST_SIDE_SLOPE
    is_cut = ndimage.binary_propagation(rim & is_loose, mask=is_loose & dilated(rim, 24))
    stains = (kinds == "wall") & dilated(is_cut | is_loose & is_edge_on, 3) & structure.is_parsed
    fits = ~stains & np.select(
        [kinds == "floor", kinds == "ceiling", kinds == "wall"],
        [
            view.floor | lies_flat & (view.normals[..., 1] > 0.9) & (gap > -0.8),
            view.ceiling | is_bare & (gap > -2),
            # A wall shows what is seen through it, such as the view from a window.
            view.wall & (view.depth_m > 0.62 * behind.depth_m) | is_bare & (gap > -1) | lies_flat | (gap > 2),
        ],
        (view.labels == own_label) & (np.abs(gap) < 5) | lies_flat,
    )
    nearness = 1 / behind.depth_m
    beside_nearer = (cv2.dilate(nearness, np.ones((3, 3))) > 1.09 * nearness) & (
        cv2.morphologyEx(behind.box.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    )
    is_thin = np.array(
        [bool(piece) and np.sort(box.size_m)[1] < 0.1 for box, piece in zip(boxes, pieces, strict=True)]
    )
    usable = fits & ~is_thin[behind.box] & ~dilated(covered, 1) & ~beside_nearer & ~dilated(~fits, 1)
    return dilated(eroded(usable, 2), 2)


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


def cleared_top(top: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection | None:
    """From a low angle, what is on a top is smeared across it, and is left out. None from a high one."""
    slope, material = rot.unit(eye - quad.at(np.full(2, 0.5)))[1], material_of([top])
    if material is None or slope > _SMEARING_SLOPE:
        return None
    # A glimpse between the things on it is mostly of their shadows.
    own = Material(material.colour) if top.seen.mean() > 0.08 else None
    return unseen(quad.size_m)._replace(material=own)


def unsmeared(side: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection:
    """An upright face that is a mere strip, or was seen almost edge on, keeps only its colour."""
    if side.texels is None or (material := material_of([side])) is None:
        return side
    slopes = rot.unit(eye - quad.at(pixel_centres(*side.seen.shape[::-1]))) @ quad.normal
    is_smeared = np.median(slopes[side.seen]) < _LEAST_SIDE_SLOPE or quad.size_m.min() < 0.06
    return (
        unseen(quad.size_m)._replace(material=Material(material.colour)) if is_smeared else squared_off(side)
    )


def upholstered(face: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection:
    """A bed's or a sofa's face carries its pattern on if it was well seen, and is otherwise plain cloth."""
    is_well_seen = face.seen.mean() > 0.3 and rot.unit(eye - quad.at(np.full(2, 0.5))) @ quad.normal > 0.15
    return mirrored_outwards(face) if is_well_seen else unseen(quad.size_m)


def near_part(projection: Projection, quad: Quad, view: PointMap) -> Projection:
    """Without rugs, unless they are all that shows. Far off, a floor shows glare more than its material."""
    if not projection.seen.any():
        return projection
    points = quad.at(pixel_centres(*projection.seen.shape[::-1]))
    bare = projection.seen & ~look_up(dilated(view.labels == Label.RUG, 3), view.project(points)[0])
    seen = bare if bare.sum() > 0.15 * projection.seen.sum() else projection.seen
    ranges_m = np.linalg.norm(points - view.eye, axis=-1)
    return projection._replace(seen=seen & (ranges_m < 1.7 * ranges_m[seen].min()))


def _area_m2(projections: Sequence[Projection]) -> float:
    return sum(projection.seen.sum() * projection.sample_m**2 for projection in projections)


def _is_wooden(colour: Float[Array, "3"]) -> bool:
    red, green, blue = colour
    return bool(red > 1.07 * green and green > 1.12 * blue)


def _grained(material: Material, box: Box) -> Material:
    """Upholstery is woven, and so is a plain floor. Other furniture of a wooden colour gets a grain."""
    material = material._replace(colour=material.colour + max(_DARKEST - material.colour.max(), 0))
    if box.is_soft or box.kind == "floor" and material.detail is None:
        pattern = fabric().astype(np.float32)
    elif box.kind == "furniture" and material.detail is None and _is_wooden(material.colour):
        pattern = wood().astype(np.float32)
    else:
        return material
    return Material(material.colour, pattern / pattern.mean((0, 1)), 0.6)


def _floor_material(projections: Sequence[Projection], white: Float[Array, "3"]) -> Material:
    """A floor that was not seen gets boards, and so does a wooden one whose pattern was not made out."""
    own = material_of(projections, _PATTERN_M["floor"]) if _area_m2(projections) > _LEAST_FLOOR_M2 else None
    own = own or Material(white * [0.6, 0.47, 0.35])
    if own.detail is None and _is_wooden(own.colour / white):
        planks = boards().astype(np.float32)
        own = Material(own.colour, planks / planks.mean((0, 1)), 1.3)
    return own._replace(colour=(own.colour + 0.02) * max(_DARKEST_FLOOR / (own.colour.mean() + 0.02), 1))


def box_materials(
    structure: Structure, projections: Sequence[Sequence[Projection]], photo: Photo, white: Float[Array, "3"]
) -> list[Material]:
    """A box that was hardly seen takes the commonest material of its piece, or of its kind."""
    boxes = structure.boxes

    def of_kind(kind: str) -> list[Projection]:
        return [one for box, six in zip(boxes, projections, strict=True) if box.kind == kind for one in six]

    # The commonest colour may be that of a wall in shadow, which would make all the room gloomy.
    colours = np.concatenate([0.9 * white[None], *(one.colours[one.seen] for one in of_kind("wall"))])
    wall = Material(commonest_colour(colours[colours.mean(1) >= np.percentile(colours.mean(1), 45)]))
    ceiling = material_of(of_kind("ceiling")) or Material((wall.colour + white) / 2)
    usual = {"floor": _floor_material(of_kind("floor"), white), "ceiling": Material(ceiling.colour)}
    materials: dict[Box, Material] = {}
    for box, piece, six in zip(boxes, structure.pieces, projections, strict=True):
        is_all_one = piece and (piece.build.form == "sofa" or _area_m2(six) < 0.03)
        own = (
            material_of(six, _PATTERN_M[box.kind])
            if box.kind in ("furniture", "wall") and not is_all_one
            else None
        )
        if own and (box.kind == "furniture" or _area_m2(six) > _LEAST_WALL_M2 and own.differs_from(wall)):
            materials[box] = own

    def borrowed(box: Box, piece: Piece | None) -> Material:
        if piece is None:
            return usual.get(box.kind, wall)
        in_shade = piece.is_open_below and box.high[1] < piece.level_m - 0.01
        return Material(colour_of(photo, piece.cells) * (0.72 if in_shade else 1))

    return [
        materials.get(box) or borrowed(box, piece) for box, piece in zip(boxes, structure.pieces, strict=True)
    ]


def textured_faces(
    box: Box,
    name: str,
    projections: Sequence[Projection],
    material: Material,
    room: Box,
    occluders: Sequence[Box],
) -> list[Face | None]:
    """None for a face that cannot be seen from inside the room. `name` is that of the box's piece or kind."""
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
            projection,
            _grained(own or material, box),
            shading,
            _UNSEEN_TEXELS_PER_M[box.kind],
            _FEATHER_M[box.kind],
        )
        is_main = quad is box.quads[FRONT] or name == "open door" and quad is box.quads[BACK]
        is_upright = abs(quad.normal[1]) < 0.5
        if name == "wall" and is_upright and box.low[1] < 0.05 and not is_sky:
            foot = projection.seen[-max(round(0.25 / projection.sample_m), 1) :].any(0)
            texture = with_details(texture, name, quad.size_m, ~foot[None])
        elif name in DRAWN and name != "wall" and is_main:
            texture = with_details(texture, name, quad.size_m, ~projection.seen)
        elif (
            name == "stove" and quad.normal[1] > 0.5 and quad.size_m.min() > 0.3 and not projection.seen.any()
        ):
            texture = with_details(texture, "hob", quad.size_m, np.ones((1, 1)))
        faces.append(Face(quad, texture))
    return faces
