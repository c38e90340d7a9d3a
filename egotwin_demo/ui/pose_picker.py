"""The start or end pose: a preset, or a frame of the user's own file, which is shown before it is used."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.motion_file import pose_in, read_motion
from egotwin_demo.pipeline.request import LOOP, POSES
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.settings import ANY_POSE, FROM_FILE
from egotwin_demo.ui.studio import QUIET, Studio, Values

_PICKERS: dict[str, tuple[str, list[Any]]] = {
    "pose": ("Start pose", [*POSES]),
    "end_pose": ("End pose", [ANY_POSE, ("a loop", LOOP), *POSES]),
}
_read_once = lru_cache(maxsize=4)(read_motion)


def _pose_of(upload: str | None, frame: float | None) -> Motion | None:
    with suppress(Refusal):  # the number is still being typed
        return pose_in(_read_once(Path(upload)), int(frame or 0)) if upload else None
    return None


def check_motion_file(upload: str | None) -> Values:
    """Raises `Refusal` if it cannot be read."""
    if upload:
        _read_once(Path(upload))
    return {}


def pose_picker(studio: Studio, option: str) -> dict[str, Any]:
    """Its controls, by the names of `Request`'s options, and the file."""
    title, named = _PICKERS[option]
    choice = gr.Radio(
        [*named, FROM_FILE], value=named[0], label=title, elem_id=f"{option}_picker", elem_classes="inline"
    )
    with gr.Row(visible=False) as from_file:
        with gr.Column(min_width=240):
            file = gr.File(label="BVH, GLB, NPZ, NPY", height=130, elem_id=f"{option}-file")
            line = MessageLine(studio, option)
            frame = gr.Slider(0, 1, 0, step=1, label="Frame")
        preview = gr.Image(
            show_label=False, interactive=False, height=210, min_width=150, buttons=[], elem_id=option
        )

    def drawn(upload: str | None, number: float | None, visit: gr.Request) -> Values:
        from egotwin_demo.render.body_view import render_body_view

        check_motion_file(upload)
        if not (pose := _pose_of(upload, number)):
            return {preview: None}
        picture = next(render_body_view(pose, pose.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, 320))
        return {preview: studio.picture_on_show(visit, preview, picture)}

    def frames_of(upload: str | None) -> Values:
        last = 0
        with suppress(Refusal):  # `drawn` says why
            last = len(_read_once(Path(upload)).motion) - 1 if upload else 0
        first = last if option == "end_pose" else 0
        return {frame: gr.Slider(maximum=max(last, 1), value=first, interactive=last > 0), preview: None}

    showing = line.event(drawn, [file, frame], [preview]) | QUIET
    choice.change(lambda pose: gr.Row(visible=pose == FROM_FILE), choice, from_file, **QUIET)
    file.change(frames_of, file, [frame, preview], **QUIET).then(**showing)
    frame.input(trigger_mode="always_last", **showing)
    return {option: choice, f"{option}_file": file, f"{option}_frame": frame}
