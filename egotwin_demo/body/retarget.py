"""Moves a performance from another T-pose rig (Y up, facing +Z) to our skeleton."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicSpline

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import MOTION_FPS, Motion, chain, place_joints
from egotwin_demo.body.skeleton import ANKLES, ARMS, JOINT, JOINT_NAMES, LEGS, OFFSETS, PARENTS

_BETWEEN = {"L5": ("Pelvis", "L3"), "T12": ("L3", "T8")}


@dataclass(frozen=True)
class RigMotion:
    """A performance on someone else's skeleton, in its own units."""

    names: list[str]
    parents: list[int]
    offsets: Float[Array, "joints 3"]
    root: Float[Array, "frames 3"]
    Rs_parent_joint: Float[Array, "frames joints 3 3"]
    fps: float


def retarget(source: RigMotion, source_names: Mapping[str, str], first_frame: int = 0) -> Motion:
    """`source_names` maps our joints to the rig's. Joints left out follow their neighbours."""
    index = {JOINT[ours]: source.names.index(theirs) for ours, theirs in source_names.items()}
    local = rot.from_6d(_resample(rot.to_6d(source.Rs_parent_joint[first_frame:]), source.fps))
    source_world = chain(local, source.parents)
    root = _resample(source.root[first_frame:], source.fps)
    positions = place_joints(root, source_world, source.parents, source.offsets)

    world = Motion.rest(len(root)).Rs_parent_joint
    for joint in range(len(JOINT_NAMES)):
        world[:, joint] = source_world[:, index[joint]] if joint in index else world[:, PARENTS[joint]]
    for name, (below, above) in _BETWEEN.items():
        world[:, JOINT[name]] = rot.slerp(world[:, JOINT[below]], world[:, JOINT[above]], 0.5)
    for top, middle, end in (*ARMS.values(), *LEGS.values()):
        for joint, child in ((top, middle), (middle, end)):
            world[:, joint] = world[:, joint] @ rot.between(OFFSETS[child], source.offsets[index[child]])

    leg = LEGS["Left"][1:]
    source_leg = np.linalg.norm(source.offsets[[index[joint] for joint in leg]], axis=1).sum()
    positions *= np.linalg.norm(OFFSETS[leg], axis=1).sum() / source_leg
    hips = [joints[0] for joints in LEGS.values()]
    source_hips = positions[:, [index[hip] for hip in hips]].mean(1)
    motion = Motion.from_world(source_hips - rot.apply(world[:, 0], OFFSETS[hips].mean(0)), world)
    # Thigh and shin are in other proportions, so copied angles alone would slide the feet.
    return place_ankles(motion, positions[:, [index[ankle] for ankle in ANKLES]])


def _resample(values: Float[Array, "frames ..."], fps: float) -> Float[Array, "resampled ..."]:
    seconds = np.arange(len(values)) / fps
    return CubicSpline(seconds, values)(np.arange(0, seconds[-1] + 1e-6, 1 / MOTION_FPS))
