"""A frozen sentence encoder, giving the DiT a fixed number of tokens."""

from typing import Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, tokenizer_from_hub


@runtime_checkable
class TextReader(Protocol):
    """Ours, or CogVideoX's T5."""

    @property
    def no_text(self) -> Float[Tensor, "1 tokens width"]: ...

    def fits(self, text: str) -> bool: ...

    def __call__(self, texts: list[str]) -> Float[Tensor, "texts tokens width"]: ...


class TextEncoder:
    def __init__(self, name: str, tokens: int, device: torch.device):
        from transformers import AutoModelForTextEncoding

        self.tokens, self.device = tokens, device
        self.model = from_hub(AutoModelForTextEncoding, name, **WEIGHT_OPTIONS).to(device).eval()
        self.tokenizer = tokenizer_from_hub(name)

    @property
    def no_text(self) -> Float[Tensor, "1 tokens width"]:
        return torch.zeros(1, self.tokens, self.model.config.hidden_size, device=self.device)

    def fits(self, text: str) -> bool:
        return len(self.tokenizer(text).input_ids) < self.tokens

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Float[Tensor, "texts tokens width"]:
        """The whole text's mean, then its tokens, cut or padded with zeros."""
        batch = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self.device)
        present = batch.attention_mask[..., None]
        hidden = self.model(batch.input_ids, batch.attention_mask).last_hidden_state * present
        hidden = torch.cat([hidden.sum(1, keepdim=True) / present.sum(1, keepdim=True), hidden], dim=1)
        hidden = F.layer_norm(hidden.float(), hidden.shape[-1:])
        return F.pad(hidden, (0, 0, 0, self.tokens - hidden.shape[1]))
