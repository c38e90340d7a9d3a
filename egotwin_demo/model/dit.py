"""The triple-branch diffusion transformer. It predicts v for video and motion."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, Int
from torch import Tensor, nn

from egotwin_demo.model.blocks import AdaptiveNorm, Clock, JointBlock, Tokens
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.embeddings import sinusoid, video_rotary
from egotwin_demo.model.interaction import interaction_mask
from egotwin_demo.model.known import KNOWN_CHANNELS
from egotwin_demo.model.motion_vae import MotionLatents
from egotwin_demo.model.video_vae import VideoLatents

PURE_NOISE = 999
NOISIEST_DRAFTED = 750  # a draft comes from a motion, so there is none while the motion is mostly noise


class Noisy(NamedTuple):
    """One modality: its noisy latents, their timesteps, and what it is conditioned on."""

    latents: Float[Tensor, "batch ..."]
    t: Int[Tensor, " batch"]
    condition: Float[Tensor, "batch ..."]


def first_frame_only(draft: VideoLatents) -> VideoLatents:
    """What an image-to-video model is given in place of a draft."""
    return F.pad(draft[:, :, :1], (0, 0, 0, 0, 0, draft.shape[2] - 1))


def video_condition(config: DitConfig, draft: VideoLatents) -> VideoLatents:
    """With the anchor off, the first frame alone and without its known-pixel channel."""
    return draft if config.anchor else first_frame_only(draft[:, :-1])


class TimeEmbedding(nn.Module):
    """An MLP over both timesteps. Its first layer is in halves, because CogVideoX has only one."""

    def __init__(self, config: DitConfig):
        super().__init__()
        self.width = config.width
        self.linear_1 = nn.Linear(config.width, config.time_width)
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


class Dit(nn.Module):
    def __init__(self, config: DitConfig):
        super().__init__()
        self.config = config
        self.time_embedding = TimeEmbedding(config)
        self.patch_embed = PatchEmbedding(config)
        self.transformer_blocks = nn.ModuleList(
            JointBlock(config, layer < config.motion_layers) for layer in range(config.layers)
        )
        self.norm_final = nn.LayerNorm(config.width)
        self.norm_out = AdaptiveNorm(config.time_width, config.width, 2)
        self.proj_out = nn.Linear(config.width, config.video_channels * config.patch**2)
        self.motion_embed = nn.Linear(config.motion_channels, config.motion_width)
        self.motion_known = nn.Linear(KNOWN_CHANNELS, config.motion_width)
        self.motion_norm_out = AdaptiveNorm(config.time_width, config.motion_width, 2)
        self.motion_proj_out = nn.Linear(config.motion_width, config.motion_channels)

    def forward(
        self, text: Tokens, video: Noisy | None, motion: Noisy | None, motion_alone: bool = False
    ) -> tuple[VideoLatents | None, MotionLatents | None]:
        """Video that is pure noise says nothing, so it may be left out.

        The pass then stops at the motion branch's last layer, as it does with `motion_alone`.
        """
        config, device = self.config, text.device
        t_video = torch.full((len(text),), PURE_NOISE, device=device) if video is None else video.t
        clock = self.time_embedding(t_video, None if motion is None else motion.t)
        streams = self.patch_embed(text, video)
        moving = rotary = mask = v_video = v_motion = None
        if motion is not None:
            places = sinusoid(torch.arange(config.motion_tokens, device=device), config.motion_width)
            moving = self.motion_embed(motion.latents) + self.motion_known(motion.condition) + places
        if video is not None:
            rotary = video_rotary(config, device)
            mask = (
                interaction_mask(config, device) if motion is not None and config.interaction_mask else None
            )

        depth = config.motion_layers if video is None or motion_alone else config.layers
        for block in list(self.transformer_blocks)[:depth]:
            streams, moving = block(streams, moving, clock, rotary, mask)

        if moving is not None:
            moving = self.motion_norm_out(moving, *self.motion_norm_out.modulation(clock))
            v_motion = self.motion_proj_out(moving).float()
        if video is not None and not motion_alone:
            patches = self.norm_out(self.norm_final(streams[1]), *self.norm_out.modulation(clock))
            (frames, rows, _), patch = config.token_grid, config.patch
            layout = "b (t h w) (c i j) -> b c t (h i) (w j)"
            v_video = rearrange(self.proj_out(patches), layout, t=frames, h=rows, i=patch, j=patch).float()
        return v_video, v_motion
