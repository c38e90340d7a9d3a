"""Where a take happens. A scene is prepared once it is chosen, and what can be used in it is outlined."""

import html
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.scene_request import RoomKind
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.settings import SOURCES, scene_options
from egotwin_demo.ui.studio import QUIET, RAW, Studio, Values, session_of
from egotwin_demo.ui.works import surveying

_PICTURE_HEIGHT = 300
_VIEW_HEIGHTS = {"file": 220, "room": 280}  # so that Generate stays on the first screen


def _caption(words: str, outlines: object = (), failed: bool = False) -> str:
    """pointing.js draws the outlines over the picture."""
    role = 'class="failure" role="alert"' * failed
    listed = html.escape(json.dumps(outlines))
    return f'<div id="things" data-outlines="{listed}"><span {role}>{html.escape(words)}</span></div>'


class ScenePicker:
    def __init__(self, studio: Studio) -> None:
        self.studio, self._latest = studio, dict[str, Job]()  # each session's unfinished preparation
        self.source = gr.Radio(
            [(label, source) for source, label in SOURCES.items()],
            value="photo",
            label="Scene",
            elem_id="source",
            elem_classes="inline",
        )
        with gr.Column() as self._with_photo:
            self.image = gr.Image(
                label="First-person photo or 360° panorama",
                type="filepath",
                sources=["upload", "clipboard"],
                height=_PICTURE_HEIGHT,
                buttons=[],
                elem_id="photo",
            )
        with gr.Column(visible=False) as self._with_file:
            file = gr.File(
                label="A mesh, a scene's ZIP, or photos or a video from one spot",
                file_count="multiple",
                height=110,
                elem_id="scene-file",
            )
        with gr.Row(visible=False) as self._with_room:
            room = gr.Dropdown(get_args(RoomKind), label="Kind", min_width=200, elem_classes="inline")
            seed = gr.Number(0, label="Room seed", precision=0, min_width=200, elem_classes="inline")
        self._view = gr.Image(
            show_label=False,
            interactive=False,
            visible=False,
            buttons=[],
            elem_id="first-view",
        )
        self._caption = gr.HTML(_caption(""), padding=False)
        self.controls: dict[str, Any] = {
            "source": self.source,
            "image": self.image,
            "scene_file": file,
            "room": room,
            "room_seed": seed,
        }

    def wire(self, mode: gr.Radio, target: gr.Textbox) -> None:
        c: dict[str, Any] = self.controls | {"mode": mode}
        parts = {"photo": self._with_photo, "file": self._with_file, "room": self._with_room}

        def switch(mode: str, source: str) -> Values:
            shown = {"t2vm": source, "tm2v": "photo"}.get(mode)
            return {part: gr.update(visible=own == shown) for own, part in parts.items()} | {
                self.source: gr.update(visible=mode == "t2vm")
            }

        def prepare(values: Values, visit: gr.Request) -> Iterator[Values]:
            yield from self._prepared({name: values[control] for name, control in c.items()}, visit)

        choices = [mode, self.source]
        gr.on(
            [own.change for own in choices],
            switch,
            choices,
            [*parts.values(), self.source],
            trigger_mode="always_last",
            **QUIET,
        )
        changes = [control.change for control in c.values()]
        gr.on(changes, prepare, set(c.values()), [self._view, self._caption], trigger_mode="multiple", **RAW)
        # A target is a point of one view.
        by_hand = [self.source.input, self.image.clear, c["scene_file"].clear, c["scene_file"].delete]
        by_hand += [c["room"].input, c["room_seed"].input]
        gr.on(by_hand, None, None, target, js="() => ''", api_visibility="private")
        self.image.upload(self._viewable, self.image, self.image, **RAW)

    def _prepared(self, values: dict[str, Any], visit: gr.Request) -> Iterator[Values]:
        """A later choice stops this one, which then shows nothing."""
        if earlier := self._latest.pop(session := session_of(visit), None):
            earlier.cancelled = True

        def saying(words: str, failed: bool = False) -> Values:
            words = self.studio.without_paths(words)
            return {self._view: gr.Image(None, visible=False), self._caption: _caption(words, failed=failed)}

        is_missing = not values.get({"photo": "image", "file": "scene_file"}.get(values["source"], "room"))
        if values["mode"] != "t2vm" or is_missing:
            yield saying("")
            return
        if values["source"] == "earlier":
            yield saying("It goes on from the take that it continued, in that scene and from that pose.")
            return
        try:
            options = scene_options(values, self.studio.scratch.new_folder)
            [job] = self.studio.submit(visit, [surveying(options, self.studio.scratch.new_folder())])
        except Refusal as refusal:
            yield saying(str(refusal), failed=True)
            return
        self._latest[session] = job
        yield saying("Preparing the scene…")
        job.done.wait()
        if self._latest.get(session) is not job:
            return
        self._latest.pop(session, None)
        if job.result is None:
            yield saying(job.failure or "", failed=True)
            return
        picture, outlines, notes = job.result
        words = (
            "Click a thing to use it, or any spot to go there." if outlines else "Click a spot to go there."
        )
        listed = [outline._asdict() for outline in outlines]
        shown: Values = {self._caption: _caption(" ".join(notes) or words, listed, failed=bool(notes))}
        if picture is not None:
            shown[self._view] = gr.Image(
                self.studio.picture_on_show(visit, self._view, picture),
                visible=True,
                height=_VIEW_HEIGHTS[values["source"]],
            )
        yield shown

    def _viewable(self, upload: dict[str, Any], visit: gr.Request) -> Any:
        """Most browsers cannot show HEIC or TIFF, so those are swapped for an equal PNG."""
        if Path(upload["path"]).suffix.lower() in (".heic", ".heif", ".tif", ".tiff"):
            with suppress(Refusal):  # the caption says why
                png = self.studio.folder_on_show(visit, "viewable photo") / "photo.png"
                read_photo(Path(upload["path"])).save_png(png)
                return str(png)
        return gr.skip()
