"""Exact two-bone inverse kinematics for arms and legs."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ARMS, LEGS, OFFSETS, SIDES

# The axis about which each middle joint flexes, in its parent's frame.
_HINGES = {
    **{LEGS[side][1]: np.array([1.0, 0.0, 0.0]) for side in SIDES},
    ARMS["Left"][1]: np.array([0.0, -1.0, 0.0]),
    ARMS["Right"][1]: np.array([0.0, 1.0, 0.0]),
}


def reach(motion: Motion, limbs: Sequence[Sequence[int]], targets: Float[Array, "frames limbs 3"]) -> Motion:
    """Moves each limb's end to its target, or towards it, and keeps that end's orientation."""
    tops, middles, ends = (list(joints) for joints in zip(*limbs, strict=True))
    world, positions = motion.Rs_world_joint.copy(), motion.positions
    upper = positions[:, middles] - positions[:, tops]
    lower = positions[:, ends] - positions[:, middles]
    wanted = targets - positions[:, tops]

    a, b = np.linalg.norm(OFFSETS[middles], axis=-1), np.linalg.norm(OFFSETS[ends], axis=-1)
    flexion = np.arccos(np.clip(((wanted**2).sum(-1) - a * a - b * b) / (2 * a * b), -0.95, 1))
    bend = np.cross(upper, lower)
    present = np.arctan2(np.linalg.norm(bend, axis=-1), (upper * lower).sum(-1))
    # A nearly straight limb has no plane of its own, so the anatomical hinge gives it one.
    hinge = rot.apply(world[:, tops], np.array([_HINGES[joint] for joint in middles]))
    axis = rot.unit(rot.unit(bend) * present[..., None] + 0.3 * hinge * (present < 0.3)[..., None])
    axis = rot.unit(axis - rot.unit(upper) * (axis * rot.unit(upper)).sum(-1, keepdims=True))
    flexed = rot.apply(rot.from_rotvec(axis * flexion[..., None]), rot.unit(upper)) * b[:, None]
    unmoved = np.linalg.norm(upper + lower - wanted, axis=-1, keepdims=True) < 1e-6
    flexed = np.where(unmoved, lower, flexed)

    swing = rot.between(upper + flexed, wanted)
    world[:, middles] = swing @ rot.between(lower, flexed) @ world[:, middles]
    world[:, tops] = swing @ world[:, tops]
    return Motion.from_world(motion.pelvis, world)


def place_ankles(motion: Motion, ankles: Float[Array, "frames 2 3"]) -> Motion:
    return reach(motion, [LEGS[side] for side in SIDES], ankles)
