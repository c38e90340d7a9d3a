"""Teaches the scene parser which pixels are one piece, and that piece's whole box."""

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from egotwin_demo.scene.parser_net import Parsing

_SAMPLES = 320


def levelled(
    points: Float[Tensor, "batch points 3"], up: Float[Tensor, "batch 3"]
) -> Float[Tensor, "batch points 3"]:
    """Turned by the least rotation that takes `up` to +Y."""
    axis = torch.stack([-up[:, 2], torch.zeros_like(up[:, 0]), up[:, 0]], -1)[:, None].expand_as(points)
    across = torch.linalg.cross(axis, points)
    return points + across + torch.linalg.cross(axis, across) / (1 + up[:, None, 1:2])


def box_targets(
    boxes: Float[Tensor, "*batch 7"], points: Float[Tensor, "*batch 3"]
) -> Float[Tensor, "*batch 11"]:
    """As `Parsing.boxes` holds them."""
    x, y, z = (boxes[..., :3] - points).unbind(-1)
    width, height, depth, yaw = boxes[..., 3:].unbind(-1)
    oblong = (width - depth) / 4
    footprint = [(width + depth) / 4, oblong * (2 * yaw).cos(), oblong * (2 * yaw).sin()]
    turns = [(4 * yaw).cos(), (4 * yaw).sin(), yaw.cos(), yaw.sin()]
    return torch.stack([x, z, y + height, -y, *footprint, *turns], -1)


def piece_losses(
    parsing: Parsing,
    points: Float[Tensor, "batch rows columns 3"],
    up: Float[Tensor, "batch 3"],
    labels: Int[Tensor, "batch rows columns"],
    pieces: Int[Tensor, "batch rows columns"],
    boxes: Float[Tensor, "batch pieces 7"],
) -> dict[str, Float[Tensor, "batch samples"]]:
    """At pixels drawn so that a piece counts by the root of its area."""
    pieces = pieces.flatten(1)
    ones = torch.ones_like(pieces, dtype=torch.float)
    areas = torch.zeros_like(boxes[..., 0]).scatter_add(1, pieces, ones).gather(1, pieces)
    chances = (areas + 15).rsqrt() * torch.where(pieces > 0, 1, 0.3)
    picked = (chances / torch.empty_like(chances).exponential_()).topk(_SAMPLES, sorted=False).indices

    def at(maps: Tensor) -> Tensor:
        """`maps` has its channels last."""
        return maps.flatten(1, 2).gather(1, picked[..., None].expand(-1, -1, maps.shape[-1]))

    own, embeddings = pieces.gather(1, picked), at(parsing.embeddings.movedim(1, -1))
    labels = labels.flatten(1).gather(1, picked)
    with torch.autocast(up.device.type, enabled=False):
        lengths = embeddings.square().sum(-1)
        distances = (lengths[..., None] + lengths[:, None] - 2 * embeddings @ embeddings.mT).clamp_min(1e-4)
    # Two chairs are far harder to tell apart than a chair and a table.
    weights = (own[..., None] * own[:, None] > 0) * torch.where(labels[..., None] == labels[:, None], 1, 0.15)
    same = (own[..., None] == own[:, None]).float()
    wrong = F.binary_cross_entropy_with_logits(4 * (1 - distances.sqrt()), same, reduction="none")

    box = boxes.gather(1, own[..., None].expand(-1, -1, 7))
    error = at(parsing.boxes.movedim(1, -1)) - box_targets(box, levelled(at(points), up))
    box_error = error[..., :7].abs().sum(-1) / (0.4 + box[..., 3:6].amax(-1)) + 0.15 * error[
        ..., 7:
    ].square().sum(-1)
    return {
        "rare labels": 0.2 * F.cross_entropy(at(parsing.logits.movedim(1, -1)).mT, labels, reduction="none"),
        "pieces": 0.5 * (wrong * weights).sum(-1) / (weights.mean((1, 2))[:, None] + 0.01) / _SAMPLES,
        "boxes": 0.7 * box_error * (box[..., 4] > 0),
    }
