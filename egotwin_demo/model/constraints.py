"""Turns constraints on a window's motion into tokens that are added to its motion tokens."""

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Bool, Float
from torch import Tensor

from egotwin_demo.body.constraints import HAND_ROTATION_KINDS, WRIST_KINDS, ConstraintKind
from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.model.motion_vae import Features, MotionVae

Mask = Bool[Tensor, "batch poses kinds"]
Wrists = Float[Tensor, "batch poses 2 3 4"]  # the top three rows of each T_start_wrist

BODY_CHANNELS = TIME_COMPRESSION * (4 + 1 + 6 + 66 + 132 + 5)  # all that release 0.1 had
CONSTRAINT_CHANNELS = BODY_CHANNELS + TIME_COMPRESSION * 2 * (3 + 2 + 2 + 3 + 6 + 6 + 2)
_WRISTS = slice(WRIST_KINDS[0], WRIST_KINDS[1] + 1)  # a list as an index cannot be in a CUDA graph
_HAND_ROTATIONS = slice(HAND_ROTATION_KINDS[0], HAND_ROTATION_KINDS[1] + 1)


def constraint_tokens(
    vae: MotionVae, features: Features, mask: Mask, wrists: Wrists | None = None
) -> Float[Tensor, "batch tokens channels"]:
    """The head's and whole poses' targets are read from `features`. Masked-out values have no effect."""
    body = _as_tokens(_body_values(vae, features, mask))
    if wrists is None:
        return F.pad(body, (0, CONSTRAINT_CHANNELS - BODY_CHANNELS))
    return torch.cat([body, _as_tokens(_wrist_values(features, mask, wrists))], dim=-1)


def with_wrist_channels(weight: Tensor) -> Tensor:
    """Zero-pads a matrix over the channels of release 0.1, which so ignores wrists. Others pass through."""
    is_old = weight.ndim == 2 and weight.shape[1] == BODY_CHANNELS
    return F.pad(weight, (0, CONSTRAINT_CHANNELS - BODY_CHANNELS)) if is_old else weight


def _as_tokens(poses: Float[Tensor, "batch poses values"]) -> Float[Tensor, "batch tokens channels"]:
    poses = torch.cat([poses[:, :1]] * (TIME_COMPRESSION - 1) + [poses], dim=1)
    return rearrange(poses, "b (t n) c -> b t (n c)", n=TIME_COMPRESSION)


def _velocity(positions: Tensor, given: Bool[Tensor, "batch poses ..."]) -> Tensor:
    """Zero unless this pose and the one before are both given."""
    both = given & torch.cat([given[:, :1], given[:, :-1]], dim=1)
    return positions.diff(dim=1, prepend=positions[:, :1]) * MOTION_FPS * both


def _body_values(vae: MotionVae, features: Features, mask: Mask) -> Float[Tensor, "batch poses values"]:
    scaled = vae.normalised(features)
    head = scaled[..., PARTS["head_position"]]
    on_path, whole = mask[..., ConstraintKind.GROUND_PATH, None], mask[..., ConstraintKind.POSE, None]
    values = [
        head[..., ::2] * on_path,
        _velocity(features[..., PARTS["head_position"]][..., ::2], on_path) * 2,
        head[..., 1:2] * mask[..., ConstraintKind.HEAD_HEIGHT, None],
        scaled[..., PARTS["head_rotation"]] * mask[..., ConstraintKind.HEAD_ROTATION, None],
        # Halved, so that 198 pose numbers don't drown the few that describe the head.
        scaled[..., PARTS["joint_positions"]] * whole / 2,
        scaled[..., PARTS["joint_rotations"]] * whole / 2,
        mask[..., : ConstraintKind.ACTING + 1].float(),
    ]
    return torch.cat(values, dim=-1)


def _latest(values: Float[Tensor, "batch poses n"], given: Bool[Tensor, "batch poses"]) -> Tensor:
    """At each pose, the last value that was given, or else the first pose's."""
    latest = (torch.arange(given.shape[1], device=given.device) * given).cummax(1).values
    return values.take_along_dim(latest[..., None], dim=1)


def _turned_back(
    vectors: Float[Tensor, "batch poses 2 3 n"], heading: Float[Tensor, "batch poses"]
) -> Float[Tensor, "batch poses 2 3 n"]:
    """From the start frame's axes to those of a body with this heading."""
    cos, sin = heading.cos()[..., None, None], heading.sin()[..., None, None]
    x, y, z = vectors.unbind(-2)
    return torch.stack([cos * x - sin * z, y, sin * x + cos * z], dim=-2)


def _wrist_values(features: Features, mask: Mask, wrists: Wrists) -> Float[Tensor, "batch poses values"]:
    """In the start frame, and as seen from the head's latest given place and heading.

    The second is nearer to the features that the network has to produce.
    """
    head = _latest(features[..., PARTS["head_position"]], mask[..., ConstraintKind.GROUND_PATH])
    columns = _latest(features[..., PARTS["head_rotation"]], mask[..., ConstraintKind.HEAD_ROTATION])
    x, z = columns[..., :3], torch.linalg.cross(columns[..., :3], columns[..., 3:])
    heading = torch.atan2(z[..., 0] - x[..., 2], x[..., 0] + z[..., 2])

    placed, turned = mask[..., _WRISTS, None], mask[..., _HAND_ROTATIONS, None]
    positions, axes = wrists[..., 3], wrists[..., :2]
    from_head = positions - head[:, :, None]
    values = [
        positions[..., ::2] * placed,
        (positions[..., 1:2] - 1) * 4 * placed,
        (from_head[..., ::2] * 4).clamp(-6, 6) * placed,
        (_turned_back(from_head[..., None], heading)[..., ::2, 0] * 4).clamp(-6, 6) * placed,
        _velocity(positions, placed) * 2,
        axes.flatten(-2) * turned,
        _turned_back(axes, heading).flatten(-2) * turned,
        placed.float(),
        turned.float(),
    ]
    return torch.cat(values, dim=-1).flatten(2)
