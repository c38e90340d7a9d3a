"""The paper's model built the plain way: diffusers' blocks, eager, a dense mask and every pass in full."""

import copy
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from diffusers.models.embeddings import apply_rotary_emb
from jaxtyping import Bool
from torch import Tensor, nn

from egotwin_demo.bench.random_base import diffusers_transformer
from egotwin_demo.model.blocks import Clock, Tokens
from egotwin_demo.model.cogvideox import our_name
from egotwin_demo.model.config import WINDOW_FRAMES, DitConfig
from egotwin_demo.model.device import fast_precision, weight_dtype
from egotwin_demo.model.dit import PURE_NOISE, Dit, Noisy
from egotwin_demo.model.embeddings import Rotary
from egotwin_demo.model.interaction_mask import Heads, interaction_mask


def diffusers_twin(dit: Dit) -> Any:
    """diffusers' transformer on the same square, which shares our matrices."""
    twin, ours = diffusers_transformer(dit.config, dit.config.token_grid[2], WINDOW_FRAMES), dit.state_dict()
    dtype = weight_dtype(dit.proj_out.weight.device)
    twin.load_state_dict({name: ours[our_name(name)].to(dtype) for name in twin.state_dict()}, assign=True)
    return twin


def diffusers_rotary(rotary: Rotary, config: DitConfig) -> tuple[Tensor, ...]:
    return tuple(part[config.text_tokens :].repeat_interleave(2, dim=1) for part in rotary)


class _Attention(NamedTuple):
    """An attention processor, with the names that diffusers calls it by."""

    block: "_Block"

    def __call__(
        self,
        attn: Any,
        hidden_states: Tokens,
        encoder_hidden_states: Tokens,
        attention_mask: None,
        image_rotary_emb: Any,
    ) -> tuple[Tokens, Tokens]:
        return self.block.attend(attn, hidden_states, encoder_hidden_states, image_rotary_emb)


class _Block(nn.Module):
    """One of diffusers', with an attention that takes in the motion's tokens."""

    def __init__(self, theirs: Any, ours: Any) -> None:
        super().__init__()
        self.theirs, self.motion, self.config = theirs, ours.motion, ours.config
        self.mask: Bool[Tensor, "queries keys"] | None = None
        self.own: list[Heads] = []
        if self.motion is not None:
            theirs.attn1.set_processor(_Attention(self))

    def attend(self, attn: Any, video: Tokens, text: Tokens, rotary: Any) -> tuple[Tokens, Tokens]:
        x, words = torch.cat([text, video], dim=1), text.shape[1]
        q, k, v = (
            to(x).unflatten(-1, (attn.heads, -1)).transpose(1, 2) for to in (attn.to_q, attn.to_k, attn.to_v)
        )
        q, k = attn.norm_q(q), attn.norm_k(k)
        for heads in (q, k):
            heads[:, :, words:] = apply_rotary_emb(heads[:, :, words:], rotary)  # type: ignore[assignment]
        q, k, v = (torch.cat(pair, dim=2) for pair in zip((q, k, v), self.own, strict=True))
        attended = F.scaled_dot_product_attention(q, k, v, self.mask)
        self.own = [attended[:, :, x.shape[1] :]]
        out = attn.to_out[0](attended[:, :, : x.shape[1]].transpose(1, 2).flatten(2))
        return out[:, words:], out[:, :words]

    def forward(
        self, streams: list[Tokens], motion: Tokens, clock: Clock, rotary: Rotary, _: bool = False
    ) -> tuple[list[Tokens], Tokens]:
        if self.motion is not None:
            self.own, gates = self.motion.before_attention([motion], clock)
        with torch.autocast(clock.device.type, enabled=False):
            text, video = (stream.to(clock.dtype) for stream in streams)
            video, text = self.theirs(video, text, clock, diffusers_rotary(rotary, self.config))
        if self.motion is not None:
            [motion] = self.motion.after_attention([motion], self.own[0], gates, clock)
        return [text, video], motion


class Baseline(nn.Module):
    """It is called as the DiT is. Where ours leaves pure noise out of a pass, it runs that under the mask."""

    def __init__(self, dit: Dit) -> None:
        super().__init__()
        self.config, device = dit.config, dit.proj_out.weight.device
        theirs = diffusers_twin(dit).transformer_blocks
        self.blocks = [_Block(*pair) for pair in zip(theirs, dit.transformer_blocks, strict=True)]
        self.dit = copy.copy(dit)
        self.dit._modules = dit._modules | {"transformer_blocks": nn.ModuleList(self.blocks)}
        self.mask = interaction_mask(self.config, device)
        self.blind, video = self.mask.clone(), slice(self.config.text_tokens, -self.config.motion_tokens)
        self.blind[: video.start, video] = self.blind[video.stop :, video] = False
        noise = torch.randn(1, self.config.video_channels, *self.config.latent_grid, device=device)
        self.noise = Noisy(noise, torch.tensor([PURE_NOISE], device=device), torch.zeros_like(noise))

    def forward(self, text: Tokens, video: Noisy | None, motion: Noisy, *_: object) -> tuple[Tensor, ...]:
        for block in self.blocks:
            block.mask = self.blind if video is None else self.mask

        def row_of(noisy: Noisy, row: int) -> Noisy:
            return Noisy(*(part[row, None] for part in noisy))

        with fast_precision(text.device):
            rows = [
                self.dit(
                    text[row, None], self.noise if video is None else row_of(video, row), row_of(motion, row)
                )
                for row in range(len(text))
            ]
        return tuple(torch.cat(parts) for parts in zip(*rows, strict=True))
