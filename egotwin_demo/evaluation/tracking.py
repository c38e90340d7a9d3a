"""Whether the pictures of a video move as its cameras say."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens

_DEPTHS_M = np.geomspace(0.3, 1000, 400)


def tracked_rays(
    before: UInt8[Array, "height width 3"], after: UInt8[Array, "height width 3"], lens: Lens
) -> Float[Array, "2 features 3"]:
    """Corners that optical flow follows there and back, as unit rays in each camera."""
    first, second = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (before, after))
    start = cv2.goodFeaturesToTrack(first, 300, 0.01, 8)
    if start is None:
        return np.zeros((2, 0, 3))
    end, found, _ = cv2.calcOpticalFlowPyrLK(first, second, start, start.copy(), maxLevel=4)
    back, found_again, _ = cv2.calcOpticalFlowPyrLK(second, first, end, end.copy(), maxLevel=4)
    kept = np.logical_and(found, found_again)[:, 0] & (np.linalg.norm(back - start, axis=2)[:, 0] < 0.5)
    pixels = np.array([start[kept, 0], end[kept, 0]]) + 0.5
    return rot.unit(lens.rays_at(pixels / first.shape[::-1]))


def disagreement_degrees(
    frames: UInt8[Array, "frames height width 3"], Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens
) -> Float[Array, " steps"]:
    """For each step with 8 features or more: their median angle from where the cameras allow them.

    Depth is unknown, so a feature may lie anywhere on its ray from 0.3 m outwards.
    """
    medians = []
    for index in range(len(frames) - 1):
        before, after = tracked_rays(frames[index], frames[index + 1], lens)
        if len(before) >= 8:
            T_after_before = np.linalg.inv(Ts_world_camera[index + 1]) @ Ts_world_camera[index]
            allowed = before[:, None] * _DEPTHS_M[:, None] @ T_after_before[:3, :3].T + T_after_before[:3, 3]
            misses = np.linalg.norm(rot.unit(allowed) - after[:, None], axis=-1).min(1)
            medians.append(np.degrees(np.median(misses)))
    return np.array(medians)
