"""TV2M: the body for a first-person video that is given."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, Motion, resampled
from egotwin_demo.body.skeleton import EYES_IN_HEAD
from egotwin_demo.formats.footage import Footage, import_footage
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.backend import Backend
from egotwin_demo.pipeline.filming import Shots
from egotwin_demo.pipeline.generation.head_conditioned import HeadConditionedGenerator
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.inputs import Inputs, short_input_notes
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.result import Result
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.pipeline.take import VIDEO
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import LEVEL_MOUNT
from egotwin_demo.tracking.camera_path import TrackedCamera, track_camera


def tv2m(request: Request, inputs: Inputs, backend: Backend, folder: Path, phases: Phases) -> Result:
    assert request.video is not None
    tracking = phases.begin("Tracking the camera", 0.03, 0.5)
    footage = import_footage(request.video, folder / VIDEO, request.seconds, on_wait=partial(tracking, 0))
    path = _tracked(footage, inputs.start, request.fov, backend.models, tracking)
    script = read_script(request.prompt, backend.models)
    heads = path.Ts_world_camera @ np.linalg.inv(LEVEL_MOUNT)
    generator = HeadConditionedGenerator(backend.models, request, inputs.seed, inputs.start, heads)
    motion = generator.follow(script, footage, phases.begin("Performing", 0.5, 0.6))
    return Result(
        InitialState(Animation.of(motion, path.lens.central_square.tan_x)),
        None if request.motion_only else _shots(footage, path, motion, request.fps, request.size),
        [*script.notes, *_tracking_notes(path), *short_input_notes(request, len(motion))],
    )


def _tracked(
    footage: Footage, start: Motion, fov: float | None, models: Models, progress: Callable[[float], None]
) -> TrackedCamera:
    """One camera for each pose, opening at the start pose's eyes."""
    count = (round(footage.seconds * MOTION_FPS) - 1) // POSES_PER_FRAME * POSES_PER_FRAME + 1
    eye_height_m = float(start.Ts_world_head[0, 1] @ np.append(EYES_IN_HEAD, 1))
    estimate = partial(models.estimate_geometry, quick=True)
    return track_camera(footage.frames, count, fov, eye_height_m, estimate, progress)


def _tracking_notes(path: TrackedCamera) -> list[str]:
    return [
        f"Tracking skipped a cut or a blur, first at {first:.1f} s; the path may be off from there."
        for first in path.lost_at_seconds[:1]
    ]


def _shots(footage: Footage, path: TrackedCamera, motion: Motion, fps: int, size: int) -> Shots:
    filmed, seconds = resampled(motion, MOTION_FPS, fps), np.arange(len(motion)) / MOTION_FPS
    cameras = rot.rigid_between(seconds, path.Ts_world_camera, np.arange(len(filmed)) / fps)
    animation = Animation.of(filmed, path.lens.central_square.tan_x)
    return Shots(footage.squares(size, fps), animation, cameras, fps, size)
