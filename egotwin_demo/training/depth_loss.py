"""The depth network's loss, on random crops of rendered photos."""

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
from egotwin_demo.training.photo_augmentation import photographed, relit
from egotwin_demo.training.world_data.place import Label

PHOTO_ARRAYS = ("photo", "depth", "surface", "up", "tan", "height")
Maps = Float[Tensor, "batch rows columns"]
_FRAMINGS = ((24, 32), (22, 34), (21, 37), (28, 28), (32, 24))  # rows and columns of patches
_POOL = 450
_MOST_CROPPED = 0.22
_FEATURE_DROPOUT = 0.1


class _Example(NamedTuple):
    pictures: Pictures
    patches: Patches
    depth: Maps
    normals: Float[Tensor, "batch 3 rows columns"]
    labels: Maps
    up: Float[Tensor, "batch 3"]
    tan: Float[Tensor, " batch"]
    height_m: Float[Tensor, " batch"]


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
                    rows, columns = (round(0.7 * n) for n in framing)
                    pool.extend(self._fresh(rows, columns, 1) for _ in range(self.each))
                drawn = [pool[row] for row in torch.randint(len(pool), (self.each,))]
                example = _Example(*(torch.cat(parts) for parts in zip(*drawn, strict=True)))
            else:
                example = self._fresh(*framing, self.each)
            for name, value in _losses(self.head, example).items():
                total[name] = total.get(name, 0) + value / len(_FRAMINGS)
        return total

    def _fresh(self, rows: int, columns: int, photos: int) -> _Example:
        """Central crops of square photos, zoomed a little, and half of them mirrored."""
        picked = draw_rows(photos, self.data["tan"])
        photo, depth, surface, up, tan, height_m = (self.data[name][picked] for name in PHOTO_ARRAYS)
        share = 1 - _MOST_CROPPED * torch.rand_like(tan) ** 2
        flip = 1 - 2 * (torch.rand_like(tan) < 0.5).float()

        def framed(maps: Tensor, unit: int, mode: str) -> Tensor:
            y, x = _axes(rows * unit, columns * unit, tan.device)
            grid = torch.broadcast_tensors(
                x * (share * flip)[:, None, None], y[:, None] * share[:, None, None]
            )
            return F.grid_sample(maps.float(), torch.stack(grid, -1), mode, "border", align_corners=False)

        inverse = 1 / depth[:, None].float().clamp_min(1e-3)
        nearest, blended = (framed(inverse, OUTPUT_PER_PATCH, mode)[:, 0] for mode in ("nearest", "bilinear"))
        # Inverse depth interpolates exactly on a plane, but must not be blended across an edge.
        depth = 1 / torch.where((blended / nearest - 1).abs() < 0.02, blended, nearest)
        surface = framed(surface.permute(0, 3, 1, 2), OUTPUT_PER_PATCH, "nearest")
        mirror = torch.stack([flip, flip.abs(), flip.abs()], -1)
        normals = F.normalize(surface[:, :3] * mirror[..., None, None], dim=1)
        pictures = framed(photo.permute(0, 3, 1, 2), PATCH, "bilinear") / 255
        pictures = photographed(relit(pictures, depth, normals))
        # Real photos shift some of the backbone's features, so the head must not lean on a few.
        patches = self.backbone(pictures).bfloat16()
        patches = patches * F.dropout(torch.ones_like(patches[:, :1]), _FEATURE_DROPOUT)
        return _Example(
            pictures.bfloat16(), patches, depth, normals, surface[:, 3], up * mirror, tan * share, height_m
        )


def _axes(rows: int, columns: int, device: torch.device) -> list[Tensor]:
    """Pixel centres down and across, from -1 to 1 along the longer side."""
    return [(torch.arange(n, device=device) * 2 + 1 - n) / max(rows, columns) for n in (rows, columns)]


def _points(depth: Maps, tan: Tensor) -> Float[Tensor, "batch rows columns 3"]:
    y, x = _axes(depth.shape[1], depth.shape[2], tan.device)
    scaled = depth * tan[:, None, None]
    return torch.stack([x * scaled, -y[:, None] * scaled, -depth], dim=-1)


def _normals(points: Tensor, step: int) -> Tensor:
    corner = points[:, :-step, :-step]
    across, down = points[:, :-step, step:] - corner, points[:, step:, :-step] - corner
    return F.normalize(torch.linalg.cross(across, down), dim=-1, eps=1e-8)


def _losses(head: DepthHead, example: _Example) -> Losses:
    pictures, patches, depth, normals, labels, up, tan, height_m = example
    lens_hidden = torch.rand_like(tan) < 0.25
    predicted = head(pictures.float(), patches.float(), tan * ~lens_hidden)
    rendered = height_m > 0
    depth = depth.clamp_min(0.05)

    def mean(errors: Tensor) -> Tensor:
        return (errors.reshape(len(errors), -1).mean(1) * rendered).mean()

    def misclassified(logits: Tensor, label: Label) -> Tensor:
        return mean(F.binary_cross_entropy_with_logits(logits, (labels == label).float(), reduction="none"))

    error = predicted.log_depth - depth.log()
    scale_error = error.mean((1, 2))
    shape_error = error - scale_error[:, None, None]
    slopes = sum(mean(error[:, ::s, ::s].diff(dim=axis).abs()) for s in (1, 2, 4, 8) for axis in (1, 2))
    points = _points(depth, tan)
    ours = _points(predicted.log_depth.clamp(-4, 5).exp(), tan)
    # Normals are what keeps walls flat.
    tilt = sum(mean(1 - (_normals(ours, s) * _normals(points, s)).sum(-1)) for s in (2, 8))
    losses = {
        "depth": mean(shape_error.abs()) + 0.4 * mean(error.abs()),
        "shape": torch.as_tensor(1.2 * slopes + 0.25 * tilt),
        "floor": 0.4 * misclassified(predicted.floor_logit, Label.FLOOR),
        "up": 1.5 * (predicted.up - up).norm(dim=-1).mean(),
        "lens": mean((predicted.log_tan - tan.log()).abs() * lens_hidden),
    }
    logits = predicted.wall_and_ceiling_logits
    if logits is None or predicted.normals is None or predicted.log_height is None:
        return losses
    height_error = predicted.log_height - height_m.clamp_min(0.1).log()
    # A distance, unlike its square, is least for one of two normals that meet and not for their blend.
    turned = ((predicted.normals - normals).square().sum(1) + 1e-4).sqrt()
    return losses | {
        "classes": 0.2
        * (misclassified(logits[:, 0], Label.WALL) + misclassified(logits[:, 1], Label.CEILING)),
        "normals": 0.7 * mean(turned),
        "metres": 0.2 * mean(height_error.abs()) + 0.3 * mean((height_error + scale_error).abs()),
    }
