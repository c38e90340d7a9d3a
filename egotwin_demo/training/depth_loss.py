"""The depth network's loss, on photos roughened to look less rendered."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.scene.depth_net import OUTPUT_PER_PATCH, PATCH, Backbone, DepthHead, Pictures
from egotwin_demo.training.diffusion import draw_rows
from egotwin_demo.training.loop import Losses

Maps = Float[Tensor, "batch rows columns"]
# Patches cut from the top and bottom, and from the sides, of a square photo; and the batch's share.
_FRAMINGS = ((4, 0, 0.45), (7, 0, 0.3), (0, 4, 0.25))


def depth_losses(backbone: Backbone, head: DepthHead, data: dict[str, Tensor], batch: int) -> Losses:
    total: Losses = {}
    for top, side, share in _FRAMINGS:
        rows = draw_rows(max(round(batch * share), 1), data["tan"])
        pictures = _roughened(_cut(data["photo"][rows].permute(0, 3, 1, 2), top, side, PATCH) / 255)
        depth = _cut(data["depth"][rows], top, side, OUTPUT_PER_PATCH).float()
        for name, value in _losses(
            backbone, head, pictures, depth, data["up"][rows], data["tan"][rows]
        ).items():
            total[name] = total.get(name, 0) + share * value
    return total


def _cut(maps: Tensor, top: int, side: int, unit: int) -> Tensor:
    size = maps.shape[-1]
    return maps[..., top * unit : size - top * unit, side * unit : size - side * unit]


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
    backbone: Backbone, head: DepthHead, pictures: Pictures, depth: Maps, up: Tensor, tan: Tensor
) -> Losses:
    lens_hidden = torch.rand_like(tan) < 0.25
    predicted = head(pictures, backbone(pictures), tan * ~lens_hidden)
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
