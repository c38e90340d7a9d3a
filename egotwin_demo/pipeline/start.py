"""Where a take starts: in the request's scene or photo, or at a moment of an earlier take."""

import shutil
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.backend import Backend
from egotwin_demo.pipeline.filming import ego_frames
from egotwin_demo.pipeline.generation.refinement import straightening
from egotwin_demo.pipeline.generation.video_sampler import Frame
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.inputs import Inputs
from egotwin_demo.pipeline.missing import queries_for
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.reading import read_tasks
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_estimate import find_instances
from egotwin_demo.pipeline.scenes import given_scene, photo_scene
from egotwin_demo.pipeline.script import Script
from egotwin_demo.pipeline.stored_state import keep_earlier, keep_frames_of, last_poses, reopened
from egotwin_demo.pipeline.take import EGO_VIDEO, SCENE, Take
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.scene import Scene


@dataclass(frozen=True)
class Start:
    """`kept` has the poses that the take keeps of an earlier one, and `outcomes` their segments."""

    state: InitialState
    kept: Animation
    frames: list[Frame] = field(default_factory=list)  # up to the first new pose, for a video that is drawn
    outcomes: list[Outcome] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def reconstructed(
    request: Request, inputs: Inputs, script: Script, models: Models, folder: Path, phases: Phases
) -> Scene | None:
    """The request's scene, stored in the take. A photo is searched again for things that the words name."""
    photo, home = inputs.photo, folder / SCENE
    if request.scene:
        phases.reading_the_room()
        return given_scene(request.scene, home)
    if photo is None:
        return None
    build = partial(
        photo_scene,
        models,
        photo,
        inputs.start,
        request.fov,
        request.depth_model,
        home,
        phases.reading_the_room(),
    )
    scene = build()
    if photo.is_panorama or not (
        queries := queries_for(scene, read_tasks(script.parts, scene, request.target))
    ):
        return scene
    shutil.rmtree(home)
    return build(queries)


def started_in(scene: Scene | None, request: Request, inputs: Inputs, backend: Backend) -> Start:
    if scene is None:
        state = InitialState.without_scene(inputs.start)
        return Start(state, state.animation[:0])
    state = InitialState.in_scene(scene, inputs.start, request.start_at)
    bent = replace(state.animation, motion=straightening(state.animation.motion, state.crouch_m))
    return Start(
        state, state.animation[:0], backend.first_frames(state, bent, request.size), notes=scene.notes
    )


def _until(animation: Animation, seconds: float | None) -> Animation:
    """Cut at a frame of the video."""
    if seconds is None:
        return animation
    last = round(seconds * MOTION_FPS / POSES_PER_FRAME) * POSES_PER_FRAME
    if last > len(animation):
        length_s = (len(animation) - 1) / MOTION_FPS
        raise Refusal(f"The earlier take lasts {length_s:g} s, so it has no second {seconds:g}.")
    return animation[: last + 1]


def continued_from(earlier: Take, request: Request, backend: Backend, folder: Path) -> Start:
    """Also stores what the new take needs of the earlier one."""
    state = reopened(earlier, partial(find_instances, backend.models))
    if request.target and state.scene is None:
        raise Refusal("A target is a point of the photo, and the earlier take has none.")
    whole = _until(state.animation, request.continue_at)
    stored = whole if request.keep_earlier else last_poses(whole)
    state, frames = keep_earlier(earlier, replace(state, animation=stored), folder), []
    if backend.draws and state.scene is not None:
        if (earlier.folder / EGO_VIDEO).exists():
            frames = keep_frames_of(earlier, len(stored), len(whole), request.size, folder)
        else:
            frames = list(ego_frames(state, stored[::POSES_PER_FRAME], request.size))
    kept = whole[:-1] if request.keep_earlier else whole[:0]
    outcomes = [own.cut(0, len(kept) / MOTION_FPS) for own in earlier.outcomes]
    no_photo = state.scene is None and not request.motion_only
    notes = ("The earlier take has no photo, so only the motion was made.",) * no_photo
    return Start(
        replace(state, animation=last_poses(whole)), kept, frames, list(filter(None, outcomes)), notes
    )
