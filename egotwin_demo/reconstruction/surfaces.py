"""Textures the fitted boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.box_fitting import is_indoors
from egotwin_demo.reconstruction.boxes import BACK, FRONT, Box, Quad, distance_to_boxes
from egotwin_demo.reconstruction.details import DRAWN, with_details
from egotwin_demo.reconstruction.materials import PATTERN_M, grained
from egotwin_demo.reconstruction.texturing import (
    Material,
    Projection,
    inpainted,
    material_of,
    unseen,
)
from egotwin_demo.scene.camera import pixel_centres

_UNSEEN_TEXELS_PER_M = {"floor": 120, "ceiling": 20, "wall": 50, "furniture": 130}
_FEATHER_M = {"floor": 0.12, "ceiling": 0.4, "wall": 0.25, "furniture": 0.0}
_OCCLUSION_STEPS_M = np.array([0.07, 0.3])


class Face(NamedTuple):
    quad: Quad
    texture: UInt8[Array, "height width 3"]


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


def unseen_projections(box: Box) -> list[Projection]:
    return [unseen(quad.size_m) for quad in box.quads]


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
        own = material_of([projection], PATTERN_M[box.kind]) if box.kind == "furniture" else None
        own = projection.material or own
        shading *= 1 if own or is_sky else _key_light(quad, box, seen)
        texture = inpainted(
            projection,
            grained(own or material, box),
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
