"""Differentiable forward kinematics from head-centric features to the joints."""

from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.body.skeleton import CHEST, HEAD, JOINT, NECK, OFFSETS, PARENTS, PELVIS, WRISTS
from egotwin_demo.model.constraints import Wrists
from egotwin_demo.model.motion_vae import Features

_Rotations = Float[Tensor, "*batch 3 3"]
_ARM_JOINTS = 4


class EndEffectors(NamedTuple):
    """In the start frame."""

    head: Float[Tensor, "batch poses 3"]
    Rs_head: Float[Tensor, "batch poses 3 3"]
    wrists: Wrists


@cache
def _offsets(device: torch.device) -> Float[Tensor, "23 3"]:
    return torch.tensor(OFFSETS, dtype=torch.float32, device=device)


def _from_6d(columns: Float[Tensor, "*batch 6"]) -> _Rotations:
    x = F.normalize(columns[..., :3], dim=-1)
    z = F.normalize(torch.linalg.cross(x, columns[..., 3:]), dim=-1)
    return torch.stack([x, torch.linalg.cross(z, x), z], dim=-1)


# Sums of products: autocast leaves them in full precision, and they beat batches of tiny matmuls.
def _applied(R: _Rotations, vectors: Float[Tensor, "*batch 3"]) -> Float[Tensor, "*batch 3"]:
    return (R * vectors[..., None, :]).sum(-1)


def _composed(first: _Rotations, second: _Rotations) -> _Rotations:
    return (first[..., None] * second[..., None, :, :]).sum(-2)


def _heads(features: Features) -> tuple[Float[Tensor, "batch poses 3"], _Rotations, _Rotations]:
    """The head's position, its rotation, and the rotation of its heading alone."""
    R_head = _from_6d(features[..., PARTS["head_rotation"]])
    twist = torch.stack([R_head[..., 0, 2] - R_head[..., 2, 0], R_head[..., 0, 0] + R_head[..., 2, 2]], -1)
    sin, cos = F.normalize(twist, dim=-1, eps=1e-3).unbind(-1)
    zero = torch.zeros_like(sin)
    R_heading = torch.stack([cos, zero, sin, zero, zero + 1, zero, -sin, zero, cos], -1).unflatten(-1, (3, 3))
    steps = _applied(R_heading, features[..., PARTS["head_step"]])
    x, _, z = (steps.cumsum(1) - steps[:, :1]).unbind(-1)
    return torch.stack([x, features[..., PARTS["head_position"]][..., 1], z], dim=-1), R_head, R_heading


def end_effectors(features: Features) -> EndEffectors:
    """As `head_centric.from_features` places them."""
    (head, R_head, R_heading), offsets = _heads(features), _offsets(features.device)
    # The features leave out the head, so the arms' joints stand one place earlier.
    local = _from_6d(features[..., PARTS["joint_rotations"]].unflatten(-1, (-1, 6))[:, :, : max(WRISTS)])
    place = head + _applied(R_heading, features[..., PARTS["joint_positions"]][..., :3])
    R = _composed(R_heading, local[:, :, PELVIS])
    for joint in range(PELVIS + 1, CHEST + 1):
        place, R = place + _applied(R, offsets[joint]), _composed(R, local[:, :, joint])
    neck = place + _applied(R, offsets[NECK])
    head = neck + _applied(_composed(R, local[:, :, NECK]), offsets[HEAD])

    first = JOINT["RightShoulder"]
    arms = local[:, :, first - 1 :].unflatten(2, (2, _ARM_JOINTS)).flip(2)
    bones = offsets[first : first + 2 * _ARM_JOINTS].unflatten(0, (2, _ARM_JOINTS)).flip(0)
    place, R = place[:, :, None], R[:, :, None]
    for link in range(_ARM_JOINTS):
        place, R = place + _applied(R, bones[:, link]), _composed(R, arms[:, :, :, link])
    return EndEffectors(head, R_head, torch.cat([R, place[..., None]], dim=-1))


def joints_at(
    features: Float[Tensor, "poses 286"], indices: Int[Tensor, " keys"]
) -> tuple[Float[Tensor, "2 keys 23 3"], Float[Tensor, "keys 3 3"]]:
    """Every joint at these poses, as the positions give it and as the rotations do. Also the head's turn."""
    heads, R_head, R_heading = (own[0, indices] for own in _heads(features[None]))
    picked, offsets = features[indices], _offsets(features.device)
    below = heads[:, None] + _applied(
        R_heading[:, None], picked[:, PARTS["joint_positions"]].unflatten(-1, (-1, 3))
    )
    local = list(_from_6d(picked[:, PARTS["joint_rotations"]].unflatten(-1, (-1, 6))).unbind(1))
    local.insert(HEAD, R_head)  # it has no children, so its rotation moves no joint
    places, Rs = [below[:, PELVIS]], [R_heading @ local[PELVIS]]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        places.append(places[parent] + Rs[parent] @ offsets[joint])
        Rs.append(Rs[parent] @ local[joint] if joint in PARENTS else R_head)
    given = torch.cat([below[:, :HEAD], heads[:, None], below[:, HEAD:]], dim=1)
    return torch.stack([given, torch.stack(places, dim=1)]), R_head
