"""`motion.npz`: plain arrays that explain themselves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body.bones import BONE_NAMES, BONE_OFFSETS, FINGER_BONES
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import JOINT_NAMES, OFFSETS, PARENTS
from egotwin_demo.formats.npz import open_npz


def write_motion_npz(motion: Motion, path: Path, fps: float = MOTION_FPS) -> None:
    """A motion with relaxed hands has no finger arrays."""
    bones, fingers = np.array(list(FINGER_BONES.values())), {}
    if motion.fingers is not None:
        fingers = {
            "finger_rotations": motion.fingers.astype(np.float32),
            "finger_names": np.array(BONE_NAMES)[bones],
            "finger_offsets": BONE_OFFSETS[bones].astype(np.float32),
        }
    np.savez(
        path,
        positions=motion.positions.astype(np.float32),
        rotations=motion.Rs_parent_joint.astype(np.float32),
        joint_names=np.array(JOINT_NAMES),
        parents=np.array(PARENTS),
        offsets=OFFSETS.astype(np.float32),
        fps=fps,
        conventions="metres, Y up, floor at y = 0; rotations are 3x3, parent from joint, zero in a T-pose",
        **fingers,  # type: ignore[arg-type]
    )


def stored_motion(stored: Mapping[str, Array]) -> Motion:
    pelvis = stored["positions"].reshape(-1, len(JOINT_NAMES), 3)[:, 0].astype(float)
    Rs = stored["rotations"].reshape(len(pelvis), len(JOINT_NAMES), 3, 3).astype(float)
    if "finger_rotations" not in stored:
        return Motion(pelvis, Rs)
    return Motion(pelvis, Rs, stored["finger_rotations"].reshape(len(pelvis), 2, 15, 3).astype(float))


def read_motion_npz(path: Path) -> Motion:
    with open_npz(path) as stored:
        return stored_motion(stored)
