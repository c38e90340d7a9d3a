"""Procedural whole-body reaching on a captured body: lean, squat, gaze and arm IK, from keyframes."""

from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing
from egotwin_demo.body.ik import place_ankles, reach
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, ARMS, CHEST, HEAD, JOINT, LEGS, NECK, PELVIS, SIDES

# The share of the trunk's bend and twist that each joint has reached.
_TRUNK_SHARES = {"Pelvis": (0.55, 0.25), "L5": (0.68, 0.4), "L3": (0.8, 0.6), "T12": (0.92, 0.8)}
_TRUNK_SHARES |= dict.fromkeys(("T8", "Neck", "LeftShoulder", "RightShoulder"), (1.0, 1.0))
_GAZE_LIMITS = np.radians([[-65, -45], [65, 68]])  # left and down
_LOWEST_LEVEL_GAZE = np.radians(30)


class Keyframe(NamedTuple):
    """Of the left hand, in the body's frame: on the floor under the pelvis, with its heading."""

    pose: int
    wrist: Float[Array, "3"]
    hand_radians: Float[Array, "3"]  # fingers to the left, fingers up, and from palm down to palm inwards


class Hold(NamedTuple):
    """The hand leaves its own motion at the span's start, meets each keyframe, and is back at its end."""

    span: slice
    keyframes: list[Keyframe]


def interpolated(keyframes: dict[int, Array], poses: int) -> Float[Array, "poses n"]:
    """Without overshoot, and at rest at the first and the last."""
    times = sorted(keyframes)
    values = [keyframes[time] for time in (times[0], *times, times[-1])]
    curve = PchipInterpolator([times[0] - 1, *times, times[-1] + 1], values)
    return ndimage.gaussian_filter1d(curve(np.arange(poses).clip(times[0], times[-1])), 1, 0, mode="nearest")


def body_frames(motion: Motion) -> Float[Array, "poses 4 4"]:
    """Ts_world_body, without the sway of the steps."""
    heading = np.unwrap(rot.heading(motion.Rs_world_joint[:, PELVIS]))
    heading, ground = (
        ndimage.gaussian_filter1d(values, 3, 0, mode="nearest") for values in (heading, motion.pelvis * FLAT)
    )
    return rot.rigid(rot.about("y", heading), ground)


def bent(motion: Motion, postures: Float[Array, "poses 3"]) -> Motion:
    """A posture is radians of forward bend, radians of twist and metres of squat. The feet stay in place."""
    bend, twist, squat = postures.T
    world = motion.Rs_world_joint.copy()
    Rs_world_body = rot.about("y", rot.heading(world[:, PELVIS]))

    def turn(joints: list[int], yaw: Array, pitch: Array) -> None:
        R = Rs_world_body @ rot.about("y", yaw) @ rot.about("x", pitch) @ Rs_world_body.mT
        world[:, joints] = R[:, None] @ world[:, joints]

    for name, (bent_share, twisted_share) in _TRUNK_SHARES.items():
        turn([JOINT[name]], twisted_share * twist, bent_share * bend)
    for side, outwards in zip(SIDES, (1, -1), strict=True):
        # A free arm hangs, and bends at the elbow to keep off the floor. The knees open in a squat.
        turn(ARMS[side][:1], twist, 0.4 * bend)
        turn(ARMS[side][1:], twist, -0.25 * bend - 1.6 * squat)
        turn(LEGS[side][:2], 0.6 * outwards * squat, 0 * bend)
    # The hips go back, so that the weight stays over the feet.
    leaning, standing = np.sin(np.minimum(bend, np.pi / 2)) ** 1.5, motion.pelvis[:, 1] > 0.75
    shift = np.stack([0 * bend, -squat - 0.015 * leaning, -0.11 * leaning - 0.2 * squat], axis=1)
    pelvis = motion.pelvis + rot.apply(Rs_world_body, shift) * standing[:, None]
    return place_ankles(Motion.from_world(pelvis, world), motion.positions[:, ANKLES])


@cache
def _posture_grid(preset: str) -> tuple[Float[Array, "postures 3"], Float[Array, "postures 23 3"]]:
    """Postures, and where each puts the joints in the body's frame."""
    squats = np.linspace(0, 0.5, 11) if preset == "stand" else [0.0]
    bends = np.linspace(0, 1.7 if preset == "stand" else 0.9, 25)
    postures = np.stack(np.meshgrid(bends, np.linspace(-0.6, 0.6, 9), squats), -1).reshape(-1, 3)
    pose = preset_pose(preset)
    poses = pose.shifted(-pose.pelvis * FLAT)[np.zeros(len(postures), int)]
    return postures, bent(poses, postures).positions


def posture_for(
    wrist: Float[Array, "3"], preset: str, both_hands: bool, rng: Random
) -> tuple[Float[Array, "3"], Float[Array, "3"]]:
    """The easiest posture that puts the target in the left arm's reach, and the head's place in it.

    People differ in how far they stretch an arm, and in whether they stoop or squat.
    """
    postures, joints = _posture_grid(preset)
    stretch = np.linalg.norm(joints[:, ARMS["Left"][0]] - wrist, axis=1)
    efforts = np.array([1, 30 if both_hands else 2, 7 * 2 ** rng.uniform(-1.5, 1.5)])
    too_far = np.maximum(stretch - rng.uniform(0.45, 0.51), 0)
    best = (postures**2 @ efforts + 1.5 * postures[:, 2] + 400 * too_far**2).argmin()
    return postures[best], joints[best, HEAD]


def gaze_at(target: Float[Array, "3"], head: Float[Array, "3"], rng: Random) -> Float[Array, "2"]:
    """Radians left and down. The eyes do some of the turning."""
    towards = target - head
    ahead = np.maximum(towards, [-np.inf, -np.inf, 0.2])
    angles = np.array([bearing(ahead), np.arctan2(-towards[1], np.linalg.norm(ahead * FLAT))])
    return (angles * rng.uniform(0.65, 1)).clip(*_GAZE_LIMITS)


def gazing(motion: Motion, Rs_world_head: Float[Array, "poses 3 3"], weight: Array | float) -> Motion:
    """Turns the head towards these rotations, and the neck part of the way with it."""
    world = motion.Rs_world_joint.copy()
    world[:, HEAD] = rot.slerp(world[:, HEAD], Rs_world_head, weight)
    world[:, NECK] = rot.slerp(world[:, NECK], rot.slerp(world[:, CHEST], world[:, HEAD], 0.55), weight)
    return Motion.from_world(motion.pelvis, world)


def looking_level(motion: Motion, weight: Float[Array, " poses"]) -> Motion:
    """Keeps the gaze within 30° under the horizon. Captured people watch the floor as they sit down."""
    Rs_world_head = motion.Rs_world_joint[:, HEAD]
    pitch = np.arctan2(-Rs_world_head[:, 1, 2], Rs_world_head[:, 1, 1]).clip(0)
    excess = pitch - _LOWEST_LEVEL_GAZE * np.tanh(pitch / _LOWEST_LEVEL_GAZE)
    return gazing(motion, Rs_world_head @ rot.about("x", -excess), weight)


def with_left_hand(
    motion: Motion, Ts_world_body: Float[Array, "poses 4 4"], hold: Hold, rng: Random
) -> Motion:
    poses, (upper, fore, hand) = np.arange(len(motion)), ARMS["Left"]
    first, last = hold.keyframes[0].pose, hold.keyframes[-1].pose
    weight = rot.ease((poses - hold.span.start) / (first - hold.span.start))
    weight *= rot.ease((hold.span.stop - poses) / (hold.span.stop - last))
    keyed = interpolated(
        {key.pose: np.append(key.wrist, key.hand_radians) for key in hold.keyframes}, len(poses)
    )
    Rs_world_body, (yaw, pitch, roll) = Ts_world_body[:, :3, :3], keyed[:, 3:].T
    own = motion.positions[:, hand]
    target = own + weight[:, None] * (rot.apply(Rs_world_body, keyed[:, :3]) + Ts_world_body[:, :3, 3] - own)
    target += np.outer(4 * weight * (1 - weight), UP) * rng.uniform(0, 0.1)  # over the edge of a table

    # The elbow ends up on the side where it starts: down and out.
    local = motion.Rs_parent_joint.copy()
    start = np.array([rot.about("x", -0.6) @ rot.about("z", -rng.uniform(0.85, 1.3)), rot.about("y", -1.4)])
    local[:, [upper, fore]] = rot.slerp(local[:, [upper, fore]], start, weight[:, None])
    world = reach(Motion(motion.pelvis, local), [ARMS["Left"]], target[:, None]).Rs_world_joint.copy()

    wanted = Rs_world_body @ rot.about("y", yaw - np.pi / 2) @ rot.about("z", pitch) @ rot.about("x", -roll)
    world[:, hand] = rot.slerp(world[:, fore] @ local[:, hand], wanted, weight)
    twist = rot.to_rotvec(world[:, fore].mT @ world[:, hand])[:, 0]
    world[:, fore] = world[:, fore] @ rot.about("x", weight * twist / 2)
    return Motion.from_world(motion.pelvis, world)
