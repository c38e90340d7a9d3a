"""Editing: a span of a take is sampled again, between the poses before it and those after it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import PELVIS
from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.filming import scene_shots
from egotwin_demo.pipeline.generation.motion_generator import MotionGenerator
from egotwin_demo.pipeline.generation.refinement import refined
from egotwin_demo.pipeline.generation.sampled import Sampled
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.result import Result
from egotwin_demo.pipeline.scene_estimate import find_instances
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.pipeline.stored_state import keep_earlier, last_poses, reopened
from egotwin_demo.pipeline.take import Take
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.animation import Animation

_JOINED_POSES = 3  # that are met after the span, so that speed and acceleration go on as they were
_FADING_POSES = 8
_TRAVELS_M = 0.5


def edited(
    earlier: Take,
    span_s: tuple[float, float],
    request: Request,
    seed: int,
    is_filmed: bool,
    models: Models,
    folder: Path,
    phases: Phases,
) -> Result:
    state = keep_earlier(earlier, reopened(earlier, partial(find_instances, models)), folder)
    whole = state.animation
    first, last = _span(whole, *span_s)
    old, start = whole[first : last + _JOINED_POSES], replace(state, animation=last_poses(whole[: first + 1]))
    joins = _joins(old.motion, last - first) if last < len(whole) - 1 else ()
    sampled = _sampled(old, start, joins, request, seed, models, phases)
    new, notes = refined(sampled, start, request)
    motion = _spliced(
        whole.motion, _faded(old.motion, new.motion, last - first if joins else None), first + 1
    )
    state = replace(state, animation=replace(whole, motion=motion))
    outcomes = _outcomes(earlier.outcomes, sampled.outcomes, first / MOTION_FPS, last / MOTION_FPS)
    shots = scene_shots(state, request.fps, request.size) if is_filmed else None
    no_scene = ["The take has no scene, so only its motion was edited."] * (is_filmed and shots is None)
    return Result(state, shots, {*sampled.notes, *notes, *no_scene}, outcomes=outcomes)


def _span(whole: Animation, start_s: float, end_s: float) -> tuple[int, int]:
    """The poses on either side of it. The rest of the take depends on what was moved, so that has to stay."""
    first, last = round(start_s * MOTION_FPS), round(end_s * MOTION_FPS)
    if last >= len(whole):
        raise Refusal(f"The take lasts {(len(whole) - 1) / MOTION_FPS:g} s, so it has no second {end_s:g}.")
    world = whole.world[first : last + 1]
    moved = {key for key, Ts in world.displacements.items() if np.ptp(Ts, axis=0).max() > 1e-4}
    if (
        moved - set(world.holding[0])
        or (world.holding != world.holding[0]).any()
        or np.ptp(world.exposure) > 0
    ):
        raise Refusal(
            "In that span a hand takes, moves or switches something, which the rest of the take depends on; "
            "choose another span, or continue the take from its start."
        )
    return first, last


def _joins(old: Motion, last: int) -> tuple[Keyframe, ...]:
    """The poses after the span. A body that covered ground in it is also led along its old path."""
    name, places = "The pose after the span", old.pelvis * [1, np.nan, 1]
    travels = np.linalg.norm(np.ptp(old.pelvis[:, ::2], axis=0)) > _TRAVELS_M
    route = [Keyframe(index, "", PELVIS, places[index]) for index in range(12, last - 8, 12) if travels]
    return (*route, *(Keyframe(index, name, pose=old[index : index + 1]) for index in range(last, len(old))))


def _sampled(
    old: Animation,
    start: InitialState,
    joins: tuple[Keyframe, ...],
    request: Request,
    seed: int,
    models: Models,
    phases: Phases,
) -> Sampled:
    """As many poses as `old` has. A hand that carries something keeps its old path."""
    script = read_script(request.prompt, models)._replace(keyframes=joins, mimed=True)
    request = request.model_copy(update={"seconds": len(old) // 2 * 2 / MOTION_FPS})
    progress = phases.begin("Performing", 0.25, 0.6)
    return (
        MotionGenerator(models, script, request, seed, start, progress)
        .sample()
        ._replace(targets=Targets.of(old))
    )


def _faded(old: Motion, new: Motion, last: int | None) -> Motion:
    """The poses of `new` after its first and before `last`, fading from `old` and back to it."""
    poses = np.arange(1, last or len(new))
    from_ends = np.minimum(poses, last - poses if last else np.inf)
    share = rot.ease(from_ends / min(_FADING_POSES, len(poses) / 2))[:, None]
    old, new = old[poses], new[poses]
    pelvis = old.pelvis + share * (new.pelvis - old.pelvis)
    return Motion(pelvis, rot.slerp(old.Rs_parent_joint, new.Rs_parent_joint, share))


def _spliced(whole: Motion, new: Motion, first: int) -> Motion:
    """The fingers stay as they were."""
    joined = whole[:first].followed_by(new).followed_by(whole[first + len(new) :])
    return replace(joined, fingers=whole.fingers)


def _outcomes(old: list[Outcome], new: list[Outcome], start_s: float, end_s: float) -> list[Outcome]:
    within = [own.later(start_s)._replace(end=min(own.end + start_s, end_s)) for own in new]
    parts = [*(own.cut(0, start_s) for own in old), *within, *(own.cut(end_s, np.inf) for own in old)]
    return list(filter(None, parts))
