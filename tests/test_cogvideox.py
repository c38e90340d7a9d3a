"""Loading and sampling a CogVideoX checkpoint, against diffusers on small random ones."""

import json
import shutil
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import torch
from conftest import ROOM_PHOTO
from diffusers import (
    AutoencoderKLCogVideoX,
    CogVideoXDDIMScheduler,
    CogVideoXImageToVideoPipeline,
    CogVideoXTransformer3DModel,
)
from diffusers.models.embeddings import get_3d_rotary_pos_embed
from PIL import Image
from safetensors.torch import load_file, save_file
from tiny_models import tiny_transformer
from torch.testing import assert_close
from transformers import AutoTokenizer, T5EncoderModel

from egotwin_demo import Refusal, Request, generate
from egotwin_demo.cli import main
from egotwin_demo.model import base_model as finding
from egotwin_demo.model import device
from egotwin_demo.model.base_model import paper_config
from egotwin_demo.model.cogvideox import is_motion, load_cogvideox, our_name
from egotwin_demo.model.cogvideox_encoders import T5Encoder
from egotwin_demo.model.config import PAPER_DIT, Scales
from egotwin_demo.model.dit import Dit, Noisy
from egotwin_demo.model.placement import Plan, placed, plan_for
from egotwin_demo.pipeline.generation.video_sampler import VideoWindowSampler
from egotwin_demo.pipeline.large_models import unload_large_model
from egotwin_demo.pipeline.loading import load_repainter
from egotwin_demo.sampling.asynchronous import lockstep
from egotwin_demo.sampling.guidance import TextEmbeddings
from egotwin_demo.sampling.sampler import Conditions, Sample
from egotwin_demo.scene.pictures import resized

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def loaded(folder):
    return load_cogvideox(folder, paper_config(str(folder), folder).dit, {}, torch.float32)


def test_the_real_checkpoints_config_gives_the_papers_model_with_a_place_for_every_tensor(tmp_path):
    positions = {"use_rotary_positional_embeddings": True, "use_learned_positional_embeddings": True}
    with torch.device("meta"):
        theirs = CogVideoXTransformer3DModel(48, 64, 32, 16, num_layers=42, **positions)
        ours = {name: t.shape for name, t in Dit(PAPER_DIT).state_dict().items() if not is_motion(name)}
    theirs.save_config(tmp_path / "transformer")
    assert paper_config("some/name", tmp_path).dit == PAPER_DIT
    shapes = {our_name(name): tensor.shape for name, tensor in theirs.state_dict().items()}
    assert shapes["patch_embed.pos_embedding"] == (1, 226 + 13 * 30 * 45, 3072)
    assert ours == shapes | {"patch_embed.pos_embedding": (1, 226 + 9900, 3072)}


def test_with_motion_off_it_is_diffusers_transformer_on_the_central_square(base_model):
    wide = CogVideoXTransformer3DModel.from_pretrained(base_model / "transformer")
    square, tensors = tiny_transformer(2, 41), wide.state_dict()
    kept = [12 + 8 * frame + 4 * row + column for frame in range(11) for row in (0, 1) for column in (1, 2)]
    tensors["patch_embed.pos_embedding"] = tensors["patch_embed.pos_embedding"][:, [*range(12), *kept]]
    square.load_state_dict(tensors)
    rotary = get_3d_rotary_pos_embed(16, ((0, 0), (2, 4)), (2, 4), 13)
    rotary = tuple(part[[index - 12 for index in kept]] for part in rotary)

    text, latents, t = torch.randn(2, 12, 8), torch.randn(2, 32, 11, 4, 4), torch.tensor([999, 140])
    expected = square(latents.transpose(1, 2), text, t, image_rotary_emb=rotary).sample.transpose(1, 2)
    ours = loaded(base_model)(text, Noisy(latents[:, :16], t, latents[:, 16:]), None)[0]
    assert expected.std() > 0.1
    assert_close(ours, expected, atol=1e-4, rtol=0)


def test_from_photo_and_words_to_frames_it_is_diffusers_pipeline(base_model, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "has_fast_bf16", lambda _: False)
    folder = shutil.copytree(base_model, tmp_path / "square", ignore=shutil.ignore_patterns("transformer"))
    tiny_transformer(2, 41).save_pretrained(folder / "transformer")
    schedule = {"rescale_betas_zero_snr": True, "snr_shift_scale": 1.0, "timestep_spacing": "trailing"}
    pipeline = CogVideoXImageToVideoPipeline(
        AutoTokenizer.from_pretrained(folder / "tokenizer"),
        T5EncoderModel.from_pretrained(folder / "text_encoder"),
        AutoencoderKLCogVideoX.from_pretrained(folder / "vae"),
        CogVideoXTransformer3DModel.from_pretrained(folder / "transformer"),
        CogVideoXDDIMScheduler(prediction_type="v_prediction", **schedule),
    )
    # It samples the first frame's latent, where we take the mean.
    monkeypatch.setattr(
        f"{type(pipeline).__module__}.retrieve_latents", lambda out, _: out.latent_dist.mode()
    )
    models, photo = load_repainter(str(folder), False), Image.open(ROOM_PHOTO).resize((32, 32))
    noise = Sample.noise(models.config.dit, torch.Generator().manual_seed(1), CPU)
    options = {
        "num_inference_steps": 10,
        "guidance_scale": 6,
        "max_sequence_length": 12,
        "output_type": "np",
        "num_frames": 41,
    }
    [expected] = pipeline(photo, "walk forward", latents=noise.video.transpose(1, 2), **options).frames

    video_sampler, encoder = VideoWindowSampler(models, [np.asarray(photo)]), models.text_encoder
    given = Conditions(TextEmbeddings(encoder(["walk forward"]), encoder.no_text), None, Scales(6))
    video_sampler.shoot(noise, given, lockstep(10), 41, lambda: None)
    assert expected.std() > 0.02 and np.abs(np.array(video_sampler.frames)[1:] - 255 * expected[1:]).max() < 1


def test_the_repainter_is_diffusers_transformer_at_the_width_it_was_trained_on(base_model, tmp_path):
    folder = shutil.copytree(base_model, tmp_path / "wide", ignore=shutil.ignore_patterns("transformer"))
    (theirs := tiny_transformer(4, 41)).save_pretrained(folder / "transformer")
    config = load_repainter(str(folder), False).config.dit
    text, latents, t = torch.randn(1, 12, 8), torch.randn(1, 32, *config.latent_grid), torch.tensor([500])
    rotary = get_3d_rotary_pos_embed(16, ((0, 0), (2, 4)), (2, 4), 11)
    expected = theirs(latents.transpose(1, 2), text, t, image_rotary_emb=rotary).sample.transpose(1, 2)
    ours = load_cogvideox(folder, config, {}, torch.float32)
    assert_close(ours(text, Noisy(latents[:, :16], t, latents[:, 16:]), None)[0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensors: tensors.pop("proj_out.bias"), "proj_out.bias is missing"),
        (lambda tensors: tensors.update(ofs=torch.ones(2)), "ofs has no place"),
    ],
)
def test_every_tensor_is_accounted_for(tmp_path, change, cause):
    tiny_transformer(2, 41).save_pretrained(tmp_path / "transformer")
    [path] = tmp_path.glob("transformer/*.safetensors")
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(tensors)
    save_file(tensors, path)
    with pytest.raises(Refusal, match=cause):
        loaded(tmp_path)


def test_another_kind_of_cogvideox_or_a_part_of_one_is_refused_by_name(base_model, tmp_path):
    tiny_transformer(2, 41, patch_size_t=2).save_config(tmp_path / "transformer")
    with pytest.raises(Refusal, match="patch_size_t differs"):
        loaded(tmp_path)
    partial = shutil.copytree(base_model, tmp_path / "partial")
    sorted(partial.glob("transformer/*.safetensors"))[-1].unlink()
    with pytest.raises(Refusal, match="whole CogVideoX folder"):
        load_repainter(str(partial), False)


def test_a_hub_id_is_fetched_without_pickles_and_then_found_offline(base_model, tmp_path, monkeypatch):
    def download(name, allow_patterns):
        assert not any(pattern.endswith((".bin", ".pt", "*")) for pattern in allow_patterns)
        repository = tmp_path / "models--some--name"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text("abc")
        return shutil.copytree(base_model, repository / "snapshots/abc")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert finding.stored_base("some/name") is None
    assert (
        finding.fetch_base("some/name") == finding.fetch_base("some/name") == finding.stored_base("some/name")
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="with a GPU it would download 22 GB")
def test_with_no_gpu_the_terms_are_told_and_nothing_is_fetched(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("it fetched"))
    options = ["--image", str(ROOM_PHOTO), "--prompt", "walk", "--out", str(tmp_path / "take")]
    assert main(["generate", "--model", "cogvideox", *options]) == 1
    said = capsys.readouterr().err
    assert "22 GB" in said and "License" in said and "needs a CUDA GPU, and none" in said
    assert not list(tmp_path.iterdir())


def test_the_plan_follows_the_free_memory():
    assert plan_for(79) == Plan() and plan_for(23) == Plan(False, True, True)
    assert plan_for(11) == Plan(True, True, True)


def test_a_streamed_block_is_on_the_device_only_while_it_runs(base_model, monkeypatch):
    dit, homes = loaded(base_model), []
    given = (
        torch.randn(1, 12, 8),
        Noisy(torch.randn(1, 16, 11, 4, 4), torch.tensor([5]), torch.randn(1, 16, 11, 4, 4)),
    )
    expected, weights = dit(*given, None)[0], [block.ff.widen.weight for block in dit.transformer_blocks]
    move = torch.Tensor.to
    # With one device, a copy stands for the card's.
    monkeypatch.setattr(torch.Tensor, "to", lambda x, *a, **k: x.clone() if a == (CPU,) else move(x, *a, **k))
    placed(dit, CPU, streamed=True)
    resting = [weight.data_ptr() for weight in weights]
    for block in dit.transformer_blocks:
        block.ff.register_forward_hook(
            lambda *_: homes.append([w.data_ptr() != at for w, at in zip(weights, resting, strict=True)])
        )
    assert_close(dit(*given, None)[0], expected)
    assert (homes == np.eye(4)).all() and [weight.data_ptr() for weight in weights] == resting
    assert_close(*(T5Encoder(base_model, 12, CPU, streamed)(["wave"]) for streamed in (True, False)))


def repainted(base_model, out, **options):
    options = {"prompt": "walk", "seed": 1, "steps": 5, "size": 240} | options
    return generate(Request(model="cogvideox", base_model=base_model, out=out, **options))


def test_cogvideox_repaints_the_compact_take_and_goes_on_from_its_own_last_frames(base_model, take, tmp_path):
    prompt = take.record["request"]["prompt"]
    first = repainted(base_model, tmp_path / "a", image=ROOM_PHOTO, prompt=prompt)
    frames, plain = (iio.imread(each.folder / "ego.mp4").astype(float) for each in (first, take))
    plain = resized(plain.astype(np.uint8), 240)
    assert (first.motion.positions == take.motion.positions).all() and frames.shape == plain.shape
    assert np.abs(frames[0] - plain[0]).mean() < 4 < 10 < np.abs(frames[1:] - plain[1:]).mean()
    assert first.record["weights"].startswith(take.record["weights"] + "+")
    assert str(base_model.parent) not in json.dumps(first.record)

    later = repainted(base_model, tmp_path / "b", continue_from=first.folder, seconds=5.5, fast=True)
    more = iio.imread(later.folder / "ego.mp4").astype(float)
    assert len(more) == 45 and np.abs(more[0] - frames[-1]).mean() < 3
    options = {"continue_at": 2, "keep_earlier": True, "seconds": 1}
    joined = iio.imread(
        repainted(base_model, tmp_path / "c", continue_from=first.folder, **options).folder / "ego.mp4"
    )
    assert len(joined) == 25 and np.abs(joined[:17] - frames[:17]).mean() < 3
    with pytest.raises(Refusal, match="leave out fps"):
        repainted(base_model, tmp_path / "d", image=ROOM_PHOTO, fps=24)


def test_running_out_of_memory_gives_advice_frees_the_model_and_the_next_take_works(
    base_model, take, tmp_path
):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    unload_large_model()
    models, options = (
        load_repainter(str(base_model), False),
        {"image": ROOM_PHOTO, "motion": take.folder, "seconds": 1},
    )
    models.dit.register_forward_pre_hook(exhaust)
    with pytest.raises(Refusal, match="GPU's memory ran out: close other programs"):
        repainted(base_model, tmp_path / "a", **options)
    assert "dit" not in vars(models) and not list(tmp_path.iterdir())
    assert len(iio.imread(repainted(base_model, tmp_path / "a", **options).folder / "ego.mp4")) == 9


def test_a_new_motion_branch_leaves_the_bases_clock_alone(base_model):
    clock, t = loaded(base_model).time_embedding, torch.tensor([300])
    assert_close(clock(t, t), clock(t, None))
    assert replace(paper_config("a/b", base_model).dit, motion_layers=0).first_column == 1
