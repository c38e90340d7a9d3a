"""CogVideoX's noise schedule, with v-prediction. Each modality runs its own clock on it."""

from functools import cache

import torch
from jaxtyping import Float, Int
from torch import Tensor

Latents = Float[Tensor, "batch ..."]
Timesteps = Int[Tensor, " batch"]
CLEAN = -1


@cache
def _signal_share(device: torch.device) -> Float[Tensor, " 1001"]:
    from diffusers.schedulers.scheduling_ddim_cogvideox import CogVideoXDDIMScheduler

    scheduler = CogVideoXDDIMScheduler(rescale_betas_zero_snr=True, snr_shift_scale=1.0)
    return torch.cat([torch.ones(1), scheduler.alphas_cumprod.float()]).to(device)


def _mix(t: Timesteps, like: Latents) -> tuple[Latents, Latents]:
    share = _signal_share(like.device)[t - CLEAN].view(-1, *[1] * (like.ndim - 1))
    return share.sqrt(), (1 - share).sqrt()


def add_noise(clean: Latents, noise: Latents, t: Timesteps) -> tuple[Latents, Latents]:
    """The noisy latents, and the v that the network should predict for them."""
    signal, spread = _mix(t, clean)
    return signal * clean + spread * noise, signal * noise - spread * clean


def v_towards(clean: Latents, noisy: Latents, t: Timesteps) -> Latents:
    signal, spread = _mix(t, noisy)
    return (signal * noisy - clean) / spread


def denoise(noisy: Latents, v: Latents, t: Timesteps, t_next: Timesteps) -> tuple[Latents, Latents]:
    """One DDIM step: the latents at `t_next`, and the present estimate of the clean ones."""
    signal, spread = _mix(t, noisy)
    clean = signal * noisy - spread * v
    return add_noise(clean, spread * noisy + signal * v, t_next)[0], clean
