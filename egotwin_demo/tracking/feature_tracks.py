"""Corners followed through a video by optical flow."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens

_SHIFTS = [
    (0, 0),
    *((x * size, y * size) for size in (0.25, 0.5) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))),
]
_ROUGH_SIDE = 120
_FEWEST_FOR_A_WARP = 7
_LEAST_CORRELATION = 0.6
_LONGEST_LIFE = 24
Grey = UInt8[Array, "height width"]
Pixels = Float[Array, "features 2"]


class Sightings(NamedTuple):
    """The features seen in one frame, as rays of unit depth. Ids rise in order of first sight."""

    ids: Int[Array, " features"]
    rays: Float[Array, "features 3"]

    def shared_with(self, other: "Sightings") -> tuple[Float[Array, "shared 3"], Float[Array, "shared 3"]]:
        """Each one's rays to the features that both see."""
        _, own, theirs = np.intersect1d(self.ids, other.ids, return_indices=True)
        return self.rays[own], other.rays[theirs]


def corners(grey: Grey, most: int, taken: Pixels | None = None) -> Pixels:
    spacing = max(round(grey.size**0.5 / 22), 4)  # or all would crowd on one poster, which is ambiguous
    free = np.full_like(grey, 255)
    for x, y in () if taken is None else taken.round().astype(int).tolist():
        cv2.circle(free, (x, y), spacing, (0,), -1)
    found = cv2.goodFeaturesToTrack(grey, most, 0.001, spacing, mask=free) if most > 0 else None
    return np.zeros((0, 2), np.float32) if found is None else found[:, 0]


def _flowed(
    before: Grey, after: Grey, start: Pixels, guess: Array, levels: int
) -> tuple[Pixels, Bool[Array, " features"]]:
    """Where features went, and whether following them back leads to where they were."""

    def flow(source: Grey, target: Grey, points: Pixels, shift: Array) -> tuple[Pixels, Array]:
        hint, flags = (points + shift).astype(np.float32), cv2.OPTFLOW_USE_INITIAL_FLOW
        return cv2.calcOpticalFlowPyrLK(
            source, target, points, hint, winSize=(15, 15), maxLevel=levels, flags=flags
        )[:2]

    end, found = flow(before, after, start, guess)
    back, found_again = flow(after, before, end, -guess)
    inside = ((end >= 0) & (end < after.shape[::-1])).all(1)
    return end, (found & found_again).ravel().astype(bool) & inside & (
        np.linalg.norm(back - start, axis=1) < 0.7
    )


def _rough_warp(before: Grey, after: Grey) -> Float[Array, "3 3"]:
    """A homography, from small copies. A quick turn outruns optical flow, so shifts all round are tried."""
    shrink = min(_ROUGH_SIDE / min(before.shape), 1)
    before, after = (cv2.resize(grey, None, None, shrink, shrink, cv2.INTER_AREA) for grey in (before, after))
    start, best = corners(before, 60), (_FEWEST_FOR_A_WARP, np.eye(3))
    for shift in _SHIFTS if len(start) > _FEWEST_FOR_A_WARP else ():
        end, kept = _flowed(before, after, start, np.multiply(shift, after.shape[::-1]), 3)
        if kept.sum() > best[0]:
            warp, inliers = cv2.findHomography(start[kept], end[kept], cv2.RANSAC, 2.5)
            if warp is not None and inliers.sum() > best[0] and 0.3 < np.linalg.det(warp) < 3:
                best = int(inliers.sum()), warp.astype(float)
        if best[0] > 0.4 * len(start):
            break
    return np.diag([1, 1, shrink]) @ best[1] @ np.diag([1, 1, 1 / shrink])


def followed(before: Grey, after: Grey, start: Pixels) -> tuple[Pixels, Bool[Array, " features"]]:
    """Against a warped `before`, since a patch that turns or stretches would slide."""
    if not len(start):
        return start, np.zeros(0, bool)
    warp = _rough_warp(before, after)
    warped = cv2.warpPerspective(before, warp, before.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    start = cv2.perspectiveTransform(start[None], warp)[0]
    end, kept = _flowed(warped, after, start, np.zeros(2), 2)
    # Flow settles somewhere even in noise, or on both sides of a cut.
    return end, kept & ((_patches(warped, start) * _patches(after, end)).sum(1) > _LEAST_CORRELATION)


def _patches(grey: Grey, centres: Pixels) -> Float[Array, "features 121"]:
    around = (centres[:, None] + np.mgrid[-5:6, -5:6].reshape(2, -1).T).astype(np.float32)
    values = cv2.remap(grey, around, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).astype(float)
    return rot.unit(values - values.mean(1, keepdims=True))


def rays_through(pixels: Pixels, grey: Grey, lens: Lens) -> Float[Array, "features 3"]:
    return lens.rays_at((pixels + 0.5) / grey.shape[::-1])


def follow_features(
    frames: Iterable[UInt8[Array, "height width 3"]], lens: Lens, most: int = 160
) -> Iterator[Sightings]:
    previous, count = None, 0
    ids, pixels = np.zeros(0, int), np.zeros((0, 2), np.float32)
    for index, frame in enumerate(frames):
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        if previous is not None:
            pixels, kept = followed(previous, grey, pixels)
            # Old features slide, and make the adjustment dense, so each is retired in its turn.
            kept &= (ids + index) % _LONGEST_LIFE > 0
            ids, pixels = ids[kept], pixels[kept]
        fresh = corners(grey, most - len(ids), pixels)
        ids, pixels = np.append(ids, count + np.arange(len(fresh))), np.concatenate([pixels, fresh])
        previous, count = grey, count + len(fresh)
        yield Sightings(ids, rays_through(pixels, grey, lens))
