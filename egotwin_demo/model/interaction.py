"""The interaction mask: which video and motion tokens may attend to each other."""

import torch
from jaxtyping import Bool
from torch import Tensor

from egotwin_demo.model.config import DitConfig


def interaction_mask(config: DitConfig, device: torch.device) -> Bool[Tensor, "queries keys"]:
    """True where attention is allowed, over text, video and motion tokens in that order.

    An observation sees the action that led to it (forward dynamics). An action sees the
    observations before and after it (inverse dynamics). The first pose and frame see each other.
    """
    frames, rows, columns = config.token_grid
    observation = torch.arange(frames * rows * columns, device=device) // (rows * columns)
    leads_to = (torch.arange(config.motion_tokens, device=device) + 1) // 2
    steps_ahead = leads_to[None] - observation[:, None]

    video = slice(config.text_tokens, config.text_tokens + len(observation))
    motion = slice(video.stop, video.stop + len(leads_to))
    allowed = torch.ones(motion.stop, motion.stop, dtype=torch.bool, device=device)
    allowed[video, motion] = steps_ahead == 0
    allowed[motion, video] = ((steps_ahead == 0) | (steps_ahead == 1)).T
    return allowed
