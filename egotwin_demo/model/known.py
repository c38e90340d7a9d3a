"""The one way to constrain motion: values that are known for some poses, and their mask."""

from enum import IntEnum

import torch
from einops import rearrange
from jaxtyping import Bool, Float
from torch import Tensor

from egotwin_demo.body.head_centric import PARTS
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.model.motion_vae import Features, MotionVae


class Known(IntEnum):
    """The columns of a mask. `ACTING` marks the poses that the action has to fit into."""

    GROUND_PATH = 0
    HEAD_HEIGHT = 1
    HEAD_ROTATION = 2
    POSE = 3
    ACTING = 4


KNOWN_CHANNELS = TIME_COMPRESSION * (4 + 1 + 6 + 66 + 132 + len(Known))


def known_tokens(
    vae: MotionVae, features: Features, mask: Bool[Tensor, "batch poses 5"]
) -> Float[Tensor, "batch tokens known"]:
    scaled = vae.normalised(features)
    head = scaled[..., PARTS["head_position"]]
    on_path = mask[..., Known.GROUND_PATH, None]
    ground = features[..., PARTS["head_position"]][..., ::2]
    velocity = ground.diff(dim=1, prepend=ground[:, :1]) * MOTION_FPS
    moving = on_path & torch.cat([on_path[:, :1], on_path[:, :-1]], dim=1)
    values = [
        head[..., ::2] * on_path,
        velocity * moving * 2,
        head[..., 1:2] * mask[..., Known.HEAD_HEIGHT, None],
        scaled[..., PARTS["head_rotation"]] * mask[..., Known.HEAD_ROTATION, None],
        # Halved, so that 198 pose numbers don't drown the few that describe the head.
        scaled[..., PARTS["joint_positions"]] * mask[..., Known.POSE, None] / 2,
        scaled[..., PARTS["joint_rotations"]] * mask[..., Known.POSE, None] / 2,
        mask.float(),
    ]
    poses = torch.cat(values, dim=-1)
    poses = torch.cat([poses[:, :1]] * (TIME_COMPRESSION - 1) + [poses], dim=1)
    return rearrange(poses, "b (t n) c -> b t (n c)", n=TIME_COMPRESSION)
