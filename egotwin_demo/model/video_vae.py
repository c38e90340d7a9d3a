"""The causal 3D VAE: 4x in time and 8x in each direction of the picture."""

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, UInt8
from torch import Tensor

from egotwin_demo.model.causal_vae import CausalVae, Signal
from egotwin_demo.model.config import SPACE_COMPRESSION, TIME_COMPRESSION, VaeConfig

Frames = UInt8[Tensor, "batch frames height width 3"]
VideoLatents = Float[Tensor, "batch channels time rows columns"]


def _folded(frames: Frames) -> Signal:
    """4x4 pixels become channels, which keeps the widest convolutions small."""
    return rearrange(frames / 127.5 - 1, "b t (h i) (w j) c -> b (c i j) t h w", i=4, j=4)


def _unfolded(x: Signal) -> Float[Tensor, "batch frames height width 3"]:
    return rearrange(x, "b (c i j) t h w -> b t (h i) (w j) c", i=4, j=4)


class VideoVae(CausalVae):
    def __init__(self, config: VaeConfig):
        super().__init__(config, spatial=True)

    def encode(self, frames: Frames) -> VideoLatents:
        return self.to_latents(_folded(frames))

    def decode(self, latents: VideoLatents) -> Float[Tensor, "batch frames height width 3"]:
        """Colours from 0 to 255, unrounded."""
        return (_unfolded(self.from_latents(latents)) + 1) * 127.5

    def encode_draft(self, draft: UInt8[Tensor, "batch frames height width 4"]) -> VideoLatents:
        """The draft's latents, and one more channel: the share of pixels that the photo saw."""
        known = draft[:, None, ..., 3] / 255
        known = torch.cat([known[:, :, :1]] * (TIME_COMPRESSION - 1) + [known], dim=2)
        known = F.avg_pool3d(known, (TIME_COMPRESSION, SPACE_COMPRESSION, SPACE_COMPRESSION))
        return torch.cat([self.encode(draft[..., :3]), known], dim=1)

    def losses(self, frames: Frames) -> dict[str, Float[Tensor, ""]]:
        target = _folded(frames)
        rebuilt, divergence = self.reconstruct(target)
        error = _unfolded(rebuilt - target)
        edges = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
        return {"pixels": error.abs().mean(), "edges": 0.5 * edges, "kl": 1e-4 * divergence}
