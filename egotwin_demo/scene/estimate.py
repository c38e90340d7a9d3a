"""Runs the depth network on a photo."""

from pathlib import Path

import cv2
import torch
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import PATCH, Backbone, DepthHead
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.verticals import refined_up

_PATCHES = 32 * 24


class GeometryEstimator:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self.device = device
        self.backbone = Backbone().to(device).eval()
        self.head = load_network(DepthHead(), weights).to(device)

    @torch.no_grad()
    def __call__(self, photo: UInt8[Array, "height width 3"], fov_degrees: float | None) -> Geometry:
        """Averages the photo and its mirror image, which cancels much of the noise."""
        height, width, _ = photo.shape
        scale = (_PATCHES / (height * width)) ** 0.5
        size = (round(width * scale) * PATCH, round(height * scale) * PATCH)
        small = torch.from_numpy(cv2.resize(photo, size, interpolation=cv2.INTER_AREA))
        picture = small.to(self.device).permute(2, 0, 1) / 255
        pictures = torch.stack([picture, picture.flip(-1)])
        patches = self.backbone(pictures)

        longer = max(height, width) / width
        tan = torch.zeros(2, device=self.device)
        if fov_degrees is None:
            tan += self.head(pictures, patches, tan).log_tan.mean().exp().clamp(0.3, 1.4)
        else:
            tan += Lens.from_fov(fov_degrees).tan_x * longer
        log_depth, floor_logit, up, _ = (t.cpu() for t in self.head(pictures, patches, tan))
        tan_x = float(tan[0]) / longer
        lens = Lens(tan_x, tan_x * height / width)
        up_in_camera = rot.unit(up[0].numpy() + up[1].numpy() * [-1, 1, 1])
        return Geometry(
            ((log_depth[0] + log_depth[1].flip(-1)) / 2).exp().numpy(),
            ((floor_logit[0] + floor_logit[1].flip(-1)) / 2).sigmoid().numpy(),
            refined_up(photo, lens, up_in_camera),
            lens,
        )
