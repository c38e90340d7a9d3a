"""Motion with its place and heading taken out, so that pieces can be cut, blended and joined.

A track has one row for each pose: 23 local rotations as 6D, then the columns named below.
"""

from functools import cache

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.body.ik import place_ankles
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, ARMS, JOINT_COUNT, LEGS, MIRRORED, PELVIS

ROTATIONS = slice(0, 6 * JOINT_COUNT)
HEIGHT, STEP_LEFT, STEP_FORWARD, TURN = range(ROTATIONS.stop, ROTATIONS.stop + 4)
STEPS = slice(STEP_LEFT, TURN + 1)
CONTACTS = slice(TURN + 1, TURN + 5)
_LEG_COLUMNS = [6 * joint + i for leg in LEGS.values() for joint in leg[:2] for i in range(6)]
ARM_COLUMNS = [6 * joint + i for arm in ARMS.values() for joint in arm for i in range(6)]
_MIRROR_ORDER = [6 * joint + i for joint in MIRRORED for i in range(6)]
_MIRROR_ORDER += [HEIGHT, STEP_LEFT, STEP_FORWARD, TURN, TURN + 3, TURN + 4, TURN + 1, TURN + 2]
_MIRROR_SIGNS = np.array([1, -1, -1, -1, 1, 1] * JOINT_COUNT + [1, -1, 1, -1, 1, 1, 1, 1])

type Track = Array


def to_track(motion: Motion, contacts: Bool[Array, "frames 4"]) -> Track:
    local = motion.Rs_parent_joint.copy()
    heading = ndimage.gaussian_filter1d(np.unwrap(rot.heading(local[:, PELVIS])), 3, mode="nearest")
    Rs_heading_world = rot.about("y", -heading)
    local[:, PELVIS] = Rs_heading_world @ local[:, PELVIS]
    steps = rot.apply(Rs_heading_world, np.diff(motion.pelvis, axis=0, prepend=motion.pelvis[:1]))
    turns = np.diff(heading, prepend=heading[0])
    steps[0] = steps[min(1, len(steps) - 1)]
    columns = [rot.to_6d(local).reshape(len(motion), -1), motion.pelvis[:, 1], steps[:, ::2], turns]
    return np.column_stack([*columns, contacts]).astype(np.float32)


def to_motion(track: Track) -> tuple[Motion, Bool[Array, "frames 4"]]:
    """Starts above the origin with a heading of zero."""
    track = track.astype(float)
    Rs_world_heading = rot.about("y", np.cumsum(track[:, TURN]) - track[0, TURN])
    steps = rot.apply(Rs_world_heading, np.insert(track[:, [STEP_LEFT, STEP_FORWARD]], 1, 0, axis=1))
    pelvis = np.cumsum(steps, axis=0) - steps[0]
    pelvis[:, 1] = track[:, HEIGHT]
    local = rot.from_6d(track[:, ROTATIONS].reshape(len(track), -1, 6))
    local[:, PELVIS] = Rs_world_heading @ local[:, PELVIS]
    return Motion(pelvis, local), track[:, CONTACTS] > 0.6


@cache
def preset(name: str) -> Track:
    return to_track(preset_pose(name), np.ones((1, 4), bool))


def turned(track: Track, radians: float) -> Track:
    """The same motion at an angle to its heading."""
    track, R = track.copy(), rot.about("y", radians)
    track[:, :6] = rot.to_6d(R @ rot.from_6d(track[:, :6]))
    track[:, [STEP_LEFT, STEP_FORWARD]] @= R[::2, ::2].T.astype(track.dtype)
    return track


def mirrored(track: Track) -> Track:
    return track[:, _MIRROR_ORDER] * _MIRROR_SIGNS


def backwards(track: Track) -> Track:
    track = track[::-1].copy()
    track[:, STEPS] *= -1
    return track


def retimed(track: Track, speed: float) -> Track:
    times = np.arange(0, len(track) - 1.001, speed)
    before, fraction = times.astype(int), (times % 1)[:, None]
    track = track[before] * (1 - fraction) + track[before + 1] * fraction
    track[:, STEPS] *= speed
    return track


def shortened(cycle: Track, size: float) -> Track:
    """A gait whose limbs swing, and whose steps reach, `size` times as far."""
    cycle, standing = cycle.copy(), preset("stand")[:, : HEIGHT + 1]
    cycle[:, : HEIGHT + 1] = standing + size * (cycle[:, : HEIGHT + 1] - standing)
    cycle[:, STEPS] *= size
    return cycle


def lifted(track: Track, metres: Float[Array, " frames"]) -> Track:
    """The pelvis is raised, and the feet stay where they are."""
    motion = to_motion(track)[0]
    raised = place_ankles(motion.shifted(np.outer(metres, UP)), motion.positions[:, ANKLES])
    track = track.copy()
    track[:, 6 : ROTATIONS.stop] = rot.to_6d(raised.Rs_parent_joint[:, 1:]).reshape(len(track), -1)
    track[:, HEIGHT] += metres
    return track


def held(track: Track, frames: int) -> Track:
    """The last pose, standing still."""
    still = np.repeat(track[-1:], frames, axis=0)
    still[:, STEPS] = 0
    return still


def leg_distance(a: Float[Array, "*#batch columns"], b: Float[Array, "*#batch columns"]) -> Array:
    return np.linalg.norm(a[..., _LEG_COLUMNS] - b[..., _LEG_COLUMNS], axis=-1)


def joined(first: Track, second: Track, overlap: int) -> Track:
    """A cross-fade over the end of one and the start of the other. Turns add up in full."""
    overlap = min(overlap, len(first), len(second))
    leaving, entering = first[len(first) - overlap :], second[:overlap]
    weight = rot.ease(np.arange(overlap) / overlap)[:, None]
    blend = leaving * (1 - weight) + entering * weight
    blend[:, TURN] = leaving[:, TURN] + entering[:, TURN]
    # A foot that either piece is swinging must be free, or the blend would drag it.
    swinging = np.minimum(leaving[:, CONTACTS] + (weight > 0.85), entering[:, CONTACTS] + (weight < 0.15))
    blend[:, CONTACTS] = np.minimum(swinging, np.maximum(leaving, entering)[:, CONTACTS])
    return np.concatenate([first[: len(first) - overlap], blend, second[overlap:]])
