"""The interaction mask: which video and motion tokens may attend to each other."""

from functools import cache

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

from egotwin_demo.model.config import DitConfig

Heads = Float[Tensor, "batch heads _tokens head_width"]


def _action_before(frame: int) -> slice:
    """The motion tokens that lead to a latent frame. For the first, that is the first pose."""
    return slice(max(2 * frame - 1, 0), 2 * frame + 1)


def interaction_mask(config: DitConfig, device: torch.device) -> Bool[Tensor, "queries keys"]:
    """True where attention is allowed, over text, video and motion tokens in that order.

    An observation sees the action that led to it (forward dynamics). An action sees the
    observations before and after it (inverse dynamics). The first pose and frame see each other.
    """
    frames, rows, columns = config.token_grid
    leads_to = torch.zeros(frames, config.motion_tokens, dtype=torch.bool, device=device)
    for frame in range(frames):
        leads_to[frame, _action_before(frame)] = True
    beside = leads_to | F.pad(leads_to[1:], (0, 0, 0, 1))

    video = slice(config.text_tokens, config.text_tokens + frames * rows * columns)
    motion = slice(video.stop, video.stop + config.motion_tokens)
    allowed = torch.ones(motion.stop, motion.stop, dtype=torch.bool, device=device)
    allowed[video, motion] = leads_to.repeat_interleave(rows * columns, 0)
    allowed[motion, video] = beside.repeat_interleave(rows * columns, 0).T
    return allowed


@cache
def _motion_rows(config: DitConfig, device: torch.device) -> Bool[Tensor, "motion keys"]:
    return interaction_mask(config, torch.device("cpu"))[-config.motion_tokens :].to(device, copy=True)


def motion_attention(q_motion: Heads, k: Heads, v: Heads, config: DitConfig) -> Heads:
    return F.scaled_dot_product_attention(q_motion, k, v, _motion_rows(config, k.device))


def text_and_video_attention(q: Heads, k: Heads, v: Heads, config: DitConfig) -> Heads:
    """Under the mask, but with none passed, since any mask takes SDPA off its flash kernel.

    A frame's queries share one set of keys: all text and video, and one action. That action is
    written right behind the video's keys, so without gradients `k` and `v` are overwritten.
    """
    text, video = q.split([config.text_tokens, q.shape[2] - config.text_tokens], dim=2)
    attended, shared = [F.scaled_dot_product_attention(text, k, v)], q.shape[2]
    motion = [x[:, :, shared:].clone() for x in (k, v)]
    for frame, queries in enumerate(video.chunk(config.token_grid[0], dim=2)):
        seen = []
        for x, own in zip((k, v), motion, strict=True):
            action = own[:, :, _action_before(frame)]
            x = x[:, :, : shared + action.shape[2]]
            seen.append(x.clone() if torch.is_grad_enabled() else x)
            seen[-1][:, :, shared:] = action
        attended.append(F.scaled_dot_product_attention(queries, seen[0], seen[1]))
    return torch.cat([part.transpose(1, 2) for part in attended], dim=1).transpose(1, 2)
