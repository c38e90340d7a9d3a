"""The causal 3D VAE: 4x in time and 8x in each direction of the picture."""

from typing import Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, UInt8
from torch import Tensor

from egotwin_demo.model.causal_vae import CausalVae, Signal
from egotwin_demo.model.config import SPACE_COMPRESSION, TIME_COMPRESSION, DitConfig, VaeConfig

Frames = UInt8[Tensor, "batch frames height width 3"]
VideoLatents = Float[Tensor, "batch _channels time rows columns"]


@runtime_checkable
class VideoCodec(Protocol):
    """Ours, or CogVideoX's. Decoded colours run from 0 to 255, unrounded."""

    def encode(self, frames: Frames) -> VideoLatents: ...

    def decode(self, latents: VideoLatents) -> Float[Tensor, "batch frames height width 3"]: ...


def first_frame_only(latents: VideoLatents, frames: int | None = None) -> VideoLatents:
    """What an image-to-video model is given in place of a draft."""
    return F.pad(latents[:, :, :1], (0, 0, 0, 0, 0, (frames or latents.shape[2]) - 1))


def known_share(alpha: UInt8[Tensor, "batch frames height width"]) -> VideoLatents:
    """Of the pixels under each latent, the share that the photo saw."""
    known = alpha[:, None] / 255
    known = torch.cat([known[:, :, :1]] * (TIME_COMPRESSION - 1) + [known], dim=2)
    return F.avg_pool3d(known, (TIME_COMPRESSION, SPACE_COMPRESSION, SPACE_COMPRESSION))


def video_condition(
    config: DitConfig, vae: VideoCodec, draft: UInt8[Tensor, "batch frames height width channels"]
) -> VideoLatents:
    """The draft's latents and its known share. A draft with no alpha channel is all known.

    With the anchor off, the first frame alone. CogVideoX's VAE normalises over time, so it is encoded alone.
    """
    if not config.anchor:
        return first_frame_only(vae.encode(draft[:, :1, ..., :3]), config.latent_grid[0])
    alpha = draft[..., 3] if draft.shape[-1] == 4 else torch.full_like(draft[..., 0], 255)
    return torch.cat([vae.encode(draft[..., :3]), known_share(alpha)], dim=1)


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
        return (_unfolded(self.from_latents(latents)) + 1) * 127.5

    def losses(self, frames: Frames) -> dict[str, Float[Tensor, ""]]:
        target = _folded(frames)
        rebuilt, divergence = self.reconstruct(target)
        error = _unfolded(rebuilt - target)
        edges = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
        return {"pixels": error.abs().mean(), "edges": 0.5 * edges, "kl": 1e-4 * divergence}
