"""Create: a scene, a pose, an action and Generate, with the rest folded away."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.request import FRAME_RATES, LIMITS, Request
from egotwin_demo.resources import ASSETS
from egotwin_demo.ui.messages import MessageLine, check_as_typed
from egotwin_demo.ui.model_menu import ModelMenu, usual_of
from egotwin_demo.ui.pose_picker import check_motion_file, pose_picker
from egotwin_demo.ui.scene_picker import ScenePicker
from egotwin_demo.ui.scene_sources import write_scene_zip
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.settings import TYPED, USED, asked_in, options_of, typed_option, unrestored, values_of
from egotwin_demo.ui.studio import QUEUED, QUIET, RAW, Studio, Values
from egotwin_demo.ui.timeline import segments_in
from egotwin_demo.ui.video_picker import video_picker
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import generating

EXAMPLES = ASSETS / "examples"
_MODES = {"t2vm": "my words", "tm2v": "my motion", "tv2m": "my video"}
# What each example fills in.
_EXAMPLES: dict[str, list[dict[str, str]]] = {
    "t2vm": [
        {
            "image": "kitchen.jpg",
            "prompt": "walk to the counter, pick up the bottle, turn round, walk to the table, put it down, "
            "then open the fridge",
        },
        {"image": "living_room.jpg", "prompt": "walk forward, then turn left and wave"},
        {"image": "living_room.jpg", "prompt": "sit on the couch"},
        {"image": "panorama.jpg", "prompt": "turn around, then look at my hands"},
        {"image": "street.jpg", "prompt": "jog down the street"},
    ],
    "tm2v": [{"image": "living_room.jpg", "motion": "dance.npz", "prompt": "dance in the living room"}],
    "tv2m": [{"video": "walk.mp4", "prompt": "walk along the street"}],
}


def _is_users_own(upload: dict[str, Any] | None) -> bool:
    with suppress(OSError):  # it has expired
        return upload is not None and not any(
            filecmp.cmp(upload["path"], own, False) for own in EXAMPLES.iterdir()
        )
    return False


def _example_values(example: dict[str, str], values: dict[str, Any]) -> dict[str, Any]:
    """An example brings its words, and its files only where the user has given none."""
    source = values["source"] if values["mode"] == "t2vm" else "photo"
    has_scene = source != "photo" and (source != "file" or values["scene_file"])
    files = {
        name: EXAMPLES / file
        for name, file in example.items()
        if name != "prompt" and not has_scene and not (source == "photo" and _is_users_own(values[name]))
    }
    view: dict[str, Any] = (
        {"source": "photo", "target": "", "waypoints": "", "fov": ""} if "image" in files else {}
    )
    view |= {"video_start": 0} if "video" in files else {}
    return {"prompt": example["prompt"], "use_timeline": False} | files | view


def _action_field(use_timeline: bool) -> Any:
    return gr.update(interactive=not use_timeline, label="Not used" if use_timeline else "Action")


def _slider(name: str, label: str, step: float, usual: dict[str, float]) -> gr.Slider:
    field = Request.model_fields[name]
    default = usual.get(name, field.default)
    return gr.Slider(
        *LIMITS[name],
        default,
        step=step,
        label=label,
        min_width=130,
        info=str(field.description).capitalize(),
    )


class CreatePanel:
    """`controls` go by the names of `Request`'s options."""

    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        c: dict[str, Any] = {
            "mode": gr.Radio(
                [(label, mode) for mode, label in _MODES.items()],
                value="t2vm",
                label="Start from",
                elem_classes="inline",
            )
        }
        self.scene = ScenePicker(studio)
        c |= self.scene.controls
        with gr.Column(visible=False) as with_motion:
            c["motion"] = gr.File(
                label="Motion to film through its eyes: BVH, GLB, NPZ or NPY", height=130, elem_id="motion"
            )
            self._motion_line = MessageLine(studio, "motion")
        with gr.Column(visible=False) as with_video:
            c |= video_picker(studio, "First-person video, to find a body for", "footage")
        with gr.Column() as with_pose:
            c |= pose_picker(studio, "pose")
        c["prompt"] = gr.Textbox(
            label="Action",
            placeholder="walk forward, then turn left and wave",
            elem_id="action",
            elem_classes="inline",
        )
        usual = usual_of(studio, next(iter(studio.models.by_name)))
        with gr.Row(elem_id="scales"):
            for kind in ("text", "video", "motion"):
                c[f"{kind}_scale"] = _slider(f"{kind}_scale", f"{kind.capitalize()} guidance", 0.1, usual)
        with gr.Row():
            self.generate = gr.Button("Generate", variant="primary", scale=2, min_width=120)
            self.vary = gr.Button("Four variations", min_width=170)
        self.line = MessageLine(studio, "generate")
        self.examples, example_rows = [], []
        for mode, examples in _EXAMPLES.items():
            with gr.Row(visible=mode == "t2vm", elem_classes="examples") as row:
                self.examples += [
                    (gr.Button(example["prompt"], size="sm", min_width=0), example) for example in examples
                ]
            example_rows.append(row)
        with gr.Column() as with_body:
            with gr.Row():
                c["target"] = gr.Textbox(
                    label="Target",
                    info="A click on the picture sets it",
                    placeholder="None",
                    elem_id="target",
                )
                c["waypoints"] = gr.Textbox(
                    label="Waypoints",
                    info="Clicks on the floor plan set them",
                    placeholder="x, z; x, z, in metres",
                    elem_id="waypoints",
                )
            c |= pose_picker(studio, "end_pose")
            with gr.Accordion("Timeline", open=False):
                c["use_timeline"] = gr.Checkbox(
                    label="Use the timeline",
                    info="Its rows replace the action. With no seconds, a row takes what it needs. "
                    "A cell's ⋮ adds or deletes a row",
                )
                c["timeline"] = gr.Dataframe(
                    [["walk forward", 3], ["turn around", 2], ["wave", 2.5]],
                    headers=["What happens", "Seconds"],
                    datatype=["str", "str"],
                    type="array",
                    # `column_limits` has no effect yet.
                    column_count=(2, "fixed"),  # type: ignore[arg-type]
                    column_widths=["70%", "30%"],
                    interactive=True,
                    show_label=False,
                    buttons=[],
                    elem_id="timeline",
                )
                self._timeline_line = MessageLine(studio, "timeline")
        self.menu = ModelMenu(studio)
        c |= {"model": self.menu.choice, "fast": self.menu.fast}
        with gr.Accordion("Length, seed and size", open=False):
            c["seconds"] = gr.Slider(
                0,
                LIMITS["seconds"][1],
                0,
                step=0.5,
                label="Seconds",
                info="0 is five, or as long as the action needs. Of your motion, 0 is all of it",
            )
            c["steps"] = _slider("steps", "Steps", 1, usual)
            c["seed"] = gr.Textbox(
                label="Seed",
                info="The same seed gives the same take",
                placeholder="Empty: a new one each time",
                elem_id="seed",
            )
            c["fps"] = gr.Radio(
                list(FRAME_RATES),
                value=usual["fps"],
                label="Frames a second",
                info="More is smoother, and slower to make",
            )
            c["size"] = _slider("size", "Frame size", 120, usual)
            c["fov"] = gr.Textbox(
                label="Photo or video's angle",
                info="Across it, in degrees",
                placeholder="Empty: from the file, or estimated",
            )
            c["lens"] = gr.Textbox(
                label="Head camera's angle", info="In degrees", placeholder="Empty: the usual one"
            )
            self.record = gr.File(
                label="Drop a take.json here to restore its settings", height=110, elem_id="record"
            )
            self._record_line = MessageLine(studio, "record")
        c |= {"earlier": gr.State(None), "keep_earlier": gr.State(False)}
        self.controls = c
        self._modes_of = {
            with_pose: "t2vm",
            with_motion: "tm2v",
            with_video: "tv2m",
            with_body: "t2vm",
        } | dict(zip(example_rows, _EXAMPLES, strict=True))
        self._modes_of |= {
            c[name]: " ".join(m for m in USED if name in USED[m])
            for name in ("video_scale", "motion_scale", "lens", "seconds")
        }

    @property
    def inputs(self) -> set[Any]:
        return set(self.controls.values())

    @property
    def outputs(self) -> list[Any]:
        """Those that `restored` fills."""
        return [*self.inputs, self.line.html]

    def _named(self, values: Values) -> dict[str, Any]:
        return {name: values[control] for name, control in self.controls.items()}

    def options(self, values: Values) -> dict[str, Any]:
        named = self._named(values)
        return options_of(named, self.studio.scratch.new_folder) | self.studio.models.options(named["model"])

    def restored(self, visit: gr.Request, asked: dict[str, Any], folder: Path | None) -> Values:
        """The controls of a take's request. Empty for a capture or a staged scene."""
        values = self.filled(visit, values_of(asked, folder))
        if asked.get("mode") == "edit" and folder:
            return self.line.warning(
                "The take on show was reworded from another, so Generate does not make it."
            )
        if lost := values and unrestored(asked):
            words = f"The page has no control for {', '.join(lost)}, so Generate makes another take."
            return values | self.line.warning(words)
        return values and values | {self.line.html: ""}

    def filled(self, visit: gr.Request, named: dict[str, Any]) -> Values:
        """Files are given as paths, and the model as a take records it."""
        if "model" in named:
            named = named | {"model": self.studio.models.name_of(named["model"]) or gr.skip()}

        def served(name: str, path: Path) -> Any:
            folder = self.studio.folder_on_show(visit, self.controls[name])
            if name == "earlier":
                return shutil.copytree(path, folder / "the earlier take")
            if name == "scene_file":
                return [str(write_scene_zip(path, folder / "scene.zip"))]
            return copy_into(folder, path)

        return {
            self.controls[name]: served(name, value) if isinstance(value, Path) else value
            for name, value in named.items()
        }

    def wire(self, viewer: Viewer) -> None:
        c = self.controls

        def make(values: Values, visit: gr.Request) -> Iterator[Values]:
            options = self.options(values)
            work = generating(self.studio.history(visit).new_folder(), options)
            yield from viewer.running(visit, options["prompt"] or "The timeline", [work])

        def switch(mode: str) -> Values:
            return {part: gr.update(visible=mode in modes) for part, modes in self._modes_of.items()}

        def restore(record: str, visit: gr.Request) -> Values:
            if not (values := self.restored(visit, asked_in(Path(record)), None)):
                raise Refusal(
                    "That take.json is of a capture, a staged scene or an edit, which have their own tabs."
                )
            words = "Its settings are back. A take.json holds no scene, motion or video, so add those."
            return values | {self.record: None} | self._record_line.saying(words)

        def check_timeline(table: dict[str, Any]) -> Values:
            segments_in(table["data"])
            return {}

        def filling(example: dict[str, str]) -> Any:
            def fill(values: Values, visit: gr.Request) -> Values:
                return self.filled(visit, _example_values(example, self._named(values)))

            return fill

        making = self.line.event(make, self.inputs, viewer.outputs) | QUEUED
        gr.on([self.generate.click, c["prompt"].submit], **making)
        for button, example in self.examples:
            button.click(filling(example), self.inputs, list(self.inputs), **RAW).then(**making)
        self.menu.wire(viewer, c)
        c["mode"].change(switch, c["mode"], list(self._modes_of), **QUIET)
        self.record.upload(
            **self._record_line.event(restore, self.record, [*self.outputs, self.record]), **QUIET
        )
        c["use_timeline"].change(_action_field, c["use_timeline"], c["prompt"], **QUIET)
        c["motion"].change(**self._motion_line.event(check_motion_file, c["motion"]), **QUIET)
        checking = self._timeline_line.event(check_timeline, c["timeline"])
        c["timeline"].change(trigger_mode="always_last", **checking, **RAW)
        for name in TYPED:
            check_as_typed(c[name], partial(typed_option, name))
        self.scene.wire(c)
