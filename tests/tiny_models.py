"""Networks with random weights that are small enough to test, and a CogVideoX checkpoint of them."""

import pytest
import sentencepiece
import torch
from diffusers import AutoencoderKLCogVideoX, CogVideoXTransformer3DModel
from transformers import T5Config, T5EncoderModel

from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.dit import Noisy
from egotwin_demo.model.known import KNOWN_CHANNELS

TINY = DitConfig(
    layers=2,
    heads=2,
    head_width=16,
    feed_forward_ratio=4,
    text_tokens=3,
    text_width=8,
    video_pixels=32,
    motion_layers=1,
    motion_width=16,
)


def scrambled(network):
    for parameter in network.parameters():
        parameter.normal_(0, 0.2)
    return network


def inputs(config):
    video = Noisy(
        torch.randn(1, 16, 11, 4, 4), torch.tensor([400]), torch.randn(1, 16 + config.anchor, 11, 4, 4)
    )
    return (
        torch.randn(1, 3, 8),
        video,
        Noisy(torch.randn(1, 21, 48), torch.tensor([200]), torch.randn(1, 21, KNOWN_CHANNELS)),
    )


def tiny_transformer(rows, columns, frames, **more):
    options = {"use_rotary_positional_embeddings": True, "use_learned_positional_embeddings": True} | more
    sizes = {"sample_height": 2 * rows, "sample_width": 2 * columns, "sample_frames": frames}
    text = {"time_embed_dim": 24, "text_embed_dim": 8, "max_text_seq_length": 12}
    return CogVideoXTransformer3DModel(4, 16, 32, 16, num_layers=4, **sizes, **text, **options).eval()


@pytest.fixture(scope="session")
@torch.no_grad()
def base_model(tmp_path_factory):
    """Laid out as the real one: wider than tall, 49 frames, in several files, with a bare spiece.model."""
    folder = tmp_path_factory.mktemp("models") / "tiny CogVideoX"
    torch.manual_seed(0)
    transformer = scrambled(tiny_transformer(2, 4, 49))
    transformer.patch_embed.pos_embedding.normal_(0, 0.2)
    transformer.save_pretrained(folder / "transformer", max_shard_size="300KB")
    sizes = {"block_out_channels": (8,) * 4, "layers_per_block": 1, "norm_num_groups": 2}
    AutoencoderKLCogVideoX(**sizes, scaling_factor=0.7).save_pretrained(folder / "vae")
    T5EncoderModel(
        T5Config(vocab_size=200, d_model=8, d_kv=4, d_ff=16, num_layers=2, num_heads=2)
    ).save_pretrained(folder / "text_encoder")
    (folder / "tokenizer").mkdir()
    (folder / "tokenizer/tokenizer_config.json").write_text('{"tokenizer_class": "T5Tokenizer"}')
    with (folder / "tokenizer/spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["the quick brown fox jumps over a lazy dog", "walk forward, then wave"]),
            model_writer=file,
            **{"vocab_size": 33, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
        )
    return folder
