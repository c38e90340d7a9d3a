"""Three-scale classifier-free guidance.

For one modality, with the other at noise level s, and T for pure noise:

    f(∅, T) + w_text·[f(c, T) - f(∅, T)] + w_other·[f(c, s) - f(c, T)]

That is a weighted sum of three passes. The two modalities share the last, and one of no weight is not run.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from egotwin_demo.model.blocks import Tokens
from egotwin_demo.model.config import Scales
from egotwin_demo.model.dit import NOISIEST_DRAFTED, PURE_NOISE, Dit, Noisy, UpperLayers
from egotwin_demo.model.video_vae import first_frame_only
from egotwin_demo.sampling.schedule import CLEAN


class TextEmbeddings(NamedTuple):
    given: Tokens
    none: Tokens


class Pass(NamedTuple):
    text: Tokens
    video: Noisy | None
    motion: Noisy | None
    for_video: float = 0  # its weight in each guided v
    for_motion: float = 0


def guidance_passes(
    dit: Dit,
    words: TextEmbeddings,
    motion: Noisy | None,
    motion_noise: Tensor,
    video: Noisy | None,
    scales: Scales,
) -> list[Pass]:
    """A modality that is clean is given, and nothing is predicted for it."""
    plain, worded = 1 - scales.text, scales.text
    if video is None or motion is None or dit.config.shared_timestep:
        # A model with one timestep never saw one modality noisier than the other, so only text guides it.
        return [
            Pass(text, video, motion, weight * (video is not None), weight * (motion is not None))
            for text, weight in ((words.none, plain), (words.given, worded))
        ]
    t_video, t_motion = int(video.t[0]), int(motion.t[0])
    undrafted = video._replace(condition=first_frame_only(video.condition))
    passes, informed = [], Pass(words.given, video, motion)
    if t_video != CLEAN:
        unknown = Noisy(motion_noise, torch.full_like(motion.t, PURE_NOISE), motion.condition)
        w_text = 1 if dit.config.anchor else scales.text  # the words have had their say in the draft
        passes += [
            Pass(words.none, undrafted, unknown, for_video=1 - w_text),
            Pass(words.given, undrafted, unknown, for_video=w_text - scales.motion),
        ]
        informed = informed._replace(for_video=scales.motion)
    elif t_motion > NOISIEST_DRAFTED:
        informed = informed._replace(video=undrafted)
    if t_motion != CLEAN:
        seen = scales.video * (t_video != PURE_NOISE)
        passes += [
            Pass(words.none, None, motion, for_motion=plain),
            Pass(words.given, None, motion, for_motion=worded - seen),
        ]
        informed = informed._replace(for_motion=seen)
    return [*passes, informed]


def _stacked(inputs: list[Noisy | None]) -> Noisy | None:
    present = [noisy for noisy in inputs if noisy is not None]
    return Noisy(*(torch.cat(parts) for parts in zip(*present, strict=True))) if present else None


def guided_v(
    dit: Dit, passes: list[Pass], upper: UpperLayers | None = None
) -> tuple[Tensor | None, Tensor | None]:
    """For the video and for the motion. Passes with video make one batch, and those without another."""
    video_terms, motion_terms = [], []
    for with_video in (True, False):
        batch = [p for p in passes if (p.for_video or p.for_motion) and (p.video is not None) == with_video]
        if not batch:
            continue
        motion_alone = not any(p.for_video for p in batch)
        v_video, v_motion = dit(
            torch.cat([p.text for p in batch]),
            _stacked([p.video for p in batch]),
            _stacked([p.motion for p in batch]),
            motion_alone,
            None if motion_alone else upper,
        )
        video_terms += [p.for_video * v_video[row, None] for row, p in enumerate(batch) if p.for_video]
        motion_terms += [p.for_motion * v_motion[row, None] for row, p in enumerate(batch) if p.for_motion]
    v_video, v_motion = (
        torch.stack(terms).sum(0) if terms else None for terms in (video_terms, motion_terms)
    )
    return v_video, v_motion
