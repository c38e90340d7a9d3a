"""Fixed encodings of time and place, laid out as CogVideoX's are."""

import math
from functools import cache

import torch
from jaxtyping import Float, Real
from torch import Tensor

from egotwin_demo.model.config import DitConfig

Rotary = tuple[Float[Tensor, "tokens pairs"], Float[Tensor, "tokens pairs"]]


def _angles(positions: Real[Tensor, " n"], width: int) -> Float[Tensor, "n half"]:
    octaves = torch.arange(0, width, 2, device=positions.device) / width
    return positions[:, None] * (-math.log(10000) * octaves).exp()


def sinusoid(positions: Real[Tensor, " n"], width: int) -> Float[Tensor, "n width"]:
    angles = _angles(positions.float(), width)
    return torch.cat([angles.cos(), angles.sin()], dim=-1)


@cache
def motion_places(config: DitConfig, device: torch.device) -> Float[Tensor, "tokens width"]:
    return sinusoid(torch.arange(config.motion_tokens, device=device), config.motion_width)


@cache
def video_rotary(config: DitConfig, device: torch.device) -> Rotary:
    """3D RoPE: a quarter of each head for time, and three eighths each for row and column."""
    firsts = (0, config.first_row, config.first_column)
    axes = [
        first + torch.arange(n, device=device) for first, n in zip(firsts, config.token_grid, strict=True)
    ]
    grid = torch.meshgrid(*axes, indexing="ij")
    widths = [config.head_width // 8 * eighths for eighths in (2, 3, 3)]
    angles = torch.cat([_angles(g.flatten(), w) for g, w in zip(grid, widths, strict=True)], dim=-1)
    angles = torch.nn.functional.pad(angles, (0, 0, config.text_tokens, 0))  # text is not rotated
    return angles.cos(), angles.sin()


def rotated(
    x: Float[Tensor, "batch heads tokens width"], rotary: Rotary
) -> Float[Tensor, "batch heads tokens width"]:
    cos, sin = rotary
    even, odd = x.unflatten(-1, (-1, 2)).unbind(-1)
    return torch.stack([even * cos - odd * sin, odd * cos + even * sin], dim=-1).flatten(-2).to(x.dtype)
