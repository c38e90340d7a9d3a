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
from egotwin_demo.body.seams import eased_from, eased_into
from egotwin_demo.body.skeleton import HEAD, SIDES
from egotwin_demo.pipeline.generation.ending import Ending
from egotwin_demo.pipeline.generation.sampled import Sampled
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.request import Request
from egotwin_demo.planning.posture import gaze_rotations
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens

_GAZE_SHARE = 0.9  # the rest is the model's own head, with its bob and sway
_CALM_SHARE = 0.9
_STRAIGHTENING_S, _ZOOM_S = 1.1, 1.4
_HANDLING_LENS = Lens.from_fov(78)  # through a photo's own lens, a hand and a door do not fit in one view


def refined(
    sampled: Sampled, state: InitialState, request: Request, ending: Ending | None = None
) -> tuple[Animation, list[str]]:
    """The animation opens with the last initial pose. Also returns notes on what it could not meet."""
    targets, before, notes = sampled.targets, state.animation.motion, []
    contacts = None if request.free_feet else sampled.contacts
    if ending is None:
        motion = planted(before, sampled.motion, contacts)[: len(targets)]
    else:
        motion = sampled.motion[: len(before) - 1 + len(targets)]
        last = ending.placed(motion[-1:])
        if ending.loops and not np.allclose(last.positions, ending.pose.positions, atol=1e-3):
            notes.append("The body ends in another place or heading, so the pose loops but not the view.")
        # Planting the feet moves the legs, so the little that it undoes is made up again.
        motion = eased_into(planted(before, eased_into(motion, last), contacts), last)
    motion = on_targets(straightening(motion, state.crouch_m), targets, state.T_head_camera)
    if targets.reach_weight.any() and motion.fingers is not None and before.fingers is not None:
        motion = before[-1:].followed_by(motion[1:])
    first = float(state.animation.lens_tangents[-1])
    widest = max(first, _HANDLING_LENS.tan_x) if targets.reach_weight.any() else first
    tangent = Lens.from_fov(request.lens).tan_x if request.lens else widest
    return Animation(motion, targets.world, zoom(first, tangent, len(motion))), notes


def planted(before: Motion, motion: Motion, contacts: Bool[Array, "poses 4"] | None) -> Motion:
    """`motion` opens with its own version of `before`, and the result with the last pose of that.

    Without `contacts`, the feet are left as the model made them.
    """
    motion = motion if contacts is None else plant_feet(motion, contacts[: len(motion)])
    return kept_above_floor(eased_from(before, landed(motion)))


def on_targets(motion: Motion, targets: Targets, T_head_camera: Float[Array, "4 4"]) -> Motion:
    """The first pose stays as it is."""
    if not (targets.look_weight.any() or targets.reach_weight.any()):
        return motion
    posed = leaning_to(motion, targets.Ts_world_wrist[..., :3, 3], targets.reach_weight)
    looking = ndimage.gaussian_filter1d(targets.look_weight, 3, mode="nearest") * rot.ease(
        np.arange(len(motion)) / 10
    )
    gaze = gaze_rotations(targets, posed.positions[:, HEAD], T_head_camera)
    posed = with_head_rotation(posed, gaze, _GAZE_SHARE * looking)
    # The model mimes the words with an arm of its own choice, which may not be the one that is wanted.
    reaching = (targets.reach_weight * (targets.world.holding == "")).max(1)
    calm = ndimage.gaussian_filter1d(ndimage.maximum_filter1d(reaching, 25), 3) * looking
    for hand, side in enumerate(SIDES):
        posed = with_arm_hanging(posed, side, _CALM_SHARE * calm)
        posed = with_wrist(posed, side, targets.Ts_world_wrist[:, hand], targets.reach_weight[:, hand])
    posed = motion[:1].followed_by(posed[1:])
    idle = idle_fingers(posed)
    return replace(posed, fingers=idle + targets.reach_weight[..., None, None] * (targets.fingers - idle))


def straightening(motion: Motion, crouch_m: float) -> Motion:
    """Opens this much lower, and rises in the first second."""
    if crouch_m < 1e-3:
        return motion
    drops_m = crouch_m * (1 - rot.ease(np.arange(len(motion)) / MOTION_FPS / _STRAIGHTENING_S))
    return replace(crouched(motion, drops_m), fingers=motion.fingers)


def zoom(first: float, last: float, poses: int) -> Float[Array, " poses"]:
    """Lens tangents that ease from one to another as a take opens."""
    return first + (last - first) * rot.ease(np.arange(poses) / MOTION_FPS / _ZOOM_S)
