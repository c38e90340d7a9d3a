"""The depth network's loss, on photos roughened to look less rendered."""

from collections import deque
from itertools import count
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.scene.depth_net import OUTPUT_PER_PATCH, PATCH, Backbone, DepthHead, Patches, Pictures
from egotwin_demo.training.diffusion import draw_rows
from egotwin_demo.training.loop import Losses

Maps = Float[Tensor, "batch rows columns"]
# The share of a square photo that is cut from the top and bottom, and from each side.
_FRAMINGS = ((1 / 8, 0), (1 / 8, 0), (5 / 24, 0), (0, 1 / 8))
_POOL = 900


class _Example(NamedTuple):
    pictures: Pictures
    patches: Patches
    depth: Maps
    up: Float[Tensor, "batch 3"]
    tan: Float[Tensor, " batch"]


class DepthLosses:
    """With `thrifty`, photos are smaller and one backbone pass serves several steps, as a CPU needs."""

    def __init__(
        self, backbone: Backbone, head: DepthHead, data: dict[str, Tensor], batch: int, thrifty: bool
    ):
        self.backbone, self.head, self.data = backbone, head, data
        self.each, self.thrifty = max(batch // len(_FRAMINGS), 1), thrifty
        self.pools: list[deque[_Example]] = [deque(maxlen=_POOL) for _ in _FRAMINGS]
        self.steps = count()

    def __call__(self) -> Losses:
        total: Losses = {}
        refreshed = next(self.steps) % len(_FRAMINGS)
        for index, (framing, pool) in enumerate(zip(_FRAMINGS, self.pools, strict=True)):
            if self.thrifty:
                if index == refreshed or not pool:
                    pool.extend(self._fresh(*framing, 1, 24) for _ in range(self.each))
                drawn = [pool[row] for row in torch.randint(len(pool), (self.each,))]
                example = _Example(*(torch.cat(parts) for parts in zip(*drawn, strict=True)))
            else:
                example = self._fresh(*framing, self.each, 32)
            for name, value in _losses(self.head, *example).items():
                total[name] = total.get(name, 0) + value / len(_FRAMINGS)
        return total

    def _fresh(self, top: float, side: float, photos: int, across: int) -> _Example:
        def framed(maps: Tensor, unit: int, mode: str) -> Tensor:
            size, rows, columns = across * unit, round(top * across) * unit, round(side * across) * unit
            return F.interpolate(maps, size, mode=mode)[..., rows : size - rows, columns : size - columns]

        data, picked = self.data, draw_rows(photos, self.data["tan"])
        pictures = _roughened(framed(data["photo"][picked].permute(0, 3, 1, 2) / 255, PATCH, "bilinear"))
        depth = framed(data["depth"][picked, None].float(), OUTPUT_PER_PATCH, "nearest-exact")[:, 0]
        patches = self.backbone(pictures).bfloat16()
        return _Example(pictures.bfloat16(), patches, depth, data["up"][picked], data["tan"][picked])


def _roughened(pictures: Pictures) -> Pictures:
    def random(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(pictures), channels, 1, 1, device=pictures.device)

    blurred = F.avg_pool2d(pictures, 5, 1, 2, count_include_pad=False)
    pictures = pictures.lerp(blurred, random(-0.8, 1.2).clamp_max(1))
    pictures = pictures.mean(1, keepdim=True).lerp(pictures, random(0.3, 1.7)).clamp(1e-3, 1)
    patchy = F.interpolate(torch.randn_like(pictures[:, :1, :5, :5]), pictures.shape[2:], mode="bicubic")
    pictures = pictures ** random(0.7, 1.6) * random(0.8, 1.3) * random(0.92, 1.08, 3)
    noise = torch.randn_like(pictures) * random(0, 0.17) ** 2
    return (pictures * (1 + patchy * random(0, 0.15)) + noise).clamp(0, 1)


def _points(depth: Maps, tan: Tensor) -> Float[Tensor, "batch rows columns 3"]:
    rows, columns = depth.shape[1:]
    y, x = ((torch.arange(n, device=tan.device) * 2 + 1 - n) / max(rows, columns) for n in (rows, columns))
    scaled = depth * tan[:, None, None]
    return torch.stack([x * scaled, -y[:, None] * scaled, -depth], dim=-1)


def _normals(points: Tensor, step: int) -> Tensor:
    corner = points[:, :-step, :-step]
    across, down = points[:, :-step, step:] - corner, points[:, step:, :-step] - corner
    return F.normalize(torch.linalg.cross(across, down), dim=-1, eps=1e-8)


def _losses(
    head: DepthHead, pictures: Pictures, patches: Patches, depth: Maps, up: Tensor, tan: Tensor
) -> Losses:
    lens_hidden = torch.rand_like(tan) < 0.25
    predicted = head(pictures.float(), patches.float(), tan * ~lens_hidden)
    rendered = depth[:, 0, 0] > 0
    depth = depth.clamp_min(0.05)

    def mean(errors: Tensor) -> Tensor:
        return (errors.flatten(1).mean(1) * rendered).mean()

    error = predicted.log_depth - depth.log()
    shape_error = error - error.mean((1, 2), keepdim=True)
    slopes = sum(mean(error[:, ::s, ::s].diff(dim=axis).abs()) for s in (1, 2, 4, 8) for axis in (1, 2))
    points = _points(depth, tan)
    ours = _points(predicted.log_depth.clamp(-4, 5).exp(), tan)
    # Normals are what keeps walls flat.
    tilt = sum(mean(1 - (_normals(ours, s) * _normals(points, s)).sum(-1)) for s in (2, 8))
    on_floor = (points * up[:, None, None]).sum(-1) < -0.975
    floor = F.binary_cross_entropy_with_logits(predicted.floor_logit, on_floor.float(), reduction="none")
    return {
        "depth": mean(shape_error.abs()) + 0.4 * mean(error.abs()),
        "shape": torch.as_tensor(0.7 * slopes + 0.25 * tilt),
        "floor": 0.3 * mean(floor),
        "up": 1.5 * (predicted.up - up).norm(dim=-1).mean(),
        "lens": ((predicted.log_tan - tan.log()).abs() * lens_hidden * rendered).mean(),
    }
