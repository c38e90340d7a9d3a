"""`motion.npz`: plain arrays that explain themselves."""

from pathlib import Path

import numpy as np

from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import JOINT_NAMES, OFFSETS, PARENTS


def write_motion_npz(motion: Motion, path: Path) -> None:
    np.savez(
        path,
        positions=motion.positions.astype(np.float32),
        rotations=motion.Rs_parent_joint.astype(np.float32),
        joint_names=np.array(JOINT_NAMES),
        parents=np.array(PARENTS),
        offsets=OFFSETS.astype(np.float32),
        fps=MOTION_FPS,
        conventions="metres, Y up, floor at y = 0; rotations are 3x3, parent from joint, zero in a T-pose",
    )


def read_motion_npz(path: Path) -> Motion:
    with np.load(path) as stored:
        return Motion(stored["positions"][:, 0].astype(float), stored["rotations"].astype(float))
