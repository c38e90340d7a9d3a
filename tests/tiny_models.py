"""Networks with random weights that are small enough to test, and a CogVideoX checkpoint of them."""

import json

import pytest
import torch

from egotwin_demo.bench.random_base import diffusers_transformer, randomised, scaled_down, write_random_base
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.constraints import CONSTRAINT_CHANNELS
from egotwin_demo.model.dit import Noisy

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
        Noisy(torch.randn(1, 21, 48), torch.tensor([200]), torch.randn(1, 21, CONSTRAINT_CHANNELS)),
    )


BASE_DIT = DitConfig(4, 4, 16, 4, time_width=24, text_tokens=12, text_width=8, video_pixels=32)


def tiny_transformer(columns, frames, **more):
    return randomised(diffusers_transformer(BASE_DIT, columns, frames, **more), torch.float32)


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tiny CogVideoX"
    torch.manual_seed(0)
    write_random_base(folder, scaled_down(BASE_DIT), torch.float32)
    return folder


@pytest.fixture(scope="session")
def depth_model(tmp_path_factory):
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

    backbone = Dinov2Config(
        hidden_size=32,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    model = DepthAnythingForDepthEstimation(
        DepthAnythingConfig(backbone_config=backbone, reassemble_hidden_size=32, initializer_range=0.1)
    )
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(folder := tmp_path_factory.mktemp("models") / "depth")
    processor = {"image_processor_type": "DPTImageProcessor", "size": {"height": 140, "width": 140}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder
