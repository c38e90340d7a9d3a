"""Nymeria's `xdata.npz`: 23 Xsens segments at 240 Hz, Z up, on the shared timecode."""

from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, Motion, place_joints
from egotwin_demo.body.retarget import retarget
from egotwin_demo.body.rig import Rig
from egotwin_demo.body.skeleton import JOINT_COUNT, JOINT_NAMES, PARENTS
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal

_STEP_US = 1e6 / 240


def _steady(stamps_us: Int[Array, " samples"]) -> Float[Array, " samples"]:
    """Single stamps can be off. The publisher's loader mends them within the same bounds."""
    steps = np.diff(stamps_us).astype(float)
    steps[np.abs(steps - _STEP_US) > 1000] = _STEP_US
    mended = stamps_us[0] + np.append(0, steps.cumsum())
    if abs(mended[-1] - stamps_us[-1]) > 10_000:
        raise Refusal("The body's clock has a gap.")
    return mended


def _rotations(wxyz: Float[Array, "samples 23 4"], picked: Int[Array, " poses"]) -> Array:
    """A segment that dropped out keeps its last rotation."""
    valid = np.linalg.norm(wxyz, axis=-1) >= 0.5
    last_valid = np.maximum.accumulate(np.arange(len(wxyz))[:, None] * valid)[picked]
    held = wxyz[last_valid, np.arange(JOINT_COUNT)]
    held[np.linalg.norm(held, axis=-1) < 0.5] = 1, 0, 0, 0
    return Rotation.from_quat(held, scalar_first=True).as_matrix()


def read_xsens(path: Path) -> tuple[Motion, Int[Array, " poses"]]:
    """On our skeleton at 16 poses a second, with each pose's timecode in nanoseconds."""
    try:
        with np.load(path) as stored:
            stamps_us = _steady(stored["timestamps_us"].ravel())
            wanted_us = np.arange(stamps_us[0], stamps_us[-1], 1e6 / MOTION_FPS)
            picked = np.interp(wanted_us, stamps_us, np.arange(len(stamps_us))).round().astype(int)
            positions = stored["segment_tXYZ"].reshape(-1, JOINT_COUNT, 3)[picked].astype(float)
            world = _rotations(stored["segment_qWXYZ"].reshape(-1, JOINT_COUNT, 4), picked)
            if "tpose_segment_qWXYZ" in stored:
                t_pose = stored["tpose_segment_qWXYZ"].reshape(1, JOINT_COUNT, 4)
                world = world @ _rotations(t_pose, np.zeros(1, int)).mT
        parents = [max(parent, 0) for parent in PARENTS]
        offsets = np.median(rot.apply(world[:, parents].mT, positions - positions[:, parents]), axis=0)
        rest = place_joints(np.zeros((1, 3)), Motion.rest().Rs_parent_joint, PARENTS, offsets)[0]
        motion = retarget(Rig(JOINT_NAMES, PARENTS, MOTION_FPS, positions, world, rest, np.eye(3)[2]))
    except Refusal:
        raise
    except UNREADABLE_ARRAYS as error:
        raise Refusal(f"{path.name} is missing, cut short or damaged.") from error
    return motion, (1000 * stamps_us[picked]).astype(np.int64)
