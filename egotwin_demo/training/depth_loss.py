"""The losses of the depth head and of the scene parser."""

import torch
import torch.nn.functional as F
from torch import Tensor

from egotwin_demo.scene.depth_net import DepthHead, Maps, Patches, camera_points
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.parser_net import PARSED_PER_PATCH, SceneParser
from egotwin_demo.training.loop import Losses
from egotwin_demo.training.photo_examples import Example
from egotwin_demo.training.piece_loss import piece_losses


def _normals(points: Tensor, step: int) -> Tensor:
    corner = points[:, :-step, :-step]
    across, down = points[:, :-step, step:] - corner, points[:, step:, :-step] - corner
    return F.normalize(torch.linalg.cross(across, down), dim=-1, eps=1e-8)


def _shape_losses(log_depth: Maps, example: Example) -> Losses:
    mean, error = example.mean, log_depth - example.depth.log()
    slopes = sum(mean(error[:, ::s, ::s].diff(dim=axis).abs()) for s in (1, 2, 4, 8) for axis in (1, 2))
    ours, true = (camera_points(one, example.tan) for one in (log_depth.clamp(-4, 5).exp(), example.depth))
    # Normals are what keeps walls flat.
    tilt = sum(mean(1 - (_normals(ours, s) * _normals(true, s)).sum(-1)) for s in (2, 8))
    return {
        "depth": mean((error - error.mean((1, 2), keepdim=True)).abs()) + 0.4 * mean(error.abs()),
        "shape": torch.as_tensor(1.2 * slopes + 0.25 * tilt),
    }


def depth_losses(head: DepthHead, example: Example) -> Losses:
    lens_hidden = torch.rand_like(example.tan) < 0.25
    predicted = head(example.pictures, example.patches, example.tan * ~lens_hidden)
    is_floor = ((example.labels == Label.FLOOR) | (example.labels == Label.RUG)).float()
    wrong = F.binary_cross_entropy_with_logits(predicted.floor_logit, is_floor, reduction="none")
    return _shape_losses(predicted.log_depth, example) | {
        "floor": 0.4 * example.mean(wrong),
        "up": 1.5 * (predicted.up - example.up).norm(dim=-1).mean(),
        "lens": example.mean((predicted.log_tan - example.tan.log()).abs() * lens_hidden),
    }


@torch.no_grad()
def depth_head_reading(head: DepthHead, example: Example) -> tuple[Patches, Maps]:
    """Its tokens, and its depth on the parser's grid."""
    attended = head.read(example.pictures, example.patches, example.tan)
    return attended, F.avg_pool2d(head.predict(example.pictures, example.patches, attended).log_depth, 2)


def parser_losses(parser: SceneParser, example: Example, attended: Patches, log_depth: Maps) -> Losses:
    pictures, patches, depth, shell, normals, labels, pieces, boxes, up, tan, height_m = example
    mean, parsing = example.mean, parser(pictures, patches, attended, log_depth, tan)
    log_depth = log_depth + parsing.depth_change[:, 0]
    error = (log_depth - depth.log()).detach()
    scale_error = error.mean((1, 2))
    height_error = parsing.log_height - height_m.clamp_min(0.1).log()
    shell_error = parsing.log_shell[:, 0] + error - scale_error[:, None, None] - (shell / depth).log()
    # A distance, unlike its square, is least for one of two normals that meet and not for their blend.
    turned = ((parsing.normals - normals).square().sum(1) + 1e-4).sqrt()
    middles = labels[:, PARSED_PER_PATCH // 2 :: PARSED_PER_PATCH, PARSED_PER_PATCH // 2 :: PARSED_PER_PATCH]
    of_pieces = piece_losses(parsing, camera_points(depth, tan), up, labels, pieces, boxes)
    return {
        **_shape_losses(log_depth, example),
        **{name: mean(errors) for name, errors in of_pieces.items()},
        "labels": 0.3 * mean(F.cross_entropy(parsing.logits, labels, reduction="none")),
        "linear": 0.1 * mean(F.cross_entropy(parsing.linear_logits, middles, reduction="none")),
        "normals": 0.9 * mean(turned),
        "shell": 0.4 * mean(shell_error.abs()),
        "metres": 0.1 * mean(height_error.abs()) + 0.15 * mean((height_error + scale_error).abs()),
    }
