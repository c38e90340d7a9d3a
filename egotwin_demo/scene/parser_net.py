"""The scene parser: a second head on DINOv2, which names a picture's surfaces and boxes its furniture."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from egotwin_demo.scene.depth_net import (
    FEATURES,
    PATCH,
    WIDTH,
    Maps,
    Patches,
    Pictures,
    camera_points,
    token_rays,
    transformer_layers,
)
from egotwin_demo.scene.labels import Label

PARSED_PER_PATCH = 4
_WIDTH, _DETAIL, _GUIDE = 160, 16, 16
_MAPS = (1, 1, 3, len(Label), 8, 11)  # as in a `Parsing`


class Parsing(NamedTuple):
    """Pixels of one piece have nearby `embeddings`, and each describes the piece's whole box.

    `boxes` is in camera heights, in the levelled camera's frame. From the pixel's point: x and z to the
    box's middle, the way up to its top and down to its bottom. Then, with w and d half its width and depth
    and a its yaw: (w + d) / 2, (w - d) / 2 times cos and sin of 2a, cos and sin of 4a, cos and sin of a.
    Only the last two depend on which side is called the front.
    """

    depth_change: Float[Tensor, "batch 1 rows columns"]  # to the depth head's logarithm
    log_shell: Float[Tensor, "batch 1 rows columns"]  # how much farther the bare room is
    normals: Float[Tensor, "batch 3 rows columns"]  # in the camera's frame
    logits: Float[Tensor, "batch labels rows columns"]
    embeddings: Float[Tensor, "batch 8 rows columns"]
    boxes: Float[Tensor, "batch 11 rows columns"]
    linear_logits: Float[Tensor, "batch labels patch_rows patch_columns"]  # straight from the backbone
    log_height: Float[Tensor, " batch"]  # of the camera, in metres


def _guide(pictures: Pictures, log_depth: Maps, tan: Tensor) -> Float[Tensor, "batch 7 rows columns"]:
    """Normals, edges in depth, and colours, on the parser's grid."""
    size = [side // PATCH * PARSED_PER_PATCH for side in pictures.shape[2:]]
    log_depth, colours = (F.interpolate(one, size, mode="area") for one in (log_depth[:, None], pictures))
    down, right = torch.gradient(camera_points(log_depth[:, 0].exp(), tan), dim=(1, 2))
    normals = F.normalize(torch.linalg.cross(down, right), dim=-1, eps=1e-9).movedim(-1, 1)
    edges = (20 * (log_depth - F.avg_pool2d(log_depth, 3, 1, 1, count_include_pad=False))).tanh()
    return torch.cat([normals, edges, 4 * colours - 2], 1).contiguous(memory_format=torch.channels_last)


class SceneParser(nn.Module):
    """It also reads the depth head's tokens and depth, so it belongs to the head that it was trained with."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.project_attended = nn.Linear(FEATURES, _WIDTH), nn.Linear(WIDTH, _WIDTH)
        self.embed_place = nn.Sequential(nn.Linear(9, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, _WIDTH))
        self.layers, self.norm = transformer_layers(_WIDTH, 384, 3), nn.LayerNorm(_WIDTH)
        self.probe, self.height = nn.Linear(FEATURES, len(Label)), nn.Linear(_WIDTH, 1)
        self.coarse = nn.Linear(_WIDTH, sum(_MAPS))
        self.unfold = nn.Linear(_WIDTH, PARSED_PER_PATCH**2 * _DETAIL)
        self.embed_guide = nn.Conv2d(7, _GUIDE, 3, padding=1)
        self.fine = nn.Sequential(
            nn.Conv2d(_DETAIL + _GUIDE, 32, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(32, sum(_MAPS), 1),
        )
        for parameter in (self.coarse.weight, self.coarse.bias, *self.fine[-1].parameters()):
            parameter.data *= 0.1

    def forward(
        self, pictures: Pictures, patches: Patches, attended: Patches, log_depth: Maps, tan: Tensor
    ) -> Parsing:
        rows, guide = pictures.shape[2] // PATCH, _guide(pictures, log_depth.float(), tan)

        def as_maps(tokens: Patches, side: int = 1) -> Tensor:
            maps = rearrange(tokens[:, 1:], "b (h w) (i j c) -> b (h i) (w j) c", h=rows, i=side, j=side)
            return maps.movedim(-1, 1)

        log_near = F.adaptive_avg_pool2d(log_depth.float(), (rows, pictures.shape[3] // PATCH))
        place = torch.cat([camera_points(log_near.exp().clamp_max(5), tan), log_near[..., None]], -1)
        place = torch.cat([token_rays(pictures, tan), 2 * F.pad(place.flatten(1, 2), (0, 0, 1, 0))], -1)
        x = self.project(patches) + self.project_attended(attended) + self.embed_place(place)
        for layer in self.layers:
            x = layer(x)
        x, linear = self.norm(x), as_maps(self.probe(patches)).float() / 2
        detail = torch.cat([as_maps(self.unfold(x), PARSED_PER_PATCH), F.gelu(self.embed_guide(guide))], 1)
        dense = F.interpolate(as_maps(self.coarse(x)).float(), guide.shape[2:], mode="bilinear")
        change, shell, normals, logits, embeddings, boxes = (dense + self.fine(detail)).split(_MAPS, 1)
        normals = F.normalize(normals + 0.3 * guide[:, :3], dim=1, eps=1e-3)
        log_height = 0.35 + 0.1 * self.height(x[:, 0] + x.mean(1))[:, 0].float()
        return Parsing(
            0.2 * change, shell / 2, normals, 3 * logits, embeddings, boxes / 2, linear, log_height
        )
