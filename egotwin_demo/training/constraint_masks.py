"""Which constraints a training window is shown with."""

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor

from egotwin_demo.body.constraints import ConstraintKind
from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES
from egotwin_demo.model.constraints import Mask
from egotwin_demo.model.motion_vae import Features

_GUESS_M = 0.03
_Poses = Bool[Tensor, "batch poses"]


def random_mask(
    poses: Int[Tensor, " batch"],
    carried: Bool[Tensor, " batch"],
    blocked: Bool[Tensor, " batch"],
    planned: Mask | None,
) -> Mask:
    """A window's `planned` constraints are always set. The others get spans and keyframes of each kind."""
    pose, length = torch.arange(WINDOW_POSES, device=poses.device), poses[:, None]

    def uniform() -> Float[Tensor, "batch 1"]:
        return torch.rand_like(length, dtype=torch.float)

    def sometimes(probability: float) -> Bool[Tensor, "batch 1"]:
        return uniform() < probability

    def span() -> _Poses:
        """It often runs from the first pose, or to the last."""
        start = (1.3 * uniform() - 0.5) * length
        return (pose >= start) & (pose < start.clamp_min(0) + 6 + 1.3 * uniform() * length)

    def keyframes() -> _Poses:
        return torch.rand(len(poses), WINDOW_POSES, device=poses.device) < 0.01 + 0.05 * uniform()

    def stretch(probability: float) -> _Poses:
        return torch.where(sometimes(0.25), keyframes(), span()) & sometimes(probability)

    goes_on = carried[:, None] & sometimes(0.85) | sometimes(0.04)
    opening = (pose == 0) & sometimes(0.93) | (pose < CARRIED_POSES) & goes_on
    whole = opening | (pose == (uniform() * length).long()) & sometimes(0.05)
    free = torch.ones_like(goes_on) if planned is None else ~planned.flatten(1).any(1, keepdim=True)
    tracked, directed = sometimes(0.07), sometimes(0.3) & free
    goal = (pose == length - 1) & sometimes(0.08)
    path = (
        whole
        | tracked
        | goal
        | blocked[:, None]
        | free & sometimes(0.1)
        | directed & (sometimes(0.4) | stretch(0.5))
    )
    # A seat is a place with a head height.
    height = whole | tracked | goal & sometimes(0.5) | stretch(0.03) | directed & stretch(0.25)
    rotation = whole | tracked | directed & (sometimes(0.2) | stretch(0.4))
    left, right = (directed & stretch(0.55) for _ in range(2))
    hands = [left, right, left & sometimes(0.7), right & sometimes(0.7)]
    acting = pose < length
    mask = torch.stack([path, height, rotation, whole, acting, *hands], dim=-1)
    mask = (mask if planned is None else mask | planned) & acting[..., None]
    # The poses that open a window are given whole, and need no wrists.
    mask[..., ConstraintKind.LEFT_WRIST :] &= ~opening[..., None]
    return mask


def as_planned(features: Features, mask: Mask) -> Features:
    """Half of the windows get a head that does not sway with the steps, as a planner's does not.

    Beside wrist constraints it is also a few centimetres off, since a planner only guesses how the body
    leans, and the hand matters more. Poses that are given whole stay exact.
    """
    offsets = torch.arange(-8, 9, device=features.device)
    kernel = (-((offsets / 3) ** 2) / 2).softmax(0)
    smoothed = (torch.rand_like(features[:, :1, :1]) < 0.5) & ~mask[..., ConstraintKind.POSE, None]
    features = features.clone()
    for name in ("head_position", "head_rotation"):
        values = features[..., PARTS[name]].mT
        ends = 2 * F.pad(values, (8, 8), "replicate") - F.pad(values, (8, 8), "reflect")  # keeps their speed
        smooth = (ends.unfold(-1, len(kernel), 1) * kernel).sum(-1)
        if name == "head_position":
            reaching = mask[..., ConstraintKind.LEFT_WRIST :].any(-1).float()[:, None]
            smooth = smooth + _GUESS_M * torch.randn_like(smooth[..., :1]) * F.avg_pool1d(reaching, 15, 1, 7)
        features[..., PARTS[name]] = torch.where(smoothed, smooth.mT, values.mT)
    return features
