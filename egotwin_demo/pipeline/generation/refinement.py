"""From the sampled motion to the final one: planted feet, hands on their targets, and the gaze."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import kept_above_floor, landed, plant_feet
from egotwin_demo.body.hands import idle_fingers
from egotwin_demo.body.keyframe_ik import through_keyframes
from egotwin_demo.body.keyframes import Keyframe, placed_along
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.reaching import crouched, leaning_to, with_arm_hanging, with_head_rotation, with_wrist
from egotwin_demo.body.seams import eased_from, eased_into
from egotwin_demo.body.skeleton import ANKLES, HEAD, SIDES
from egotwin_demo.body.tremor import smoothed_near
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
_FARTHEST_IK_M = 0.35
_NOTED_M, _NOTED_RAW_M, _NOTED_DEGREES = 0.02, 0.1, 10  # misses of a keyframe that get a note
_HANDLING_LENS = Lens.from_fov(78)  # through a photo's own lens, a hand and a door do not fit in one view


def refined(
    sampled: Sampled, state: InitialState, request: Request, ending: Ending | None = None
) -> tuple[Animation, list[str]]:
    """The animation opens with the last initial pose. Also returns notes on what it could not meet."""
    targets, before, T_head_camera = sampled.targets, state.animation.motion, state.T_head_camera
    contacts, notes = None if request.free_feet else sampled.contacts, []
    motion = sampled.motion[: len(before) - 1 + len(targets)]
    if (
        ending
        and ending.loops
        and not np.allclose(ending.placed(motion[-1:]).positions[-1], ending.pose.positions, atol=1e-3)
    ):
        notes.append("The body ends in another place or heading, so the pose loops but not the view.")
    if request.raw:
        motion = motion[len(before) - 1 :]
    else:
        moments = [key.index for key in sampled.keyframes] + [len(targets) - 1] * bool(ending)
        calm = smoothed_near(sampled.motion, np.add(moments, len(before) - 1)) if moments else sampled.motion
        motion = (
            _to_the_end(before, calm[: len(motion)], contacts, ending)
            if ending
            else planted(before, calm, contacts)
        )
        motion = on_targets(straightening(motion[: len(targets)], state.crouch_m), targets, T_head_camera)
        motion = on_keyframes(motion, sampled.keyframes, targets, T_head_camera)
    notes += _missed(motion, sampled.keyframes, T_head_camera, request.raw)
    if targets.reach_weight.any() and motion.fingers is not None and before.fingers is not None:
        motion = before[-1:].followed_by(motion[1:])
    first = float(state.animation.lens_tangents[-1])
    widest = max(first, _HANDLING_LENS.tan_x) if targets.reach_weight.any() else first
    tangent = Lens.from_fov(request.lens).tan_x if request.lens else widest
    return Animation(motion, targets.world, zoom(first, tangent, len(motion))), notes


def _to_the_end(
    before: Motion, motion: Motion, contacts: Bool[Array, "poses 4"] | None, ending: Ending
) -> Motion:
    """As `planted`, and blended into the end pose."""
    reached = motion[-1:]
    motion = planted(before, eased_into(motion, ending.placed(reached)), contacts)
    if ending.is_new:
        opening = Ending.loop(motion)
        assert opening.before is not None
        turns = opening.pose.Rs_parent_joint.mT @ opening.before.Rs_parent_joint
        step = opening.before.pelvis - opening.pose.pelvis
        ending = replace(
            ending, before=Motion(ending.pose.pelvis + step, ending.pose.Rs_parent_joint @ turns)
        )
    # Planting the feet moves the legs, so the little that it undoes is made up again.
    return eased_into(motion, ending.placed(reached))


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


def on_keyframes(
    motion: Motion, keyframes: Sequence[Keyframe], targets: Targets, T_head_camera: Float[Array, "4 4"]
) -> Motion:
    """Those out of reach are left as the model made them. A hand that works on something stays on it."""
    keys = [key for key in placed_along(motion, keyframes) if key.name and key.index < len(motion)]
    keys = [key for key in keys if key.position is None or key.miss(motion, T_head_camera) < _FARTHEST_IK_M]
    if not keys:
        return motion
    posed = through_keyframes(motion, keys, T_head_camera)
    met = [key for key in keys if key.position is None or _meets(posed, motion, key, T_head_camera)]
    if len(met) < len(keys):
        posed = through_keyframes(motion, met, T_head_camera)
    for hand, side in enumerate(SIDES):
        if (weights := targets.reach_weight[:, hand] ** 2).any():
            posed = with_wrist(posed, side, targets.Ts_world_wrist[:, hand], weights)
    return replace(motion[:1].followed_by(posed[1:]), fingers=motion.fingers)


def _meets(posed: Motion, motion: Motion, key: Keyframe, T_head_camera: Float[Array, "4 4"]) -> bool:
    """Without lifting the whole body off its feet."""
    rise_m = (posed.positions[key.index, ANKLES, 1] - motion.positions[key.index, ANKLES, 1]).min()
    return key.miss(posed, T_head_camera) < _NOTED_RAW_M and rise_m < _NOTED_M


def _missed(
    motion: Motion, keyframes: Sequence[Keyframe], T_head_camera: Float[Array, "4 4"], raw: bool
) -> Iterator[str]:
    for key in filter(lambda key: key.name, placed_along(motion, keyframes)):
        if key.index >= len(motion):
            yield f"{key.name} comes after the end; make the take longer."
        elif key.look_at is not None:
            if (degrees := np.degrees(key.miss(motion, T_head_camera))) > _NOTED_DEGREES:
                yield f"{key.name} was missed by {degrees:.0f}°."
        elif (miss_m := key.miss(motion, T_head_camera)) > (_NOTED_RAW_M if raw else _NOTED_M):
            yield f"{key.name} was missed by {100 * miss_m:.0f} cm; it may be out of reach at that time."


def straightening(motion: Motion, crouch_m: float) -> Motion:
    """Opens this much lower, and rises in the first second."""
    if crouch_m < 1e-3:
        return motion
    drops_m = crouch_m * (1 - rot.ease(np.arange(len(motion)) / MOTION_FPS / _STRAIGHTENING_S))
    return replace(crouched(motion, drops_m), fingers=motion.fingers)


def zoom(first: float, last: float, poses: int) -> Float[Array, " poses"]:
    """Lens tangents that ease from one to another as a take opens."""
    return first + (last - first) * rot.ease(np.arange(poses) / MOTION_FPS / _ZOOM_S)
