"""Runs the depth network on a photo."""

from pathlib import Path

import cv2
import torch
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.device import fast_precision
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import PATCH, Backbone, DepthHead, Patches, Pictures
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.vanishing import find_axes

_PATCHES = 32 * 24  # as in training
_QUICK_PATCHES = 24 * 18
Photo = UInt8[Array, "height width 3"]


class GeometryEstimator:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self.device = device
        self.backbone = Backbone().to(device).eval()
        self.head = load_network(DepthHead(), weights).to(device)

    def _read(self, photo: Photo, patches: int, mirror_too: bool) -> tuple[Pictures, Patches]:
        height, width, _ = photo.shape
        scale = (patches / (height * width)) ** 0.5
        size = (round(width * scale) * PATCH, round(height * scale) * PATCH)
        small = torch.from_numpy(cv2.resize(photo, size, interpolation=cv2.INTER_AREA))
        picture = small.to(self.device).permute(2, 0, 1) / 255
        pictures = torch.stack([picture, picture.flip(-1)][: 1 + mirror_too])
        with fast_precision(self.device):
            return pictures, self.backbone(pictures)

    def _attended(self, pictures: Pictures, patches: Patches, lens: Lens | None) -> Patches:
        tan = torch.full((len(pictures),), max(lens.tan_x, lens.tan_y) if lens else 0.0, device=self.device)
        with fast_precision(self.device):
            return self.head.read(pictures, patches, tan)

    def _surfaces(self, pictures: Pictures, patches: Patches, attended: Patches) -> tuple[Array, Array]:
        """The depth, and the floor."""
        with fast_precision(self.device):
            log_depth, floor_logit, _, _ = self.head.predict(pictures, patches, attended)
        log_depth, floor_logit = (
            torch.cat([maps[:1], maps[1:].flip(-1)]).mean(0).cpu() for maps in (log_depth, floor_logit)
        )
        return log_depth.exp().numpy(), floor_logit.sigmoid().numpy()

    @torch.no_grad()
    def __call__(self, photo: Photo, fov_degrees: float | None, quick: bool = False) -> Geometry:
        """The mean with the mirror image is no truer overall, but seats are found better on it.

        A `quick` look is one smaller pass. A camera's path comes out as true from those.
        """
        height, width, _ = photo.shape
        read = self._read(photo, _QUICK_PATCHES if quick else _PATCHES, mirror_too=not quick)
        known = None if fov_degrees is None else Lens.from_fov(fov_degrees, width, height)
        attended = self._attended(*read, known)
        ups, log_tans = (part.cpu() for part in self.head.up_and_lens(attended))
        up = rot.unit(ups[0].numpy() + ups[1:].numpy().sum(0) * [-1, 1, 1])
        tan = float(log_tans.mean().exp().clamp(0.3, 1.4)) / max(height, width)
        axes = find_axes(photo, known or Lens(tan * width, tan * height), known is not None, up)
        depth, floor = self._surfaces(*read, attended if known else self._attended(*read, axes.lens))
        return Geometry(depth, floor, axes.up, axes.lens, axes.along_wall)

    @torch.no_grad()
    def with_known_camera(self, photo: Photo, lens: Lens, up_in_camera: Float[Array, "3"]) -> Geometry:
        read = self._read(photo, _PATCHES, mirror_too=False)
        depth, floor = self._surfaces(*read, self._attended(*read, lens))
        return Geometry(depth, floor, up_in_camera, lens)
