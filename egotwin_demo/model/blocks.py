"""One layer of the DiT. Parameter names follow CogVideoX's, so that its checkpoint fits."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.embeddings import Rotary, rotated
from egotwin_demo.model.interaction_mask import Heads, motion_attention, text_and_video_attention

Tokens = Float[Tensor, "batch _tokens _width"]
Clock = Float[Tensor, "batch time_width"]


class AdaptiveNorm(nn.Module):
    """One LayerNorm, with `terms` vectors (shift, scale, gate, ...) that depend on the timesteps."""

    def __init__(self, time_width: int, width: int, terms: int):
        super().__init__()
        self.terms = terms
        self.linear = nn.Linear(time_width, terms * width)
        self.norm = nn.LayerNorm(width)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def modulation(self, clock: Clock) -> tuple[Tokens, ...]:
        return self.linear(F.silu(clock))[:, None].chunk(self.terms, dim=-1)

    def forward(self, x: Tokens, shift: Tokens, scale: Tokens) -> Tokens:
        return torch.addcmul(shift, self.norm(x).to(scale.dtype), 1 + scale)


class Projections(nn.Module):
    """Into and out of the width that all branches share for attention."""

    def __init__(self, width: int, config: DitConfig):
        super().__init__()
        self.heads = config.heads
        self.to_q, self.to_k, self.to_v = (nn.Linear(width, config.width) for _ in range(3))
        self.norm_q, self.norm_k = (nn.LayerNorm(config.head_width, eps=1e-6) for _ in range(2))
        self.to_out = nn.ModuleList([nn.Linear(config.width, width)])

    def forward(self, x: Tokens) -> list[Heads]:
        q, k, v = (to(x).unflatten(-1, (self.heads, -1)) for to in (self.to_q, self.to_k, self.to_v))
        return [t.to(v.dtype).transpose(1, 2) for t in (self.norm_q(q), self.norm_k(k), v)]


class FeedForward(nn.Module):
    def __init__(self, width: int, ratio: int):
        super().__init__()
        self.widen, self.narrow = nn.Linear(width, ratio * width), nn.Linear(ratio * width, width)

    def forward(self, x: Tokens) -> Tokens:
        return self.narrow(F.gelu(self.widen(x), approximate="tanh"))


class Branch(nn.Module):
    """One layer's weights for streams that share everything but their modulation."""

    def __init__(self, width: int, ratio: int, streams: int, config: DitConfig):
        super().__init__()
        self.norm1 = AdaptiveNorm(config.time_width, width, 3 * streams)
        self.attn1 = Projections(width, config)
        self.norm2 = AdaptiveNorm(config.time_width, width, 3 * streams)
        self.ff = FeedForward(width, ratio)

    @staticmethod
    def _normed(norm: AdaptiveNorm, streams: list[Tokens], clock: Clock) -> tuple[Tokens, list[Tokens]]:
        # CogVideoX orders tokens as text then video, but its modulation as video then text.
        terms = norm.modulation(clock)
        own = [terms[start : start + 3] for start in range(len(terms) - 3, -1, -3)]
        normed = [norm(x, shift, scale) for x, (shift, scale, _) in zip(streams, own, strict=False)]
        return torch.cat(normed, dim=1) if len(normed) > 1 else normed[0], [gate for *_, gate in own]

    @staticmethod
    def _added(streams: list[Tokens], update: Tokens, gates: list[Tokens]) -> list[Tokens]:
        parts = update.split([x.shape[1] for x in streams], dim=1)
        return [torch.addcmul(x, *gated) for x, *gated in zip(streams, gates, parts, strict=False)]

    def before_attention(
        self, streams: list[Tokens], clock: Clock, rotary: Rotary | None = None
    ) -> tuple[list[Heads], list[Tokens]]:
        normed, gates = self._normed(self.norm1, streams, clock)
        q, k, v = self.attn1(normed)
        return [q, k, v] if rotary is None else [rotated(q, rotary), rotated(k, rotary), v], gates

    def after_attention(
        self, streams: list[Tokens], attended: Heads, gates: list[Tokens], clock: Clock
    ) -> list[Tokens]:
        streams = self._added(streams, self.attn1.to_out[0](attended.transpose(1, 2).flatten(2)), gates)
        normed, gates = self._normed(self.norm2, streams, clock)
        return self._added(streams, self.ff(normed), gates)


class JointBlock(Branch):
    """Text and video, with a narrower motion branch beside them in the lower layers."""

    def __init__(self, config: DitConfig, with_motion: bool):
        super().__init__(config.width, config.feed_forward_ratio, 2, config)
        self.config = config
        self.motion = Branch(config.motion_width, 4, 1, config) if with_motion else None

    def forward(
        self,
        text_and_video: list[Tokens],
        motion: Tokens | None,
        clock: Clock,
        rotary: Rotary | None,
        motion_alone: bool = False,
    ) -> tuple[list[Tokens], Tokens | None]:
        """With `motion_alone`, text and video are read and not updated."""
        (q, k, v), gates = self.before_attention(text_and_video, clock, rotary)
        masked = False
        if self.motion is not None and motion is not None:
            masked = len(text_and_video) > 1 and self.config.interaction_mask
            (q_motion, *own), motion_gates = self.motion.before_attention([motion], clock)
            k, v = (torch.cat(pair, dim=2) for pair in zip((k, v), own, strict=True))
            attended = (
                motion_attention(q_motion, k, v, self.config)
                if masked
                else F.scaled_dot_product_attention(q_motion, k, v)
            )
            [motion] = self.motion.after_attention([motion], attended, motion_gates, clock)
        if motion_alone:
            return text_and_video, motion
        attended = (
            text_and_video_attention(q, k, v, self.config)
            if masked
            else F.scaled_dot_product_attention(q, k, v)
        )
        return self.after_attention(text_and_video, attended, gates, clock), motion
