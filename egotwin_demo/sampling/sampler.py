"""The one denoising loop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from egotwin_demo.model.blocks import Tokens
from egotwin_demo.model.config import DitConfig, Scales
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.dit import Dit, Noisy
from egotwin_demo.model.motion_vae import MotionLatents
from egotwin_demo.model.video_vae import VideoLatents
from egotwin_demo.sampling.guidance import guided_v
from egotwin_demo.sampling.paths import Clocks
from egotwin_demo.sampling.schedule import denoise, v_towards


@dataclass(frozen=True)
class Sample:
    motion: MotionLatents
    video: VideoLatents
    motion_noise: MotionLatents
    clean_motion: MotionLatents  # the present estimate

    @classmethod
    def noise(cls, config: DitConfig, generator: torch.Generator, device: torch.device) -> "Sample":
        """Drawn on the CPU, so that a seed starts the same on any device."""
        motion = torch.randn(1, config.motion_tokens, config.motion_channels, generator=generator).to(device)
        video = torch.randn(1, config.video_channels, *config.latent_grid, generator=generator).to(device)
        return cls(motion, video, motion, motion)


@dataclass(frozen=True)
class Conditions:
    text: Tokens
    known: Tensor
    scales: Scales
    first_latents: MotionLatents | None = None  # of poses that are given, and kept as they are
    draft: VideoLatents | None = None  # without one, only the motion is denoised


@torch.no_grad()
def denoise_along(
    dit: Dit, sample: Sample, given: Conditions, path: list[Clocks], on_step: Callable[[], None]
) -> Sample:
    device = sample.motion.device
    with fast_precision(device):
        for now, then in pairwise(path):
            t_motion, t_video, next_motion, next_video = torch.tensor([*now, *then], device=device)[:, None]
            video = None if given.draft is None else Noisy(sample.video, t_video, given.draft)
            motion = Noisy(sample.motion, t_motion, given.known)
            v_motion, v_video = guided_v(dit, given.text, motion, sample.motion_noise, video, given.scales)
            if given.first_latents is not None:
                first = np.s_[:, : given.first_latents.shape[1]]
                v_motion[first] = v_towards(given.first_latents, sample.motion[first], t_motion)
            latents, clean = denoise(sample.motion, v_motion, t_motion, next_motion)
            sample = replace(sample, motion=latents, clean_motion=clean)
            if v_video is not None:
                sample = replace(sample, video=denoise(sample.video, v_video, t_video, next_video)[0])
            on_step()
    return sample
