"""Outdoors: an upright strip for each bearing, at the range of the houses or trees that stand there."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing, metres_along
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, look_up
from egotwin_demo.scene.camera import sampled
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.mesh import Mesh

FARTHEST_M = 40.0
_NEAREST_M, _LOWEST_FRONT_M = 2.0, 2.3
_BEARINGS = np.linspace(-np.pi, np.pi, 481)
_SLOPES = (1.5, -0.9)  # the tangents of the elevations at the texture's top and bottom
_TEXELS_PER_STRIP, _MOST_TEXELS = 16, 2048


class Backdrop(NamedTuple):
    """`pixels` are those of the point map that it shows."""

    bearings: Float[Array, " strips"]
    ranges_m: Float[Array, " strips"]
    pixels: Mask


def _directions(bearings: Float[Array, " columns"], rows: int) -> Float[Array, "rows columns 3"]:
    return rot.about("y", bearings)[:, :, 2] + np.linspace(*_SLOPES, rows)[:, None, None] * UP


def fit_backdrop(view: PointMap, covered: Mask) -> Backdrop:
    """Where nothing tall stands, it is at the horizon. `covered` marks the solid things."""
    ranges_m = np.linalg.norm((view.points - view.eye) * FLAT, axis=-1)
    is_tall = (view.points[..., 1] > _LOWEST_FRONT_M) & ~view.ceiling & ~view.at_edge & ~covered
    uv, _, in_frame = view.project(view.eye + _directions(_BEARINGS, 200))
    seen = in_frame.sum(0) > 0.5 * in_frame.sum(0).max()
    tall_m = np.where(look_up(is_tall, uv) & in_frame, look_up(ranges_m, uv), np.nan)[:, seen]
    own_m = [np.nanpercentile(one, 35) if np.isfinite(one).sum() > 3 else FARTHEST_M for one in tall_m.T]
    logs = ndimage.median_filter(np.log(np.clip(own_m, _NEAREST_M, FARTHEST_M)), 7, mode="nearest")
    bearings, own_m = _BEARINGS[seen], np.exp(ndimage.gaussian_filter1d(logs, 1.2, mode="nearest"))
    is_far = ranges_m > 0.72 * np.interp(bearing(view.rays), bearings, own_m)
    return Backdrop(bearings, own_m, (is_far & ~view.floor | is_tall | view.ceiling) & ~covered)


def sky_colour(photo: UInt8[Array, "height width 3"], view: PointMap) -> Float[Array, "3"]:
    colours = cv2.resize(photo, view.ceiling.shape[::-1], interpolation=cv2.INTER_AREA) / 255
    shows_sky = view.ceiling.mean() > 0.005
    return np.percentile(colours[view.ceiling], 60, axis=0) if shows_sky else np.array([0.72, 0.8, 0.9])


def _texture(photo: UInt8[Array, "height width 3"], view: PointMap, backdrop: Backdrop) -> Array:
    """Above the photo's edge it fades into the sky."""
    columns = min(_TEXELS_PER_STRIP * len(backdrop.bearings), _MOST_TEXELS)
    rows = min(round(columns * np.ptp(_SLOPES) / np.ptp(backdrop.bearings)), _MOST_TEXELS)
    bearings = np.linspace(backdrop.bearings[0], backdrop.bearings[-1], columns)
    uv, _, in_frame = view.project((view.eye + _directions(bearings, rows)).astype(np.float32))
    picture = sampled(photo, uv, interpolation=cv2.INTER_CUBIC)
    shown = in_frame & ~look_up(dilated(~backdrop.pixels & ~view.floor, 1), uv)
    filled = cv2.resize(fill_smoothly(picture[::4, ::4], shown[::4, ::4]), (columns, rows))
    picture = np.where(shown[..., None], picture, filled)
    tops = np.maximum(in_frame.argmax(0), rows // 25)
    is_sky = ndimage.minimum_filter1d(look_up(view.ceiling, uv[tops, np.arange(columns)]), 31)
    fade = rows * (0.02 + 0.25 * ndimage.gaussian_filter1d(is_sky * 1.0, 15))
    weight = rot.ease(1 + (np.arange(rows)[:, None] - tops) / np.minimum(fade, tops))
    sky = 255 * sky_colour(photo, view)
    return cv2.convertScaleAbs(sky + weight[..., None] * (picture - sky))


def _along_the_side(feet: Float[Array, "strips 3"], end: Float[Array, "3"]) -> tuple[Array, Array]:
    """Points from the first foot to `end`, and the strips that they repeat, back and forth."""
    along_m = metres_along(feet[: len(feet) // 3 + 2])
    length_m, period_m = np.linalg.norm(end - feet[0]), min(along_m[-1], 9.0)
    steps_m = np.linspace(0, length_m, int(12 * length_m / period_m) + 2)
    folded_m = period_m - np.abs(steps_m % (2 * period_m) - period_m)
    points = feet[0] + np.outer(steps_m, rot.unit(end - feet[0]))
    return points, np.interp(folded_m, along_m, np.arange(len(along_m)))


def backdrop_mesh(
    photo: UInt8[Array, "height width 3"], view: PointMap, backdrop: Backdrop, yaw: float
) -> Mesh:
    """Beyond the photo's edges the fronts run on along the street. Behind the camera they are mirrored."""
    bearings, ranges_m, _ = backdrop
    feet = view.eye * FLAT + ranges_m[:, None] * rot.about("y", bearings)[:, :, 2]
    strips, last = np.arange(len(feet), dtype=float), len(feet) - 1
    if len(bearings) < len(_BEARINGS):
        ahead = rot.about("y", np.clip(yaw, 0.4 * bearings[0], 0.4 * bearings[-1]))[:, 2]
        mirrored = feet - 2 * np.outer((feet - view.eye) @ ahead, ahead)
        left, right = _along_the_side(feet[::-1], mirrored[-1]), _along_the_side(feet, mirrored[0])
        feet = np.concatenate([feet, left[0], mirrored[::-1], right[0][::-1]])
        strips = np.concatenate([strips, last - left[1], strips[::-1], right[1][::-1]])
    source_m = np.interp(strips, np.arange(last + 1), ranges_m)
    heights_m = np.array([np.minimum(view.eye[1] + _SLOPES[0] * source_m, FARTHEST_M), 0 * source_m])
    # A texture is linear in a triangle, and a tall thin strip of unequal sides would shear it.
    heights_m = np.linspace(*heights_m, 9)
    v = (_SLOPES[0] - (heights_m - view.eye[1]) / source_m) / np.ptp(_SLOPES)
    uv = np.stack([np.broadcast_to(strips / last, v.shape), v.clip(0, 1)], -1).reshape(-1, 2)
    firsts = np.arange(v.size).reshape(v.shape)[:-1, :-1].reshape(-1, 1, 1)
    faces = (firsts + [[0, 1, len(feet) + 1], [0, len(feet) + 1, len(feet)]]).reshape(-1, 3)
    vertices = (feet + heights_m[..., None] * UP).reshape(-1, 3)
    return Mesh(vertices, faces, uv, np.ones_like(vertices), _texture(photo, view, backdrop))
