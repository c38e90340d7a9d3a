"""TM2V: the video for a motion that is given."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.scene_folder import write_scene
from egotwin_demo.pipeline.backend import Backend
from egotwin_demo.pipeline.filming import scene_shots
from egotwin_demo.pipeline.generation.refinement import zoom
from egotwin_demo.pipeline.generation.video_branch import generated_frames
from egotwin_demo.pipeline.generation.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.pipeline.initial_state import InitialState, mount_for
from egotwin_demo.pipeline.inputs import Inputs, short_input_notes
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.result import Result
from egotwin_demo.pipeline.scene_cache import load_scene
from egotwin_demo.pipeline.scene_estimate import estimate_scene
from egotwin_demo.pipeline.scenes import picture_notes, scene_around
from egotwin_demo.pipeline.take import SCENE
from egotwin_demo.scene.animation import Animation, WorldTrack
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.scene import Scene


def tm2v(request: Request, inputs: Inputs, backend: Backend, folder: Path, phases: Phases) -> Result:
    assert inputs.motion is not None
    scene, notes = _reconstructed(request, inputs, backend.models, folder, phases)
    state = _placed(inputs.motion, scene, request.lens)
    generated = _generated(state, request, inputs.seed, backend, phases)
    drawn = _drawn(state, request, inputs.seed, backend, phases)
    shots = scene_shots(state, request.fps, request.size, drawn)
    return Result(state, shots, [*notes, *short_input_notes(request, len(inputs.motion))], generated)


def _reconstructed(
    request: Request, inputs: Inputs, models: Models, folder: Path, phases: Phases
) -> tuple[Scene, list[str]]:
    """The photo's scene with room for the motion, stored in the take. Also returns the notes on it."""
    assert inputs.photo is not None and inputs.motion is not None
    estimate = estimate_scene(
        models, inputs.photo, request.fov, request.depth_model, phases.reading_the_room()
    )
    notes = list(picture_notes(models, inputs.photo, estimate.geometry))
    scene, stretch = scene_around(inputs.photo, estimate, inputs.motion)
    write_scene(scene, folder / SCENE)
    if stretch > 1:
        notes.append(f"The room was made {stretch:.1f} times as deep, so that the motion fits in it.")
    return load_scene(folder / SCENE), notes


def _placed(motion: Motion, scene: Scene, lens_degrees: float | None) -> InitialState:
    """With the photo's camera on the head."""
    own = scene.lens.central_square.tan_x
    tangents = zoom(own, Lens.from_fov(lens_degrees).tan_x if lens_degrees else own, len(motion))
    facing_z = motion[:1].transformed(np.linalg.inv(start_frame(motion)))
    animation = Animation(motion, WorldTrack.still(len(motion)), tangents)
    return InitialState(animation, scene, mount_for(facing_z, scene.T_world_camera[1, :3]))


def _generated(
    state: InitialState, request: Request, seed: int, backend: Backend, phases: Phases
) -> list[Frame]:
    """The video branch's own frames, if it follows a draft."""
    if not backend.models.config.dit.anchor:
        return []
    progress = phases.begin("Generating video", 0.25, 0.6)
    return list(generated_frames(backend.models, backend.before_repainting(request), seed, state, progress))


def _drawn(
    state: InitialState, request: Request, seed: int, backend: Backend, phases: Phases
) -> Iterator[Frame] | None:
    """The take's frames, if a network draws them."""
    if not (first := backend.first_frames(state, state.animation, request.size)):
        return None
    if backend.repainter:
        return chain(first, backend.repainted(state, state.animation, first, request, seed, phases.filming()))
    sampler, progress = VideoWindowSampler(backend.models, first), phases.begin("Filming", 0.25, 1)
    return chain(first, sampler.along(state.animation.motion, request, seed, progress))
