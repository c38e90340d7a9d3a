"""Textures for surfaces: the photo where it saw them, and their own material where it did not."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.box_fitting import best_rectangle
from egotwin_demo.reconstruction.point_map import PointMap, Points, dilated, eroded, look_up, resized_mask
from egotwin_demo.scene.camera import pixel_centres, sampled
from egotwin_demo.scene.fill import Picture, detail_tile, fill_smoothly, grain

_STRIDE = 3  # texels to a sample: visibility and lighting are worked out on the coarser grid
_MOST_TEXELS, _MOST_TEXELS_PER_M, _UNSEEN_TEXELS_PER_M = 1500, 420, 36
_LARGEST_FRAGMENT_M2, _LEAST_SQUARED, _CELLS = 0.5, 0.3, 40
_SAME_COLOUR, _FAINTEST_PATTERN = 0.13, 0.035

Surface = Callable[[Float[Array, "rows columns 2"]], Points]  # from texture coordinates to the world
IsSeen = Callable[[Points], Bool[Array, "*batch"]]


class Material(NamedTuple):
    """A colour from 0 to 1, times a repeating `detail` that averages 1."""

    colour: Float[Array, "3"]
    detail: Picture | None = None
    detail_m: float = 1.0

    def differs_from(self, plain: "Material") -> bool:
        """By a pattern, or by more than light and shade would explain."""
        is_patterned = self.detail is not None and self.detail.std() > _FAINTEST_PATTERN
        return bool(is_patterned or _distance(self.colour, plain.colour) > _SAME_COLOUR)


class Projection(NamedTuple):
    """The photo on one surface. All but the `texels` are on the coarse grid."""

    texels: UInt8[Array, "height width 3"] | None
    colours: Picture
    seen: Bool[Array, "rows columns"]
    sample_m: float
    material: Material | None = None  # if that is not its commonest
    light: Bool[Array, "rows columns"] | None = None  # where it shows the light, if that is more than `seen`
    is_cut: bool = False  # along straight lines, which nothing should run over


def _grid(size_m: Float[Array, "2"], texels_per_m: float) -> Float[Array, "rows columns 2"]:
    texels_per_m = min(texels_per_m, _MOST_TEXELS / size_m.max())
    return pixel_centres(*np.maximum(np.ceil(size_m * texels_per_m / _STRIDE), 2).astype(int))


def unseen(size_m: Float[Array, "2"]) -> Projection:
    rows, columns, _ = _probe_grid(size_m).shape
    return Projection(
        None, np.zeros((rows, columns, 3)), np.zeros((rows, columns), bool), size_m[0] / columns
    )


def _probe_grid(size_m: Float[Array, "2"]) -> Float[Array, "rows columns 2"]:
    return _grid(size_m, max(_UNSEEN_TEXELS_PER_M, 60 / size_m.max()))


def project_photo(
    photo: UInt8[Array, "height width 3"],
    view: PointMap,
    surface: Surface,
    size_m: Float[Array, "2"],
    is_seen: IsSeen | None,
) -> Projection:
    """At about the resolution that the photo has on the surface."""
    probe = surface(_probe_grid(size_m))
    if is_seen is None or not (seen := is_seen(probe)).any():
        return unseen(size_m)
    step = view.rays_at(np.array([[0.5, 0.5], [0.5 + 1 / photo.shape[1], 0.5]]))
    pixel_m = np.linalg.norm(step[1] - step[0]) * np.percentile(view.project(probe[seen])[1], 25)
    points = surface(_grid(size_m, min(1.2 / pixel_m, _MOST_TEXELS_PER_M))).astype(np.float32)
    (rows, columns), uv = points.shape[:2], view.project(points)[0].clip(-1, 2).astype(np.float32)
    # The outermost texels lie beyond the outermost samples.
    beyond = np.pad(uv, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd")
    fine = cv2.resize(beyond, None, None, _STRIDE, _STRIDE)[_STRIDE:-_STRIDE, _STRIDE:-_STRIDE]
    texels = sampled(photo, fine, interpolation=cv2.INTER_CUBIC)
    colours = cv2.resize(texels, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    wraps = cv2.morphologyEx(uv[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.5  # at a panorama's seam
    return Projection(texels, colours, is_seen(points) & ~wraps, size_m[0] / columns)


def _distance(colours: Float[Array, "*batch 3"], other: Float[Array, "*#batch 3"]) -> Float[Array, "*batch"]:
    """Between materials: a change of brightness, as from light to shade, counts for less than one of hue."""
    ratios = np.log((colours + 0.08) / (other + 0.08))
    brightness = ratios.mean(-1, keepdims=True)
    return np.abs(ratios - brightness).sum(-1) * 0.7 + 0.3 * np.abs(brightness[..., 0])


def commonest_colour(colours: Float[Array, "count 3"]) -> Float[Array, "3"]:
    """The median of a rug and the boards beside it would be the colour of neither."""
    some = colours[:: max(len(colours) // 160, 1)]
    alike = _distance(some[:, None], some) < _SAME_COLOUR
    return np.median(some[alike[alike.sum(1).argmax()]], axis=0)


def _of_material(
    projection: Projection, colour: Float[Array, "3"], blur_m: float, slack: float = 1.4
) -> Array:
    side = 2 * int(blur_m / projection.sample_m / 2) + 1
    return projection.seen & (
        _distance(cv2.blur(projection.colours, (side, side)), colour) < slack * _SAME_COLOUR
    )


def material_of(projections: Sequence[Projection], pattern_m: float = 0.0) -> Material | None:
    """The commonest one, or None if too little was seen. A pattern up to `pattern_m` across is part of it."""
    seen = [projection for projection in projections if projection.texels is not None]
    if sum(projection.seen.sum() for projection in seen) < 12:
        return None
    colour = commonest_colour(np.concatenate([projection.colours[projection.seen] for projection in seen]))
    largest = max(seen, key=lambda projection: projection.seen.sum())
    assert largest.texels is not None
    tile = detail_tile(largest.texels, largest.colours, _of_material(largest, colour, pattern_m), colour)
    return Material(colour, tile, 1.0 if tile is None else len(tile) * largest.sample_m / _STRIDE)


def without_fragments(projection: Projection, kept: Bool[Array, "rows columns"]) -> Projection:
    """What is partly hidden or cut away would fade into a stain, so small such things go, unless `kept`."""
    if not projection.seen.any():
        return projection
    colour = commonest_colour(projection.colours[projection.seen])
    odd = projection.seen & ~_of_material(projection, colour, 0, 2.0) & ~kept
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
    texels, reach = projection.texels.astype(np.float32), int(0.3 * _STRIDE / projection.sample_m) | 1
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
    inside = np.minimum(cv2.distanceTransform(was_seen.astype(np.uint8), cv2.DIST_L2, 3) / _STRIDE, 1)
    result = cv2.blendLinear(
        projection.texels, cv2.convertScaleAbs(cv2.blur(texels, (3, 3))), inside, 1 - inside
    )
    colours = cv2.resize(result, projection.seen.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return projection._replace(texels=result, colours=colours, seen=np.ones_like(projection.seen))


def without_marks(projection: Projection, kept: Bool[Array, "rows columns"]) -> Projection:
    """Of a wall, what is `kept` and large rectangles of another colour or a pattern. The rest only lights it.

    Its pixels that are left over are mostly the shadows and the rims of things in front of it.
    """
    if projection.texels is None or not projection.seen.any():
        return projection
    seen, side = projection.seen, max(round(0.16 / projection.sample_m), 3)
    grey = np.log(projection.colours.mean(-1) + 0.1)
    is_patterned = np.abs(grey - cv2.blur(grey, (5, 5))) > _FAINTEST_PATTERN / 2
    plain = _of_material(projection, commonest_colour(projection.colours[seen]), 0, 1.7)
    odd = (seen & ~kept & (~plain | (cv2.blur(is_patterned * 1.0, (side, side)) > 0.3))).astype(np.uint8)
    odd = cv2.morphologyEx(odd, cv2.MORPH_OPEN, np.ones((side, side)))
    shown = kept.copy()
    for left, top, width, height, area in cv2.connectedComponentsWithStats(odd)[2][1:]:
        own = slice(top, top + height), slice(left, left + width)
        if area * projection.sample_m**2 > _LARGEST_FRAGMENT_M2 / 2 and seen[own].mean() > 0.7:
            shown[own] = True
    return projection._replace(seen=seen & shown, light=plain & ~kept & eroded(seen, 2))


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


def _tiled(material: Material, shape: tuple[int, ...], texel_m: float) -> Picture:
    detail = grain(0.022) if material.detail is None else material.detail
    side = int(np.clip(material.detail_m / texel_m, 2, 1024))
    tile = cv2.resize(detail, (side, side), interpolation=cv2.INTER_AREA)[: shape[0], : shape[1]]
    return cv2.copyMakeBorder(
        tile, 0, shape[0] - tile.shape[0], 0, shape[1] - tile.shape[1], cv2.BORDER_REFLECT
    )


def inpainted(
    projection: Projection,
    material: Material,
    shading: Float[Array, "some others"],
    texels_per_m: float = 0,
    feather_m: float = 0,
) -> UInt8[Array, "height width 3"]:
    """`shading` lights what was not seen. `texels_per_m` is for a surface of which nothing was.

    Where the photo shows the plain material, it fades into the fill over `feather_m`.
    """
    rows, columns = projection.seen.shape
    plain: Picture = (material.colour * cv2.resize(shading, (columns, rows))[..., None]).astype(np.float32)
    if projection.texels is None:
        zoom = np.clip(texels_per_m * projection.sample_m, 1, _MOST_TEXELS / 2 / max(rows, columns))
        plain = cv2.resize(plain, None, None, zoom, zoom)
        return cv2.convertScaleAbs(
            plain * _tiled(material, plain.shape, projection.sample_m / zoom), None, 255
        )

    def metres_from(mask: Array) -> Array:
        return (
            cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)[..., None] * projection.sample_m
        )

    # The material's own light and shade carry on for some way. Anything else on it ends within centimetres.
    lit = projection if projection.light is None else projection._replace(seen=projection.light)
    alike = _of_material(lit, material.colour, 0, 2.3 if feather_m > 0.2 else 1.4)
    others = (
        cv2.morphologyEx((projection.seen & ~alike).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))) > 0
    )
    for source, nearness in (
        (alike, np.exp(-metres_from(alike) / 0.7)),
        (others, np.exp(-metres_from(others) / 0.04)),
    ):
        if source.any() and not (projection.is_cut and source is others):
            plain += nearness * (fill_smoothly(projection.colours, source) - plain)
    if feather_m:
        wide = cv2.blur(plain, (2 * int(feather_m / projection.sample_m) + 1,) * 2)
        plain += (wide - plain) * (1 - np.exp(-metres_from(others) / feather_m))
    size = projection.texels.shape[1::-1]
    detail = _tiled(material, projection.texels.shape, projection.sample_m / _STRIDE)
    filled = cv2.convertScaleAbs(cv2.resize(plain, size) * detail, None, 255)
    inside = cv2.distanceTransform(projection.seen.astype(np.uint8), cv2.DIST_L2, 3)
    feather = 1.5 + feather_m / projection.sample_m * (1 - np.exp(-metres_from(others)[..., 0] / 0.3))
    weight = cv2.resize(np.minimum(inside / feather, 1).astype(np.float32), size)
    return cv2.blendLinear(projection.texels, filled, weight, 1 - weight)
