"""T2VM: video and motion from a scene and words, or from where an earlier take ends."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.backend import Backend
from egotwin_demo.pipeline.filming import scene_shots
from egotwin_demo.pipeline.generation.ending import Ending
from egotwin_demo.pipeline.generation.motion_generator import MotionGenerator
from egotwin_demo.pipeline.generation.refinement import refined, straightening
from egotwin_demo.pipeline.generation.sampled import Sampled
from egotwin_demo.pipeline.generation.video_sampler import Frame
from egotwin_demo.pipeline.inputs import Inputs
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import LOOP, USUAL_SECONDS, Request
from egotwin_demo.pipeline.result import Result
from egotwin_demo.pipeline.script import Script, script_of
from egotwin_demo.pipeline.start import Start, continued_from, reconstructed, started_in
from egotwin_demo.scene.animation import Animation


def t2vm(request: Request, inputs: Inputs, backend: Backend, folder: Path, phases: Phases) -> Result:
    script = script_of(request.prompt, inputs.plan, inputs.keyframes, backend.models)
    if inputs.earlier:
        start = continued_from(inputs.earlier, request, backend, folder)
    else:
        scene = reconstructed(request, inputs, script, backend.models, folder, phases)
        start = started_in(scene, request, inputs, backend)
    ending = _ending(request, inputs, start)
    sampled = _sampled(script, start, ending, request, inputs.seed, backend, phases)
    animation, notes = refined(sampled, start.state, request, ending)
    drawn = _drawn(start, sampled, animation, request, inputs.seed, backend, phases)
    state = replace(start.state, animation=start.kept.followed_by(animation))
    return Result(
        state,
        None if request.motion_only else scene_shots(state, request.fps, request.size, drawn),
        {*start.notes, *sampled.notes, *notes},
        sampled.generated,
        [*start.outcomes, *(own.later(len(start.kept) / MOTION_FPS) for own in sampled.outcomes)],
        USUAL_SECONDS if len(animation) == request.poses else None,
    )


def _ending(request: Request, inputs: Inputs, start: Start) -> Ending | None:
    if request.end_pose != LOOP:
        return Ending(inputs.end) if inputs.end else None
    if len(start.kept):
        return Ending.loop(start.kept.motion)
    initial = start.state.animation.motion
    first = straightening(initial[-1:], start.state.crouch_m)
    return Ending(first, initial[-2:-1] or first, is_new=True)


def _sampled(
    script: Script,
    start: Start,
    ending: Ending | None,
    request: Request,
    seed: int,
    backend: Backend,
    phases: Phases,
) -> Sampled:
    frames = [] if backend.repainter else start.frames
    progress = phases.begin("Performing", 0.25, 0.9 if frames else 0.6)
    options = backend.before_repainting(request)
    return MotionGenerator(
        backend.models, script, options, seed, start.state, progress, frames, ending
    ).sample()


def _drawn(
    start: Start,
    sampled: Sampled,
    animation: Animation,
    request: Request,
    seed: int,
    backend: Backend,
    phases: Phases,
) -> Iterator[Frame] | None:
    """The take's frames, if a network draws them."""
    if not start.frames:
        return None
    opening = start.frames if len(start.kept) else start.frames[-1:]
    if not backend.repainter:
        return chain(opening, sampled.drawn)
    carried = start.state.animation[:-1]
    frames, whole = start.frames[-1 - len(carried) // POSES_PER_FRAME :], carried.followed_by(animation)
    return chain(opening, backend.repainted(start.state, whole, frames, request, seed, phases.filming()))
