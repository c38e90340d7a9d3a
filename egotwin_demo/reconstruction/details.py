"""Draws what a face surely has where the photo did not show it: doors, a hob, a basin, a skirting board."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array

Texture = UInt8[Array, "height width 3"]
_TEXELS_PER_M, _MOST_TEXELS = 220, 900
_PLINTH_M, _WORKTOP_M, _SKIRTING_M = 0.09, 0.035, 0.09


class _Sheet:
    """Factors on a face's colours, drawn in metres from its top left."""

    def __init__(self, size_m: Float[Array, "2"]) -> None:
        self.scale = min(_TEXELS_PER_M, _MOST_TEXELS / size_m.max())
        self.factors = np.ones(np.ceil(size_m[::-1] * self.scale).astype(int), np.float32)

    def rectangle(
        self, left: float, top: float, right: float, bottom: float, factor: float, line_m: float = 0
    ) -> None:
        low, high = np.round(np.array([[left, top], [right, bottom]]) * self.scale).astype(int).tolist()
        cv2.rectangle(self.factors, low, high, factor, max(round(line_m * self.scale), 1) if line_m else -1)

    def panel(self, left: float, top: float, right: float, bottom: float) -> None:
        self.rectangle(left, top, right, bottom, 0.45, 0.004)
        if min(right - left, bottom - top) > 0.26:
            self.rectangle(left + 0.064, top + 0.064, right - 0.056, bottom - 0.056, 1.08, 0.005)
            self.rectangle(left + 0.06, top + 0.06, right - 0.06, bottom - 0.06, 0.78, 0.005)


def _cupboard(sheet: _Sheet, width_m: float, top_m: float, bottom_m: float) -> None:
    for left, right in pairwise(np.linspace(0.01, width_m - 0.01, max(round(width_m / 0.45), 1) + 1)):
        sheet.panel(left, top_m, right, bottom_m)


def _doors(sheet: _Sheet, width_m: float, height_m: float) -> None:
    _cupboard(sheet, width_m, 0.01, height_m - 0.01)


def _kitchen_units(sheet: _Sheet, width_m: float, height_m: float) -> None:
    _cupboard(sheet, width_m, _WORKTOP_M, height_m - _PLINTH_M)
    sheet.rectangle(0, height_m - _PLINTH_M, width_m, height_m, 0.45)


def _drawers(sheet: _Sheet, width_m: float, height_m: float) -> None:
    for top, bottom in pairwise(np.linspace(0.03, height_m - 0.05, max(round(height_m / 0.24), 1) + 1)):
        sheet.panel(0.02, top, width_m - 0.02, bottom)


def _oven(sheet: _Sheet, width_m: float, height_m: float) -> None:
    sheet.rectangle(0.01, 0.17, width_m - 0.01, 0.66, 0.45, 0.005)
    sheet.rectangle(0.12, 0.3, width_m - 0.12, 0.56, 0.15)
    sheet.rectangle(0, height_m - 0.04, width_m, height_m, 0.3)


def _fridge(sheet: _Sheet, width_m: float, height_m: float) -> None:
    sheet.rectangle(0, 0.32 * height_m, width_m, 0.32 * height_m + 0.01, 0.35)
    sheet.rectangle(0, height_m - 0.05, width_m, height_m, 0.3)


def _room_door(sheet: _Sheet, width_m: float, height_m: float) -> None:
    for top, bottom in ((0.07, 0.52), (0.6, 0.9)):
        sheet.rectangle(0.13, top * height_m, width_m - 0.13, bottom * height_m, 0.8, 0.012)


def _framed_door(sheet: _Sheet, width_m: float, height_m: float) -> None:
    _room_door(sheet, width_m, height_m)
    sheet.rectangle(0.008, 0.008, width_m - 0.008, height_m, 0.5, 0.012)


def _hob(sheet: _Sheet, width_m: float, depth_m: float) -> None:
    sheet.rectangle(0.02, 0.02, width_m - 0.02, depth_m - 0.02, 0.85, 0.006)
    for u, v, radius_m in (
        (0.27, 0.28, 0.075),
        (0.73, 0.28, 0.095),
        (0.27, 0.72, 0.095),
        (0.73, 0.72, 0.075),
    ):
        centre = round(u * width_m * sheet.scale), round(v * depth_m * sheet.scale)
        for share, factor in (
            (1.18, 1.15),
            (1.05, 0.15),
            (0.8, 0.4),
            (0.68, 0.15),
            (0.45, 0.4),
            (0.33, 0.15),
        ):
            cv2.circle(sheet.factors, centre, round(share * radius_m * sheet.scale), factor, -1)


def _basin(sheet: _Sheet, width_m: float, depth_m: float) -> None:
    sheet.rectangle(0, 0, width_m, depth_m, 0.7, 0.006)
    for inset_m in np.linspace(0.03, 0.09, 12):
        sheet.rectangle(inset_m, inset_m, width_m - inset_m, depth_m - inset_m, 0.3 + 7 * inset_m)
    centre = round(width_m / 2 * sheet.scale), round(depth_m / 2 * sheet.scale)
    cv2.circle(sheet.factors, centre, round(0.025 * sheet.scale), 0.3, -1)


def _skirting(sheet: _Sheet, width_m: float, height_m: float) -> None:
    sheet.rectangle(0, height_m - _SKIRTING_M - 0.012, width_m, height_m, 0.8)
    sheet.rectangle(0, height_m - _SKIRTING_M, width_m, height_m, 1.15)


DRAWN: dict[str, Callable[[_Sheet, float, float], None]] = {
    "cabinet": _doors,
    "wardrobe": _doors,
    "counter": _kitchen_units,
    "dresser": _drawers,
    "nightstand": _drawers,
    "stove": _oven,
    "fridge": _fridge,
    "open door": _room_door,
    "door": _framed_door,
    "hob": _hob,
    "sink": _basin,
    "wall": _skirting,
}


def with_details(
    texture: Texture, name: str, size_m: Float[Array, "2"], unseen: Float[Array, "rows columns"]
) -> Texture:
    """`unseen` says how much of them to draw at each place."""
    DRAWN[name](sheet := _Sheet(size_m), *size_m)
    size = np.maximum(texture.shape[1::-1], sheet.factors.shape[::-1] if name != "wall" else 0).tolist()
    factors = cv2.resize(cv2.GaussianBlur(sheet.factors, (0, 0), 0.6), size, interpolation=cv2.INTER_AREA)
    factors = 1 + (factors - 1) * cv2.resize(unseen.astype(np.float32), size)
    # On black, a line shows by being lighter.
    lighter = np.abs(factors - 1) * max(60 - texture.mean(), 0) * 1.5
    return cv2.convertScaleAbs(cv2.resize(texture, size) * factors[..., None] + lighter[..., None])
