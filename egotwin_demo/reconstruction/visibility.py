"""Works out which of the photo's pixels belong on which face, and projects them there."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from jaxtyping import Bool, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.boxes import Box, Quad
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.point_map import (
    Mask,
    PointMap,
    Points,
    dilated,
    eroded,
    look_up,
    tolerance_m,
)
from egotwin_demo.reconstruction.retouching import LEAST_SIDE_SLOPE
from egotwin_demo.reconstruction.structure import Structure
from egotwin_demo.reconstruction.texturing import (
    Projection,
    project_photo,
)
from egotwin_demo.scene.camera import PanoramaLens
from egotwin_demo.scene.labels import Label

_FLAT_FRONTED = (Label.WALL_CABINET, Label.CHEST, Label.SHELF, Label.FRIDGE, Label.TV, Label.DOOR)


def _stains(structure: Structure, is_loose: Mask) -> Mask:
    """Seen edge on, a loose thing is a streak, and cut by the photo's edge it fades into a stain."""
    view, behind = structure.view, structure.behind
    has_rim = not isinstance(view.lens, PanoramaLens)
    rim = np.pad(np.zeros(np.subtract(is_loose.shape, 2), bool), 1, constant_values=has_rim)
    normals = np.array([quad.normal for box in structure.boxes for quad in box.quads])
    is_edge_on = -(rot.unit(view.rays) * normals[6 * behind.box + behind.quad]).sum(-1) < LEAST_SIDE_SLOPE
    is_cut = ndimage.binary_propagation(rim & is_loose, mask=is_loose & dilated(rim, 24))
    return dilated(is_cut | is_loose & is_edge_on, 3) & structure.is_parsed


def usable_pixels(structure: Structure) -> Mask:
    """Those that show the box fitted there: not a thing in front, nor a sliver at its edge."""
    view, boxes, pieces, behind = structure.view, structure.boxes, structure.pieces, structure.behind
    gap = (view.depth_m - behind.depth_m) * view.incidence / tolerance_m(view.depth_m)
    kinds = np.array([box.kind for box in boxes])[behind.box]
    covered = structure.covered | (
        structure.backdrop.pixels & (kinds != "ceiling") if structure.backdrop else False
    )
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
    stains = (kinds == "wall") & _stains(structure, ~is_bare & ~modelled | (view.labels == Label.CURTAIN))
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


def _level_with(view: PointMap, behind: DepthBuffer, quad: Quad) -> Mask:
    """Where the nearest box is within a few centimetres of this quad's plane, as at its creases."""
    return np.abs((view.eye - quad.corner) @ quad.normal + behind.depth_m * (view.rays @ quad.normal)) < 0.05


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
