"""Cleans up the photo on a face: leaves out what would be a stain, and carries on what was cut off."""

import cv2
import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.box_fitting import best_rectangle
from egotwin_demo.reconstruction.boxes import Quad
from egotwin_demo.reconstruction.point_map import dilated, eroded, look_up, resized_mask
from egotwin_demo.reconstruction.texturing import (
    FAINTEST_PATTERN,
    STRIDE,
    Material,
    Projection,
    commonest_colour,
    material_of,
    of_material,
    unseen,
)
from egotwin_demo.scene.camera import pixel_centres, sampled
from egotwin_demo.scene.fill import Picture

_SMEARING_SLOPE = 0.28
LEAST_SIDE_SLOPE = 0.27
_LARGEST_FRAGMENT_M2, _LEAST_SQUARED, _CELLS = 0.5, 0.3, 40


def without_fragments(projection: Projection, kept: Bool[Array, "rows columns"]) -> Projection:
    """What is partly hidden or cut away would fade into a stain, so small such things go, unless `kept`."""
    if not projection.seen.any():
        return projection
    colour = commonest_colour(projection.colours[projection.seen])
    odd = projection.seen & ~of_material(projection, colour, 0, 2.0) & ~kept
    count, parts, stats, _ = cv2.connectedComponentsWithStats(dilated(odd, 1).astype(np.uint8))
    rims = dilated(odd, 1) & ~odd
    open_share = np.bincount(parts[rims], ~projection.seen[rims], count) / (
        np.bincount(parts[rims], None, count) + 1
    )
    is_fragment = (open_share > 0.06) & (
        stats[:, cv2.CC_STAT_AREA] * projection.sample_m**2 < _LARGEST_FRAGMENT_M2
    )
    gone = is_fragment[parts] & (parts > 0)
    return projection._replace(seen=projection.seen & ~(dilated(gone, 2) & ~kept))


def _carried_along(texels: Picture, seen: Array, reach: int) -> tuple[Picture, Array]:
    """For each texel, the mean near the closest seen one in its column, and how many rows away that is."""
    rows, weight = np.arange(len(seen))[:, None], seen.astype(np.float32)
    above = np.maximum.accumulate(np.where(seen, rows, -9999), axis=0)
    below = np.minimum.accumulate(np.where(seen, rows, 9999)[::-1], axis=0)[::-1]
    nearest = np.where(rows - above < below - rows, above, below)
    means = cv2.blur(texels * weight[..., None], (1, reach)) / (
        cv2.blur(weight, (1, reach))[..., None] + 1e-6
    )
    return np.take_along_axis(means, nearest.clip(0, len(seen) - 1)[..., None], 0), np.abs(nearest - rows)


def extended(projection: Projection) -> Projection:
    """Lines on a door or a cabinet are level or upright, so they are carried on across what was not seen."""
    if projection.texels is None or not 0.1 < projection.seen.mean() < 1:
        return projection
    texels, reach = projection.texels.astype(np.float32), int(0.3 * STRIDE / projection.sample_m) | 1
    was_seen = seen = resized_mask(projection.seen, texels.shape)
    for _ in range(2):  # the second fills the corners
        down, rows_away = _carried_along(texels, seen, reach)
        across, columns_away = (
            one.swapaxes(0, 1) for one in _carried_along(texels.swapaxes(0, 1).copy(), seen.T, reach)
        )
        # Ragged edges would switch between the two from texel to texel.
        is_down = cv2.blur(np.sign(1.5 * columns_away - rows_away), (reach // 3 | 1,) * 2) > 0
        is_down = (is_down | (columns_away > len(seen.T))) & (rows_away <= len(seen))
        texels = np.where(seen[..., None], texels, np.where(is_down[..., None], down, across))
        seen = is_down | (columns_away <= len(seen.T))
    inside = np.minimum(cv2.distanceTransform(was_seen.astype(np.uint8), cv2.DIST_L2, 3) / STRIDE, 1)
    result = cv2.blendLinear(
        projection.texels, cv2.convertScaleAbs(cv2.blur(texels, (3, 3))), inside, 1 - inside
    )
    colours = cv2.resize(result, projection.seen.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return projection._replace(texels=result, colours=colours, seen=np.ones_like(projection.seen))


def _extended_within(projection: Projection, cells: tuple[slice, slice]) -> Projection:
    assert projection.texels is not None
    fine = tuple(slice(STRIDE * own.start, STRIDE * own.stop) for own in cells)
    texels, colours, seen = projection.texels.copy(), projection.colours.copy(), projection.seen.copy()
    texels[fine], colours[cells], seen[cells], *_ = extended(
        Projection(texels[fine], colours[cells], seen[cells], projection.sample_m)
    )
    return projection._replace(texels=texels, colours=colours, seen=seen)


def without_marks(projection: Projection, kept: Bool[Array, "rows columns"]) -> Projection:
    """Of a wall, what is `kept` and large rectangles of another colour or a pattern. The rest only lights it.

    Its pixels that are left over are mostly the shadows and the rims of things in front of it.
    """
    if projection.texels is None or not projection.seen.any():
        return projection
    seen, side = projection.seen, max(round(0.16 / projection.sample_m), 3)
    grey = np.log(projection.colours.mean(-1) + 0.1)
    is_patterned = np.abs(grey - cv2.blur(grey, (5, 5))) > FAINTEST_PATTERN / 2
    plain = of_material(projection, commonest_colour(projection.colours[seen]), 0, 1.7)
    odd = (seen & ~kept & (~plain | (cv2.blur(is_patterned * 1.0, (side, side)) > 0.3))).astype(np.uint8)
    odd = cv2.morphologyEx(odd, cv2.MORPH_OPEN, np.ones((side, side)))
    shown = kept.copy()
    for left, top, width, height, area in cv2.connectedComponentsWithStats(odd)[2][1:]:
        own = slice(top, top + height), slice(left, left + width)
        if area * projection.sample_m**2 > _LARGEST_FRAGMENT_M2 / 2 and seen[own].mean() > 0.7:
            # Paint and panelling go on to the floor and the ceiling, where nothing else was seen.
            above, below = (
                seen[rows, own[1]].sum() < 0.15 * width * side
                for rows in (slice(max(top - side, 0)), slice(top + height + side, None))
            )
            own = slice(0 if above else top, len(seen) if below else top + height), own[1]
            shown[own], projection = True, _extended_within(projection, own)
    light = plain & ~kept & eroded(seen, 2)
    return projection._replace(seen=projection.seen & shown, light=light)


def squared_off(projection: Projection) -> Projection:
    """Of a cabinet's face, the largest rectangle that was nearly all seen, or nothing if that is small."""
    if projection.texels is None or (material := material_of([projection])) is None:
        return projection
    shape = np.array(projection.seen.shape)
    coarse = cv2.resize(projection.seen * 1.0, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    # The outermost cells are seldom seen, since a mask is not trusted at its edge.
    coarse = np.maximum(coarse, np.pad(coarse[2:-2, 2:-2], 2, "edge"))
    spans = best_rectangle(4 * coarse - 3)
    cells = tuple(
        slice(one.start * side // _CELLS, one.stop * side // _CELLS)
        for one, side in zip(spans, shape, strict=True)
    )
    kept = np.zeros_like(projection.seen)
    kept[cells] = coarse[spans].size > _LEAST_SQUARED * coarse.size
    if not kept.any():
        return unseen(shape[::-1] * projection.sample_m)._replace(material=Material(material.colour))
    inside = extended(projection._replace(seen=projection.seen & kept))
    return inside._replace(seen=kept, material=Material(material.colour), is_cut=True)


def without_shadows(projection: Projection, kept: Bool[Array, "rows columns"]) -> Projection:
    """Shade and reflections belong to what stood there, which may be elsewhere or gone."""
    if not projection.seen.any():
        return projection
    weight, grey = (projection.seen & ~kept).astype(np.float32), projection.colours.mean(-1)
    near, wide = (
        cv2.GaussianBlur(grey * weight, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-6)
        for sigma in np.array([0.04, 0.5]) / projection.sample_m
    )
    by_a_hole = (
        cv2.distanceTransform(projection.seen.astype(np.uint8), cv2.DIST_L2, 3) * projection.sample_m < 0.35
    )
    shade = dilated(projection.seen & by_a_hole & (np.abs(np.log((near + 0.04) / (wide + 0.04))) > 0.13), 2)
    return projection._replace(seen=projection.seen & ~(shade & ~kept))


def mirrored_outwards(projection: Projection) -> Projection:
    """What was not seen repeats what was, reflected at the edge of that, as suits a patterned cloth."""
    if projection.texels is None or not 0.15 < (seen := eroded(projection.seen, 1)).mean() < 0.97:
        return projection
    at = np.indices(seen.shape).astype(np.float32)
    for _ in range(4):
        nearest = ndimage.distance_transform_edt(~seen, return_distances=False, return_indices=True)
        offsets = [cv2.GaussianBlur(one, (0, 0), 2) * ~seen for one in nearest - np.indices(seen.shape) * 1.0]
        cells = tuple(
            np.round(one).astype(int).clip(0, side - 1) for one, side in zip(at, seen.shape, strict=True)
        )
        at = np.array([one + 2 * offset[cells] for one, offset in zip(at, offsets, strict=True)], np.float32)
    uv = (np.dstack(at[::-1]) + 0.5) / seen.shape[::-1]
    shift = cv2.resize(uv - pixel_centres(*seen.shape[::-1]), projection.texels.shape[1::-1])
    texels = sampled(projection.texels, pixel_centres(*shift.shape[1::-1]) + shift)
    return projection._replace(texels=texels, colours=sampled(projection.colours, uv), seen=look_up(seen, uv))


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
    is_smeared = np.median(slopes[side.seen]) < LEAST_SIDE_SLOPE or quad.size_m.min() < 0.06
    return (
        unseen(quad.size_m)._replace(material=Material(material.colour)) if is_smeared else squared_off(side)
    )


def upholstered(face: Projection, quad: Quad, eye: Float[Array, "3"]) -> Projection:
    """A bed's or a sofa's face carries its pattern on if it was well seen, and is otherwise plain cloth."""
    is_well_seen = face.seen.mean() > 0.3 and rot.unit(eye - quad.at(np.full(2, 0.5))) @ quad.normal > 0.15
    return mirrored_outwards(face) if is_well_seen else unseen(quad.size_m)
