"""The video half of a window: a draft goes in, and what the DiT adds to it is kept as paint."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from einops import reduce
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.model.config import POSES_PER_FRAME, TIME_COMPRESSION
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.video_vae import VideoLatents, video_condition
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.pipeline.window import Window
from egotwin_demo.render.draft import render_draft
from egotwin_demo.sampling.asynchronous import motion_given
from egotwin_demo.sampling.sampler import denoise_along
from egotwin_demo.scene.paint import Paint

_BLOCK = 4
_SAME_VIEW_M, _SAME_VIEW_RADIANS = 0.3, np.radians(12)


def shows_more(Ts_world_camera: Float[Array, "new 4 4"], Ts_world_painted: Float[Array, "old 4 4"]) -> bool:
    """Whether any camera stands or looks apart from all those whose view is already painted."""
    new, old = Ts_world_camera[:, None, :3], Ts_world_painted[:, :3]
    near = np.linalg.norm(new[..., 3] - old[..., 3], axis=-1) < _SAME_VIEW_M
    aligned = (new[..., 2] * old[..., 2]).sum(-1) > np.cos(_SAME_VIEW_RADIANS)
    return not (near & aligned).any(1).all()


class Painter:
    """`filmed` has one pose for each frame of the window."""

    def __init__(self, models: Models, setting: Setting, filmed: Motion) -> None:
        self.models, self.scene, self.cameras = models, setting.scene, setting.cameras(filmed)
        self.pixels = render_draft(self.scene, Paint(), filmed, self.cameras, models.config.dit.video_pixels)
        with fast_precision(models.device):
            pixels = torch.from_numpy(self.pixels.copy())[None].to(models.device)
            self.draft = video_condition(models.config.dit, models.video_vae, pixels)

    def add_to(self, paint: Paint, video: VideoLatents, frames: int) -> None:
        # Both pass through the decoder, so that its own errors cancel. It is causal, so it can stop early.
        both = torch.cat([video, self.draft[:, :-1]])[:, :, : math.ceil((frames - 1) / TIME_COMPRESSION) + 1]
        with fast_precision(self.models.device):
            painted, plain = self.models.video_vae.decode(both)[:, :frames].clamp(0, 255)
        unknown = 1 - torch.from_numpy(self.pixels[:frames, ..., 3:].copy()).to(both.device) / 255
        weighted = torch.cat([(painted - plain) / 255 * unknown, unknown], dim=-1)
        # Paint is blurred over far more than a block of pixels.
        blocks = reduce(weighted, "t (h i) (w j) c -> t h w c", "sum", i=_BLOCK, j=_BLOCK).cpu().numpy()
        for camera, sums in zip(self.cameras, blocks, strict=False):
            paint.add(self.scene, camera, sums)


@torch.no_grad()
def paint_along(
    models: Models,
    request: Request,
    seed: int,
    setting: Setting,
    motion: Motion,
    progress: Callable[[float], None],
) -> Paint:
    """For a motion that is given: its latents stay clean while the video is denoised."""
    paint, generator, contacts = Paint(), torch.Generator().manual_seed(seed), detect_contacts(motion)
    for first in range(0, len(motion) - 1, WINDOW_POSES - 1):
        poses = np.minimum(first + np.arange(WINDOW_POSES), len(motion) - 1)
        part = motion[poses]
        painter = Painter(models, setting, part[::POSES_PER_FRAME])
        noise, given = Window(models, part, contacts[poses]).as_given(request, generator)
        path, on_step = (
            motion_given(request.steps_of(models.config), True),
            partial(progress, first / len(motion)),
        )
        sample = denoise_along(models.dit, noise, replace(given, draft=painter.draft), path, on_step)
        painter.add_to(paint, sample.video, (poses[-1] - first) // POSES_PER_FRAME + 1)
    return paint
