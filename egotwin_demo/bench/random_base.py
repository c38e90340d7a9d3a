"""A CogVideoX checkpoint of random weights, saved by diffusers and transformers themselves."""

from pathlib import Path
from typing import Any, NamedTuple

import sentencepiece
import torch
from diffusers.models.autoencoders.autoencoder_kl_cogvideox import AutoencoderKLCogVideoX
from diffusers.models.transformers.cogvideox_transformer_3d import CogVideoXTransformer3DModel
from torch import nn
from transformers import T5Config, T5EncoderModel

from egotwin_demo.model.config import PAPER_DIT, DitConfig
from egotwin_demo.model.pretrained import quiet_transformers


class BaseSize(NamedTuple):
    dit: DitConfig
    vae: dict[str, Any]
    t5: dict[str, Any]
    file_size: str = "5GB"


_T5_PIECES: dict[str, Any] = {
    "vocab_size": 33,
    "pad_id": 0,
    "eos_id": 1,
    "unk_id": 2,
    "bos_id": -1,
    "minloglevel": 2,
}
FULL_SIZE = BaseSize(
    PAPER_DIT,
    {},
    {"d_kv": 64, "d_ff": 10240, "num_layers": 24, "num_heads": 64, "feed_forward_proj": "gated-gelu"},
)


def scaled_down(dit: DitConfig) -> BaseSize:
    vae = {"block_out_channels": (8,) * 4, "layers_per_block": 1, "norm_num_groups": 2}
    return BaseSize(
        dit, vae, {"vocab_size": 200, "d_kv": 4, "d_ff": 16, "num_layers": 2, "num_heads": 2}, "300KB"
    )


def diffusers_transformer(config: DitConfig, columns: int, frames: int, **more: Any) -> Any:
    """With no memory yet."""
    options = {
        "num_attention_heads": config.heads,
        "attention_head_dim": config.head_width,
        "in_channels": 2 * config.video_channels,
        "num_layers": config.layers,
        "sample_height": config.latent_grid[1],
        "sample_width": config.patch * columns,
        "sample_frames": frames,
        "time_embed_dim": config.time_width,
        "text_embed_dim": config.text_width,
        "max_text_seq_length": config.text_tokens,
        "use_rotary_positional_embeddings": True,
        "use_learned_positional_embeddings": True,
    }
    with torch.device("meta"):
        return CogVideoXTransformer3DModel(**options | more).eval()


@torch.no_grad()
def randomised(network: Any, dtype: torch.dtype) -> Any:
    """Scaled so that every layer does something and none blows up. A GPU draws billions far sooner."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = nn.Module.to(network, dtype).to_empty(device="cpu")
    for name, tensor in network.state_dict().items():
        if tensor.ndim == 1:
            tensor.normal_(float(name.endswith("weight")), 0.1)
        else:
            spread = 0.2 if "pos_embedding" in name else 0.7 * tensor[0].numel() ** -0.5
            tensor.copy_(torch.empty_like(tensor, device=device).normal_(0, spread))
    return network


def write_random_base(folder: Path, size: BaseSize, dtype: torch.dtype) -> None:
    """Laid out as the real one: wider than tall, of 49 frames, in several files, with a bare spiece.model."""
    quiet_transformers()
    side = size.dit.token_grid[2]
    transformer = diffusers_transformer(size.dit, max(3 * side // 2, side + 2), 49)
    randomised(transformer, dtype).save_pretrained(folder / "transformer", max_shard_size=size.file_size)
    del transformer
    AutoencoderKLCogVideoX(**size.vae, scaling_factor=0.7).save_pretrained(folder / "vae")  # type: ignore[attr-defined]
    with torch.device("meta"):
        encoder = T5EncoderModel(T5Config(d_model=size.dit.text_width, **size.t5))
    randomised(encoder, dtype).tie_weights()
    encoder.save_pretrained(folder / "text_encoder")
    (folder / "tokenizer").mkdir()
    (folder / "tokenizer/tokenizer_config.json").write_text('{"tokenizer_class": "T5Tokenizer"}', "utf-8")
    with (folder / "tokenizer/spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["the quick brown fox jumps over a lazy dog", "walk forward, then wave"]),
            model_writer=file,
            **_T5_PIECES,
        )
