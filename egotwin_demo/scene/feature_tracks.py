"""Corners followed through a video by optical flow."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import Lens

_SHIFTS = [
    (0, 0),
    *((x * size, y * size) for size in (0.25, 0.5) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))),
]
Grey = UInt8[Array, "height width"]
Pixels = Float[Array, "features 2"]


class Sightings(NamedTuple):
    """The features seen in one frame, as rays of unit depth. Ids rise in order of first sight."""

    ids: Int[Array, " features"]
    rays: Float[Array, "features 3"]


def corners(grey: Grey, most: int, taken: Pixels | None = None) -> Pixels:
    spacing = max(min(grey.shape) // 32, 4)
    free = np.full_like(grey, 255)
    for x, y in () if taken is None else taken.round().astype(int).tolist():
        cv2.circle(free, (x, y), spacing, (0,), -1)
    found = cv2.goodFeaturesToTrack(grey, most, 0.005, spacing, mask=free) if most > 0 else None
    return np.zeros((0, 2), np.float32) if found is None else found[:, 0]


def _flowed(
    before: Grey, after: Grey, start: Pixels, guess: Array
) -> tuple[Pixels, Bool[Array, " features"]]:
    hint = (start + guess).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, hint, winSize=(15, 15), maxLevel=3, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return end, found.ravel().astype(bool) & ((end >= 0) & (end < after.shape[::-1])).all(1)


def followed(before: Grey, after: Grey, start: Pixels) -> tuple[Pixels, Bool[Array, " features"]]:
    """Where each feature went, and whether following it back leads to where it was.

    A quick turn outruns optical flow, so when most are lost it is tried again from shifts all round.
    """
    best = start, np.zeros(len(start), bool)
    for shift in _SHIFTS if len(start) else ():
        guess = np.multiply(shift, after.shape[::-1])
        end, found = _flowed(before, after, start, guess)
        back, found_again = _flowed(after, before, end, -guess)
        kept = found & found_again & (np.linalg.norm(back - start, axis=1) < 0.7)
        best = max(best, (end, kept), key=lambda result: result[1].sum())
        if kept.mean() > 0.4:
            break
    return best


def rays_through(pixels: Pixels, grey: Grey, lens: Lens) -> Float[Array, "features 3"]:
    return lens.rays_at((pixels + 0.5) / grey.shape[::-1])


def follow_features(
    frames: Iterable[UInt8[Array, "height width 3"]], lens: Lens, most: int = 160
) -> list[Sightings]:
    sightings, previous, count = [], None, 0
    ids, pixels = np.zeros(0, int), np.zeros((0, 2), np.float32)
    for frame in frames:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        if previous is not None:
            pixels, kept = followed(previous, grey, pixels)
            ids, pixels = ids[kept], pixels[kept]
        fresh = corners(grey, most - len(ids), pixels)
        ids, pixels = np.append(ids, count + np.arange(len(fresh))), np.concatenate([pixels, fresh])
        previous, count = grey, count + len(fresh)
        sightings.append(Sightings(ids, rays_through(pixels, grey, lens)))
    return sightings
