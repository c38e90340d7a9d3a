"""CogVideoX's T5 and video VAE, behind the same calls as our own."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from einops import rearrange
from jaxtyping import Float
from safetensors import SafetensorError
from torch import Tensor

from egotwin_demo.errors import Refusal
from egotwin_demo.model.device import weight_dtype
from egotwin_demo.model.placement import placed
from egotwin_demo.model.pretrained import quiet_transformers
from egotwin_demo.model.video_vae import Frames, VideoLatents


def _loaded(loader: Any, folder: Path, **options: Any) -> Any:
    try:
        return loader.from_pretrained(folder, local_files_only=True, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise Refusal(f"{folder} could not be loaded: its files are incomplete or damaged.") from error


def _network(loader: Any, folder: Path, device: torch.device, **more: Any) -> Any:
    """A tensor that is missing would be left random."""
    options = {"use_safetensors": True, "dtype": weight_dtype(device), "output_loading_info": True}
    network, report = _loaded(loader, folder, **options, **more)
    if report["missing_keys"]:
        raise Refusal(f"{folder} lacks the tensor {min(report['missing_keys'])}.")
    return network


class T5Encoder:
    def __init__(self, base: Path, tokens: int, device: torch.device, streamed: bool):
        from transformers import AutoTokenizer, T5EncoderModel

        quiet_transformers()
        self.tokens, self.device = tokens, device
        self.tokenizer = _loaded(AutoTokenizer, base / "tokenizer")
        self.model = placed(_network(T5EncoderModel, base / "text_encoder", device).encoder, device, streamed)

    @cached_property
    def no_text(self) -> Float[Tensor, "1 tokens width"]:
        return self([""])

    def fits(self, text: str) -> bool:
        return len(self.tokenizer(text).input_ids) <= self.tokens

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Float[Tensor, "texts tokens width"]:
        """With no mask: CogVideoX was trained with the padding attended to."""
        batch = self.tokenizer(
            texts, padding="max_length", max_length=self.tokens, truncation=True, return_tensors="pt"
        )
        with torch.autocast(self.device.type, enabled=False):
            return self.model(batch.input_ids.to(self.device)).last_hidden_state.float()


class CogVideoxVae:
    def __init__(self, base: Path, device: torch.device, tiled: bool):
        from diffusers.models.autoencoders.autoencoder_kl_cogvideox import AutoencoderKLCogVideoX

        # diffusers' low-memory loading needs accelerate.
        vae = _network(AutoencoderKLCogVideoX, base / "vae", device, low_cpu_mem_usage=False)
        self.vae, self.scale = vae.to(device), vae.config.scaling_factor
        if tiled:
            vae.enable_tiling()

    @torch.no_grad()
    def encode(self, frames: Frames) -> VideoLatents:
        colours = rearrange(frames / 127.5 - 1, "b t h w c -> b c t h w").to(self.vae.dtype)
        return self.vae.encode(colours).latent_dist.mode().float() * self.scale

    @torch.no_grad()
    def decode(self, latents: VideoLatents) -> Float[Tensor, "batch frames height width 3"]:
        colours = self.vae.decode((latents / self.scale).to(self.vae.dtype)).sample
        return (rearrange(colours, "b c t h w -> b t h w c").float() + 1) * 127.5
