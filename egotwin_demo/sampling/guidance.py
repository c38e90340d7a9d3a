"""Three-scale classifier-free guidance.

For one modality, with the other at noise level s, and T for pure noise:

    f(∅, T) + w_text·[f(c, T) - f(∅, T)] + w_other·[f(c, s) - f(c, T)]
"""

import torch
from torch import Tensor

from egotwin_demo.model.blocks import Tokens
from egotwin_demo.model.config import Scales
from egotwin_demo.model.dit import NOISIEST_DRAFTED, PURE_NOISE, Dit, Noisy, first_frame_only
from egotwin_demo.sampling.schedule import CLEAN


def _stacked(*inputs: Noisy) -> Noisy:
    return Noisy(*(torch.cat(parts) for parts in zip(*inputs, strict=True)))


def _combined(plain: Tensor, worded: Tensor, informed: Tensor, w_text: float, w_other: float) -> Tensor:
    return plain + w_text * (worded - plain) + w_other * (informed - worded)


def guided_v(
    dit: Dit, text: Tokens, motion: Noisy, motion_noise: Tensor, video: Noisy | None, scales: Scales
) -> tuple[Tensor, Tensor | None]:
    """Guided v for the motion, and for the video if there is one to denoise."""
    no_text = torch.zeros_like(text)
    if video is not None and dit.config.shared_timestep:
        # Such a model never saw one modality noisier than the other, so only the text can guide it.
        v_video, v_motion = dit(torch.cat([no_text, text]), _stacked(video, video), _stacked(motion, motion))
        return v_motion[:1].lerp(v_motion[1:], scales.text), v_video[:1].lerp(v_video[1:], scales.text)
    plain, worded = dit(torch.cat([no_text, text]), None, _stacked(motion, motion))[1].chunk(2)
    if video is None:
        return torch.lerp(plain, worded, scales.text), None

    undrafted = video._replace(condition=first_frame_only(video.condition))
    if int(video.t[0]) == CLEAN:
        given = undrafted if int(motion.t[0]) > NOISIEST_DRAFTED else video
        informed = dit(text, given, motion, motion_alone=True)[1]
        return _combined(plain, worded, informed, scales.text, scales.video), None

    unknown_motion = Noisy(motion_noise, torch.full_like(motion.t, PURE_NOISE), motion.condition)
    v_video, v_motion = dit(
        torch.cat([no_text, text, text]),
        _stacked(undrafted, undrafted, video),
        _stacked(unknown_motion, unknown_motion, motion),
    )
    informed = worded if int(video.t[0]) == PURE_NOISE else v_motion.chunk(3)[2]
    plain_video, worded_video, informed_video = v_video.chunk(3)
    return (
        _combined(plain, worded, informed, scales.text, scales.video),
        _combined(plain_video, worded_video, informed_video, scales.text, scales.motion),
    )
