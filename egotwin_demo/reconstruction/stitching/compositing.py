"""Lays views onto an equirectangular picture, with one exposure and seams that avoid edges."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.stitching.views import View
from egotwin_demo.scene.camera import PanoramaLens, pixel_centres, sampled
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.panorama import Picture

_SEAM_COLUMNS, _MOST_COLUMNS = 512, 4096
_OVERHANG = 16  # seam columns that are blended twice, so that the picture's two sides meet
_ALL_ROUND = PanoramaLens(1, 1)


class PartialPanorama(NamedTuple):
    """Where nothing was seen, the pixels only carry on the colours round them."""

    pixels: Picture
    seen: Bool[Array, "height width"]

    @classmethod
    def filled(cls, pixels: Picture, seen: Bool[Array, "height width"]) -> "PartialPanorama":
        small = (_SEAM_COLUMNS, _SEAM_COLUMNS // 2)
        weight = cv2.resize(seen.astype(np.uint8) * 255, small, interpolation=cv2.INTER_AREA) == 255
        fill = fill_smoothly(cv2.resize(pixels, small, interpolation=cv2.INTER_AREA), weight)
        fill = cv2.resize(cv2.convertScaleAbs(fill), pixels.shape[1::-1])
        return cls(np.where(seen[..., None], pixels, fill), seen)


def columns_for(pixels_per_radian: float) -> int:
    """The width of a panorama that keeps this detail."""
    wanted = np.ceil(2 * np.pi * pixels_per_radian / _SEAM_COLUMNS) * _SEAM_COLUMNS
    return int(np.clip(wanted, 2 * _SEAM_COLUMNS, _MOST_COLUMNS))


def _pixels_per_radian(view: View) -> float:
    return view.picture.shape[1] / 2 / view.lens.tan_x


def _warped(view: View, columns: int, box: Sequence[int]) -> tuple[Picture, UInt8[Array, "height width"]]:
    """The view in a box (left, top, width, height) of a panorama, and a mask of where it reaches."""
    zoom = min(1.2 * columns / (2 * np.pi) / _pixels_per_radian(view), 1)
    picture = cv2.resize(view.picture, None, None, zoom, zoom, cv2.INTER_AREA)
    at = (pixel_centres(box[2], box[3]) * box[2:] + box[:2]) / [columns, columns / 2]
    uv = view.lens.project(_ALL_ROUND.rays_at(at.astype(np.float32)) @ view.R_panorama_view)
    mask = (np.abs(uv - 0.5).max(-1) < 0.5).astype(np.uint8) * 255
    return sampled(picture, uv, interpolation=cv2.INTER_CUBIC), mask


def _boxes(mask: UInt8[Array, "rows columns"]) -> Iterator[Array]:
    """Round each run of columns. A view that crosses the panorama's side has two."""
    for left, right in np.flatnonzero(np.diff(np.pad(mask.any(0), 1))).reshape(-1, 2):
        yield np.array(cv2.boundingRect(mask[:, left:right])) + [left, 0, 0, 0]


def composited(views: Sequence[View]) -> PartialPanorama:
    whole = (-_OVERHANG, 0, _SEAM_COLUMNS + 2 * _OVERHANG, _SEAM_COLUMNS // 2)
    drafts, reaches = zip(*(_warped(view, _SEAM_COLUMNS, whole) for view in views), strict=True)
    exposure = cv2.detail.ChannelsCompensator(2)
    exposure.feed([(0, 0)] * len(views), drafts, reaches)

    pieces = [(index, box) for index, reach in enumerate(reaches) for box in _boxes(reach)]

    def cropped(pictures: Sequence[Array]) -> list[Array]:
        return [pictures[index][y : y + h, x : x + w].copy() for index, (x, y, w, h) in pieces]

    evened = [
        exposure.apply(index, (0, 0), draft, reaches[index]).astype(np.float32)
        for index, draft in enumerate(drafts)
    ]
    corners = [box[:2].tolist() for _, box in pieces]
    seams: Any = cv2.detail.GraphCutSeamFinder("COST_COLOR")
    shares = seams.find(cropped(evened), corners, cropped(reaches))

    columns = columns_for(max(map(_pixels_per_radian, views)))
    zoom = columns // _SEAM_COLUMNS
    blender: Any = cv2.detail.MultiBandBlender(0, int(np.log2(columns)) - 6)
    blender.prepare((0, 0, whole[2] * zoom, whole[3] * zoom))
    for (index, box), share in zip(pieces, shares, strict=True):
        picture, reach = _warped(views[index], columns, (box + [-_OVERHANG, 0, 0, 0]) * zoom)
        picture = exposure.apply(index, (0, 0), picture, reach)
        own = cv2.resize(cv2.dilate(cv2.UMat(share).get(), np.ones((3, 3))), reach.shape[::-1])
        blender.feed(picture.astype(np.int16), own & reach, (box[:2] * zoom).tolist())
    pixels, seen = (own[:, _OVERHANG * zoom : -_OVERHANG * zoom] for own in blender.blend(None, None))
    return PartialPanorama.filled(pixels.clip(0, 255).astype(np.uint8), seen > 0)
