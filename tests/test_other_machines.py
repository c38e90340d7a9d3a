"""Broken downloads, and hardware or tools that this machine does not have, stood in for."""

import json
import selectors
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import moderngl
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from tiny_models import TINY, inputs
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from egotwin_demo import Refusal, doctor
from egotwin_demo.capture import detector_file
from egotwin_demo.model import device, placement
from egotwin_demo.model.base_model import fetch_base, stored_base
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.downloads import prepare_download
from egotwin_demo.model.pretrained import tokenizer_from_hub
from egotwin_demo.pipeline.english import in_english
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.render import gl
from egotwin_demo.scene.hub_depth import HubDepth


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """Where an empty Hugging Face cache keeps the model some/name."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (tmp_path / "models--some--name/refs").mkdir(parents=True)
    (tmp_path / "models--some--name/refs/main").write_text("abc")
    return tmp_path / "models--some--name/snapshots/abc"


@pytest.mark.parametrize("kept_bytes", [None, 100])
def test_a_missing_or_truncated_tokenizer_file_is_fetched_again(snapshot, monkeypatch, kept_bytes):
    vocabulary = {word: index for index, word in enumerate(["?", *"abcdefgh"])}
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer(WordLevel(vocabulary, "?"))).save_pretrained(snapshot)
    file, load = snapshot / "tokenizer.json", AutoTokenizer.from_pretrained
    whole = file.read_bytes()

    def from_a_hub(name, local_files_only=False):
        if online and not local_files_only and not file.exists():
            file.write_bytes(whole)
        return load(snapshot)

    monkeypatch.setattr(AutoTokenizer, "from_pretrained", from_a_hub)
    file.write_bytes(whole[:kept_bytes]) if kept_bytes else file.unlink()
    online = True
    assert tokenizer_from_hub("some/name").get_vocab() == vocabulary
    file.write_bytes(whole[:kept_bytes]) if kept_bytes else file.unlink()
    online = False
    with pytest.raises(Refusal, match="connect to the internet"):
        tokenizer_from_hub("some/name")


def test_only_the_truncated_file_of_a_base_model_is_fetched_again(base_model, snapshot, monkeypatch):
    def download(name, allow_patterns):
        files = [path.relative_to(base_model) for path in base_model.glob("*/*")]
        assert [snapshot / file for file in files if not (snapshot / file).exists()] == [weights]
        return shutil.copytree(base_model, snapshot, dirs_exist_ok=True)

    [weights] = shutil.copytree(base_model, snapshot).glob("vae/*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-8])
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert stored_base("some/name") is None and fetch_base("some/name") == snapshot


def test_a_timeout_that_stands_for_never_is_one_that_the_hubs_client_can_wait_for(snapshot, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    prepare_download("some/name")
    with socket.create_server(("127.0.0.1", 0)) as server, selectors.DefaultSelector() as selector:
        selector.register(server, selectors.EVENT_READ)
        with socket.create_connection(server.getsockname()):
            assert selector.select(constants.HF_HUB_ETAG_TIMEOUT)


@pytest.mark.parametrize(
    ("pip", "cause"),
    [
        ("import time; time.sleep(30)", "did not finish"),
        ("exit('ERROR: No space left on device')", "No space left on device"),
        (
            "exit('Retrying after connection broken\\nERROR: No matching distribution')",
            "connect to the internet",
        ),
    ],
)
def test_a_failed_fetch_of_the_pose_model_gives_its_own_cause(tmp_path, monkeypatch, pip, cause):
    (tmp_path / "pip.py").write_text(pip)
    (tmp_path / "pose_landmark_full.tflite").write_text("cut short")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(detector_file, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(detector_file, "_TIMEOUT_S", 0.2 if "sleep" in pip else 60)
    with pytest.raises(Refusal, match=cause):
        detector_file.blazepose_file()


@torch.no_grad()
def test_without_a_working_compiler_the_model_runs_eagerly(tmp_path, monkeypatch):
    attempts = []

    def failing(*_):
        attempts.append(1)
        raise subprocess.CalledProcessError(1, "gcc")

    dit, given = Dit(TINY), inputs(TINY)
    expected = dit(*given)
    monkeypatch.setattr(torch, "compile", lambda *_, **__: failing)
    placement.compile_blocks(dit)
    torch.testing.assert_close(dit(*given), expected)
    assert attempts == [1]
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))
    assert not placement.can_compile(torch.device("cpu"))


@pytest.mark.parametrize(
    ("build", "starts", "capability", "advice"),
    [
        (None, False, (8, 6), "Install a CUDA build"),
        ("13.0", False, (8, 6), "update the driver"),
        ("13.0", True, (6, 1), "for an older CUDA"),
        ("12.6", True, (12, 0), "for a newer CUDA"),
        ("13.0", True, (8, 9), None),
    ],
)
def test_doctor_says_why_a_card_is_not_used(monkeypatch, build, starts, capability, advice):
    monkeypatch.setattr(doctor, "_nvidia_card", lambda: "NVIDIA card")
    monkeypatch.setattr(torch.version, "cuda", build)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "sm_90a"])
    assert (device.best_device().type == "cuda") == (advice is None)
    assert advice is None or advice in next(doctor.check_up())[1]


@pytest.mark.skipif(sys.platform != "linux", reason="EGL is how Linux finds OpenGL")
def test_a_later_egl_device_is_used_when_the_first_fail(monkeypatch):
    monkeypatch.setattr(moderngl, "create_context", lambda *_, device_index, **__: {2: "third"}[device_index])
    assert gl.context.__wrapped__() == "third"


def test_run_sh_names_the_python_that_it_needs(tmp_path):
    script, old = shutil.copy(Path(__file__).parents[1] / "run.sh", tmp_path), tmp_path / "python3"
    old.write_text('#!/bin/sh\n[ "$1" = -V ] && echo Python 3.9.2\n')
    old.chmod(0o755)
    shutil.copy(Path(__file__).parents[1] / ".python-version", tmp_path)
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    done = subprocess.run([shutil.which("bash"), script], env={"PATH": str(tmp_path)}, capture_output=True)
    assert done.returncode == 1 and b"needs Python 3.14, and found Python 3.9.2" in done.stderr


def test_a_depth_models_padding_is_removed(tmp_path):
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    options = {"image_processor_type": "ZoeDepthImageProcessor", "do_pad": True}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(options))
    depth, photo = HubDepth.__new__(HubDepth), np.zeros((480, 640, 3), np.uint8)
    depth.processor, depth.device = AutoImageProcessor.from_pretrained(tmp_path, backend="pil"), "cpu"
    depth.model = lambda pixel_values: SimpleNamespace(predicted_depth=pixel_values[:, 0])
    photo[:, 64:] = 255
    row = depth.predict(photo)[240]
    assert len(row) == 640 and abs((row < row.max() / 2 + row.min() / 2).sum() - 64) <= 1


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("向前走，然后向右转", ["forward", "then", "right"]),
        ("lève la main gauche", ["left", "hand"]),
        ("setz dich hin", ["sit"]),
        ("juggle oranges at the café, then moonwalk", ["juggle oranges at the café, then moonwalk"]),
    ],
)
def test_a_video_model_is_given_english(prompt, words):
    english = in_english(prompt, load_models("compact"))
    assert all(word in english.lower() for word in words), english


def test_the_models_libraries_load_after_opengl_has_started():
    code = "from egotwin_demo.render.gl import renderer_name; renderer_name(); import torch._dynamo"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
