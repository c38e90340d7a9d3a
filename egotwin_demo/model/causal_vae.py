"""A causal convolutional VAE over time alone (motion) or time and space (video).

All padding in time comes first, so 4n + 1 frames give n + 1 latents and latent 0 is frame 0 alone.
"""

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from egotwin_demo.model.config import VaeConfig

Signal = Float[Tensor, "batch _channels _time ..."]


class CausalConv(nn.Module):
    def __init__(self, into: int, out: int, spatial: bool, strides: tuple[int, int] = (1, 1)):
        super().__init__()
        time, space = strides
        self.conv: nn.Module = (
            nn.Conv3d(into, out, 3, (time, space, space), (0, 1, 1))
            if spatial
            else nn.Conv1d(into, out, 3, time)
        )

    def forward(self, x: Signal) -> Signal:
        return self.conv(torch.cat([x[:, :, :1], x[:, :, :1], x], dim=2))


class ResidualBlock(nn.Module):
    def __init__(self, width: int, spatial: bool):
        super().__init__()
        self.first = CausalConv(width, width, spatial)
        self.second = CausalConv(width, width, spatial)

    def forward(self, x: Signal) -> Signal:
        # Over channels only: a norm over time would let the future leak in.
        normed = x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-3).to(x.dtype)
        return x + 0.5 * self.second(F.silu(self.first(F.silu(normed))))


class Upsample(nn.Module):
    def __init__(self, into: int, out: int, spatial: bool, space: int):
        super().__init__()
        self.space = space if spatial else 0
        self.conv: nn.Module = (
            nn.Conv3d(into, 2 * out * space**2, 1) if spatial else nn.Conv1d(into, 2 * out, 1)
        )

    def forward(self, x: Signal) -> Signal:
        x = rearrange(self.conv(x), "b (c n) t ... -> b c (t n) ...", n=2)[:, :, 1:]
        if not self.space:
            return x
        return rearrange(x, "b (c i j) t h w -> b c t (h i) (w j)", i=self.space, j=self.space)


class CausalVae(nn.Module):
    latent_mean: Tensor
    latent_std: Tensor

    def __init__(self, config: VaeConfig, spatial: bool):
        super().__init__()
        widths, latent = config.widths, config.latent_channels
        down: list[nn.Module] = [CausalConv(config.channels, widths[0], spatial)]
        up: list[nn.Module] = [CausalConv(widths[0], config.channels, spatial)]
        for stage, (width, blocks) in enumerate(zip(widths, config.blocks, strict=True)):
            if stage:
                space = 2 if stage == 1 else 1
                down.append(CausalConv(widths[stage - 1], width, spatial, (2, space)))
                up.append(Upsample(width, widths[stage - 1], spatial, space))
            down += [ResidualBlock(width, spatial) for _ in range(blocks)]
            up += [ResidualBlock(width, spatial) for _ in range(blocks)]
        self.encoder = nn.Sequential(*down, CausalConv(widths[-1], 2 * latent, spatial))
        self.decoder = nn.Sequential(CausalConv(latent, widths[-1], spatial), *reversed(up))
        shape = (latent, 1, 1, 1) if spatial else (latent, 1)
        self.register_buffer("latent_mean", torch.zeros(shape))
        self.register_buffer("latent_std", torch.ones(shape))

    def reconstruct(self, x: Signal) -> tuple[Signal, Float[Tensor, ""]]:
        """A sampled reconstruction, and the mean KL divergence of one latent number."""
        mean, log_variance = self.encoder(x).float().chunk(2, dim=1)
        log_variance = (log_variance - 6).clamp(-20, 5)
        sample = mean + torch.randn_like(mean) * (0.5 * log_variance).exp()
        divergence = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).mean()
        return self.decoder(sample).float(), divergence

    def to_latents(self, x: Signal) -> Signal:
        """The posterior's mean, scaled to unit variance for diffusion."""
        return (self.encoder(x).float().chunk(2, dim=1)[0] - self.latent_mean) / self.latent_std

    def from_latents(self, latents: Signal) -> Signal:
        return self.decoder(latents * self.latent_std + self.latent_mean).float()

    def rescale_latents(self, latents: Float[Tensor, "channels samples"]) -> None:
        """Makes these results of `to_latents` zero-mean and unit-variance from now on."""
        self.latent_mean += self.latent_std * latents.mean(1).view_as(self.latent_mean)
        self.latent_std *= latents.std(1).view_as(self.latent_std)
