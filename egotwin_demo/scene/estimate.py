"""Runs the depth head and the scene parser on a photo."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float, UInt8
from scipy.special import expit, softmax

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.device import fast_precision
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import PATCH, Backbone, DepthHead, Patches, Pictures
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.labels import ON_FLOOR
from egotwin_demo.scene.parsed import Parsed, divided, mirrored
from egotwin_demo.scene.parser_net import SceneParser
from egotwin_demo.scene.vanishing import find_axes

_PATCHES = 32 * 24  # as in training
_QUICK_PATCHES = 24 * 18
_LINEAR_SHARE = 0.5  # the linear probe is coarse, but is misled less by what renders never showed
Photo = UInt8[Array, "height width 3"]


class GeometryEstimator:
    def __init__(self, depth: Path, parser: Path, device: torch.device) -> None:
        """The parser needs the depth head that lies beside it, which may be another than `depth`."""
        self.device, self.backbone = device, Backbone().to(device).eval()
        self.parser = load_network(SceneParser(), parser).to(device)
        heads = {
            path: load_network(DepthHead(), path).to(device) for path in {depth, parser.with_name(depth.name)}
        }
        self.head, self.parsers_head = heads[depth], heads[parser.with_name(depth.name)]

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
        with fast_precision(self.device):
            return self.head.read(pictures, patches, _tans(pictures, lens))

    def _geometry(
        self,
        pictures: Pictures,
        patches: Patches,
        attended: Patches,
        up: Array,
        lens: Lens,
        parse: bool = True,
    ) -> Geometry:
        tan = _tans(pictures, lens)
        with fast_precision(self.device):
            own = basis = self.head.predict(pictures, patches, attended)
            depth, floor = np.exp(_unmirrored(own.log_depth)), expit(_unmirrored(own.floor_logit))
            if not parse:
                return Geometry(depth, floor, up, lens)
            if self.parsers_head is not self.head:
                attended = self.parsers_head.read(pictures, patches, tan)
                basis = self.parsers_head.predict(pictures, patches, attended)
            parsing = self.parser(pictures, patches, attended, basis.log_depth, tan)

        def views(maps: torch.Tensor, mirror: Callable[[Array], Array] = np.asarray) -> list[Array]:
            """On the depth's grid, with channels last, and the mirror image's turned back."""
            first, *others = (
                F.interpolate(maps.float(), depth.shape, mode="bilinear").movedim(1, -1).cpu().numpy()
            )
            return [first, *(mirror(other[:, ::-1]) for other in others)]

        logits = np.mean(views(parsing.logits), 0) + _LINEAR_SHARE * np.mean(views(parsing.linear_logits), 0)
        chances, embeddings = softmax(logits / (1 + _LINEAR_SHARE), -1), views(parsing.embeddings)
        parsed = Parsed(
            *divided(chances, np.dstack(embeddings) / len(embeddings) ** 0.5),
            np.mean(views(parsing.boxes, mirrored), 0),
            rot.unit(np.mean(views(parsing.normals, lambda normals: normals * [-1, 1, 1]), 0)),
            float(parsing.log_height.mean().exp()),
        )
        if basis is own:
            depth = depth * np.exp(np.mean(views(parsing.depth_change), 0)[..., 0])
        return Geometry(depth, chances[..., ON_FLOOR].sum(-1), up, lens, parsed=parsed)

    @torch.no_grad()
    def __call__(self, photo: Photo, fov_degrees: float | None, quick: bool = False) -> Geometry:
        """The mean with the mirror image is no truer overall, but seats are found better on it.

        A `quick` look is one smaller pass, and is not parsed. A camera's path comes out as true from those.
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
            self._geometry(*read, attended, axes.up, axes.lens, not quick),
            along_wall_in_camera=axes.along_wall,
        )

    @torch.no_grad()
    def with_known_camera(self, photo: Photo, lens: Lens, up_in_camera: Float[Array, "3"]) -> Geometry:
        read = self._read(photo, _PATCHES, mirror_too=False)
        return self._geometry(*read, self._attended(*read, lens), up_in_camera, lens)


def _tans(pictures: Pictures, lens: Lens | None) -> Float[torch.Tensor, " pictures"]:
    return torch.full((len(pictures),), max(lens.tan_x, lens.tan_y) if lens else 0.0, device=pictures.device)


def _unmirrored(maps: Float[torch.Tensor, "pictures *maps columns"]) -> Float[Array, "*maps columns"]:
    """The mean over a picture and its mirror image, if that follows it."""
    return torch.cat([maps[:1], maps[1:].flip(-1)]).mean(0).cpu().numpy()
