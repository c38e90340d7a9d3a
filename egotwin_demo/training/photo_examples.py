"""Random crops of rendered photos, with the backbone's features and the true maps."""

from collections import deque
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from egotwin_demo.scene.depth_net import PATCH, Backbone, Maps, Patches, Pictures, picture_axes
from egotwin_demo.training.diffusion import draw_rows
from egotwin_demo.training.loop import Losses
from egotwin_demo.training.photo_augmentation import photographed, relit

PHOTO_ARRAYS = ("photo", "depth", "shell", "surface", "pieces", "boxes", "up", "tan", "height")
_FRAMINGS = ((24, 32), (22, 35), (31, 25))  # rows and columns of patches
_THRIFTY_SIDE, _POOL = 0.82, 700
_MOST_CROPPED = 0.22
_FEATURE_DROPOUT = 0.1


class Example(NamedTuple):
    """Lengths are in camera heights."""

    pictures: Pictures
    patches: Patches
    depth: Maps
    shell: Maps
    normals: Float[Tensor, "batch 3 rows columns"]
    labels: Int[Tensor, "batch rows columns"]
    pieces: Int[Tensor, "batch rows columns"]
    boxes: Float[Tensor, "batch pieces 7"]
    up: Float[Tensor, "batch 3"]
    tan: Float[Tensor, " batch"]
    height_m: Float[Tensor, " batch"]  # 0 for a real photo, of which only `up` is known

    def mean(self, errors: Tensor) -> Float[Tensor, ""]:
        """Over the rendered photos."""
        return (errors.reshape(len(errors), -1).mean(1) * (self.height_m > 0)).mean()

    def with_dropout(self) -> "Example":
        """Real photos shift some of the backbone's features, so a head must not lean on a few."""
        kept = F.dropout(torch.ones_like(self.patches[:, :1], dtype=torch.float), _FEATURE_DROPOUT)
        return self._replace(pictures=self.pictures.float(), patches=self.patches * kept)


def cropped(
    backbone: Backbone, photos: dict[str, Tensor], rows: int, columns: int, maps_per_patch: int
) -> Example:
    """Central crops of square photos, zoomed a little, and half of them mirrored."""
    photo, depth, shell, surface, pieces, boxes, up, tan, height_m = (photos[name] for name in PHOTO_ARRAYS)
    share = 1 - _MOST_CROPPED * torch.rand_like(tan) ** 2
    flip = 1 - 2 * (torch.rand_like(tan) < 0.5).float()

    def framed(maps: Tensor, mode: str = "nearest", unit: int = maps_per_patch) -> Tensor:
        y, x = picture_axes(rows * unit, columns * unit, tan.device)
        grid = torch.broadcast_tensors(x * (share * flip)[:, None, None], y[:, None] * share[:, None, None])
        return F.grid_sample(maps.float(), torch.stack(grid, -1), mode, "border", align_corners=False)

    def framed_depth(depth: Maps) -> Maps:
        """Inverse depth interpolates exactly on a plane, but must not be blended across an edge."""
        inverse = 1 / depth[:, None].float().clamp_min(0.05)
        nearest, blended = (framed(inverse, mode)[:, 0] for mode in ("nearest", "bilinear"))
        return 1 / torch.where((blended / nearest - 1).abs() < 0.02, blended, nearest)

    depth, surface = framed_depth(depth), framed(surface.permute(0, 3, 1, 2))
    mirror = torch.stack([flip, flip.abs(), flip.abs()], -1)
    normals = F.normalize(surface[:, :3] * mirror[..., None, None], dim=1)
    pictures = photographed(relit(framed(photo.permute(0, 3, 1, 2), "bilinear", PATCH) / 255, depth, normals))
    boxes = boxes * torch.cat([mirror, mirror.abs(), flip[:, None]], -1)[:, None]
    maps = depth, framed_depth(shell), normals, surface[:, 3].long(), framed(pieces[:, None])[:, 0].long()
    return Example(
        pictures.bfloat16(), backbone(pictures).bfloat16(), *maps, boxes, up * mirror, tan * share, height_m
    )


class PhotoLosses:
    """On a CPU photos are smaller, and one backbone pass serves several steps."""

    def __init__(
        self,
        backbone: Backbone,
        losses: Callable[[Example], Losses],
        data: dict[str, Tensor],
        batch: int,
        maps_per_patch: int,
    ) -> None:
        self.backbone, self.losses, self.data, self.maps_per_patch = backbone, losses, data, maps_per_patch
        self.each, self.steps = max(batch // len(_FRAMINGS), 1), count()
        self.pools: list[deque[Example]] = [deque(maxlen=_POOL) for _ in _FRAMINGS]

    def __call__(self) -> Losses:
        total: Losses = {}
        refreshed = next(self.steps) % len(_FRAMINGS)
        for index, (framing, pool) in enumerate(zip(_FRAMINGS, self.pools, strict=True)):
            if self.data["tan"].device.type == "cpu":
                if index == refreshed or not pool:
                    rows, columns = (round(_THRIFTY_SIDE * n) for n in framing)
                    pool.extend(self._fresh(rows, columns, 1) for _ in range(self.each))
                drawn = [pool[row] for row in torch.randint(len(pool), (self.each,))]
                example = Example(*(torch.cat(parts) for parts in zip(*drawn, strict=True)))
            else:
                example = self._fresh(*framing, self.each)
            for name, value in self.losses(example.with_dropout()).items():
                total[name] = total.get(name, 0) + value / len(_FRAMINGS)
        return total

    def _fresh(self, rows: int, columns: int, photos: int) -> Example:
        picked = draw_rows(photos, self.data["tan"])
        drawn = {name: values[picked] for name, values in self.data.items()}
        return cropped(self.backbone, drawn, rows, columns, self.maps_per_patch)
