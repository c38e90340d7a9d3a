"""Matches features between two pictures, and finds the turn of the camera that explains them.

Lengths in a picture, and focal lengths, are in half diagonals. Points are from its centre, with y up.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens, sampled
from egotwin_demo.scene.panorama import Picture

NOISE = 0.01
_MOST_PARALLAX = 0.025
_HALF_DIAGONAL_PIXELS, _THUMBNAIL = 480, 48
_MOST_FEATURES, _FEWEST_MATCHES, _TRIALS = 1500, 6, 400
_LEAST_CORRELATION = 0.5


class Features(NamedTuple):
    points: Float[Array, "points 2"]
    descriptors: Float[Array, "points 128"]
    thumbnail: UInt8[Array, "rows columns"]


class Pair(NamedTuple):
    """Two pictures, by index, and their matched points."""

    first: int
    second: int
    points: Float[Array, "2 matches 2"]

    def __bool__(self) -> bool:
        return self.points.shape[1] >= _FEWEST_MATCHES

    def only(self, kept: Bool[Array, " matches"] | slice) -> "Pair":
        return self._replace(points=self.points[:, kept])

    def rays(self, focals: Float[Array, " pictures"]) -> Float[Array, "2 matches 3"]:
        depths = np.broadcast_to(-focals[[self.first, self.second], None], self.points.shape[:2])
        return rot.unit(np.dstack([self.points, depths]))

    def turn(self, focals: Float[Array, " pictures"]) -> tuple[Float[Array, "3 3"], float]:
        """R_first_second, and how far it leaves the median match from its place."""
        first, second = self.rays(focals)
        R = _aligning(first, second)
        return R, float(np.median(np.linalg.norm(first - second @ R.T, axis=1)) * focals[self.first])


def _aligning(first: Float[Array, "*batch rays 3"], second: Array) -> Float[Array, "*batch 3 3"]:
    """R_first_second, by Kabsch's method."""
    u, _, vt = np.linalg.svd(first.mT @ second)
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]
    return u @ vt


def lens_of(picture: Array, focal: float) -> Lens:
    sides = np.array(picture.shape[1::-1])
    return Lens(*(sides / np.hypot(*sides) / focal).tolist())


def features_of(picture: Picture) -> Features:
    """RootSIFT, with the contrast raised, since much of a room is plain."""
    zoom = 2 * _HALF_DIAGONAL_PIXELS / np.hypot(*picture.shape[:2])
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, zoom, zoom, cv2.INTER_AREA)
    shrink = _THUMBNAIL / max(grey.shape)
    thumbnail = cv2.resize(grey, None, None, shrink, shrink, cv2.INTER_AREA)
    sift = cv2.SIFT.create(_MOST_FEATURES, contrastThreshold=0.01)
    found, descriptors = sift.detectAndCompute(cv2.createCLAHE(2.0, (4, 4)).apply(grey), None)
    if not found:
        return Features(np.zeros((0, 2)), np.zeros((0, 128), np.float32), thumbnail)
    pixels = np.array([point.pt for point in found]) + 0.5 - np.array(grey.shape[::-1]) / 2
    return Features(pixels * [1, -1] / _HALF_DIAGONAL_PIXELS, rot.unit(np.sqrt(descriptors)), thumbnail)


def matched(first: Features, second: Features) -> Float[Array, "2 matches 2"]:
    """Mutual nearest neighbours that pass Lowe's ratio test."""
    if not (len(first.points) and len(second.points)):
        return np.zeros((2, 0, 2))
    likeness, rows = first.descriptors @ second.descriptors.T, np.arange(len(first.points))
    nearest = likeness.argmax(1)
    best = likeness[rows, nearest]
    is_mutual = best >= likeness.max(0)[nearest]
    likeness[rows, nearest] = 0
    is_clear = is_mutual & (1 - best < 0.8**2 * (1 - likeness.max(1)))
    points = np.stack([first.points[is_clear], second.points[nearest[is_clear]]])
    return points[:, np.unique(points[0], axis=0, return_index=True)[1]]  # SIFT repeats a point


def on_one_homography(pair: Pair) -> Pair:
    """Needs no lens. None are left unless they are more than chance gives (Brown and Lowe's test)."""
    H, is_inlier = cv2.findHomography(pair.points[0], pair.points[1], cv2.RANSAC, NOISE)
    is_sure = H is not None and is_inlier.sum() > 8 + 0.25 * len(is_inlier)
    return pair.only(is_inlier[:, 0] > 0 if is_sure else slice(0))


def on_one_turn(pair: Pair, focals: Float[Array, " pictures"]) -> Pair:
    """By RANSAC. Two matches fix a turn, so a few on a plain wall are enough."""
    first, second = pair.rays(focals)
    picks = np.random.default_rng(0).integers(len(first), size=(_TRIALS, 2))
    gaps = np.linalg.norm(first - second @ _aligning(first[picks], second[picks]).mT, axis=-1)
    gaps *= focals[pair.first] / _MOST_PARALLAX
    return pair.only(gaps[np.minimum(gaps, 1).sum(1).argmin()] < 1)


def looks_alike(pair: Pair, features: list[Features], focals: Float[Array, " pictures"]) -> bool:
    """Whether all of the overlap agrees, and not only a pattern that the room repeats."""
    first, second = features[pair.first].thumbnail, features[pair.second].thumbnail
    rays = lens_of(first, focals[pair.first]).rays(*first.shape[::-1]) @ pair.turn(focals)[0]
    uv = lens_of(second, focals[pair.second]).project(rays)
    shared = np.abs(uv - 0.5).max(-1) < 0.5
    if shared.sum() < 0.03 * shared.size:
        return False
    own, other = (rot.unit(grey[shared] - grey[shared].mean()) for grey in (first, sampled(second, uv)))
    return bool(own @ other > _LEAST_CORRELATION)
