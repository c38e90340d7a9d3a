"""From the sampled motion to the final one: planted feet, hands on their targets, and the gaze."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import kept_above_floor, landed, plant_feet
from egotwin_demo.body.hands import idle_fingers
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.reaching import crouched, leaning_to, with_arm_hanging, with_head_rotation, with_wrist
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import HEAD, SIDES
from egotwin_demo.planning.posture import gaze_rotations
from egotwin_demo.planning.targets import Targets

_GAZE_SHARE = 0.9  # the rest is the model's own head, with its bob and sway
_CALM_SHARE = 0.9
_STRAIGHTENING_S, _ZOOM_S = 1.1, 1.4


def grounded(before: Motion, motion: Motion, contacts: Bool[Array, "poses 4"] | None) -> Motion:
    """`motion` opens with its own version of `before`, and the result with the last pose of that.

    Without `contacts`, the feet are left as the model made them.
    """
    motion = motion if contacts is None else plant_feet(motion, contacts[: len(motion)])
    return kept_above_floor(eased_from(before, landed(motion)))


def on_targets(motion: Motion, targets: Targets, T_head_camera: Float[Array, "4 4"]) -> Motion:
    """The first pose stays as it is."""
    if not (targets.look_weight.any() or targets.reach_weight.any()):
        return motion
    refined = leaning_to(motion, targets.Ts_world_wrist[..., :3, 3], targets.reach_weight)
    looking = ndimage.gaussian_filter1d(targets.look_weight, 3, mode="nearest") * rot.ease(
        np.arange(len(motion)) / 10
    )
    gaze = gaze_rotations(targets, refined.positions[:, HEAD], T_head_camera)
    refined = with_head_rotation(refined, gaze, _GAZE_SHARE * looking)
    # The model mimes the words with an arm of its own choice, which may not be the one that is wanted.
    reaching = (targets.reach_weight * (targets.world.holding == "")).max(1)
    calm = ndimage.gaussian_filter1d(ndimage.maximum_filter1d(reaching, 25), 3) * looking
    for hand, side in enumerate(SIDES):
        refined = with_arm_hanging(refined, side, _CALM_SHARE * calm)
        refined = with_wrist(refined, side, targets.Ts_world_wrist[:, hand], targets.reach_weight[:, hand])
    refined = motion[:1].followed_by(refined[1:])
    idle = idle_fingers(refined)
    return replace(refined, fingers=idle + targets.reach_weight[..., None, None] * (targets.fingers - idle))


def straightening(motion: Motion, crouch_m: float) -> Motion:
    """Opens this much lower, and rises in the first second."""
    if crouch_m < 1e-3:
        return motion
    drops_m = crouch_m * (1 - rot.ease(np.arange(len(motion)) / MOTION_FPS / _STRAIGHTENING_S))
    return replace(crouched(motion, drops_m), fingers=motion.fingers)


def zoom(first: float, last: float, poses: int) -> Float[Array, " poses"]:
    """Lens tangents that ease from one to another as a take opens."""
    return first + (last - first) * rot.ease(np.arange(poses) / MOTION_FPS / _ZOOM_S)
