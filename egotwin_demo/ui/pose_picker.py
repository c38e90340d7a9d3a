"""The start pose: a preset, or a frame of the user's own file, shown before it is used."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.pipeline.inputs import pose_in
from egotwin_demo.pipeline.request import POSES
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.ui.settings import FROM_FILE
from egotwin_demo.ui.studio import QUIET, refusals_shown

_read_once = lru_cache(maxsize=4)(read_motion)


def _preview(choice: str, upload: str | None, frame: float | None) -> Any:
    from egotwin_demo.render.body_view import render_body_view

    try:
        pose = (
            preset_pose(choice)
            if choice in POSES
            else upload and pose_in(_read_once(Path(upload)), int(frame or 0))
        )
    except Refusal:  # it was shown at the upload, or the number is still being typed
        return None
    with refusals_shown():
        return (
            next(render_body_view(pose, pose.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS, 320)) if pose else None
        )


def _frames_of(upload: str | None) -> Any:
    with refusals_shown():
        last = len(_read_once(Path(upload)).motion) - 1 if upload else 0
    return gr.Slider(maximum=max(last, 1), value=0, interactive=last > 0)


def pose_picker() -> dict[str, Any]:
    """Its controls, by the names of `Request`'s options, and the file."""
    with gr.Accordion("Start pose", open=False) as folded, gr.Row():
        with gr.Column(min_width=170):
            choice = gr.Radio(
                [*POSES, FROM_FILE],
                value="stand",
                label="Pose",
                info="The photo is taken to be from its eyes",
            )
            with gr.Column(visible=False) as from_file:
                file = gr.File(label="BVH, GLB, NPZ, NPY", height=130)
                frame = gr.Slider(0, 1, 0, step=1, label="Frame")
        preview = gr.Image(
            show_label=False, interactive=False, height=210, min_width=150, buttons=[], elem_id="pose"
        )

    def chosen(pose: str) -> tuple[Any, ...]:
        return gr.Column(visible=pose == FROM_FILE), gr.Accordion(open=True)

    showing: dict[str, Any] = {"fn": _preview, "inputs": [choice, file, frame], "outputs": preview, **QUIET}
    choice.change(chosen, choice, [from_file, folded], **QUIET)
    file.change(_frames_of, file, frame, **QUIET).then(**showing)
    gr.on([folded.expand, choice.change, frame.input], trigger_mode="always_last", **showing)
    return {"pose": choice, "pose_file": file, "pose_frame": frame}
