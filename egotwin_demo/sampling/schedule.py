"""CogVideoX's noise schedule, with v-prediction. Each modality runs its own clock on it."""

from functools import cache
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

Latents = Float[Tensor, "batch ..."]
Timesteps = Int[Tensor, " batch"]
CLEAN = -1


@cache
def _signal_share(device: torch.device) -> Float[Tensor, " 1001"]:
    """Scaled-linear betas, rescaled so that the last timestep holds no signal."""
    betas = torch.linspace(0.00085**0.5, 0.012**0.5, 1000, dtype=torch.float64) ** 2
    signal = (1 - betas).cumprod(0).sqrt()
    signal = (signal - signal[-1]) * signal[0] / (signal[0] - signal[-1])
    return torch.cat([torch.ones(1), signal.square().float()]).to(device)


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


def clean_from(noisy: Latents, v: Latents, t: Timesteps) -> Latents:
    signal, spread = _mix(t, noisy)
    return signal * noisy - spread * v


class Estimate(NamedTuple):
    """Of the clean latents, as made at timestep `t`."""

    clean: Latents
    t: Timesteps


def _log_snr(t: Timesteps, like: Latents) -> Latents:
    signal, spread = _mix(t, like)
    return (signal / spread).log()


def denoise(
    noisy: Latents, v: Latents, t: Timesteps, t_next: Timesteps, last: Estimate | None = None
) -> tuple[Latents, Estimate]:
    """One DDIM step to `t_next`. Given the `last` step's estimate, one of DPM-Solver++(2M)."""
    signal, spread = _mix(t, noisy)
    clean = aim = clean_from(noisy, v, t)
    if last is not None:
        before, now, after = (_log_snr(each, noisy) for each in (last.t, t, t_next))
        # The first and the last step are infinitely long in log-SNR, and stay first-order.
        aim = clean + ((after - now) / (2 * (now - before))).nan_to_num(0, 0, 0) * (clean - last.clean)
    return add_noise(aim, (noisy - signal * aim) / spread, t_next)[0], Estimate(clean, t)
