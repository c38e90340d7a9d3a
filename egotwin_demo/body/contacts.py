"""When the feet touch the floor, and holding them still while they do."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import (
    ANKLES,
    CONTACT_JOINTS,
    JOINT_COUNT,
    LEGS,
    REST_POSITIONS,
    SIDES,
)
from egotwin_demo.body.smoothing import smoothed_keeping_ends

_LEG_REACH_M = 0.838
_MAX_FOOT_CORRECTION_M = 0.2
_LONGEST_JUMP_POSES = 11
# How far above the floor each joint stays when its flesh touches it.
_CLEARANCE_M = np.full(JOINT_COUNT, 0.03)
_CLEARANCE_M[CONTACT_JOINTS] = REST_POSITIONS[CONTACT_JOINTS, 1]


def floor_gaps(motion: Motion) -> Float[Array, "frames 23"]:
    return motion.positions[..., 1] - _CLEARANCE_M


def detect_contacts(motion: Motion) -> Bool[Array, "frames 4"]:
    """Left heel, left toe, right heel, right toe: low, and slow on one side of this frame."""
    steps = np.linalg.norm(np.diff(motion.positions[:, CONTACT_JOINTS], axis=0), axis=-1)
    padded = np.pad(steps, ((1, 1), (0, 0)), mode="edge") if len(steps) else np.zeros((2, 4))
    speed = np.minimum(padded[:-1], padded[1:]) * MOTION_FPS
    body_speed = np.linalg.norm(np.diff(motion.pelvis, axis=0, prepend=motion.pelvis[:1]), axis=-1)
    slow = speed < 0.25 + 0.2 * MOTION_FPS * body_speed[:, None]
    return slow & (floor_gaps(motion)[:, CONTACT_JOINTS] < 0.05)


def _slips(
    motion: Motion, contacts: Bool[Array, "frames 4"]
) -> tuple[Float[Array, "frames 2 3"], Bool[Array, "frames 2"]]:
    """How far each planted foot slid since the frame before, and whether it was planted."""
    points = motion.positions[:, CONTACT_JOINTS] * [1, 0, 1]
    steps = np.diff(points, axis=0, prepend=points[:1]).reshape(-1, 2, 2, 3)
    held = (contacts & np.concatenate([contacts[:1], contacts[:-1]])).reshape(-1, 2, 2)
    slips = (steps * held[..., None]).sum(2) / np.maximum(held.sum(2), 1)[..., None]
    return slips, held.any(2)


def follow_feet(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Motion:
    """Corrects the path so that the body travels as far as its planted feet carry it."""
    slips, held = _slips(motion, contacts)
    drift = slips.sum(1) / np.maximum(held.sum(1), 1)[:, None]
    drift = ndimage.gaussian_filter1d(drift, 1.5, axis=0, mode="nearest")
    return motion.shifted(drift[0] - np.cumsum(drift, axis=0))


def plant_feet(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Motion:
    """Pins feet in contact to the floor and lifts the rest out of it, by moving the legs."""
    slips, held = _slips(motion, contacts)
    frames = np.arange(len(motion))
    gaps = floor_gaps(motion)
    sole_gaps = gaps[:, CONTACT_JOINTS].reshape(-1, 2, 2).min(2)
    corrections = np.zeros_like(slips)
    for foot, down in enumerate((contacts[:, ::2] | contacts[:, 1::2]).T):
        if not down.any():
            continue
        undone = -np.cumsum(slips[:, foot], axis=0)
        stance = np.cumsum(~held[:, foot])
        for axis in (0, 2):
            # Share each stance's correction between its two ends; the first frame stays put.
            centres = np.bincount(stance, undone[:, axis]) / np.maximum(np.bincount(stance), 1)
            centres[stance[0]] = 0
            undone[:, axis] -= centres[stance]
        undone[:, 1] = -sole_gaps[:, foot]
        pinned = down | (frames == 0)
        undone[0] *= down[0]
        for axis in range(3):
            corrections[:, foot, axis] = np.interp(frames, frames[pinned], undone[pinned, axis])
    corrections = np.clip(corrections, -_MAX_FOOT_CORRECTION_M, _MAX_FOOT_CORRECTION_M)
    corrections[..., 1] = np.maximum(corrections[..., 1], -sole_gaps)
    ankles = motion.positions[:, ANKLES] + corrections

    hips = motion.positions[:, [LEGS[side][0] for side in SIDES]]
    across = ((hips - ankles)[..., ::2] ** 2).sum(-1)
    too_high = (hips - ankles)[..., 1] - np.sqrt(np.maximum(_LEG_REACH_M**2 - across, 0))
    sink = np.clip(np.where(held, too_high, 0).max(1), 0, 0.05)
    lift = np.maximum(-np.delete(gaps, CONTACT_JOINTS, axis=1).min(1), 0)
    rise = _envelope(lift) - _envelope(sink)
    return place_ankles(motion.shifted(np.outer(rise, [0, 1, 0])), ankles)


def on_the_spot(walk: Motion) -> Motion:
    """The hips stay over their first place, and each foot rises and falls over its own."""
    travelled = smoothed_keeping_ends((walk.pelvis - walk.pelvis[0]) * [1, 0, 1], 3)
    held, ankles = walk.shifted(-travelled), walk.positions[:, ANKLES].copy()
    ankles[..., ::2] = ankles[0, :, ::2]
    return place_ankles(held, ankles)


def landed(motion: Motion) -> Motion:
    """Lowers a body that stays off the floor longer than a jump lasts, as on stairs that are not there."""
    lowest = floor_gaps(motion).min(1).clip(0)
    hovering = ndimage.grey_opening(lowest, _LONGEST_JUMP_POSES, mode="constant")
    drop = np.minimum(ndimage.gaussian_filter1d(hovering, 1.0, mode="nearest"), lowest)
    return motion.shifted(np.outer(-drop, [0, 1, 0]))


def kept_above_floor(motion: Motion) -> Motion:
    """Lifts the whole body where a joint is under the floor. The first pose stays as it is."""
    depth = -motion.positions[..., 1].min(1).clip(max=0)
    lift = np.maximum(_envelope(depth), depth) * (np.arange(len(motion)) > 0)
    return motion.shifted(np.outer(lift, [0, 1, 0]))


def _envelope(values: Float[Array, " frames"]) -> Float[Array, " frames"]:
    return ndimage.gaussian_filter1d(ndimage.maximum_filter1d(values, 3), 1.0, mode="nearest")
