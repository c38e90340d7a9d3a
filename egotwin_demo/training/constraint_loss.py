"""How far a decoded motion's head and wrists are from the true ones, in metres and through the skeleton."""

import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.model.constraints import Mask
from egotwin_demo.model.kinematics import EndEffectors, end_effectors
from egotwin_demo.model.motion_vae import Features

_LEVER_M = 0.08  # an error in rotation counts as what it moves a point this far away


def _length(vectors: Tensor) -> Tensor:
    """Smooth under a centimetre."""
    return (vectors.square().sum(-1) + 1e-4).sqrt() - 1e-2


def misses(made: EndEffectors, true: EndEffectors) -> Float[Tensor, "batch poses kinds"]:
    """In the order of `ConstraintKind`, with nothing for `POSE` and `ACTING`."""
    head, wrists = made.head - true.head, made.wrists - true.wrists
    gaze = _length(_LEVER_M * (made.Rs_head - true.Rs_head).flatten(-2))
    heads = [_length(head[..., ::2]), _length(head[..., 1:2]), gaze, 0 * gaze, 0 * gaze]
    hands = [_length(wrists[..., 3]), _length(_LEVER_M * wrists[..., :3].flatten(-2))]
    return torch.cat([torch.stack(heads, dim=-1), *hands], dim=-1)


def end_effector_miss(made: Features, true: Features) -> Float[Tensor, ""]:
    """For the VAE: small errors in the joints' rotations add up along an arm."""
    return 2 * misses(end_effectors(made), end_effectors(true)).sum(-1).mean()


def constraint_miss(made: EndEffectors, true: EndEffectors, mask: Mask) -> Float[Tensor, " batch"]:
    """Summed over the kinds. A lone keyframe counts for more than one pose of a long span."""
    mask = mask & ~mask[..., ConstraintKind.POSE, None]
    per_kind = (misses(made, true) * mask).sum(1) / (mask.sum(1) + 4)
    # The head's targets may have been smoothed, so they count for less.
    return 0.5 * per_kind[:, : ConstraintKind.POSE].sum(1) + per_kind[:, ConstraintKind.LEFT_WRIST :].sum(1)
