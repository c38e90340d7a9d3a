"""The video half of a window, for a model that follows a draft: a draft goes in, and frames come out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import WINDOW_POSES
from egotwin_demo.model.config import POSES_PER_FRAME, TIME_COMPRESSION, WINDOW_FRAMES
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.video_vae import VideoLatents, video_condition
from egotwin_demo.pipeline.generation.window import Window, window_rows
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.render.draft import render_draft
from egotwin_demo.sampling.asynchronous import motion_given
from egotwin_demo.sampling.sampler import denoise_along
from egotwin_demo.scene.animation import Animation

Frames = UInt8[Array, "frames size size 3"]


def draft_latents(models: Models, state: InitialState, animation: Animation) -> VideoLatents:
    """`animation` has a window's poses, or fewer. Its last frame fills the rest."""
    assert state.scene is not None
    filmed = animation[::POSES_PER_FRAME]
    frames = render_draft(state.scene, filmed, state.cameras(filmed.motion), models.config.dit.video_pixels)
    frames = frames[window_rows(0, len(frames), WINDOW_FRAMES)]
    with fast_precision(models.device):
        return video_condition(
            models.config.dit, models.video_vae, torch.from_numpy(frames)[None].to(models.device)
        )


def decoded_frames(models: Models, video: VideoLatents, frames: int) -> Frames:
    """The decoder is causal, so it stops at the last frame that is wanted."""
    with fast_precision(models.device):
        pixels = models.video_vae.decode(video[:, :, : math.ceil((frames - 1) / TIME_COMPRESSION) + 1])
    return pixels[0, :frames].round().clamp(0, 255).byte().cpu().numpy()


@torch.no_grad()
def generated_frames(
    models: Models, request: Request, seed: int, state: InitialState, progress: Callable[[float], None]
) -> Iterator[UInt8[Array, "size size 3"]]:
    """For all the poses of `state`, whose latents stay clean while the video is denoised."""
    animation, generator = state.animation, torch.Generator().manual_seed(seed)
    contacts, path = detect_contacts(animation.motion), motion_given(request.steps_of(models.config), True)
    for first in range(0, len(animation) - 1, WINDOW_POSES - 1):
        poses = window_rows(first, len(animation))
        noise, given = Window(models, animation.motion[poses], contacts[poses]).as_given(request, generator)
        given = replace(given, draft=draft_latents(models, state, animation[first : poses[-1] + 1]))
        sample = denoise_along(models.dit, noise, given, path, partial(progress, first / len(animation)))
        yield from decoded_frames(models, sample.video, (poses[-1] - first) // POSES_PER_FRAME + 1)[
            first > 0 :
        ]
