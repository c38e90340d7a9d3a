"""A phone's wide panorama, which is a level strip of a cylinder or of a sphere."""

from typing import NamedTuple

import cv2
import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.stitching.compositing import PartialPanorama, columns_for
from egotwin_demo.reconstruction.stitching.views import View
from egotwin_demo.scene.camera import Lens, pixel_centres, sampled
from egotwin_demo.scene.panorama import Picture, view_of

_USUAL_HEIGHT_DEGREES = 60  # a main camera held upright, less what the phone trims
_VIEW_WIDTH, _VIEW_PIXELS = np.radians(70), 640


class Strip(NamedTuple):
    picture: Picture
    sweep: float  # the angle from its left side to its right
    horizon: float = 0.5  # as a fraction of its height, from the top
    is_spherical: bool = False

    @classmethod
    def of_usual_height(cls, picture: Picture) -> "Strip":
        height, width, _ = picture.shape
        sweep = 2 * np.tan(np.radians(_USUAL_HEIGHT_DEGREES / 2)) * width / height
        return cls(picture, min(float(sweep), 2 * np.pi))

    @property
    def height(self) -> float:
        """On a cylinder or a sphere of unit radius."""
        return self.sweep * self.picture.shape[0] / self.picture.shape[1]


def unrolled(strip: Strip) -> PartialPanorama:
    columns = columns_for(strip.picture.shape[1] / strip.sweep)
    zoom = min(1.2 * columns * strip.sweep / (2 * np.pi) / strip.picture.shape[1], 1)
    picture = cv2.resize(strip.picture, None, None, zoom, zoom, cv2.INTER_AREA)
    uv = (pixel_centres(columns, columns // 2) - 0.5) * [2 * np.pi, np.pi]
    if not strip.is_spherical:
        uv[..., 1] = np.tan(uv[..., 1])
    uv = uv / [strip.sweep, strip.height] + [0.5, strip.horizon]
    seen = np.abs(uv - 0.5).max(-1) < 0.5
    return PartialPanorama.filled(sampled(picture, uv, interpolation=cv2.INTER_CUBIC), seen)


def views_along(strip: Strip, panorama: PartialPanorama) -> list[View]:
    """Ordinary views that overlap by about half, and are as tall as the strip."""
    edges = np.array([strip.horizon, strip.horizon - 1]) * strip.height
    top, bottom = (edges if strip.is_spherical else np.arctan(edges)).clip(-1, 1)
    width = min(_VIEW_WIDTH, strip.sweep)
    lens = Lens(float(np.tan(width / 2)), float(np.tan((top - bottom) / 2)))
    rows = round(_VIEW_PIXELS * lens.tan_y / lens.tan_x)
    yaws = np.linspace(0.5, -0.5, int(np.ceil(strip.sweep / (0.6 * width)))) * (strip.sweep - width)
    Rs = rot.about("y", yaws) @ rot.about("x", (top + bottom) / 2)
    return [View(view_of(panorama.pixels, R, lens, _VIEW_PIXELS, rows), lens, R) for R in Rs]
