"""A small head on frozen DINOv2: depth, the floor, gravity and the lens from one picture."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, imagenet_normalised

BACKBONE = "facebook/dinov2-small"
FEATURES, WIDTH = 1536, 192  # of four of its layers together, and of the head
PATCH = 14
OUTPUT_PER_PATCH = 8

Pictures = Float[Tensor, "batch 3 height width"]
Maps = Float[Tensor, "batch rows columns"]
Patches = Float[Tensor, "batch tokens features"]


class Prediction(NamedTuple):
    log_depth: Float[Tensor, "batch rows columns"]  # in camera heights, along the optical axis
    floor_logit: Float[Tensor, "batch rows columns"]
    up: Float[Tensor, "batch 3"]  # in the camera's frame
    log_tan: Float[Tensor, " batch"]  # of half the angle that the longer side spans


class Backbone(nn.Module):
    def __init__(self, name: str = BACKBONE) -> None:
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


def transformer_layers(width: int, hidden: int, count: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.TransformerEncoderLayer(width, width // 32, hidden, 0.0, _gelu, batch_first=True, norm_first=True)
        for _ in range(count)
    )


def picture_axes(rows: int, columns: int, device: torch.device) -> list[Tensor]:
    """Pixel centres down and across, from -1 to 1 along the longer side."""
    return [(torch.arange(n, device=device) * 2 + 1 - n) / max(rows, columns) for n in (rows, columns)]


def token_rays(pictures: Pictures, tan: Float[Tensor, " batch"]) -> Float[Tensor, "batch tokens 5"]:
    """Each token's place in the picture, its ray, and the lens."""
    rows, columns = (side // PATCH for side in pictures.shape[2:])
    place = torch.stack(torch.meshgrid(*picture_axes(rows, columns, tan.device), indexing="ij"), -1)
    place = F.pad(place.flatten(0, 1), (0, 0, 1, 0)).expand(len(tan), -1, -1)
    lens = tan[:, None, None].expand(-1, place.shape[1], 1)
    return 3 * torch.cat([place, place * lens, lens], dim=-1)


def camera_points(depth: Maps, tan: Float[Tensor, " batch"]) -> Float[Tensor, "batch rows columns 3"]:
    y, x = picture_axes(depth.shape[1], depth.shape[2], tan.device)
    scaled = depth * tan[:, None, None]
    return torch.stack([x * scaled, -y[:, None] * scaled, -depth], dim=-1)


class DepthHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(FEATURES, WIDTH)
        self.embed_rays = nn.Sequential(nn.Linear(5, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.layers = transformer_layers(WIDTH, 3 * WIDTH, 5)
        self.norm = nn.LayerNorm(WIDTH)
        self.camera = nn.Linear(WIDTH, 3)
        self.coarse = nn.Linear(WIDTH, 2)
        self.unfold = nn.Linear(2 * WIDTH, 4 * 96)
        self.fine_features = nn.Linear(FEATURES, WIDTH)
        self.stages = nn.ModuleList(_convolutions(*pair) for pair in ((96, 64), (64 + 16, 40), (40 + 16, 24)))
        self.embed_colour = nn.Conv2d(3, 16, 5, padding=2, padding_mode="replicate")
        self.fine = nn.Conv2d(24, 2, 3, padding=1, padding_mode="replicate")

    def read(self, pictures: Pictures, patches: Patches, tan: Float[Tensor, " batch"]) -> Patches:
        """`tan` is of half the angle that the longer side spans, or 0 when the lens is unknown."""
        x = self.project(patches) + self.embed_rays(token_rays(pictures, tan))
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)

    def up_and_lens(self, x: Patches) -> tuple[Float[Tensor, "batch 3"], Float[Tensor, " batch"]]:
        with torch.autocast(x.device.type, enabled=False):
            pitch, roll, log_tan = (self.camera(x[:, 0].float() + x[:, 1:].float().mean(1)) * 0.2).unbind(-1)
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
        return Prediction(dense[:, 0] + 1, 4 * dense[:, 1], *self.up_and_lens(x))
