"""`motion.npz`: plain arrays that explain themselves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import JOINT_NAMES, OFFSETS, PARENTS
from egotwin_demo.formats.npz import open_npz


def write_motion_npz(motion: Motion, path: Path, fps: float = MOTION_FPS) -> None:
    np.savez(
        path,
        positions=motion.positions.astype(np.float32),
        rotations=motion.Rs_parent_joint.astype(np.float32),
        joint_names=np.array(JOINT_NAMES),
        parents=np.array(PARENTS),
        offsets=OFFSETS.astype(np.float32),
        fps=fps,
        conventions="metres, Y up, floor at y = 0; rotations are 3x3, parent from joint, zero in a T-pose",
    )


def stored_motion(stored: Mapping[str, Array]) -> Motion:
    pelvis = stored["positions"].reshape(-1, len(JOINT_NAMES), 3)[:, 0].astype(float)
    return Motion(pelvis, stored["rotations"].reshape(len(pelvis), len(JOINT_NAMES), 3, 3).astype(float))


def read_motion_npz(path: Path) -> Motion:
    with open_npz(path) as stored:
        return stored_motion(stored)
