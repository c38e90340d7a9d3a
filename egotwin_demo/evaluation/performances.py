"""Asks a model for a take, as a user would."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.evaluation.evaluators import Video
from egotwin_demo.formats.photo import Photo
from egotwin_demo.model.config import POSES_PER_FRAME, WINDOW_FRAMES
from egotwin_demo.pipeline.filming import ego_frames
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.opening import Opening
from egotwin_demo.pipeline.performer import Performer
from egotwin_demo.pipeline.reel import Reel
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.setting import build_setting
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
        return Performer(self.models, self._request(prompt), seed, Opening(start)).perform()

    def take(self, prompt: str, start: Motion, photo: Picture, lens: Lens, seed: int) -> tuple[Motion, Video]:
        request = self._request(prompt).model_copy(update={"motion_only": False})
        if not self.models.config.dit.anchor:
            reel = Reel(self.models, [photo])
            motion = Performer(self.models, request, seed, Opening(start), reel=reel).perform()
            return motion, resized(np.array(reel.frames[:WINDOW_FRAMES]), len(photo))
        setting = build_setting(
            Photo(photo, None), self.models.estimate_geometry(photo, lens.fov_degrees), start
        )
        opening = Opening(start, setting)
        motion = Performer(self.models, request, seed, opening).perform()
        return motion, np.array(
            list(ego_frames(setting, opening.paint, motion[::POSES_PER_FRAME], len(photo)))
        )
