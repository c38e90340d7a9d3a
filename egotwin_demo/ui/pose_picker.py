"""The start pose: a preset, or a frame of the user's own file, shown before it is used."""

import html
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.pipeline.inputs import pose_in
from egotwin_demo.pipeline.request import POSES
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS

FROM_FILE = "from a file"
_read_once = lru_cache(maxsize=4)(read_motion)


def shown(refusal: Refusal, title: str) -> gr.Error:
    return gr.Error(html.escape(str(refusal)), title=title, print_exception=False)


def _preview(upload: str, frame: int) -> Any:
    from egotwin_demo.render.body_view import render_body_view

    pose = pose_in(_read_once(Path(upload)), frame)
    return next(render_body_view(pose, pose.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, 320))


def pose_picker() -> dict[str, Any]:
    """Its controls, by the names of `Request`'s options, and the file."""
    choice = gr.Radio([*POSES, FROM_FILE], value="stand", label="Start pose")
    with gr.Row(visible=False) as from_file:
        with gr.Column(min_width=160):
            file = gr.File(label="BVH, GLB, NPZ, NPY", height=130, elem_id="pose-file")
            frame = gr.Slider(0, 1, 0, step=1, label="Frame")
        preview = gr.Image(
            label="The pose", interactive=False, height=230, min_width=160, buttons=[], elem_id="pose"
        )

    def opened(upload: str) -> tuple[Any, ...]:
        try:
            last = len(_read_once(Path(upload)).motion) - 1
            return gr.Slider(maximum=max(last, 1), value=0, interactive=last > 0), _preview(upload, 0)
        except Refusal as refusal:
            raise shown(refusal, "No pose") from refusal

    def moved(upload: str | None, index: float | None) -> Any:
        try:
            return _preview(upload, int(index or 0)) if upload else None
        except Refusal:  # it was shown at the upload, or the number is still being typed
            return None

    private: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
    choice.change(lambda pose: gr.Row(visible=pose == FROM_FILE), choice, from_file, **private)
    file.upload(opened, file, [frame, preview], **private)
    gr.on([frame.input, file.clear], moved, [file, frame], preview, trigger_mode="always_last", **private)
    return {"pose": choice, "pose_file": file, "pose_frame": frame}
