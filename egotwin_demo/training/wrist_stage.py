"""Trains only the DiT's input weights for wrist constraints, so takes without any stay as they are."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from egotwin_demo.body.constraints import WRIST_KINDS
from egotwin_demo.errors import Refusal
from egotwin_demo.model.checkpoint import save_network
from egotwin_demo.model.constraints import BODY_CHANNELS
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.training import datasets
from egotwin_demo.training.diffusion import draw_rows, text_to_motion_losses
from egotwin_demo.training.loop import Losses, fit
from egotwin_demo.training.run import Run


class _WristColumns(nn.Module):
    """The part of the constraint embedding that reads the wrists, as a parameter of its own."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.embedding = nn.Parameter(layer.weight[:, BODY_CHANNELS:].clone())
        # Within these, each row keeps its 8-bit scale, and so the other columns keep their stored values.
        self.limits = layer.weight.abs().amax(1, keepdim=True)

    def forward(self) -> Tensor:
        return self.embedding.clamp(-self.limits, self.limits)


def train_wrists(run: Run) -> None:
    vae = run.frozen(MotionVae(run.config.motion_vae), "motion_vae")
    data = datasets.motion_set(run.cache / "windows", run.config, vae, run.device)
    if data.constrained is None or not data.constrained[..., WRIST_KINDS].any() or not data.head_centric:
        raise Refusal("The stage wrists needs a head-centric model, and generated windows with reaches.")
    reaching = data.constrained[..., WRIST_KINDS].flatten(1).any(1).nonzero()[:, 0]
    dit = run.frozen(Dit(run.config.dit), "dit")
    columns, stored = _WristColumns(dit.motion_known), dit.motion_known.weight[:, BODY_CHANNELS:]
    dit.motion_known.register_forward_hook(
        lambda _, given, made: made + F.linear(given[0][..., BODY_CHANNELS:], columns() - stored)
    )

    def losses() -> Losses:
        return text_to_motion_losses(dit, data, reaching[draw_rows(run.batch, reaching)])

    @torch.no_grad()
    def save(_: object) -> None:
        stored.copy_(columns())
        save_network(dit, run.path("dit"))

    fit(run.accelerator, columns, losses, run.budget, run.state("wrists"), save)
