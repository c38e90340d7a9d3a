"""What each box is made of, for where the photo did not show it."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.boxes import Box, Quad
from egotwin_demo.reconstruction.furniture import Piece
from egotwin_demo.reconstruction.point_map import (
    PointMap,
    dilated,
    look_up,
)
from egotwin_demo.reconstruction.solids import colour_of
from egotwin_demo.reconstruction.structure import Photo, Structure
from egotwin_demo.reconstruction.texturing import (
    Material,
    Projection,
    commonest_colour,
    material_of,
)
from egotwin_demo.rooms.textures import boards, fabric, wood
from egotwin_demo.scene.camera import pixel_centres
from egotwin_demo.scene.labels import Label

PATTERN_M = {"floor": 0.3, "ceiling": 0.0, "wall": 0.06, "furniture": 0.03}
_LEAST_FLOOR_M2, _LEAST_WALL_M2, _DARKEST_FLOOR = 0.12, 0.7, 0.14
_DARKEST = 0.16  # below which a plain face looks like a hole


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


def grained(material: Material, box: Box) -> Material:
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
    own = material_of(projections, PATTERN_M["floor"]) if _area_m2(projections) > _LEAST_FLOOR_M2 else None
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
            material_of(six, PATTERN_M[box.kind])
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
