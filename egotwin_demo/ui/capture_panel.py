"""Capture: an ordinary video or photo of someone becomes their motion, to export or to use in a take."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.take import MOTION, Take
from egotwin_demo.ui.create_panel import EXAMPLES, CreatePanel
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.settings import FROM_FILE
from egotwin_demo.ui.studio import QUEUED, QUIET, RAW, Studio, Values
from egotwin_demo.ui.video_picker import video_options, video_picker
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import capturing, lining_up

_LARGEST = ("the largest", 0)


def _capture_meant(takes: list[Take], shown: str | None) -> Take:
    """The capture on show, or else the newest."""
    captures = [take for take in takes if take.record["request"]["mode"] == "capture"]
    if not captures:
        raise Refusal("Capture someone first.")
    return next((take for take in captures if take.folder.name == shown), captures[0])


class CapturePanel:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.part = video_picker(studio, "A video or a photo of someone's whole body", "filmed")
        self.capture = gr.Button("Capture the motion", variant="primary")
        self._capture_line = MessageLine(studio, "capture")
        with gr.Row(elem_classes="examples"):
            self.example = gr.Button("a staged handshake", size="sm", min_width=0)
        with gr.Accordion("Several people", open=False):
            self.at = gr.Number(
                0, label="Look at second", info="People are counted from the left at this second of the part"
            )
            self.count = gr.Button("Show who is there")
            self._count_line = MessageLine(studio, "count")
            self.line_up = gr.Image(
                show_label=False, interactive=False, visible=False, height=280, buttons=[], elem_id="line-up"
            )
            self.person = gr.Radio([_LARGEST], value=0, label="Follow")
        with gr.Row():
            self.through_eyes = gr.Button("See it through their eyes", size="sm")
            self.as_pose = gr.Button("Start a take from one of its poses", size="sm")
        self._handing_line = MessageLine(studio, "handing")

    def _options(self, values: Values) -> dict[str, Any]:
        named = {name: values[control] for name, control in self.part.items()}
        options = video_options(named, "a video or a photo", self.studio.scratch.new_folder)
        return options | {"at": values[self.at] or 0}

    def wire(self, viewer: Viewer, create: CreatePanel, tabs: gr.Tabs) -> None:
        video, start = self.part["video"], self.part["video_start"]
        inputs: set[Any] = {*self.part.values(), self.at, self.person}

        def capture(values: Values, visit: gr.Request) -> Iterator[Values]:
            options = self._options(values) | {"person": values[self.person] or None}
            work = capturing(self.studio.history(visit).new_folder(), options)
            yield from viewer.running(visit, "Capture", [work], key=repr([values[own] for own in inputs]))

        def handing_over(control: str, named: dict[str, Any]) -> dict[str, Any]:
            def hand_over(name: str, visit: gr.Request) -> Values:
                motion = _capture_meant(self.studio.history(visit).takes(), name).folder / MOTION
                return create.filled(visit, named | {control: motion}) | {tabs: gr.Tabs(selected="create")}

            return self._handing_line.event(hand_over, viewer.shown, [*create.inputs, tabs]) | QUIET

        def example(visit: gr.Request) -> tuple[str, int, int, int]:
            return copy_into(self.studio.folder_on_show(visit, video), EXAMPLES / "handshake.mp4"), 0, 0, 0

        captured = self._capture_line.event(capture, inputs, viewer.outputs) | QUEUED
        self.capture.click(**captured)
        self.example.click(example, None, [video, start, self.at, self.person], **QUIET).then(**captured)
        self.through_eyes.click(**handing_over("motion", {"mode": "tm2v"}))
        self.as_pose.click(**handing_over("pose_file", {"mode": "t2vm", "pose": FROM_FILE}))
        self._wire_line_up(viewer, [video, start, self.at])

    def _wire_line_up(self, viewer: Viewer, moment: list[Any]) -> None:
        """Once it has been asked for, the line-up follows the controls that choose its `moment`."""
        presses = gr.State(0)
        inputs = {*self.part.values(), self.at, presses}

        def ask(values: Values) -> Values:
            self._options(values)
            return {presses: values[presses] + 1}

        def count(values: Values, visit: gr.Request) -> Iterator[Values]:
            def show(found: tuple[Any, int]) -> Values:
                picture, people = found
                choices = [_LARGEST, *((f"number {n}", n) for n in range(1, people + 1))]
                served = self.studio.picture_on_show(visit, self.line_up, picture)
                return {self.line_up: gr.Image(served, visible=True), self.person: gr.Radio(choices, value=0)}

            yield {self.line_up: gr.Image(None, visible=False), self.person: gr.Radio([_LARGEST], value=0)}
            if values[presses] and values[self.part["video"]]:
                yield from viewer.running(visit, "Who is there", [lining_up(self._options(values))], show)

        self.count.click(**self._count_line.event(ask, inputs, [presses]), **RAW)
        # One event for all of them, so that the last line-up to be shown is of the last choice.
        counting = self._count_line.event(count, inputs, viewer.outputs_with(self.line_up, self.person))
        gr.on([own.change for own in (*moment, presses)], trigger_mode="always_last", **counting, **RAW)
