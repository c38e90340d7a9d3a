"""Which way up a picture is, by a linear probe on frozen DINOv2."""

import cv2
import torch
from jaxtyping import Float, UInt8
from torch import Tensor, nn

from egotwin_demo.arrays import Array
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.device import fast_precision
from egotwin_demo.resources import ASSETS
from egotwin_demo.scene.depth_net import FEATURES, PATCH, Backbone

PROBE_FILE = ASSETS / "orientation.safetensors"
_ROWS = 14
Picture = UInt8[Array, "height width 3"]


def orientation_probe() -> nn.Linear:
    return nn.Linear(2 * FEATURES, 1, bias=False)


@torch.no_grad()
def turned_features(backbone: Backbone, picture: Picture) -> Float[Tensor, "4 features"]:
    """For each quarter turn anticlockwise: the class token, and how the top half differs from the bottom."""
    device = backbone.model.device
    square = cv2.resize(picture, (_ROWS * PATCH,) * 2, interpolation=cv2.INTER_AREA)
    pixels = torch.from_numpy(square).to(device).permute(2, 0, 1) / 255
    with fast_precision(device):
        tokens = backbone(torch.stack([pixels.rot90(turns, (1, 2)) for turns in range(4)])).float()
    top, bottom = tokens[:, 1:].chunk(2, dim=1)
    return torch.cat([tokens[:, 0], top.mean(1) - bottom.mean(1)], dim=1)


class OrientationEstimator:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.probe = load_network(orientation_probe(), PROBE_FILE).to(backbone.model.device)

    @torch.no_grad()
    def __call__(self, picture: Picture) -> Float[Array, "4"]:
        """Logits for how many quarter turns anticlockwise stand the picture upright."""
        return self.probe(turned_features(self.backbone, picture))[:, 0].cpu().numpy()
