"""Makes rendered photos look less rendered. Everything stays on the device, as a CUDA graph needs."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.scene.depth_net import Pictures


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Float[Tensor, "batch channels 1 1"]:
    return low + (high - low) * torch.rand(len(like), channels, 1, 1, device=like.device)


def _sometimes(like: Tensor, chance: float, most: float) -> Float[Tensor, "batch 1 1 1"]:
    return _uniform(like, 0, most) * (_uniform(like, 0, 1) < chance)


def _smoothed(maps: Tensor, pixels: int) -> Tensor:
    coarse = F.avg_pool2d(F.avg_pool2d(maps, pixels), 3, 1, 1, count_include_pad=False)
    return F.interpolate(coarse, maps.shape[2:], mode="bilinear")


def relit(
    pictures: Pictures,
    depth: Float[Tensor, "batch rows columns"],
    normals: Float[Tensor, "batch 3 rows columns"],
) -> Pictures:
    """Adds light from a random side and shade in hollows, so that a place is never lit the same twice."""
    light = F.normalize(_uniform(normals, -1, 1, 3), dim=1)
    shading = (normals * light).sum(1, keepdim=True) * _sometimes(normals, 0.6, 0.3)
    log_depth = depth[:, None].log()
    hollow = (log_depth - _smoothed(log_depth, 4)).clamp(0, 0.04)
    gain = (shading - hollow * _sometimes(normals, 0.3, 5)).exp()
    return (pictures * F.interpolate(gain, pictures.shape[2:], mode="bilinear")).clamp(0, 1)


def photographed(pictures: Pictures) -> Pictures:
    """Reflections and uneven light, then a lens's blur and glare, and a camera's exposure, tone and noise."""

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return _uniform(pictures, low, high, channels)

    def blurred(rows: int, columns: int) -> Tensor:
        return F.avg_pool2d(pictures, (rows, columns), 1, (rows // 2, columns // 2), count_include_pad=False)

    def patchy(channels: int, cells: int) -> Tensor:
        noise = torch.randn(len(pictures), channels, cells, cells, device=pictures.device)
        return F.interpolate(noise, pictures.shape[2:], mode="bicubic")

    other = pictures.roll(1, 0).flip(2)
    pictures = (
        pictures + (other - _smoothed(other, 14)) * _sometimes(pictures, 0.25, 0.3) * patchy(1, 4).relu()
    )
    uneven = patchy(1, 5) * uniform(0, 0.2) + patchy(3, 3) * uniform(0, 0.04)
    pictures = pictures * (uneven + patchy(1, 24) * _sometimes(pictures, 0.4, 0.05)).exp()
    pictures = pictures.lerp(blurred(1, 9), _sometimes(pictures, 0.12, 1.5).clamp_max(1))
    pictures = pictures.lerp(blurred(5, 5), uniform(-0.9, 1.1).clamp_max(1))
    pictures = pictures + _smoothed((pictures - 0.75).relu(), 14) * _sometimes(pictures, 0.4, 1.5)
    pictures = pictures + (pictures - _smoothed(pictures, 14)) * _sometimes(pictures, 0.4, 0.6)
    pictures = pictures.mean(1, keepdim=True).lerp(pictures, uniform(0.3, 1.5)).clamp(1e-3, 1)
    exposure = (uniform(0.35, 0.7) / pictures.mean((1, 2, 3), keepdim=True)) ** uniform(0.2, 1)
    warmth = _sometimes(pictures, 0.4, 0.22)
    balance = torch.cat([1 + warmth / 2, torch.ones_like(warmth), 1 - warmth], 1) * uniform(0.93, 1.07, 3)
    pictures = (pictures * exposure) ** uniform(0.75, 1.7) * uniform(0.9, 1.3) * balance
    return (pictures + torch.randn_like(pictures) * uniform(0, 0.17) ** 2).clamp(0, 1)
