"""The paper's three stages on a small base, and takes from the folder that they write."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import imageio.v3 as iio
import numpy as np
import pytest
import torch
from conftest import ROOM_PHOTO
from safetensors.torch import load_file
from training_data import train

from egotwin_demo import Request, Take, generate
from egotwin_demo.cli import main
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.model.cogvideox import LORA_UP, is_motion, load_cogvideox, trained_tensors
from egotwin_demo.model.config import load_config
from egotwin_demo.model.dit import Noisy
from egotwin_demo.training.base_stages import _add_lora


def test_stage_two_leaves_the_base_frozen_and_lora_adds_only_adapters(paper_model):
    names = list(load_file(paper_model / "dit.safetensors"))
    assert all(is_motion(name) or "lora" in name for name in names) and any("lora" in name for name in names)
    second = load_file(paper_model / "state/text-to-motion.safetensors")
    assert all(is_motion(name) for name in second if name.startswith("network/"))


@torch.no_grad()
def test_merged_adapters_give_what_peft_does(paper_model, base_model):
    config, trained = load_config(paper_model).dit, trained_tensors(paper_model / "dit.safetensors")
    adapters = {
        name: tensor.float() * (1000 if name.endswith(LORA_UP) else 1)
        for name, tensor in trained.items()
        if "lora" in name
    }
    merged = load_cogvideox(base_model, config, trained | adapters, torch.float32)
    apart = load_cogvideox(
        base_model, config, {n: t for n, t in trained.items() if n not in adapters}, torch.float32
    )
    video = Noisy(torch.randn(1, 16, 11, 4, 4), torch.tensor([500]), torch.randn(1, 16, 11, 4, 4))
    given = torch.randn(1, 12, 8), video, None
    plain = apart(*given)[0]
    _add_lora(apart, 2, adapters)
    assert (apart(*given)[0] - plain).abs().max() > 1e-3
    torch.testing.assert_close(merged(*given)[0], apart(*given)[0], atol=1e-4, rtol=0)


def test_the_folder_runs_all_three_modes_and_is_continued(paper_model, take, tmp_path):
    modes = {
        "t2vm": ["--image", ROOM_PHOTO, "--seconds", "5.5"],
        "tm2v": ["--image", ROOM_PHOTO, "--motion", tmp_path / "t2vm", "--seconds", "1", "--fast"],
        "tv2m": ["--video", take.folder / "ego.mp4", "--seconds", "1"],
        "more": ["--continue-from", tmp_path / "t2vm", "--seconds", "1", "--end-pose", "sit"],
    }
    for (name, options), frames in zip(modes.items(), (45, 9, 9, 9), strict=True):
        usual = [
            "--model",
            paper_model,
            "--prompt",
            "walk",
            "--steps",
            "4",
            "--size",
            "240",
            "--out",
            tmp_path / name,
        ]
        assert main(["generate", *map(str, usual + options)]) == 0
        made, video = Take.open(tmp_path / name), iio.imread(tmp_path / name / "ego.mp4")
        assert video.shape == (frames, 240, 240, 3) and len(made.motion) == 2 * frames - 1
        assert np.isfinite(made.motion.positions).all() and made.record["request"]["text_scale"] == 6
    first, photo = iio.imread(tmp_path / "t2vm/ego.mp4", index=0), read_photo(ROOM_PHOTO).central_square(240)
    assert np.abs(first - photo.astype(float)).mean() < 4


def test_a_base_that_has_moved_can_be_named_again(paper_model, base_model, tmp_path):
    folder = shutil.copytree(paper_model, tmp_path / "model")
    config = folder / "config.json"
    config.write_text(config.read_text().replace(base_model.name, "gone"))
    options = {"prompt": "wave", "motion_only": True, "steps": 4, "model": folder, "out": tmp_path / "take"}
    with pytest.raises(ValueError, match="gone is neither"):
        generate(Request(**options))
    assert len(generate(Request(**options, base_model=base_model)).motion) == 81


@contextmanager
def two_processes(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    group |= {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0", "OMP_NUM_THREADS": "1"}
    command, ranks = [sys.executable, "-m", "egotwin_demo", *map(str, arguments)], []
    try:
        for rank in "01":
            own = {"RANK": rank, "LOCAL_RANK": rank, "CUDA_VISIBLE_DEVICES": ""}
            ranks.append(subprocess.Popen(command, env=os.environ | group | own))
        yield ranks
    finally:
        for rank in ranks:
            with suppress(ProcessLookupError):
                rank.send_signal(signal.SIGKILL)
            rank.wait()


def test_two_processes_shard_the_whole_model_and_one_resumes_after_a_kill(
    paper_model, recorded_cache, tmp_path
):
    assert train(recorded_cache, tmp_path, "joint", "--start-from", str(paper_model), "--steps", "2") == 0
    state, name = tmp_path / "state/joint.safetensors", "transformer_blocks.3.ff.widen.weight"
    before, written = load_file(state)[f"network/{name}"].clone(), state.stat().st_mtime_ns
    options = "train", "joint", "--cache", recorded_cache, "--out", tmp_path, "--save-every", "0.01"
    with two_processes(*options) as ranks:
        while state.stat().st_mtime_ns == written:
            assert all(rank.poll() is None for rank in ranks)
            time.sleep(0.1)
    after = load_file(state)
    steps = int(after["progress"][0])
    assert steps == after["0/0/step"] > 2 and steps % 10 == 2
    assert 0 < (after[f"network/{name}"] - before).abs().max() < 1e-3
    assert train(recorded_cache, tmp_path, "joint", "--steps", str(steps + 2)) == 0
    assert load_file(state)["0/0/step"] == steps + 2
    saved = load_file(tmp_path / "dit.safetensors")
    assert saved[name].shape == (256, 64) and not any("lora" in name for name in saved)
    request = Request(prompt="wave", motion_only=True, steps=4, model=tmp_path, out=tmp_path / "take")
    assert np.isfinite(generate(request).motion.positions).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["joint", "--lora-rank", "4"], "adapters of rank 2"),
        (["joint"], "a run with other options"),
        (["motion-vae", "--lora-rank", "2"], "LoRA is for the joint stage"),
        (["video-vae"], "no stage video-vae"),
    ],
)
def test_options_that_do_not_fit_the_folder_are_refused(paper_model, recorded_cache, capsys, options, cause):
    before = (paper_model / "dit.safetensors").read_bytes()
    assert train(recorded_cache, paper_model, *options) == 1
    assert cause in capsys.readouterr().err and (paper_model / "dit.safetensors").read_bytes() == before
