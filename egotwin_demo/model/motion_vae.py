"""The causal 1D VAE over head-centric features."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.model.causal_vae import CausalVae
from egotwin_demo.model.config import VaeConfig

Features = Float[Tensor, "batch poses 286"]
MotionLatents = Float[Tensor, "batch _tokens channels"]

_KL_WEIGHT = 1e-4
_LOSS_GROUPS = {
    "head_3d": ("head_position", "head_step"),
    "head_6d": ("head_rotation", "head_turn"),
    "joints_3d": ("joint_positions", "joint_steps"),
    "joints_6d": ("joint_rotations",),
}


class MotionVae(CausalVae):
    feature_mean: Tensor
    feature_std: Tensor

    def __init__(self, config: VaeConfig):
        super().__init__(config, spatial=False)
        self.register_buffer("feature_mean", torch.zeros(config.channels))
        self.register_buffer("feature_std", torch.ones(config.channels))

    def fit_feature_scale(self, features: Features) -> None:
        self.feature_mean.copy_(features.mean((0, 1)))
        std = features.std((0, 1))
        for part in PARTS.values():  # nearly constant channels must not be blown up
            self.feature_std[part] = std[part].clamp_min(min(float(std[part].mean()), 0.15))

    def normalised(self, features: Features) -> Features:
        return (features - self.feature_mean) / self.feature_std

    def encode(self, features: Features) -> MotionLatents:
        return self.to_latents(self.normalised(features).mT).mT

    def decode(self, latents: MotionLatents) -> Features:
        return self.from_latents(latents.mT).mT * self.feature_std + self.feature_mean

    def losses(
        self, features: Features, more: Callable[[Features, Features], Tensor] | None = None
    ) -> dict[str, Float[Tensor, ""]]:
        """The paper's four groups count equally whatever their size. Contacts are our addition.

        `more` is a further loss, of the rebuilt features and the true ones.
        """
        target = self.normalised(features)
        rebuilt, divergence = self.reconstruct(target.mT)
        error = rebuilt.mT - target
        jitter = error.diff(dim=1)
        size = sum(
            F.smooth_l1_loss(e, torch.zeros_like(e), beta=0.05, reduction="none").mean((0, 1))
            for e in (error, jitter)
        )
        assert isinstance(size, Tensor)
        losses = {
            group: sum((size[PARTS[name]].mean() for name in names), size.new_zeros(())) / len(names)
            for group, names in _LOSS_GROUPS.items()
        }
        if more is not None:
            losses[more.__name__] = more(rebuilt.mT * self.feature_std + self.feature_mean, features)
        contacts = 0.05 * error[..., PARTS["contacts"]].square().mean()
        return losses | {"contacts": contacts, "kl": len(_LOSS_GROUPS) * _KL_WEIGHT * divergence}
