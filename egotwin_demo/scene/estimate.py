"""Runs the depth network on a photo."""

from pathlib import Path

import cv2
import torch
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import PATCH, Backbone, DepthHead, Prediction
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.vanishing import find_axes

_PATCHES = 26 * 20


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

        def predict(lens: Lens | None) -> Prediction:
            tan = torch.full((2,), max(lens.tan_x, lens.tan_y) if lens else 0.0, device=self.device)
            return Prediction(*(part.cpu() for part in self.head(pictures, patches, tan)))

        known = None if fov_degrees is None else Lens.from_fov(fov_degrees, width, height)
        first = predict(known)
        tan = float(first.log_tan.mean().exp().clamp(0.3, 1.4)) / max(height, width)
        up = rot.unit(first.up[0].numpy() + first.up[1].numpy() * [-1, 1, 1])
        axes = find_axes(photo, known or Lens(tan * width, tan * height), known is not None, up)
        log_depth, floor_logit, _, _ = first if known else predict(axes.lens)
        return Geometry(
            ((log_depth[0] + log_depth[1].flip(-1)) / 2).exp().numpy(),
            ((floor_logit[0] + floor_logit[1].flip(-1)) / 2).sigmoid().numpy(),
            axes.up,
            axes.lens,
            axes.along_wall,
        )
