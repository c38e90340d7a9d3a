"""The start or end pose: a preset, or a frame of the user's own file, which is shown before it is used."""

from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.pipeline.inputs import pose_in
from egotwin_demo.pipeline.request import LOOP, POSES
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.ui.settings import ANY_POSE, FROM_FILE
from egotwin_demo.ui.studio import QUIET, Studio

_PICKERS: dict[str, tuple[str, list[Any]]] = {
    "pose": ("Start pose", [*POSES]),
    "end_pose": ("End pose", [ANY_POSE, ("a loop", LOOP), *POSES]),
}
_read_once = lru_cache(maxsize=4)(read_motion)


def _pose_of(upload: str | None, frame: float | None) -> Motion | None:
    with suppress(Refusal):  # it was shown at the upload, or the number is still being typed
        return pose_in(_read_once(Path(upload)), int(frame or 0)) if upload else None
    return None


def _frames_of(studio: Studio, option: str, upload: str | None) -> Any:
    with studio.refusals_shown():
        last = len(_read_once(Path(upload)).motion) - 1 if upload else 0
    return gr.Slider(maximum=max(last, 1), value=last if option == "end_pose" else 0, interactive=last > 0)


def pose_picker(studio: Studio, option: str) -> dict[str, Any]:
    """Its controls, by the names of `Request`'s options, and the file."""
    title, named = _PICKERS[option]
    choice = gr.Radio(
        [*named, FROM_FILE], value=named[0], label=title, elem_id=f"{option}_picker", elem_classes="inline"
    )
    with gr.Row(visible=False) as from_file:
        with gr.Column(min_width=170):
            file = gr.File(label="BVH, GLB, NPZ, NPY", height=130)
            frame = gr.Slider(0, 1, 0, step=1, label="Frame")
        preview = gr.Image(
            show_label=False, interactive=False, height=210, min_width=150, buttons=[], elem_id=option
        )

    def drawn(upload: str | None, number: float | None, visit: gr.Request) -> str | None:
        from egotwin_demo.render.body_view import render_body_view

        if not (pose := _pose_of(upload, number)):
            return None
        with studio.refusals_shown():
            picture = next(render_body_view(pose, pose.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, 320))
        return studio.picture_on_show(visit, preview, picture)

    showing: dict[str, Any] = {"fn": drawn, "inputs": [file, frame], "outputs": preview, **QUIET}
    choice.change(lambda pose: gr.Row(visible=pose == FROM_FILE), choice, from_file, **QUIET)
    file.change(partial(_frames_of, studio, option), file, frame, **QUIET).then(**showing)
    frame.input(trigger_mode="always_last", **showing)
    return {option: choice, f"{option}_file": file, f"{option}_frame": frame}
