"""Whole-body IK that closes the last centimetres of a reach, and turns the head to a target."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, ARMS, CHEST, HEAD, JOINT, NECK, OFFSETS, SIDES

_LONGEST_REACH_M = 0.5  # a little short of a locked elbow
_SPINE = [JOINT[name] for name in ("L5", "L3", "T12")]


def with_head_rotation(
    motion: Motion, Rs_world_head: Float[Array, "poses 3 3"], weights: Float[Array, " poses"]
) -> Motion:
    """The neck takes half of the turn."""
    world = motion.Rs_world_joint.copy()
    turns = rot.to_rotvec(Rs_world_head @ world[:, HEAD].mT) * weights[:, None]
    for joint, share in ((NECK, 0.5), (HEAD, 1.0)):
        world[:, joint] = rot.from_rotvec(share * turns) @ world[:, joint]
    return Motion.from_world(motion.pelvis, world)


def _smooth_peaks(vectors: Float[Array, "poses 3"]) -> Float[Array, "poses 3"]:
    """Smooth over time, without falling short where the vectors are longest."""
    lengths = ndimage.maximum_filter1d(np.linalg.norm(vectors, axis=1), 5)
    directions = rot.unit(ndimage.gaussian_filter1d(vectors, 2.5, axis=0, mode="nearest"))
    return directions * ndimage.gaussian_filter1d(lengths, 1.8, mode="nearest")[:, None]


def _shortfalls(motion: Motion, wrists: Float[Array, "poses 2 3"], weights: Float[Array, "poses 2"]) -> Array:
    """How each shoulder would have to move for its wrist to be within reach."""
    gaps = wrists - motion.positions[:, [ARMS[side][0] for side in SIDES]]
    return (
        rot.unit(gaps) * ((np.linalg.norm(gaps, axis=-1) - _LONGEST_REACH_M).clip(0) * weights**2)[..., None]
    )


def leaning_to(motion: Motion, wrists: Float[Array, "poses 2 3"], weights: Float[Array, "poses 2"]) -> Motion:
    """Bends the spine, then shifts the hips over planted feet, until the wrists are within reach."""
    shoulders = [ARMS[side][0] for side in SIDES]
    for _ in range(2):
        levers = motion.positions[:, shoulders] - motion.positions[:, _SPINE[1], None]
        turns = np.cross(levers, _shortfalls(motion, wrists, weights)) / (levers**2).sum(-1, keepdims=True)
        turn, local = _smooth_peaks(0.6 * turns.sum(1)).clip(-0.35, 0.35), motion.Rs_parent_joint.copy()
        for joint in _SPINE:
            local[:, joint] = local[:, joint] @ rot.from_rotvec(
                rot.apply(motion.Rs_world_joint[:, joint].mT, turn) / 3
            )
        motion = Motion(motion.pelvis, local)
    short = _shortfalls(motion, wrists, weights)
    shift = _smooth_peaks(short[np.arange(len(short)), np.linalg.norm(short, axis=-1).argmax(1)])
    shift[:, 1] = np.minimum(
        shift[:, 1] - 0.25 * np.linalg.norm(shift[:, ::2], axis=1), 0
    )  # or the heels would lift
    return place_ankles(motion.shifted(shift), motion.positions[:, ANKLES]) if shift.any() else motion


def with_wrist(
    motion: Motion, side: str, Ts_world_wrist: Float[Array, "poses 4 4"], weights: Float[Array, " poses"]
) -> Motion:
    """Poses an arm with its elbow down and a little out, and blends to that from the motion's own arm."""
    arm, sign = ARMS[side], 1 if side == "Left" else -1
    upper_m, lower_m = np.linalg.norm(OFFSETS[arm[1:]], axis=1)
    shoulder, Rs_world_hand = motion.positions[:, arm[0]], Ts_world_wrist[:, :3, :3]
    wanted = Ts_world_wrist[:, :3, 3] - shoulder
    along, span_m = (
        rot.unit(wanted),
        np.linalg.norm(wanted, axis=1, keepdims=True).clip(0.1, upper_m + lower_m - 1e-3),
    )
    # The elbow also gives way to the hand, so that the wrist bends less.
    pole = (
        motion.Rs_world_joint[:, CHEST] @ [0.45 * sign, 0, -0.25] - UP - 0.9 * sign * Rs_world_hand[:, :, 0]
    )
    out = rot.unit(pole - along * (pole * along).sum(1, keepdims=True))
    near_m = (upper_m**2 - lower_m**2 + span_m**2) / (2 * span_m)
    elbow = along * near_m + out * np.sqrt((upper_m**2 - near_m**2).clip(0))
    hinge = sign * np.cross(along, out)

    world = motion.Rs_world_joint.copy()
    for joint, bone in ((arm[0], elbow), (arm[1], along * span_m - elbow)):
        world[:, joint] = rot.from_6d(np.concatenate([sign * bone, hinge], axis=1))
    # The forearm takes half of the hand's twist, as the radius does.
    turn = rot.to_scipy(world[:, arm[1]].mT @ Rs_world_hand).as_quat(canonical=True)
    world[:, arm[1]] = world[:, arm[1]] @ rot.about("x", np.arctan2(turn[:, 0], turn[:, 3]))
    world[:, arm[2]] = Rs_world_hand
    local = motion.Rs_parent_joint.copy()
    local[:, arm] = rot.slerp(
        local[:, arm], Motion.from_world(motion.pelvis, world).Rs_parent_joint[:, arm], weights[:, None]
    )
    return Motion(motion.pelvis, local)


def with_arm_hanging(motion: Motion, side: str, weights: Float[Array, " poses"]) -> Motion:
    """Blends an arm towards hanging as it does in a standing body, however the trunk leans."""
    arm, world = ARMS[side], motion.Rs_world_joint.copy()
    facing = rot.about("y", rot.heading(world[:, 0]))
    world[:, arm] = facing[:, None] @ preset_pose("stand").Rs_world_joint[:, arm]
    local, hanging = motion.Rs_parent_joint.copy(), Motion.from_world(motion.pelvis, world).Rs_parent_joint
    local[:, arm] = rot.slerp(local[:, arm], hanging[:, arm], weights[:, None])
    return Motion(motion.pelvis, local)


def crouched(motion: Motion, drops_m: Float[Array, " poses"]) -> Motion:
    """Lowers the head by bending at the hips and knees, and keeps the feet and the head's rotation."""
    world = motion.Rs_world_joint.copy()
    across = rot.about("y", rot.heading(world[:, 0]))[:, :, 0]
    trunk = [0, *_SPINE, CHEST, JOINT["LeftShoulder"], JOINT["RightShoulder"]]
    world[:, trunk] = rot.from_rotvec(across * 1.1 * drops_m[:, None])[:, None] @ world[:, trunk]
    bent = Motion.from_world(motion.pelvis, world)
    heads = motion.positions[:, HEAD] - np.outer(drops_m, UP)
    return place_ankles(bent.shifted(heads - bent.positions[:, HEAD]), motion.positions[:, ANKLES])
