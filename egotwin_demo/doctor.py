"""Checks each thing that a take needs, and says what to do about any that is missing."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.model.device import best_device, has_fast_bf16
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.camera import USUAL_LENS


def _nvidia_card() -> str | None:
    """The first card's name, as its driver reports it."""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True, timeout=10).partition("\n")[0].strip()
    except (OSError, subprocess.SubprocessError):
        return None


def _why_the_card_is_unused() -> str:
    install = "pytorch.org/get-started gives the pip command"
    if torch.version.cuda is None:
        return f"torch {torch.__version__} is a CPU build. Install a CUDA build; {install}"
    if not torch.cuda.is_available():
        return (
            f"torch cannot start CUDA {torch.version.cuda}. Check CUDA_VISIBLE_DEVICES, then update the "
            f"driver or install a torch build for the CUDA version that nvidia-smi shows; {install}"
        )
    major, minor = torch.cuda.get_device_capability()
    return (
        f"torch {torch.__version__} has no kernels for its compute capability, {major}.{minor}. "
        f"Install a build for {'an older' if major < 8 else 'a newer'} CUDA; {install}"
    )


def _device() -> str:
    device = best_device()
    finding = f"{device.type}, {'bf16' if has_fast_bf16(device) else 'fp32'}"
    if device.type != "cuda" and (card := _nvidia_card()):
        return f"{finding}. The {card} is not used: {_why_the_card_is_unused()}."
    return finding


def _rendering() -> str:
    pose = preset_pose("stand")
    [frame] = render_body_view(pose, pose.Ts_world_head, USUAL_LENS, 64)
    if frame.std() == 0:
        raise Refusal(f"{renderer_name()} drew an empty picture; update the graphics driver.")
    return renderer_name()


def _encoder() -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.mp4")
        with mp4_writer(path, 64, 64, 8) as write:
            write(np.zeros((64, 64, 3), np.uint8))
    return "H.264"


def _models() -> str:
    models = load_models("compact")
    models.load_all()
    return f"compact {models.identity}, with its text and image encoders"


def check_up() -> Iterator[tuple[bool, str]]:
    checks: dict[str, Callable[[], str]] = {
        "device": _device,
        "rendering": _rendering,
        "video encoder": _encoder,
        "weights": _models,
    }
    for name, check in checks.items():
        try:
            yield True, f"{name}: {check()}"
        except (Refusal, OSError, RuntimeError) as error:
            yield False, f"{name}: {error}"
