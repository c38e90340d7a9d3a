"""Which way a rig's joints and its world point, worked out from where the joints are."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.joint_map import JointMap
from egotwin_demo.body.skeleton import (
    ANKLES,
    ARMS,
    CHEST,
    HEAD,
    JOINT,
    JOINT_COUNT,
    LEGS,
    NECK,
    PARENTS,
    SIDES,
)

Positions = Float[Array, "frames joints 3"]
Rotations = Float[Array, "frames 23 3 3"]
_AXES = np.concatenate([np.eye(3), -np.eye(3)])
# R_ours_file for a file whose up is each of `_AXES`. Z up follows Blender, where -Y is forwards.
_TO_Y_UP = [
    rot.about(axis, np.radians(degrees))
    for axis, degrees in zip("zyxzxx", (90, 0, -90, -90, 180, 90), strict=True)
]


def pair_of(
    positions: Positions, joints: JointMap, limbs: dict[str, list[int]], part: int
) -> Float[Array, "frames 2 3"]:
    return positions[:, [joints.limbs[limbs[side][part]] for side in SIDES]]


def _frame(left: Array, up: Array) -> Array:
    return rot.from_6d(np.concatenate(np.broadcast_arrays(left, up), axis=-1))


def leg_length(positions: Positions, joints: JointMap) -> float:
    hips, knees, ankles = (pair_of(positions, joints, LEGS, part) for part in range(3))
    return float(np.median(np.linalg.norm(knees - hips, axis=-1) + np.linalg.norm(ankles - knees, axis=-1)))


def rest_axes(rest: Float[Array, "joints 3"], joints: JointMap) -> Float[Array, "3 3"] | None:
    """R_rest_ours, if the rig stands upright at rest. Many exporters lay every bone along one axis."""
    (hips, knees, ankles), shoulders = (
        (pair_of(rest[None], joints, LEGS, i)[0] for i in range(3)),
        pair_of(rest[None], joints, ARMS, 0)[0],
    )
    trunk, across = rot.unit(shoulders.mean(0) - hips.mean(0)), rot.unit(hips[0] - hips[1])
    ups = rot.unit(np.vstack([hips - knees, knees - ankles, rest[joints.limbs[HEAD]] - shoulders.mean(0)]))
    if (
        (ups @ trunk).min() < 0.7
        or rot.unit(shoulders[0] - shoulders[1]) @ across < 0.9
        or abs(across @ trunk) > 0.3
    ):
        return None
    R_rest_ours = _frame(across, shoulders.mean(0) - ankles.mean(0))
    square = R_rest_ours.round()
    return square if np.abs(R_rest_ours - square).max() < 0.2 else R_rest_ours


def world_axes(positions: Positions, joints: JointMap, usual_up: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """R_ours_file. A body is mostly upright; one that lies throughout is told by its floor being at zero."""
    hips, ankles = (pair_of(positions, joints, LEGS, part).mean(1) for part in (0, 2))
    upright = rot.unit(positions[:, joints.limbs[HEAD]] - hips) + rot.unit(hips - ankles)
    lowest = np.median((positions[:, list(joints.limbs.values())] @ _AXES.T).min(1), axis=0)
    on_floor = np.abs(lowest / leg_length(positions, joints) - 0.06) < 0.12
    return _TO_Y_UP[(_AXES @ (upright.mean(0) / 2 + 0.6 * usual_up) + 0.6 * on_floor).argmax()]


def from_positions(positions: Positions, joints: JointMap) -> tuple[Rotations, Float[Array, "frames 23"]]:
    """World rotations that positions alone imply, in a Y-up world, and how far each can be trusted."""
    world, trust = np.empty((len(positions), JOINT_COUNT, 3, 3)), np.ones((len(positions), JOINT_COUNT))
    hips, shoulders = pair_of(positions, joints, LEGS, 0), pair_of(positions, joints, ARMS, 0)
    waist = positions[:, joints.spine[(len(joints.spine) - 1) // 2]] if len(joints.spine) > 2 else None
    lower, upper = (
        (shoulders.mean(1) - hips.mean(1),) * 2
        if waist is None
        else (waist - hips.mean(1), shoulders.mean(1) - waist)
    )
    trunk = rot.unit(shoulders.mean(1) - hips.mean(1))
    pelvis, chest = (
        _frame(pair[:, 0] - pair[:, 1], trunk + rot.unit(up))
        for pair, up in ((hips, lower), (shoulders, upper))
    )
    world[:] = chest[:, None]
    world[:, : CHEST + 1] = rot.slerp(pelvis[:, None], chest[:, None], np.linspace(0, 1, CHEST + 1))
    # How far a head's joint sits ahead of the shoulders differs by rig, so its mean lean counts as none.
    lean = rot.unit(rot.apply(chest.mT, positions[:, joints.limbs[HEAD]] - shoulders.mean(1)))
    world[:, [NECK, HEAD]] = (chest @ rot.between(lean.mean(0), lean))[:, None]

    for side, sign in zip(SIDES, (1, -1), strict=True):
        for limb, is_arm in ((ARMS[side], True), (LEGS[side], False)):
            top, middle, end = (positions[:, joints.limbs[joint]] for joint in limb)
            along = np.array([sign, 0, 0] if is_arm else [0, -1, 0.0])
            hinge_at_rest = np.array([0, -sign, 0] if is_arm else [1.0, 0, 0])
            parent = world[:, PARENTS[limb[0]]]
            # A straight limb has no plane, so it takes the one that swinging there from hanging gives.
            hanging = parent @ rot.between(along, np.array([0.2 * sign * is_arm, -1, 0]))
            relaxed = rot.between(hanging @ along, middle - top) @ hanging @ hinge_at_rest
            bend = np.cross(rot.unit(middle - top), rot.unit(end - middle))
            sure = rot.ease(np.linalg.norm(bend, axis=1, keepdims=True) / 0.5)
            hinge = sure * rot.unit(bend) + (1 - sure) * relaxed
            for joint, direction in ((limb[0], middle - top), (limb[1], end - middle)):
                world[:, joint] = _frame(direction, hinge) @ _frame(along, hinge_at_rest).T
            world[:, limb[2]], trust[:, limb[:2]] = world[:, limb[1]], sure + 1e-3
            if is_arm and limb[2] in joints.tips:
                fingers = positions[:, joints.tips[limb[2]]] - end
                world[:, limb[2]] = rot.between(end - middle, fingers) @ world[:, limb[2]]
        ankle = LEGS[side][2]
        world[:, ankle], trust[:, ankle] = _foot(positions, joints, ankle, world[:, ankle])
        world[:, JOINT[side + "Toe"]], trust[:, JOINT[side + "Toe"]] = world[:, ankle], trust[:, ankle]
    return world, trust


def _foot(positions: Positions, joints: JointMap, ankle: int, shin: Array) -> tuple[Array, Array]:
    """It lies flat whenever the ankle is at its lowest, which tells the slope from ankle to toe."""
    heights = positions[:, [joints.limbs[joint] for joint in ANKLES], 1]
    own = heights[:, ANKLES.index(ankle)]
    planted = (own < np.percentile(own, 30) + 0.005 * leg_length(positions, joints)) & (shin[:, 1, 1] > 0.8)
    if ankle not in joints.tips:
        return rot.slerp(
            shin, rot.about("y", rot.heading(shin)), 0.8 * shin[:, 1, 1].clip(0) ** 2
        ), planted + 1e-3
    toes = rot.unit(positions[:, joints.tips[ankle]] - positions[:, joints.limbs[ankle]])
    slope = np.median(np.arcsin(-toes[planted, 1])) if planted.any() else 0.4
    pointing = _frame(toes, shin[..., 0]) @ _frame(np.array([0, 0, 1.0]), np.array([1.0, 0, 0])).T
    return pointing @ rot.about("x", -slope), planted + 1e-3
