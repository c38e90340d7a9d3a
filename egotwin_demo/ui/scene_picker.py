"""Where a take happens. A scene is prepared once it is chosen, and what can be used in it is outlined."""

import html
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import gradio as gr
from cachetools import LRUCache

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.scene_request import RoomKind
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import alert
from egotwin_demo.ui.settings import FROM_FILE, SOURCES, pose_options, scene_options, typed_option
from egotwin_demo.ui.studio import QUIET, RAW, Studio, Values, session_of
from egotwin_demo.ui.works import Survey, surveying

_PICTURE_HEIGHT = 300
_VIEW_HEIGHTS = {"file": 220, "room": 280}  # so that Generate stays on the first screen
_SHAPING = ("pose", "pose_file", "pose_frame", "fov")  # these set the scale of a photo's scene


def _caption(words: str, outlines: object = (), failed: bool = False) -> str:
    """pointing.js draws the outlines over the picture."""
    role = 'class="failure" role="alert"' * failed
    listed = html.escape(json.dumps(outlines))
    return f'<div id="things" data-outlines="{listed}"><span {role}>{html.escape(words)}</span></div>'


def _route(plan: Any, typed: str) -> tuple[str, str, Any]:
    """The `FloorPlan` with the route through these waypoints, its caption, and the switch that shows it."""
    try:
        waypoints, refusal = typed_option("waypoints", typed) or (), ""
    except Refusal as error:
        waypoints, refusal = (), alert(str(error))
    drawing, caption = plan.with_route_through(waypoints) if plan else ("", "")
    return (
        drawing,
        refusal or caption,
        gr.update(label="Floor plan" + f" ({len(waypoints)})" * bool(waypoints)),
    )


def _choice_in(values: dict[str, Any]) -> dict[str, Any]:
    """Only the values that the scene depends on. Empty if there is none to prepare."""
    source = values["source"]
    names = {"photo": ["image"], "file": ["scene_file"], "room": ["room", "room_seed"]}.get(source, [])
    if values["mode"] != "t2vm" or names and not values[names[0]]:
        return {}
    choice: dict[str, Any] = {name: values[name] for name in ("source", *names)} | {"options": {}}
    if source == "photo":
        with suppress(Refusal):  # its field says why
            choice["options"]["fov"] = typed_option("fov", values["fov"])
        # Each frame of a file gives another scene, and only the floor plan would show it.
        with suppress(Refusal):
            is_used = values["pose"] != FROM_FILE or values["plan"]
            choice["options"] |= pose_options(values, "pose") if is_used else {"pose": "stand"}
    return choice


class ScenePicker:
    def __init__(self, studio: Studio) -> None:
        self.studio, self._lock = studio, threading.Lock()
        self._chosen: LRUCache[str, dict[str, Any]] = LRUCache(200)  # by each session
        self._unfinished: dict[str, Job] = {}  # each session's preparation
        self.source = gr.Radio(
            [(label, source) for source, label in SOURCES.items()],
            value="photo",
            label="Scene",
            elem_id="source",
            elem_classes="inline",
        )
        with gr.Column(elem_id="with-photo") as self._with_photo:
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
        self._plan, self._drawn_plan = gr.State(None), gr.HTML(padding=False, elem_id="route-plan")
        with gr.Row(elem_id="under-scene") as self._under:
            self._caption = gr.HTML(_caption(""), padding=False, elem_id="scene-caption")
            self._plan_caption = gr.HTML(padding=False, elem_id="route-caption")
            self._show_plan = gr.Checkbox(label="Floor plan", container=False, elem_id="show-plan")
        self.controls: dict[str, Any] = {
            "source": self.source,
            "image": self.image,
            "scene_file": file,
            "room": room,
            "room_seed": seed,
        }

    def wire(self, controls: dict[str, Any]) -> None:
        """`controls` are all of the Create panel's."""
        c = self.controls | {name: controls[name] for name in ("mode", *_SHAPING)}
        c["plan"] = self._show_plan
        mode, waypoints = c["mode"], controls["waypoints"]
        parts = {"photo": self._with_photo, "file": self._with_file, "room": self._with_room}

        def switch(mode: str, source: str) -> Values:
            shown = {"t2vm": source, "tm2v": "photo"}.get(mode)
            return {part: gr.update(visible=own == shown) for own, part in parts.items()} | {
                part: gr.update(visible=mode == "t2vm") for part in (self.source, self._under)
            }

        def prepare(values: Values, visit: gr.Request) -> Iterator[Values]:
            yield from self._prepared({name: values[control] for name, control in c.items()}, visit)

        choices = [mode, self.source]
        gr.on(
            [own.change for own in choices],
            switch,
            choices,
            [*parts.values(), self.source, self._under],
            trigger_mode="always_last",
            **QUIET,
        )
        changes = [control.change for control in c.values()]
        shown = [self._view, self._caption, self._plan, self._drawn_plan]
        drawing = {
            "fn": _route,
            "inputs": [self._plan, waypoints],
            "outputs": [self._drawn_plan, self._plan_caption, self._show_plan],
        }
        prepared = gr.on(changes, prepare, set(c.values()), shown, trigger_mode="multiple", **RAW)
        prepared.then(trigger_mode="always_last", **drawing, **QUIET)
        waypoints.change(trigger_mode="always_last", **drawing, **QUIET)
        # A target and waypoints are places in one scene.
        by_hand = [self.source.input, self.image.clear, c["scene_file"].clear, c["scene_file"].delete]
        by_hand += [c["room"].input, c["room_seed"].input]
        gr.on(
            by_hand,
            None,
            None,
            [controls["target"], waypoints],
            js="() => ['', '']",
            api_visibility="private",
        )
        self.image.upload(self._viewable, self.image, self.image, **RAW)

    def _is_new(self, session: str, choice: dict[str, Any]) -> bool:
        """If it is, it replaces the session's earlier choice, whose preparation stops."""
        with self._lock:
            if choice == self._chosen.get(session, {}):
                return False
            self._chosen[session] = choice
            if earlier := self._unfinished.pop(session, None):
                earlier.cancelled = True
        return True

    def _saying(self, words: str, failed: bool = False) -> Values:
        return {
            self._view: gr.Image(None, visible=False),
            self._caption: _caption(self.studio.without_paths(words), failed=failed),
            self._plan: None,
            self._drawn_plan: "",
        }

    def _prepared(self, values: dict[str, Any], visit: gr.Request) -> Iterator[Values]:
        """A later choice stops this one, which then shows nothing."""
        session, choice, new_folder = session_of(visit), _choice_in(values), self.studio.scratch.new_folder
        if not self._is_new(session, choice):
            yield gr.skip()
            return
        if choice.get("source") in (None, "earlier"):
            goes_on = "It goes on from the take that it continued, in that scene and from that pose."
            yield self._saying(goes_on * bool(choice))
            return
        try:
            work = surveying(scene_options(choice, new_folder) | choice["options"], new_folder())
            [job] = self.studio.submit(visit, [work])
        except Refusal as refusal:
            yield self._saying(str(refusal), failed=True)
            return
        self._unfinished[session] = job
        yield self._saying("Preparing the scene…")
        job.done.wait()
        with self._lock:
            if is_latest := self._chosen.get(session) is choice:
                self._unfinished.pop(session, None)
        if not is_latest:
            yield gr.skip()
        elif job.result is None:
            yield self._saying(job.failure or "", failed=True)
        else:
            yield self._showing(visit, job.result, choice["source"])

    def _showing(self, visit: gr.Request, survey: Survey, source: str) -> Values:
        hint = (
            "Click a thing to use it, or a spot to go there."
            if survey.outlines
            else "Click a spot to go there."
        )
        listed = [outline._asdict() for outline in survey.outlines]
        caption = _caption(" ".join(survey.notes) or hint, listed, failed=bool(survey.notes))
        shown: Values = {self._caption: caption, self._plan: survey.plan}
        if survey.first_view is not None:
            picture = self.studio.picture_on_show(visit, self._view, survey.first_view)
            shown[self._view] = gr.Image(picture, visible=True, height=_VIEW_HEIGHTS[source])
        return shown

    def _viewable(self, upload: dict[str, Any], visit: gr.Request) -> Any:
        """Most browsers cannot show HEIC or TIFF, so those are swapped for an equal PNG."""
        if Path(upload["path"]).suffix.lower() in (".heic", ".heif", ".tif", ".tiff"):
            with suppress(Refusal):  # the caption says why
                png = self.studio.folder_on_show(visit, "viewable photo") / "photo.png"
                read_photo(Path(upload["path"])).save_png(png)
                return str(png)
        return gr.skip()
