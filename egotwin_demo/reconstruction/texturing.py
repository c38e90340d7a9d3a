"""Textures for surfaces: the photo where it saw them, and their own material where it did not."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.point_map import PointMap, Points
from egotwin_demo.scene.camera import pixel_centres, sampled
from egotwin_demo.scene.fill import Picture, detail_tile, fill_smoothly, grain

STRIDE = 3  # texels to a sample: visibility and lighting are worked out on the coarser grid
_MOST_TEXELS, _MOST_TEXELS_PER_M, _UNSEEN_TEXELS_PER_M = 1500, 420, 36
_SAME_COLOUR, FAINTEST_PATTERN = 0.12, 0.035

Surface = Callable[[Float[Array, "rows columns 2"]], Points]  # from texture coordinates to the world
IsSeen = Callable[[Points], Bool[Array, "*batch"]]


class Material(NamedTuple):
    """A colour from 0 to 1, times a repeating `detail` that averages 1."""

    colour: Float[Array, "3"]
    detail: Picture | None = None
    detail_m: float = 1.0

    def differs_from(self, plain: "Material") -> bool:
        """By a pattern, or by more than light and shade would explain."""
        is_patterned = self.detail is not None and self.detail.std() > FAINTEST_PATTERN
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
    return pixel_centres(*np.maximum(np.ceil(size_m * texels_per_m / STRIDE), 2).astype(int))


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
    fine = cv2.resize(beyond, None, None, STRIDE, STRIDE)[STRIDE:-STRIDE, STRIDE:-STRIDE]
    texels = sampled(photo, fine, interpolation=cv2.INTER_CUBIC)
    colours = cv2.resize(texels, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    wraps = cv2.morphologyEx(uv[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.5  # at a panorama's seam
    return Projection(texels, colours, is_seen(points) & ~wraps, size_m[0] / columns)


def _distance(colours: Float[Array, "*batch 3"], other: Float[Array, "*#batch 3"]) -> Float[Array, "*batch"]:
    """Between materials: a change of brightness, as from light to shade, counts for less than one of hue."""
    ratios = np.log((colours + 0.15) / (other + 0.15))
    brightness = ratios.mean(-1, keepdims=True)
    return np.abs(ratios - brightness).sum(-1) * 0.7 + 0.3 * np.abs(brightness[..., 0])


def commonest_colour(colours: Float[Array, "count 3"]) -> Float[Array, "3"]:
    """The median of a rug and the boards beside it would be the colour of neither."""
    some = colours[:: max(len(colours) // 160, 1)]
    distances = _distance(some[:, None], some) / _SAME_COLOUR
    return np.median(some[distances[(1 - distances / 3.5).clip(0).sum(1).argmax()] < 1], axis=0)


def of_material(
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
    tile = detail_tile(largest.texels, largest.colours, of_material(largest, colour, pattern_m), colour)
    return Material(colour, tile, 1.0 if tile is None else len(tile) * largest.sample_m / STRIDE)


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
    alike = of_material(lit, material.colour, 0, 2.3 if feather_m > 0.2 else 1.4)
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
    detail = _tiled(material, projection.texels.shape, projection.sample_m / STRIDE)
    filled = cv2.convertScaleAbs(cv2.resize(plain, size) * detail, None, 255)
    inside = cv2.distanceTransform(projection.seen.astype(np.uint8), cv2.DIST_L2, 3)
    feather = 1.5 + feather_m / projection.sample_m * (1 - np.exp(-metres_from(others)[..., 0] / 0.3))
    weight = cv2.resize(np.minimum(inside / feather, 1).astype(np.float32), size)
    return cv2.blendLinear(projection.texels, filled, weight, 1 - weight)
