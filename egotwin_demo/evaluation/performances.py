"""Asks a model for a take, as a user would."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.evaluation.evaluators import Video
from egotwin_demo.model.config import POSES_PER_FRAME, WINDOW_FRAMES
from egotwin_demo.pipeline.filming import ego_frames
from egotwin_demo.pipeline.generation.motion_generator import MotionGenerator, generate_motion
from egotwin_demo.pipeline.generation.refinement import refined
from egotwin_demo.pipeline.initial_state import InitialState, photo_camera
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import USUAL_SECONDS, Request
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.pictures import resized

Picture = UInt8[Array, "size size 3"]


class Candidate:
    """A model under test, with the options of `Request` that differ from the defaults."""

    def __init__(self, models: Models, **options: Any) -> None:
        self.models, self.options = models, options

    def _request(self, prompt: str) -> Request:
        return Request(prompt=prompt, out=Path(), motion_only=True, **self.options)

    def motion(self, prompt: str, start: Motion, seed: int) -> Motion:
        state = InitialState.without_scene(start)
        return generate_motion(self.models, self._request(prompt), seed, state).motion

    def take(self, prompt: str, start: Motion, photo: Picture, lens: Lens, seed: int) -> tuple[Motion, Video]:
        request = self._request(prompt).model_copy(update={"motion_only": False})
        if not self.models.config.dit.anchor:
            state, script = InitialState.without_scene(start), read_script(prompt, self.models)
            sampled = MotionGenerator(self.models, script, request, seed, state, frames=[photo]).sample()
            first = resized(photo, self.models.config.dit.video_pixels)
            video = np.array([first, *sampled.drawn][:WINDOW_FRAMES])
            return refined(sampled, state, request)[0].motion, resized(video, len(photo))
        geometry = self.models.estimate_geometry(photo, lens.fov_degrees)
        state = InitialState.in_scene(
            scene_from_photo(photo, geometry, [], photo_camera(start, geometry.up_in_camera)), start
        )
        request = request.model_copy(update={"seconds": USUAL_SECONDS})
        animation = generate_motion(self.models, request, seed, state)
        return animation.motion, np.array(list(ego_frames(state, animation[::POSES_PER_FRAME], len(photo))))
