"""The networks that make a take, and which of them draws its first-person video."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS
from egotwin_demo.pipeline.filming import draft_frames, ego_frames
from egotwin_demo.pipeline.generation.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models, load_repainter
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.animation import Animation


@dataclass(frozen=True)
class Backend:
    """If it `draws`, ego.mp4 comes from the `repainter` or else from the DiT. Otherwise it is rendered."""

    models: Models
    repainter: Models | None
    draws: bool

    @property
    def video_models(self) -> Models:
        return self.repainter or self.models

    def before_repainting(self, request: Request) -> Request:
        """The steps and the shortcuts are the repainter's, where nearly all the time goes."""
        return request.model_copy(update={"steps": None, "fast": False}) if self.repainter else request

    def first_frames(self, state: InitialState, animation: Animation, size: int) -> list[Frame]:
        """The frame that a drawn video opens on, or none if the video is rendered."""
        side = max(self.video_models.config.dit.video_pixels, size)
        return list(ego_frames(state, animation[:1], side)) if self.draws else []

    def repainted(
        self,
        state: InitialState,
        animation: Animation,
        frames: list[Frame],
        request: Request,
        seed: int,
        progress: Callable[[float], None],
    ) -> Iterator[Frame]:
        """The frames of `animation` that come after `frames`, which it opens with."""
        assert self.repainter is not None
        filmed, pixels = animation[::POSES_PER_FRAME], self.repainter.config.dit.video_pixels
        return VideoWindowSampler(self.repainter, frames).repainting(
            lambda part: draft_frames(state, filmed[part], pixels), len(filmed), request, seed, progress
        )


def load_backend(request: Request) -> Backend:
    if not request.motion_only:
        renderer_name()  # so that a machine without OpenGL is told before the work, not after
    models = load_models(request.model, request.base_model, request.fast)
    if request.base_model and not (request.model == "cogvideox" or models.config.base_model):
        raise Refusal("That model has no use for a base model; leave it out, or use the model cogvideox.")
    makes_video = not request.motion_only and request.mode != "tv2m"
    repaints = makes_video and request.model == "cogvideox"
    draws = repaints or makes_video and not models.config.dit.anchor
    if draws and request.fps != VIDEO_FPS:
        raise Refusal(f"That model draws {VIDEO_FPS} frames a second; leave out fps.")
    return Backend(models, load_repainter(request.base_model, request.fast) if repaints else None, draws)
