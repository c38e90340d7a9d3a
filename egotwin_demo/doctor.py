"""Checks each thing that a take needs, and says what to do about any that is missing."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.model.device import best_device, has_fast_bf16
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.camera import USUAL_LENS


def _device() -> str:
    device = best_device()
    return f"{device.type}, {'bf16' if has_fast_bf16(device) else 'fp32'}"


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
