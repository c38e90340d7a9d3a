"""Whether the pictures of a video move as its cameras say."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens
from egotwin_demo.tracking.feature_tracks import follow_features
from egotwin_demo.tracking.odometry import Odometry

_DEPTHS_M = np.geomspace(0.3, 1000, 400)


def path_errors(
    frames: UInt8[Array, "frames height width 3"], Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens
) -> tuple[float, float]:
    """The paper's TransErr in metres and RotErr in radians, against cameras estimated from the pixels.

    Both paths start at the first frame, and the estimate takes the scale that fits best.
    """
    odometry = Odometry(list(follow_features(frames, lens)))
    odometry.adjust()
    estimated = odometry.Ts_first_camera
    claimed = np.linalg.inv(Ts_world_camera[0]) @ Ts_world_camera
    seen, walked = estimated[:, :3, 3], claimed[:, :3, 3]
    scale = max((seen * walked).sum(), 0) / max((seen**2).sum(), 1e-12)
    turns = rot.to_rotvec(estimated[:, :3, :3].mT @ claimed[:, :3, :3])
    return float(np.linalg.norm(scale * seen - walked, axis=1).mean()), float(
        np.linalg.norm(turns, axis=1).mean()
    )


def disagreement_degrees(
    frames: UInt8[Array, "frames height width 3"], Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens
) -> Float[Array, " steps"]:
    """For each step with 8 features or more: their median angle from where the cameras allow them.

    Depth is unknown, so a feature may lie anywhere on its ray from 0.3 m outwards.
    """
    medians = []
    for index, pair in enumerate(pairwise(follow_features(frames, lens))):
        before, after = map(rot.unit, pair[0].shared_with(pair[1]))
        if len(before) >= 8:
            T_after_before = np.linalg.inv(Ts_world_camera[index + 1]) @ Ts_world_camera[index]
            allowed = before[:, None] * _DEPTHS_M[:, None] @ T_after_before[:3, :3].T + T_after_before[:3, 3]
            misses = np.linalg.norm(rot.unit(allowed) - after[:, None], axis=-1).min(1)
            medians.append(np.degrees(np.median(misses)))
    return np.array(medians)
