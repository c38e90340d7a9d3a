"""The one denoising loop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from egotwin_demo.model.config import DitConfig, Scales
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.dit import Dit, Noisy, UpperLayers
from egotwin_demo.model.motion_vae import MotionLatents
from egotwin_demo.model.video_vae import VideoLatents
from egotwin_demo.sampling.asynchronous import TimestepPair
from egotwin_demo.sampling.dual_clock import Hold
from egotwin_demo.sampling.guidance import TextEmbeddings, guidance_passes, guided_v
from egotwin_demo.sampling.keyframe_guidance import KeyframeGuide
from egotwin_demo.sampling.schedule import CLEAN, clean_from, denoise, v_towards
from egotwin_demo.sampling.shortcuts import EXACT, Shortcuts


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
    words: TextEmbeddings
    constraints: Tensor | None  # without them, only the video is denoised
    scales: Scales
    first_latents: MotionLatents | None = None  # of poses that are given, and kept as they are
    draft: VideoLatents | None = None  # without one, only the motion is denoised
    hold: Hold | None = None
    shortcuts: Shortcuts = EXACT
    guide: KeyframeGuide | None = None


@torch.no_grad()
def denoise_along(
    dit: Dit, sample: Sample, given: Conditions, path: list[TimestepPair], on_step: Callable[[], None]
) -> Sample:
    device, shortcuts = sample.motion.device, given.shortcuts
    upper, last_motion, last_video = UpperLayers(), None, None
    with fast_precision(device):
        for step, (now, then) in enumerate(pairwise(path)):
            t_motion, t_video, next_motion, next_video = torch.tensor([*now, *then], device=device)[:, None]
            video = None if given.draft is None else Noisy(sample.video, t_video, given.draft)
            motion = None if given.constraints is None else Noisy(sample.motion, t_motion, given.constraints)
            guided = (now.motion if video is None else max(now)) > shortcuts.guided_above
            scales = given.scales if guided else Scales(1, 1, 1)
            upper.reuse = shortcuts.reuses_upper_layers(step, now.video)
            passes = guidance_passes(dit, given.words, motion, sample.motion_noise, video, scales)
            v_video, v_motion = guided_v(dit, passes, upper)
            if not shortcuts.second_order:
                last_motion = last_video = None
            if v_motion is not None and now.motion != CLEAN:
                if given.first_latents is not None:
                    first = np.s_[:, : given.first_latents.shape[1]]
                    v_motion[first] = v_towards(given.first_latents, sample.motion[first], t_motion)
                if given.guide is not None:
                    kept = 0 if given.first_latents is None else given.first_latents.shape[1]
                    clean = clean_from(sample.motion, v_motion, t_motion)
                    clean = given.guide(clean, kept, now.motion, then.motion == CLEAN)
                    v_motion = v_towards(clean, sample.motion, t_motion)
                latents, last_motion = denoise(sample.motion, v_motion, t_motion, next_motion, last_motion)
                sample = replace(sample, motion=latents, clean_motion=last_motion.clean)
            if v_video is not None and now.video != CLEAN:
                latents, last_video = denoise(sample.video, v_video, t_video, next_video, last_video)
                sample = replace(sample, video=given.hold.on(latents, next_video) if given.hold else latents)
            on_step()
    return sample
