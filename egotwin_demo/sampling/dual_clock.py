"""Time-to-Move's dual clock: a video model follows a crude video, for longer where that is known."""

from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.model.dit import PURE_NOISE
from egotwin_demo.model.video_vae import VideoLatents
from egotwin_demo.sampling.asynchronous import TimestepPair, lockstep
from egotwin_demo.sampling.schedule import CLEAN, Timesteps, add_noise

# Steps 4 and 9 of 50, its authors' setting for CogVideoX.
_LOOSE, _TIGHT = 919, 819


class Hold(NamedTuple):
    """Each latent is the reference under one fixed noise, down to its own timestep, and free after that."""

    reference: VideoLatents
    noise: VideoLatents
    down_to: Int[Tensor, "1 1 time #rows #columns"]

    def noised(self, t: Timesteps) -> VideoLatents:
        return add_noise(self.reference, self.noise, t)[0]

    def on(self, video: VideoLatents, t: Timesteps) -> VideoLatents:
        return torch.where(t >= self.down_to, self.noised(t), video)


def hold_of(reference: VideoLatents, noise: VideoLatents, known: VideoLatents | None, carried: int) -> Hold:
    """`known` is the share of each latent that the draft knows. `carried` frames stay to the end."""
    known = torch.zeros_like(reference[:, :1]) if known is None else known
    down_to = torch.where(known > 0.5, _TIGHT, PURE_NOISE + 1)
    if carried > 1:  # one frame alone is the model's own condition
        down_to[:, :, : (carried - 1) // TIME_COMPRESSION + 1] = CLEAN
    return Hold(reference, noise, down_to)


def from_the_draft(steps: int) -> list[TimestepPair]:
    """The usual path, entered part of the way down."""
    return [TimestepPair(CLEAN, t) for t in (_LOOSE, *(t for _, t in lockstep(steps) if t < _LOOSE))]
