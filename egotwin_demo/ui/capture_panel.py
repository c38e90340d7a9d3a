"""Capture: an ordinary video or photo of someone becomes their motion, to export or to use in a take."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.take import MOTION, Take
from egotwin_demo.ui.create_panel import EXAMPLES, CreatePanel
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.settings import FROM_FILE
from egotwin_demo.ui.studio import QUIET, RAW, Studio, Values, uploaded
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import capturing


def _capture_meant(takes: list[Take], shown: str | None) -> Take:
    """The capture on show, or else the newest."""
    captures = [take for take in takes if take.record["request"]["mode"] == "capture"]
    if not captures:
        raise Refusal("Capture someone first.")
    return next((take for take in captures if take.folder.name == shown), captures[0])


class CapturePanel:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.video = gr.File(
            label="A video or a photo of someone, whole body in view", height=160, elem_id="filmed"
        )
        self.capture = gr.Button("Capture the motion", variant="primary")
        with gr.Row(elem_classes="examples"):
            self.example = gr.Button("a staged handshake", size="sm", min_width=0)
        self.seconds = gr.Slider(0, 180, 0, step=1, label="Seconds to read", info="0 is all of the video")
        with gr.Accordion("Several people", open=False):
            self.at = gr.Number(
                0, label="Look at second", info="People are counted from the left at this moment", minimum=0
            )
            self.count = gr.Button("Show who is there")
            self.line_up = gr.Image(
                show_label=False, interactive=False, visible=False, height=280, buttons=[], elem_id="line-up"
            )
            self.person = gr.Radio([("the largest", 0)], value=0, label="Follow")
        with gr.Row():
            self.through_eyes = gr.Button("See it through their eyes", size="sm")
            self.as_pose = gr.Button("Start a take from one of its poses", size="sm")

    def wire(self, viewer: Viewer, create: CreatePanel, tabs: gr.Tabs) -> None:
        def options(values: Values) -> dict[str, Any]:
            return {
                "video": uploaded(values[self.video], "a video or a photo"),
                "at": values[self.at] or 0,
                "seconds": values[self.seconds] or None,
                "person": values[self.person] or None,
            }

        def capture(values: Values, visit: gr.Request) -> Iterator[Values]:
            with self.studio.refusals_shown():
                work = capturing(self.studio.history(visit).new_folder(), options(values))
            yield from viewer.running(visit, "Capture", [work])

        def count(values: Values, visit: gr.Request) -> Iterator[Values]:
            def work(job: Job) -> Any:
                from egotwin_demo.pipeline.capturing import line_up  # only now, as it loads torch

                return line_up(CaptureRequest(out=Path(), **options(values)), job.progress)

            def show(found: tuple[Any, int]) -> Values:
                picture, people = found
                choices = [("the largest", 0), *((f"number {n}", n) for n in range(1, people + 1))]
                return {
                    self.line_up: gr.Image(
                        self.studio.picture_on_show(visit, self.line_up, picture), visible=True
                    ),
                    self.person: gr.Radio(choices, value=0),
                    viewer.status: f"{people} found.",
                }

            yield from viewer.running(visit, "Who is there", [work], show)

        def handing_over(control: str, named: dict[str, Any]) -> Any:
            def hand_over(name: str, visit: gr.Request) -> Values:
                with self.studio.refusals_shown():
                    motion = _capture_meant(self.studio.history(visit).takes(), name).folder / MOTION
                return create.filled(visit, named | {control: motion}) | {tabs: gr.Tabs(selected="create")}

            return hand_over

        def example(visit: gr.Request) -> tuple[str, int, int]:
            return copy_into(self.studio.folder_on_show(visit, self.video), EXAMPLES / "handshake.mp4"), 0, 0

        inputs: set[Any] = {self.video, self.seconds, self.at, self.person}
        self.capture.click(capture, inputs, viewer.outputs, **RAW)
        self.count.click(count, inputs, viewer.outputs_with(self.line_up, self.person), **RAW)
        self.example.click(
            example,
            None,
            [self.video, self.at, self.person],
            **QUIET,
        ).then(capture, inputs, viewer.outputs, **RAW)
        gr.on(
            [self.video.change, self.at.input],
            lambda: (gr.Image(visible=False), gr.Radio([("the largest", 0)], value=0)),
            None,
            [self.line_up, self.person],
            **QUIET,
        )
        self.through_eyes.click(
            handing_over("motion", {"mode": "tm2v"}), viewer.shown, [*create.inputs, tabs], **QUIET
        )
        self.as_pose.click(
            handing_over("pose_file", {"mode": "t2vm", "pose": FROM_FILE}),
            viewer.shown,
            [*create.inputs, tabs],
            **QUIET,
        )
