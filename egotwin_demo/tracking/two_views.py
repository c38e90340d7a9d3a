"""How a camera moved from each frame to the next."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.spatial.transform import Rotation

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.tracking.feature_tracks import Sightings

NOISE = 0.003  # of a sighting, in units of the focal length
USUAL_INVERSE_DEPTH = 0.35  # per metre
_MOST_PARALLAX = 0.15  # radians a frame
_FEWEST_FEATURES = 12


def turn_between(before: Float[Array, "features 3"], now: Float[Array, "features 3"]) -> tuple[Array, Array]:
    """R_before_now that lays unit rays on each other best, and the angles that remain."""
    misses = np.ones(len(now))
    for _ in range(4):
        R_before_now = Rotation.align_vectors(before, now, 1 / (misses + NOISE))[0].as_matrix()
        misses = np.linalg.norm(before - now @ R_before_now.T, axis=1)
    return R_before_now, misses


def _step(before: Float[Array, "features 3"], now: Float[Array, "features 3"]) -> Float[Array, "4 4"] | None:
    """T_before_now: a turn, and a move too where a turn does not explain the two frames."""
    if len(now) < _FEWEST_FEATURES:
        return None
    first, second = rot.unit(before), rot.unit(now)
    R_before_now, misses = turn_between(first, second)
    if np.median(misses) > 0.1:  # false matches
        return None
    to_opencv = np.array([1, -1, -1])
    pair = now[:, :2] * to_opencv[:2], before[:, :2] * to_opencv[:2]
    essential, inliers = cv2.findEssentialMat(*pair, np.eye(3), cv2.USAC_ACCURATE, 0.999, NOISE / 2)
    if essential is None or np.percentile(misses, 75) < NOISE / 2:
        return rot.rigid(R_before_now, np.zeros(3))
    _, R, t, _, _ = cv2.recoverPose(essential[:3], *pair, np.eye(3), distanceThresh=1e4, mask=inliers)
    R = R * np.outer(to_opencv, to_opencv)
    parallax = np.median(np.linalg.norm(first - second @ R.T, axis=1))
    if parallax > _MOST_PARALLAX:
        return rot.rigid(R_before_now, np.zeros(3))
    return rot.rigid(R, t.ravel() * to_opencv * parallax / USUAL_INVERSE_DEPTH)


def steps_along(sightings: Sequence[Sightings]) -> list[Float[Array, "4 4"] | None]:
    """None where too few features are shared."""
    shared = [before.shared_with(now) for before, now in pairwise(sightings)]
    steps = [_step(*rays) for rays in shared]
    # Two frames often fit a mirrored move with another turn, so one that its neighbours outvote is redone.
    moves = np.array([np.zeros(3) if step is None else step[:3, 3] for step in steps]).reshape(-1, 3)
    usual = ndimage.median_filter(moves, (5, 1), mode="mirror")
    for index, (step, (before_rays, now_rays)) in enumerate(zip(steps, shared, strict=True)):
        if step is not None and np.linalg.norm(moves[index] - usual[index]) > np.linalg.norm(usual[index]):
            moved = rot.unit(rot.unit(before_rays) - USUAL_INVERSE_DEPTH * usual[index])
            steps[index] = rot.rigid(turn_between(moved, rot.unit(now_rays))[0], usual[index])
    return steps
