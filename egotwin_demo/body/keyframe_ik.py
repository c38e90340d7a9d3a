"""Whole-body IK over time: the smoothest change to a motion that meets its keyframes.

The change is a Gaussian process over the pelvis's position and every joint's rotation, conditioned on the
keyframes. It peaks at each of them and is gone a second away.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import (
    ANKLES,
    HEAD,
    JOINT,
    JOINT_COUNT,
    JOINT_NAMES,
    LEGS,
    PARENTS,
    PELVIS,
    SIDES,
)

_LENGTH_POSES = 5.0
_ITERATIONS = 8
_LARGEST_STEP_M, _LARGEST_STEP_RADIANS = 0.08, 0.3
# How freely each part gives way: in radians for a joint, and in metres for the pelvis's position.
_LIMB_GIVE = {"Shoulder": 0.3, "Arm": 1.0, "Leg": 0.7, "Foot": 0.3, "Neck": 0.5, "Head": 0.5, "Pelvis": 0.08}
_GIVE = np.array(
    [next((give for end, give in _LIMB_GIVE.items() if name.endswith(end)), 0.15) for name in JOINT_NAMES]
)
_VARIANCES = np.append(np.repeat(_GIVE, 3), [0.03, 0.02, 0.03]) ** 2
_LEG_JOINTS = [[*LEGS[side][1:], JOINT[side + "Toe"]] for side in SIDES]


def _ancestors(joint: int) -> list[int]:
    return [] if joint == PELVIS else [*_ancestors(PARENTS[joint]), PARENTS[joint]]


def _kernel(first: Int[Array, " a"], second: Int[Array, " b"]) -> Float[Array, "a b"]:
    """Matérn 5/2, which is smooth in acceleration and does not ring between near keyframes."""
    gaps = 5**0.5 * np.abs(np.subtract.outer(first, second)) / _LENGTH_POSES
    return (1 + gaps + gaps**2 / 3) * np.exp(-gaps)


def _interpolation(poses: int, known: Int[Array, " known"]) -> Float[Array, "poses known"]:
    """Weights that carry values at the `known` poses to all of them."""
    return np.linalg.solve(
        _kernel(known, known) + 1e-9 * np.eye(len(known)), _kernel(known, np.arange(poses))
    ).T


def _through_poses(motion: Motion, poses: dict[int, Motion]) -> Motion:
    """Meets whole poses exactly. The first pose keeps its place and its speed."""
    changes = {
        index: np.append(
            rot.to_rotvec(motion.Rs_parent_joint[index].mT @ pose.Rs_parent_joint[0]),
            pose.pelvis - motion.pelvis[index],
            axis=0,
        )
        for index, pose in poses.items()
    }
    weights = _interpolation(len(motion), np.array([-1, 0, *changes]))[:, 2:]
    change = np.tensordot(weights, np.array(list(changes.values())), 1)
    return Motion(motion.pelvis + change[:, -1], motion.Rs_parent_joint @ rot.from_rotvec(change[:, :-1]))


def _linearised(
    motion: Motion, key: Keyframe, T_head_camera: Float[Array, "4 4"]
) -> tuple[Float[Array, "rows 72"], Float[Array, " rows"]]:
    """The Jacobian and the error. Its columns are each joint's turn in the world, then the pelvis's shift."""
    own, jacobian = motion[key.index :][:1], np.zeros((3, JOINT_COUNT + 1, 3))
    if key.look_at is not None:
        jacobian[:, [*_ancestors(HEAD), HEAD]] = np.eye(3)[:, None]
        error = rot.to_rotvec(key.gaze(motion, T_head_camera) @ own.Rs_world_joint[0, HEAD].T)
        return jacobian.reshape(3, -1), error * min(1, _LARGEST_STEP_RADIANS / (np.linalg.norm(error) + 1e-9))
    above, positions = _ancestors(key.joint), own.positions[0]
    jacobian[:, above] = np.cross((positions[key.joint] - positions[above])[None], np.eye(3)[:, None])
    jacobian[:, -1] = np.eye(3)
    error = key.position - positions[key.joint]
    given = ~np.isnan(error)
    step = error[given] * min(1, _LARGEST_STEP_M / (np.linalg.norm(error[given]) + 1e-9))
    return jacobian.reshape(3, -1)[given], step


def _through_points(
    motion: Motion, keys: Sequence[Keyframe], fixed: Int[Array, " fixed"], T_head_camera: Float[Array, "4 4"]
) -> Motion:
    """Gauss-Newton steps towards positions and gazes, which leave the `fixed` poses alone."""
    times = np.array([key.index for key in keys])
    kernel = _kernel(np.arange(len(motion)), times) - _interpolation(len(motion), fixed) @ _kernel(
        fixed, times
    )
    for _ in range(_ITERATIONS):
        jacobians, errors = zip(*(_linearised(motion, key, T_head_camera) for key in keys), strict=True)
        jacobian, owners = np.vstack(jacobians), np.repeat(np.arange(len(keys)), list(map(len, errors)))
        gram = kernel[times[owners]][:, owners] * ((jacobian * _VARIANCES) @ jacobian.T)
        pulls = np.linalg.solve(gram + 2e-5 * np.eye(len(gram)), np.concatenate(errors))
        change = ((kernel[:, owners] * pulls) @ (jacobian * _VARIANCES)).reshape(len(motion), -1, 3)
        turns = rot.apply(motion.Rs_world_joint.mT, change[:, :-1])
        motion = Motion(motion.pelvis + change[:, -1], motion.Rs_parent_joint @ rot.from_rotvec(turns))
    return motion


def _with_feet_of(before: Motion, motion: Motion, keyframes: Sequence[Keyframe]) -> Motion:
    """Puts each foot back where it was, but for the moments round a keyframe on its leg."""
    ankles, poses = before.positions[:, ANKLES].copy(), np.arange(len(motion))
    for foot, leg in enumerate(_LEG_JOINTS):
        if moments := [key.index for key in keyframes if key.pose is not None or key.joint in leg]:
            share = 1 - rot.ease(np.abs(np.subtract.outer(poses, moments)).min(1) / (2 * _LENGTH_POSES))
            ankles[:, foot] += share[:, None] * (motion.positions[:, ANKLES[foot]] - ankles[:, foot])
    return place_ankles(motion, ankles)


def through_keyframes(
    motion: Motion, keyframes: Sequence[Keyframe], T_head_camera: Float[Array, "4 4"]
) -> Motion:
    """The first pose stays as it is. A whole pose overrules any other keyframe of its moment."""
    poses = {key.index: key.pose for key in keyframes if key.pose is not None and key.index > 0}
    points = [key for key in keyframes if key.index not in poses and key.index > 0]
    changed = _through_poses(motion, poses) if poses else motion
    if points:
        changed = _through_points(changed, points, np.array([-1, 0, *poses]), T_head_camera)
    changed = _with_feet_of(motion, changed, keyframes)
    return Motion(changed.pelvis, changed.Rs_parent_joint, motion.fingers)
