"""HandScore: whether hands show in the pixels when, by the skeleton, they should."""

from functools import cache
from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from torch import Tensor, nn

from egotwin_demo.arrays import Array
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import REST_POSITIONS, WRISTS
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.pictures import resized

HAND_PIXELS, HAND_CELLS = 96, 12
LEAST_SHOWING = 0.1  # of a hand
_POINTS = 24


@cache
def _on_hands() -> Float[Array, "2 points 3"]:
    """Spread over each hand's skin, from its wrist joint."""
    mesh = body_mesh()
    relaxed = mesh.posed(Motion.rest(), 0)[0]
    skins = [relaxed[mesh.skin_weights[:, wrist] > 0.8] - REST_POSITIONS[wrist] for wrist in WRISTS]
    return np.array(
        [
            skin[np.argsort(np.abs(skin[:, 0]))][np.linspace(0, len(skin) - 1, _POINTS).astype(int)]
            for skin in skins
        ]
    )


def hand_points(
    filmed: Motion, Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens
) -> Float[Array, "frames 2 points 2"]:
    """Where the left and the right hand fall in the picture."""
    points = filmed.positions[:, WRISTS, None] + _on_hands() @ filmed.Rs_world_joint[:, WRISTS].mT
    return lens.project((points - Ts_world_camera[:, None, None, :3, 3]) @ Ts_world_camera[:, None, :3, :3])


def hands_in_view(
    filmed: Motion, Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens
) -> Bool[Array, "frames 2"]:
    return (np.abs(hand_points(filmed, Ts_world_camera, lens) - 0.5).max(-1) < 0.5).mean(-1) > LEAST_SHOWING


def hand_score(seen: Bool[Array, "takes frames 2"], in_view: Bool[Array, "takes frames 2"]) -> float:
    """The F-score of hands in the pixels against hands in view by the skeleton, averaged over both sides."""
    agreed, either = 2 * (seen & in_view).sum((0, 1)), seen.sum((0, 1)) + in_view.sum((0, 1))
    return float(np.mean(agreed / np.maximum(either, 1)))


class HandFinder(nn.Module):
    """It knows only our own body's hands."""

    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Conv2d(a, b, 3, 2, 1, bias=False) for a, b in pairwise((4, 16, 32, 48))]
        convolutions += [nn.Conv2d(48, 48, 3, 1, reach, reach, bias=False) for reach in (1, 2, 3)]
        self.layers = nn.Sequential(
            *(layer for c in convolutions for layer in (c, nn.BatchNorm2d(c.out_channels), nn.ReLU()))
        )
        self.proj_out = nn.Conv2d(48, 2, 3, 1, 1)

    def forward(self, frames: Float[Tensor, "batch 96 96 3"]) -> Float[Tensor, "batch 2 12 12"]:
        """Logits for each hand in each cell. A fourth channel says how far to the right a pixel is."""
        across = torch.linspace(-1, 1, HAND_PIXELS, device=frames.device)[:, None].expand_as(frames[..., :1])
        pictures = torch.cat([frames / 127.5 - 1, across], dim=-1).permute(0, 3, 1, 2)
        return self.proj_out(self.layers(pictures)).float() - 4

    @torch.no_grad()
    def seen(self, video: UInt8[Array, "frames size size 3"]) -> Bool[Array, "frames 2"]:
        return (self(torch.from_numpy(resized(video, HAND_PIXELS)).float()).amax((2, 3)) > 0).numpy()
