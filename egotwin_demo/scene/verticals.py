"""Finds gravity from a photo's straight edges: door frames, wall corners, house fronts."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens

_SIDE = 800
_SHORTEST = 0.03
_GUESS_SPREAD = np.radians(22)
_TOLERANCE = np.radians(0.7)


def refined_up(
    photo: UInt8[Array, "height width 3"], lens: Lens, guess: Float[Array, "3"]
) -> Float[Array, "3"]:
    """The direction near `guess` that most edges point along; with few edges, `guess` itself."""
    shrink = min(1, _SIDE / max(photo.shape))
    grey = cv2.cvtColor(cv2.resize(photo, None, None, shrink, shrink, cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
    segments = cv2.createLineSegmentDetector().detect(grey)[0]
    if segments is None:
        return guess
    ends = segments.reshape(-1, 2, 2) + 0.5
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / max(grey.shape)
    rays = lens.rays_at(ends / grey.shape[::-1])
    # An upright edge and the camera span a plane that holds the up direction.
    planes = rot.unit(np.cross(rays[:, 0], rays[:, 1]))
    usable = (lengths > _SHORTEST) & (np.abs(planes @ guess) < 0.3)
    planes, lengths = planes[usable], lengths[usable]

    pitch, roll = np.radians(np.mgrid[-24:24.1:0.4, -8:8.1:0.2].reshape(2, -1))
    candidates = rot.from_rotvec(np.stack([pitch, 0 * pitch, roll], axis=1)) @ guess
    support = np.exp(-0.5 * (candidates @ planes.T / _TOLERANCE) ** 2) @ lengths
    likelihood = np.exp(-0.5 * (pitch**2 + 4 * roll**2) / _GUESS_SPREAD**2)
    return candidates[((support + 0.3) * likelihood).argmax()]
