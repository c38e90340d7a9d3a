"""The triple-branch diffusion transformer. It predicts v for video and motion."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from egotwin_demo.model.blocks import AdaptiveNorm, Clock, JointBlock, Tokens
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.constraints import CONSTRAINT_CHANNELS, with_wrist_channels
from egotwin_demo.model.embeddings import motion_places, sinusoid, video_rotary
from egotwin_demo.model.motion_vae import MotionLatents
from egotwin_demo.model.video_vae import VideoLatents

PURE_NOISE = 999
NOISIEST_DRAFTED = 750  # a draft comes from a motion, so there is none while the motion is mostly noise


class Noisy(NamedTuple):
    """One modality: its noisy latents, their timesteps, and what it is conditioned on."""

    latents: Float[Tensor, "batch ..."]
    t: Int[Tensor, " batch"]
    condition: Float[Tensor, "batch ..."]


@dataclass
class UpperLayers:
    """What the upper half of the layers last added to the video, to `reuse` in their place."""

    reuse: bool = False
    added: Tokens | None = None


class TimeEmbedding(nn.Module):
    """An MLP over both timesteps. Its first layer is in halves, because CogVideoX has only one."""

    def __init__(self, config: DitConfig):
        super().__init__()
        self.width = config.width
        self.linear_1 = nn.Linear(config.width, config.time_width)
        if config.motion_layers:
            self.motion_linear_1 = nn.Linear(config.width, config.time_width, bias=False)
        self.linear_2 = nn.Linear(config.time_width, config.time_width)

    def forward(self, t_video: Int[Tensor, " batch"], t_motion: Int[Tensor, " batch"] | None) -> Clock:
        hidden = self.linear_1(sinusoid(t_video, self.width))
        if t_motion is not None:
            hidden = hidden + self.motion_linear_1(sinusoid(t_motion, self.width))
        return self.linear_2(F.silu(hidden))


class PatchEmbedding(nn.Module):
    def __init__(self, config: DitConfig):
        super().__init__()
        channels = 2 * config.video_channels + config.anchor
        self.proj = nn.Conv2d(channels, config.width, config.patch, config.patch)
        self.text_proj = nn.Linear(config.text_width, config.width)
        tokens = config.text_tokens + torch.Size(config.token_grid).numel()
        self.pos_embedding = nn.Parameter(0.1 * torch.randn(1, tokens, config.width))

    def forward(self, text: Tokens, video: Noisy | None) -> list[Tokens]:
        streams = [self.text_proj(text) + self.pos_embedding[:, : text.shape[1]]]
        if video is not None:
            stacked = torch.cat([video.latents, video.condition], dim=1)
            patches = self.proj(rearrange(stacked, "b c t h w -> (b t) c h w"))
            patches = rearrange(patches, "(b t) c h w -> b (t h w) c", b=len(text))
            streams.append(patches + self.pos_embedding[:, text.shape[1] :])
        return streams


class ConstraintEmbedding(nn.Linear):
    """Also loads weights from before there were wrist constraints."""

    def _load_from_state_dict(self, tensors: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        if (name := prefix + "weight") in tensors:
            tensors[name] = with_wrist_channels(tensors[name])
        super()._load_from_state_dict(tensors, prefix, *rest)


class Dit(nn.Module):
    def __init__(self, config: DitConfig):
        super().__init__()
        self.config = config
        self.checkpointing = False  # trades a third more arithmetic for memory, when training
        self.time_embedding = TimeEmbedding(config)
        self.patch_embed = PatchEmbedding(config)
        self.transformer_blocks = nn.ModuleList(
            JointBlock(config, layer < config.motion_layers) for layer in range(config.layers)
        )
        self.norm_final = nn.LayerNorm(config.width)
        self.norm_out = AdaptiveNorm(config.time_width, config.width, 2)
        self.proj_out = nn.Linear(config.width, config.video_channels * config.patch**2)
        if config.motion_layers:
            self.motion_embed = nn.Linear(config.motion_channels, config.motion_width)
            self.motion_known = ConstraintEmbedding(CONSTRAINT_CHANNELS, config.motion_width)
            self.motion_norm_out = AdaptiveNorm(config.time_width, config.motion_width, 2)
            self.motion_proj_out = nn.Linear(config.motion_width, config.motion_channels)

    def forward(
        self,
        text: Tokens,
        video: Noisy | None,
        motion: Noisy | None,
        motion_alone: bool = False,
        upper: UpperLayers | None = None,
    ) -> tuple[VideoLatents | None, MotionLatents | None]:
        """Video that is pure noise says nothing, so it may be left out.

        The pass then stops at the motion branch's last layer, as it does with `motion_alone`.
        """
        config, device, motion_alone = self.config, text.device, motion_alone or video is None
        t_video = torch.full((len(text),), PURE_NOISE, device=device) if video is None else video.t
        clock = self.time_embedding(t_video, None if motion is None else motion.t)
        streams = self.patch_embed(text, video)
        rotary = None if video is None else video_rotary(config, device)
        moving = v_video = v_motion = None
        if motion is not None:
            moving = self.motion_embed(motion.latents) + self.motion_known(motion.condition)
            moving = moving + motion_places(config, device)

        lower = config.motion_layers or config.layers // 2
        blocks = [
            partial(checkpoint, block, use_reentrant=False) if self.checkpointing else block
            for block in self.transformer_blocks
        ]
        for layer, block in enumerate(blocks[:lower], start=1):
            streams, moving = block(streams, moving, clock, rotary, motion_alone and layer == lower)
        if upper and upper.reuse and upper.added is not None and len(upper.added) == len(text):
            streams[1] = streams[1] + upper.added
        elif not motion_alone:
            below = streams[1]
            for block in blocks[lower:]:
                streams, _ = block(streams, None, clock, rotary)
            if upper:
                upper.added = streams[1] - below

        if moving is not None:
            moving = self.motion_norm_out(moving, *self.motion_norm_out.modulation(clock))
            v_motion = self.motion_proj_out(moving).float()
        if not motion_alone:
            patches = self.norm_out(self.norm_final(streams[1]), *self.norm_out.modulation(clock))
            (frames, rows, _), patch = config.token_grid, config.patch
            layout = "b (t h w) (c i j) -> b c t (h i) (w j)"
            v_video = rearrange(self.proj_out(patches), layout, t=frames, h=rows, i=patch, j=patch).float()
        return v_video, v_motion
