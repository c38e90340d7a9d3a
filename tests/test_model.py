import json
from dataclasses import replace

import pytest
import torch
from tiny_models import TINY, inputs, scrambled
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoConfig

from egotwin_demo import Refusal
from egotwin_demo.model.checkpoint import load_network, save_network
from egotwin_demo.model.config import PAPER_DIT, ModelConfig, Scales, load_config, save_config
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.interaction_mask import interaction_mask, motion_attention, text_and_video_attention
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.pretrained import from_hub, tokenizer_from_hub
from egotwin_demo.model.video_vae import VideoVae
from egotwin_demo.resources import WEIGHTS


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_the_same_class_has_the_papers_size():
    with torch.device("meta"):
        dit = Dit(PAPER_DIT)
    sizes = {name: parameter.numel() for name, parameter in dit.named_parameters()}
    motion = sum(size for name, size in sizes.items() if "motion" in name)
    assert 2.5e8 < motion < 4e8
    assert 5.4e9 < sum(sizes.values()) - motion < 5.7e9
    assert interaction_mask(PAPER_DIT, torch.device("meta")).shape == (226 + 9900 + 21,) * 2


@pytest.mark.parametrize("gradients", [False, True])
def test_attention_by_query_group_is_attention_under_the_mask(gradients):
    with torch.set_grad_enabled(gradients):
        q, k, v = given = [torch.randn(2, 2, 3 + 44 + 21, 16, requires_grad=gradients) for _ in range(3)]
        dense = scaled_dot_product_attention(q, k, v, interaction_mask(TINY, q.device))
        moving = motion_attention(q[:, :, -21:], k, v, TINY)
        split = torch.cat([text_and_video_attention(q[:, :, :-21], k, v, TINY), moving], dim=2)
        torch.testing.assert_close(split, dense)
        if gradients:
            torch.testing.assert_close(
                *(torch.autograd.grad(x.square().sum(), given) for x in (split, dense))
            )


def test_the_mask_links_observations_and_actions_as_the_paper_does():
    mask = interaction_mask(TINY, torch.device("cpu"))
    video, motion = slice(3, 3 + 44, 4), slice(3 + 44, None)
    assert mask[:3].all() and mask[:, :3].all() and mask[video, video].all() and mask[motion, motion].all()
    assert [row.nonzero().flatten().tolist() for row in mask[video, motion][:3]] == [[0], [1, 2], [3, 4]]
    assert [row.nonzero().flatten().tolist() for row in mask[motion, video][:4]] == [
        [0],
        [0, 1],
        [0, 1],
        [1, 2],
    ]


def test_both_vaes_are_causal():
    motion_vae, video_vae = MotionVae(ModelConfig().motion_vae), VideoVae(ModelConfig().video_vae)
    features, frames = torch.randn(1, 81, 286), torch.randint(256, (1, 9, 16, 16, 3), dtype=torch.uint8)
    poses, pictures = motion_vae.encode(features), video_vae.encode(frames)
    assert poses.shape == (1, 21, 48) and pictures.shape == (1, 16, 3, 2, 2)
    torch.testing.assert_close(motion_vae.encode(features[:, :9]), poses[:, :3])
    torch.testing.assert_close(motion_vae.decode(poses[:, :3]), motion_vae.decode(poses)[:, :9])
    torch.testing.assert_close(video_vae.encode(frames[:, :1]), pictures[:, :, :1])
    torch.testing.assert_close(
        video_vae.decode(pictures[:, :, :2]), video_vae.decode(pictures)[:, :5], atol=1e-3, rtol=0
    )


def test_a_model_folder_round_trips(tmp_path):
    config = ModelConfig(dit=replace(TINY, shared_timestep=True), root_centric=True, scales=Scales(6, 4, 4))
    vae = MotionVae(config.motion_vae)
    save_config(config, tmp_path)
    save_network(vae, tmp_path / "vae.safetensors")
    assert load_config(tmp_path) == config
    for name, tensor in (
        load_network(MotionVae(config.motion_vae), tmp_path / "vae.safetensors").state_dict().items()
    ):
        assert (tensor - vae.state_dict()[name]).abs().max() <= tensor.abs().max() / 250

    (tmp_path / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(Refusal, match="newer EgoTwin"):
        load_config(tmp_path)


def test_the_shipped_weights_keep_their_budget():
    sizes = [path.stat().st_size for path in WEIGHTS.glob("*.safetensors")]
    assert len(sizes) == 10 and max(sizes) < 16 * 2**20 and sum(sizes) < 40e6


def test_a_config_without_switches_or_scales_opens_as_it_was_trained(tmp_path):
    stored = json.loads((WEIGHTS / "config.json").read_bytes())
    del (
        stored["scales"],
        stored["steps"],
        stored["root_centric"],
        stored["dit"]["interaction_mask"],
        stored["dit"]["shared_timestep"],
    )
    (tmp_path / "config.json").write_text(json.dumps(stored))
    assert load_config(tmp_path) == ModelConfig(scales=Scales(2, 1, 1))


@pytest.mark.parametrize("masked", [True, False])
def test_only_the_mask_keeps_the_last_action_from_the_first_frame(masked):
    dit = scrambled(Dit(replace(TINY, layers=1, interaction_mask=masked)))
    text, video, motion = inputs(TINY)
    changed = motion.latents.clone()
    changed[:, -1] = torch.randn(48)
    before, after = (
        dit(text, video, motion._replace(latents=x))[0][:, :, 0] for x in (motion.latents, changed)
    )
    assert torch.equal(before, after) == masked


def test_a_cache_that_holds_the_model_but_not_its_tokenizer_still_gives_words(tmp_path):
    """So it is on every first run, where the model is fetched first."""
    name = ModelConfig().text_encoder
    from_hub(AutoConfig, name, cache_dir=tmp_path)
    tokenizer = tokenizer_from_hub(name, cache_dir=tmp_path)
    assert tokenizer.unk_token_id not in tokenizer("walk forward").input_ids
