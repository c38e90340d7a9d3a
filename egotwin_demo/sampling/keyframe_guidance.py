"""Reconstruction guidance: moves a step's estimate of the clean motion, through the decoder, to keyframes."""

from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from egotwin_demo.model.kinematics import joints_at
from egotwin_demo.model.motion_vae import MotionLatents, MotionVae

_GUIDED_BELOW = 800  # above this the estimate is a blur of many motions
_ITERATIONS, _LAST_ITERATIONS = 4, 16
_NEARNESS, _SMOOTHNESS = 0.004, 2e-3
_SOFT_M, _LEVER_M = 0.03, 0.25


@dataclass(frozen=True)
class KeyframeGuide:
    """Goals for the window's poses `indices`, in its start frame. NaN marks what is free."""

    vae: MotionVae
    indices: Int[Tensor, " keys"]
    positions: Float[Tensor, "keys 23 3"]
    Rs_head: Float[Tensor, "keys 3 3"]

    def _miss(self, features: Float[Tensor, "poses 286"]) -> Float[Tensor, ""]:
        """It grows only linearly, so that a goal out of reach cannot pull the body out of shape."""
        positions, Rs_head = joints_at(features, self.indices)
        given, turned = ~self.positions.isnan(), ~self.Rs_head.isnan()
        gaps = ((positions - self.positions.nan_to_num()) * given).square().sum(-1).mean(0)
        turns = (_LEVER_M * (Rs_head - self.Rs_head.nan_to_num()) * turned).square().sum((1, 2))
        shares = given.any(-1).sum(-1, keepdim=True).clamp_min(1) ** -0.5
        return (shares * (gaps + _SOFT_M**2).sqrt()).sum() + (turns + _SOFT_M**2).sqrt().sum()

    def __call__(self, clean: MotionLatents, kept_tokens: int, t: int, is_last: bool) -> MotionLatents:
        """The first `kept_tokens` stay as they are."""
        if t > _GUIDED_BELOW and not is_last:
            return clean
        change = torch.zeros_like(clean[:, kept_tokens:], requires_grad=True)
        iterations = _LAST_ITERATIONS if is_last else _ITERATIONS
        optimiser = torch.optim.LBFGS([change], max_iter=iterations, line_search_fn="strong_wolfe")

        def changed() -> MotionLatents:
            return torch.cat([clean[:, :kept_tokens], clean[:, kept_tokens:] + change], dim=1)

        def loss() -> Float[Tensor, ""]:
            features = self.vae.decode(changed())[0]
            bends = ((features - unchanged) / self.vae.feature_std).diff(n=2, dim=0)
            total = (
                self._miss(features) + _NEARNESS * change.square().sum() + _SMOOTHNESS * bends.square().sum()
            )
            change.grad = torch.autograd.grad(total, change)[0]
            return total.detach()

        with torch.autocast("cuda" if clean.is_cuda else "cpu", enabled=False):
            unchanged = self.vae.decode(clean)[0].detach()
            optimiser.step(loss)
        return changed().detach()
