"""The head-centric representation (h^r, ḣ^r, h^p, ḣ^p, j^p, j^v, j^r, contacts) and its inverse.

The paper zeroes the first head pose. We zero only its heading and ground position, so gravity and
the floor stay known. For the same reason "head space" turns with the head's heading alone.
"""

from itertools import accumulate

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, JOINT_COUNT, PELVIS

_WIDTHS = {
    "head_rotation": 6,
    "head_turn": 6,
    "head_position": 3,
    "head_step": 3,
    "joint_positions": 3 * (JOINT_COUNT - 1),
    "joint_steps": 3 * (JOINT_COUNT - 1),
    "joint_rotations": 6 * (JOINT_COUNT - 1),
    "contacts": 4,
}
PARTS = {
    name: slice(end - width, end)
    for (name, width), end in zip(_WIDTHS.items(), accumulate(_WIDTHS.values()), strict=True)
}
FEATURE_COUNT = sum(_WIDTHS.values())
_BELOW_HEAD = [joint for joint in range(JOINT_COUNT) if joint != HEAD]


def start_frame(motion: Motion) -> Float[Array, "4 4"]:
    """T_world_start: on the floor under the first head, facing where it faces."""
    T_world_head = motion[:1].Ts_world_head[0]
    R_world_start = rot.about("y", rot.heading(T_world_head[:3, :3]))
    return rot.rigid(R_world_start, T_world_head[:3, 3] * [1, 0, 1])


def to_features(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Float[Array, "frames 286"]:
    motion = motion.transformed(np.linalg.inv(start_frame(motion)))
    Rs_head, positions = motion.Rs_world_joint[:, HEAD], motion.positions
    Rs_heading_world = rot.about("y", -rot.heading(Rs_head))
    steps = np.diff(positions, axis=0, prepend=positions[:1]) @ Rs_heading_world.mT
    local = motion.Rs_parent_joint.copy()
    local[:, PELVIS] = Rs_heading_world @ local[:, PELVIS]
    parts = {
        "head_rotation": rot.to_6d(Rs_head),
        "head_turn": rot.to_6d(np.concatenate([Rs_head[:1], Rs_head[:-1]]).mT @ Rs_head),
        "head_position": positions[:, HEAD],
        "head_step": steps[:, HEAD],
        "joint_positions": (positions[:, _BELOW_HEAD] - positions[:, [HEAD]]) @ Rs_heading_world.mT,
        "joint_steps": steps[:, _BELOW_HEAD],
        "joint_rotations": rot.to_6d(local[:, _BELOW_HEAD]),
        "contacts": contacts,
    }
    return np.concatenate([parts[name].reshape(len(motion), -1) for name in PARTS], axis=1)


def from_features(features: Float[Array, "frames 286"]) -> tuple[Motion, Bool[Array, "frames 4"]]:
    """The exact inverse of `to_features`, in the start frame.

    Generated features disagree slightly among themselves, so each quantity comes from the part
    that predicts it best: the path from steps, the ankles from positions, the rest from rotations.
    """
    frames = len(features)
    parts = {name: features[:, part] for name, part in PARTS.items()}
    Rs_head = rot.from_6d(parts["head_rotation"])
    Rs_world_heading = rot.about("y", rot.heading(Rs_head))
    steps = rot.apply(Rs_world_heading, parts["head_step"])
    head = np.cumsum(steps, axis=0) - steps[0]
    head[:, 1] = parts["head_position"][:, 1]
    positions = np.repeat(head[:, None], JOINT_COUNT, axis=1)
    positions[:, _BELOW_HEAD] += parts["joint_positions"].reshape(frames, -1, 3) @ Rs_world_heading.mT

    local = Motion.rest(frames).Rs_parent_joint
    local[:, _BELOW_HEAD] = rot.from_6d(parts["joint_rotations"].reshape(frames, -1, 6))
    local[:, PELVIS] = Rs_world_heading @ local[:, PELVIS]
    world = Motion(positions[:, PELVIS], local).Rs_world_joint
    world[:, HEAD] = Rs_head
    motion = Motion.from_world(positions[:, PELVIS], world)
    return place_ankles(motion, positions[:, ANKLES]), parts["contacts"] > 0.5
