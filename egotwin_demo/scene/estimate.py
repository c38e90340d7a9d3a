"""Runs the depth network on a photo."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8
from scipy.special import expit

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.device import fast_precision
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import PATCH, Backbone, DepthHead, Patches, Pictures, stored_sizes
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.vanishing import find_axes

_PATCHES = 32 * 24  # as in training
_QUICK_PATCHES = 24 * 18
_LEAST_STEP = 1.1  # the ratio of depths across an edge
Photo = UInt8[Array, "height width 3"]


class GeometryEstimator:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self.device = device
        self.head = load_network(DepthHead(stored_sizes(weights)), weights).to(device)
        self.backbone = Backbone(self.head.sizes.backbone).to(device).eval()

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

    def _geometry(
        self, pictures: Pictures, patches: Patches, attended: Patches, up: Array, lens: Lens
    ) -> Geometry:
        with fast_precision(self.device):
            predicted = self.head.predict(pictures, patches, attended)
        depth, floor = np.exp(_unmirrored(predicted.log_depth)), expit(_unmirrored(predicted.floor_logit))
        logits, normals, log_height = (
            predicted.wall_and_ceiling_logits,
            predicted.normals,
            predicted.log_height,
        )
        if logits is None or normals is None or log_height is None:
            return Geometry(depth, floor, up, lens)
        wall, ceiling = expit(_unmirrored(logits))
        normals = torch.cat([normals[:1], normals[1:] * normals.new_tensor([-1, 1, 1])[:, None, None]])
        return Geometry(
            with_sharp_edges(depth),
            floor,
            up,
            lens,
            normals=rot.unit(np.moveaxis(_unmirrored(normals), 0, -1).copy()),
            wall=wall,
            ceiling=ceiling,
            camera_height_m=float(log_height.mean().exp()),
        )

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
        attended = attended if known else self._attended(*read, axes.lens)
        return replace(
            self._geometry(*read, attended, axes.up, axes.lens), along_wall_in_camera=axes.along_wall
        )

    @torch.no_grad()
    def with_known_camera(self, photo: Photo, lens: Lens, up_in_camera: Float[Array, "3"]) -> Geometry:
        read = self._read(photo, _PATCHES, mirror_too=False)
        return self._geometry(*read, self._attended(*read, lens), up_in_camera, lens)


def _unmirrored(maps: Float[torch.Tensor, "pictures *maps columns"]) -> Float[Array, "*maps columns"]:
    """The mean over a picture and its mirror image, if that follows it."""
    return torch.cat([maps[:1], maps[1:].flip(-1)]).mean(0).cpu().numpy()


def with_sharp_edges(depth: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
    """Moves the pixels that hang between a near and a far surface to the closer of the two.

    A plane's inverse depth changes evenly, however steeply, so an edge is where most of a wide window's
    change lies within a narrow one.
    """
    inverse = 1 / depth
    (low, high), (wide_low, wide_high) = (
        (cv2.erode(inverse, window), cv2.dilate(inverse, window))
        for window in (np.ones((5, 5), np.uint8), np.ones((11, 11), np.uint8))
    )
    edge = (high > _LEAST_STEP * low) & (high - low > 0.65 * (wide_high - wide_low))
    return np.where(edge, 1 / np.where(2 * inverse > low + high, high, low), depth)
