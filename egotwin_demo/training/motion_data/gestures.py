"""Synthetic arm and head gestures, laid over captured motion where the capture has too few."""

from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ik import reach
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ARMS, CHEST, HEAD, JOINT, NECK, SIDES

ONE_ARM = ("wave", "reach", "point", "open_door", "raise_hand")
BOTH_ARMS = ("wave_both", "raise_both", "clap", "look_at_hands")
GAZES = ("look", "look_up", "look_down", "look_around", "nod", "shake_head")

# For the left arm, in the chest's axes: the wrist from the shoulder, the fingers, the palm.
_ARM_POSES = {
    "wave": ((-0.06, 0.12, 0.45), (0, 1, 0.15), (0, 0, 1)),
    "wave_both": ((0.03, 0.14, 0.41), (0, 1, 0.15), (0, 0, 1)),
    "reach": ((-0.08, 0.06, 0.48), (-0.15, 0.3, 1), (-0.6, -1, 0)),
    "point": ((-0.06, 0.13, 0.49), (-0.1, 0.3, 1), (-1, -0.6, 0)),
    "open_door": ((-0.06, -0.14, 0.46), (-0.1, 0, 1), (-1, -0.3, 0)),
    "raise_hand": ((0.04, 0.43, 0.2), (0, 1, 0.1), (0, 0, 1)),
    "raise_both": ((0.08, 0.46, 0.14), (0.1, 1, 0.1), (0, 0, 1)),
    "clap": ((-0.1, 0.04, 0.37), (0, 0.8, 0.6), (-1, 0, 0)),
    "look_at_hands": ((-0.08, -0.06, 0.35), (-0.1, 0.7, 0.7), (-0.1, 0.7, -0.7)),
}


def with_gesture(motion: Motion, action: str, side: str | None, span: slice, rng: Random) -> Motion:
    seconds = (np.arange(len(motion)) - span.start) / MOTION_FPS
    length = (span.stop - span.start) / MOTION_FPS
    ramp = min(rng.uniform(0.5, 0.8), length / 2.5)
    weight = rot.ease(seconds / ramp) * rot.ease((length - seconds) / ramp)
    beat = np.sin(2 * np.pi * rng.uniform(1.3, 1.9) * seconds)
    if action in GAZES or action == "look_at_hands":
        sign = -1 if side == "Right" else 1
        size = rng.uniform(0.8, 1.15)
        sweep = np.sin(2 * np.pi * seconds / min(length, 5)) * rng.choice((1, -1))
        yaw = {"look": sign * 55, "look_around": 55 * sweep, "shake_head": 18 * beat}.get(action, 0)
        pitches = {"look_up": -35, "look_down": 52, "nod": 7 + 10 * beat, "look_at_hands": 27}
        motion = _gazing(motion, yaw * size * weight, pitches.get(action, 0) * size * weight)
    if action in _ARM_POSES:
        jitter = np.array([rng.gauss(0, 0.025) for _ in range(3)]) * (action != "clap")
        for arm_side in SIDES if action in BOTH_ARMS else [side or "Right"]:
            wrist, fingers, palm = (np.tile(v, (len(motion), 1)).astype(float) for v in _ARM_POSES[action])
            if action.startswith("wave"):
                wrist[:, 0] += 0.075 * beat
                fingers[:, 0] += 0.45 * beat
            elif action == "clap":
                wrist[:, 0] += 0.05 * beat
            elif action == "open_door":
                wrist += np.outer(rot.ease(3 * seconds / length - 1.2), [0.14, -0.05, -0.24])
            motion = _posing_arm(motion, arm_side, wrist + jitter, fingers, palm, weight)
    return motion


def _gazing(motion: Motion, yaw_degrees: Array, pitch_degrees: Array) -> Motion:
    local = motion.Rs_parent_joint.copy()
    for joint, share in ((JOINT["T12"], 0.15), (NECK, 0.4), (HEAD, 0.45)):
        yaw = rot.about("y", np.radians(yaw_degrees) * share)
        local[:, joint] = yaw @ local[:, joint]
    world = Motion(motion.pelvis, local).Rs_world_joint
    for joint, share in ((NECK, 0.6), (HEAD, 1.0)):
        world[:, joint] = world[:, joint] @ rot.about("x", np.radians(pitch_degrees) * share)
    return Motion.from_world(motion.pelvis, world)


def _posing_arm(
    motion: Motion,
    side: str,
    wrist: Float[Array, "frames 3"],
    fingers: Float[Array, "frames 3"],
    palm: Float[Array, "frames 3"],
    weight: Float[Array, " frames"],
) -> Motion:
    if side == "Right":
        return _posing_arm(motion.mirrored(), "Left", wrist, fingers, palm, weight).mirrored()
    arm = ARMS["Left"]
    local = motion.Rs_parent_joint.copy()
    # Solving from a bent arm with the elbow down keeps the elbow down.
    local[:, arm[0]] = rot.about("x", -0.7) @ rot.about("z", -1.1)
    local[:, arm[1]] = rot.about("y", -1.4)
    Rs_world_chest = rot.about("y", rot.heading(motion.Rs_world_joint[:, CHEST]))
    target = motion.positions[:, arm[0]] + rot.apply(Rs_world_chest, wrist)
    solved = reach(Motion(motion.pelvis, local), [arm], target[:, None])
    world = solved.Rs_world_joint
    world[:, arm[2]] = Rs_world_chest @ rot.from_6d(np.concatenate([fingers, -palm], axis=1))
    # The forearm takes half of the hand's twist, as the radius does.
    twist = rot.to_rotvec(world[:, arm[1]].mT @ world[:, arm[2]])[:, 0]
    world[:, arm[1]] = world[:, arm[1]] @ rot.about("x", twist / 2)
    posed = Motion.from_world(motion.pelvis, world).Rs_parent_joint[:, arm]
    local[:, arm] = rot.slerp(motion.Rs_parent_joint[:, arm], posed, weight[:, None])
    return Motion(motion.pelvis, local)
