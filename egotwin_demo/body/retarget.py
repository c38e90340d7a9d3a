"""Moves a performance from another rig to our skeleton, whatever its units, axes and rest pose."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import floor_gaps
from egotwin_demo.body.joint_map import JointMap, map_joints
from egotwin_demo.body.motion import Motion, unchain
from egotwin_demo.body.rig import Rig, check_finite
from egotwin_demo.body.rig_axes import Rotations, from_positions, leg_length, rest_axes, world_axes
from egotwin_demo.body.rig_shape import has_human_proportions
from egotwin_demo.body.rig_tilt import camera_axes
from egotwin_demo.body.skeleton import (
    ANKLES,
    ARMS,
    CHEST,
    HEAD,
    JOINT_COUNT,
    LEGS,
    NECK,
    OFFSETS,
    PARENTS,
    REST_POSITIONS,
    WRISTS,
)
from egotwin_demo.errors import Refusal

_LIMBS = (*ARMS.values(), *LEGS.values())
_HIPS = [leg[0] for leg in LEGS.values()]
_LEG_M = float(np.linalg.norm(OFFSETS[LEGS["Left"][1:]], axis=1).sum())
_FALLING_M_S2 = -6
_FASTEST_M_S = 25  # twice a sprinter's, since games exaggerate
_MOST_FLOOR_DRIFT_M = 0.5  # more than this is a flight of stairs or a ladder, and is kept


def in_our_world(rig: Rig, joints: JointMap) -> Rig:
    """Y up, and scaled so that its legs are as long as ours."""
    check_finite(rig.positions, rig.Rs_world_joint)
    if not (leg := leg_length(rig.positions, joints)) > 0:
        raise Refusal("its legs have no length")
    if not has_human_proportions(rig, joints.limbs):
        raise Refusal("its arms, legs and trunk have proportions that no human has")
    R_rest_ours = None if rig.rest is None else rest_axes(rig.rest, joints)
    usual_up = np.eye(3)[1] if R_rest_ours is None else R_rest_ours[:, 1]
    # Our own skeleton needs no guessing, even in a handstand.
    weight = 10 if _has_our_bones(rig, joints) else 1
    R_ours_file = camera_axes(rig, joints) if rig.may_be_in_camera else None
    if R_ours_file is None:
        usual_up = usual_up if rig.usual_up is None else rig.usual_up
        R_ours_file = world_axes(rig.positions, joints, weight * usual_up)
    rotations = rig.Rs_world_joint
    if rotations is not None and (R_ours_file != np.eye(3)).any():  # a long take's are worth not copying
        rotations = R_ours_file.astype(rotations.dtype) @ rotations
    return replace(rig, positions=rig.positions @ (R_ours_file.T * _LEG_M / leg), Rs_world_joint=rotations)


def _rotations(rig: Rig, joints: JointMap) -> Rotations:
    """The rig's own rotations in our joints' axes. Where it has none, those that its positions imply."""
    if rig.Rs_world_joint is None:
        return from_positions(rig.positions, joints)[0]
    world = np.empty((len(rig.positions), JOINT_COUNT, 3, 3))
    R_rest_ours = None if rig.rest is None else rest_axes(rig.rest, joints)
    implied = from_positions(rig.positions, joints) if R_rest_ours is None else None

    def converted(ours: int, theirs: int) -> Float[Array, "frames 3 3"]:
        assert rig.Rs_world_joint is not None
        own = rig.Rs_world_joint[:, theirs]
        if implied is None:
            return own @ R_rest_ours
        # With no usable rest pose, a joint's axes are those that agree best with its positions overall.
        u, _, vt = np.linalg.svd(np.einsum("t,tji,tjk->ik", implied[1][:, ours], own, implied[0][:, ours]))
        return own @ (u * [1, 1, np.linalg.det(u @ vt)]) @ vt

    last = len(joints.spine) - 1
    spine = [
        converted(round(CHEST * index / max(last, 1)), joint) for index, joint in enumerate(joints.spine)
    ]
    for joint in range(CHEST + 1):
        below, fraction = divmod(joint * last / CHEST, 1)
        world[:, joint] = rot.slerp(spine[int(below)], spine[min(int(below) + 1, last)], fraction)
    for joint in range(CHEST + 1, JOINT_COUNT):
        world[:, joint] = (
            converted(joint, joints.limbs[joint]) if joint in joints.limbs else world[:, PARENTS[joint]]
        )
    if NECK not in joints.limbs:
        world[:, NECK] = rot.slerp(world[:, CHEST], world[:, HEAD], 0.5)
    if rig.rest is not None and R_rest_ours is not None:
        for top, middle, end in _LIMBS:  # from our T-pose to an A-pose, or to hanging arms
            for joint, child in ((top, middle), (middle, end)):
                bone = (rig.rest[joints.limbs[child]] - rig.rest[joints.limbs[joint]]) @ R_rest_ours
                at_rest = rot.between(OFFSETS[child], bone)
                world[:, joint] = world[:, joint] @ at_rest
            if end in WRISTS:
                world[:, end] = world[:, end] @ at_rest
    return world


def posed_like(rig: Rig, joints: JointMap) -> Motion:
    """`rig` is in our world. Every limb points exactly as the rig's does."""
    world = _rotations(rig, joints)
    for top, middle, end in _LIMBS:
        for joint, child in ((top, middle), (middle, end)):
            bone = rig.positions[:, joints.limbs[child]] - rig.positions[:, joints.limbs[joint]]
            world[:, joint] = rot.between(world[:, joint] @ OFFSETS[child], bone) @ world[:, joint]
    hips = rig.positions[:, [joints.limbs[hip] for hip in _HIPS]].mean(1)
    return Motion(hips - world[:, 0] @ OFFSETS[_HIPS].mean(0), unchain(world, PARENTS, in_place=True))


def retarget(rig: Rig) -> Motion:
    """At the rig's own frame rate, where it was on the ground, with its feet on our floor."""
    joints = map_joints(rig)
    rig = in_our_world(rig, joints)
    motion = posed_like(rig, joints)
    if _has_our_bones(rig, joints):
        return motion
    steps_m = np.linalg.norm(np.diff(motion.pelvis, axis=0), axis=1)
    if len(steps_m) > 1 and (speed := np.median(steps_m) * rig.fps) > _FASTEST_M_S:
        raise Refusal(
            f"its body travels at {speed:.0f} m/s, so its frame rate or the unit of its translation is wrong"
        )
    # Other proportions would make the feet slide, so the body hangs from the lower foot, not the hips.
    theirs = rig.positions[:, [joints.limbs[ankle] for ankle in ANKLES]]
    lower = rot.ease(0.5 + (theirs[:, 1, 1:2] - theirs[:, 0, 1:2]) / 0.1)
    misses = theirs - motion.positions[:, ANKLES]
    shift = ndimage.gaussian_filter1d(
        lower * misses[:, 0] + (1 - lower) * misses[:, 1], rig.fps / 16, axis=0, mode="nearest"
    )
    motion, fps = motion.shifted(shift), rig.fps
    del rig  # a long take's is worth freeing
    return _on_floor(motion, fps)


def _has_our_bones(rig: Rig, joints: JointMap) -> bool:
    if rig.rest is None:
        return False
    ours, theirs = (list(side) for side in zip(*joints.limbs.items(), strict=True))
    lengths = [
        np.linalg.norm(points - points[0], axis=1) for points in (REST_POSITIONS[ours], rig.rest[theirs])
    ]
    return bool(np.ptp(lengths, axis=0).max() < 1e-3)


def _on_floor(motion: Motion, fps: float) -> Motion:
    """Captured floors drift. A body that is not falling stands on something, and that is the floor."""
    lowest, frames = floor_gaps(motion).min(1), np.arange(len(motion))
    acceleration = (
        ndimage.gaussian_filter1d(
            motion.pelvis[:, 1] - motion.pelvis[0, 1], fps / 20, order=2, mode="nearest"
        )
        * fps**2
    )
    falling = ndimage.binary_dilation(acceleration < _FALLING_M_S2, iterations=max(round(fps / 12), 1))
    falling[lowest.argmin()] = False
    floor = np.interp(frames, frames[~falling], lowest[~falling])
    floor = ndimage.gaussian_filter1d(
        ndimage.minimum_filter1d(floor, max(round(fps / 8), 1)), fps / 16, mode="nearest"
    )
    if np.ptp(floor) > _MOST_FLOOR_DRIFT_M:
        floor = np.full_like(floor, np.percentile(floor, 5))
    return motion.shifted(np.outer(-np.minimum(floor, lowest + 0.005), [0, 1, 0]))
