"""A small head on frozen DINOv2: depth, normals, floor, walls, ceiling and the camera from one picture."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, imagenet_normalised

PATCH = 14
OUTPUT_PER_PATCH = 8

Pictures = Float[Tensor, "batch 3 height width"]
Patches = Float[Tensor, "batch tokens features"]


class Sizes(NamedTuple):
    backbone: str
    features: int  # of four of its layers together
    width: int
    layers: int
    channels: tuple[int, int, int, int]  # of the decoder, from coarse to fine
    colour_channels: int
    maps: int
    camera_values: int


BASE = Sizes("facebook/dinov2-base", 3072, 256, 7, (128, 128, 64, 32), 16, 7, 4)
# The shipped head, which gives no normals, walls, ceiling or camera height.
SMALL = Sizes("facebook/dinov2-small", 1536, 192, 5, (96, 64, 40, 24), 16, 2, 3)


def stored_sizes(path: Path) -> Sizes:
    """A file that is missing or damaged counts as `BASE`, and is refused when it is loaded."""
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        if file.get_slice("project.weight").get_shape()[1] == SMALL.features:
            return SMALL
    return BASE


class Prediction(NamedTuple):
    """A `SMALL` head leaves out the last three."""

    log_depth: Float[Tensor, "batch rows columns"]  # in camera heights, along the optical axis
    floor_logit: Float[Tensor, "batch rows columns"]
    up: Float[Tensor, "batch 3"]  # in the camera's frame
    log_tan: Float[Tensor, " batch"]  # of half the angle that the longer side spans
    wall_and_ceiling_logits: Float[Tensor, "batch 2 rows columns"] | None = None
    normals: Float[Tensor, "batch 3 rows columns"] | None = None  # in the camera's frame
    log_height: Float[Tensor, " batch"] | None = None  # of the camera, in metres


class Backbone(nn.Module):
    def __init__(self, name: str = SMALL.backbone) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.model: Any = from_hub(Dinov2Model, name, **WEIGHT_OPTIONS).requires_grad_(False)

    @torch.no_grad()
    def forward(self, pictures: Pictures) -> Patches:
        """Colours from 0 to 1 in; four layers' tokens out, the class token first."""
        layers = self.model(imagenet_normalised(pictures), output_hidden_states=True).hidden_states
        return torch.cat([F.layer_norm(layer, layer.shape[-1:]) for layer in layers[3::3]], dim=-1)


def _gelu(x: Tensor) -> Tensor:
    """Given its own GELU, torch's layer takes a fused path whose attention is slower at this length."""
    return F.gelu(x)


def _convolutions(into: int, out: int) -> nn.Module:
    first, second = (nn.Conv2d(c, out, 3, padding=1, padding_mode="replicate") for c in (into, out))
    return nn.Sequential(first, nn.GELU(), second, nn.GELU())


class DepthHead(nn.Module):
    def __init__(self, sizes: Sizes = BASE) -> None:
        super().__init__()
        self.sizes, width, colour = sizes, sizes.width, sizes.colour_channels
        first, second, third, last = sizes.channels
        self.project = nn.Linear(sizes.features, width)
        self.embed_rays = nn.Sequential(nn.Linear(5, width), nn.GELU(), nn.Linear(width, width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, width // 32, 3 * width, 0.0, _gelu, batch_first=True, norm_first=True
            )
            for _ in range(sizes.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.camera = nn.Linear(width, sizes.camera_values)
        self.coarse = nn.Linear(width, sizes.maps)
        self.unfold = nn.Linear(2 * width, 4 * first)
        self.fine_features = nn.Linear(sizes.features, width)
        self.stages = nn.ModuleList(
            [
                _convolutions(first, second),
                _convolutions(second + colour, third),
                _convolutions(third + colour, last),
            ]
        )
        self.embed_colour = nn.Conv2d(3, colour, 5, padding=2, padding_mode="replicate")
        self.fine = nn.Conv2d(last, sizes.maps, 3, padding=1, padding_mode="replicate")

    def read(self, pictures: Pictures, patches: Patches, tan: Float[Tensor, " batch"]) -> Patches:
        """`tan` is of half the angle that the longer side spans, or 0 when the lens is unknown."""
        rows, columns = (side // PATCH for side in pictures.shape[2:])
        axes = [
            (torch.arange(n, device=tan.device) * 2 + 1 - n) / max(rows, columns) for n in (rows, columns)
        ]
        place = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1).flatten(0, 1)
        place = F.pad(place, (0, 0, 1, 0)).expand(len(tan), -1, -1)
        lens = tan[:, None, None].expand(-1, place.shape[1], 1)
        x = self.project(patches) + self.embed_rays(3 * torch.cat([place, place * lens, lens], dim=-1))
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)

    def _camera_values(self, x: Patches) -> Float[Tensor, "batch values"]:
        with torch.autocast(x.device.type, enabled=False):
            return self.camera(x[:, 0].float() + x[:, 1:].float().mean(1)) * 0.2

    def up_and_lens(self, x: Patches) -> tuple[Float[Tensor, "batch 3"], Float[Tensor, " batch"]]:
        pitch, roll, log_tan = self._camera_values(x)[:, :3].unbind(-1)
        return torch.stack(
            [roll.sin() * pitch.cos(), roll.cos() * pitch.cos(), pitch.sin()], -1
        ), log_tan - 0.4

    def forward(self, pictures: Pictures, patches: Patches, tan: Float[Tensor, " batch"]) -> Prediction:
        return self.predict(pictures, patches, self.read(pictures, patches, tan))

    def predict(self, pictures: Pictures, patches: Patches, x: Patches) -> Prediction:
        rows, columns = (side // PATCH for side in pictures.shape[2:])
        with torch.autocast(x.device.type, enabled=False):  # bf16 would terrace the depth
            coarse = rearrange(self.coarse(x[:, 1:].float()), "b (h w) c -> b c h w", h=rows)
        detail = self.unfold(torch.cat([x, self.fine_features(patches)], dim=-1)[:, 1:])
        detail = self.stages[0](rearrange(detail, "b (h w) (c i j) -> b c (h i) (w j)", h=rows, i=2, j=2))
        size = (rows * OUTPUT_PER_PATCH, columns * OUTPUT_PER_PATCH)
        colour = F.gelu(self.embed_colour(F.interpolate(pictures * 4 - 2, size, mode="bilinear")))
        for stage, guide in zip(list(self.stages)[1:], (F.avg_pool2d(colour, 2), colour), strict=True):
            detail = stage(torch.cat([F.interpolate(detail, scale_factor=2, mode="bilinear"), guide], 1))
        dense = F.interpolate(coarse, size, mode="bilinear") + self.fine(detail).float()
        shared = (dense[:, 0] + 1, 4 * dense[:, 1], *self.up_and_lens(x))
        if self.sizes == SMALL:
            return Prediction(*shared)
        normals, log_height = F.normalize(dense[:, 4:], dim=1, eps=1e-3), self._camera_values(x)[:, 3] + 0.35
        return Prediction(*shared, 4 * dense[:, 2:4], normals, log_height)
