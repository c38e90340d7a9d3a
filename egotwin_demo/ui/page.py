"""The page: photo, start pose and action on the left; the take on the right."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.model.config import load_config
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import LIMITS, POSES, USUAL_SECONDS, Request
from egotwin_demo.resources import ASSETS, WEIGHTS
from egotwin_demo.ui.pose_picker import FROM_FILE, pose_picker, shown
from egotwin_demo.ui.shelf import Shelf

_MODES = [("a photo", "t2vm"), ("a photo and my motion", "tm2v"), ("my first-person video", "tv2m")]
_UPLOADS = {
    "t2vm": {"image": "a photo"},
    "tm2v": {"image": "a photo", "motion": "a motion file"},
    "tv2m": {"video": "a video"},
}
_EXAMPLES = (
    ("living_room.jpg", "stand", "walk forward, then turn left and wave"),
    ("living_room.jpg", "sit", "stand up and look around"),
    ("street.jpg", "stand", "jog down the street"),
    ("street.jpg", "stand", "look at my hands, then jump"),
)


def _slider(name: str, label: str, step: float) -> gr.Slider:
    about = str(Request.model_fields[name].description)
    default = load_config(WEIGHTS).scales.as_options()[name]
    return gr.Slider(*LIMITS[name], default, step=step, label=label, info=about[0].upper() + about[1:])


def _photo_input(shelf: Shelf) -> gr.Image:
    photo = gr.Image(label="First-person photo", type="filepath", sources=["upload", "clipboard"], height=300)

    def viewable(upload: dict[str, Any]) -> Any:
        """Most browsers cannot show HEIC or TIFF, so those are swapped for an equal PNG."""
        if Path(upload["path"]).suffix.lower() in (".heic", ".heif", ".tif", ".tiff"):
            with suppress(Refusal):  # Generate will say why
                folder = shelf.new_folder()
                folder.mkdir(parents=True)
                read_photo(Path(upload["path"])).save_png(folder / "photo.png")
                return str(folder / "photo.png")
        return gr.skip()

    photo.upload(viewable, photo, photo, preprocess=False, api_visibility="private")
    return photo


def _options(values: dict[str, Any]) -> dict[str, Any]:
    """From the controls' raw values, those that the chosen mode uses."""
    mode = values["mode"]
    options = {name: values[name] for name in ("mode", "text_scale", "video_scale", "motion_scale")}
    options |= {"prompt": values["prompt"] or "", "seed": (values["seed"] or "").strip() or None}
    uploads = dict(_UPLOADS[mode])
    if mode == "t2vm":
        options |= {"seconds": values["seconds"], "pose": values["pose"]}
        if values["pose"] == FROM_FILE:
            uploads["pose_file"], options["pose_frame"] = "a pose file", values["pose_frame"]
        elif values["pose"] not in POSES:  # through the API it could be any path on this machine
            raise Refusal("Choose a start pose, or upload a file for it.")
    for name, what in uploads.items():
        if not values[name]:
            raise Refusal(f"Add {what} first{', or click an example' * (name == 'image')}.")
        options[name.removesuffix("_file")] = values[name]["path"]
    return options


def build_page() -> gr.Blocks:
    shelf = Shelf()

    def make_take(values: dict[Any, Any], progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
        started = time.monotonic()
        try:
            options = _options({name: values[control] for name, control in controls.items()})
            take = generate(Request(out=shelf.new_folder(), **options), progress)
        except Refusal as refusal:
            raise shown(refusal, "No take") from refusal
        whole = take.folder.with_suffix(".zip")
        take.write_zip(whole)
        notes = [
            re.sub(r"[^\w\s]", lambda sign: f"&#{ord(sign[0])};", note) for note in take.notes
        ]  # not Markdown
        summary = " ".join([f"Seed **{take.seed}**, made in {time.monotonic() - started:.0f} s.", *notes])
        return (
            str(take.folder / "side_by_side.mp4"),
            summary,
            gr.File([*map(str, [whole, *take.files])], visible=True),
        )

    with gr.Blocks(title="EgoTwin", analytics_enabled=False, delete_cache=(3600, 86400)) as page:
        gr.Markdown("# EgoTwin\nA photo and a sentence become a first-person video and the body that saw it.")
        with gr.Row():
            with gr.Column(scale=2, min_width=320):
                controls: dict[str, Any] = {"mode": gr.Radio(_MODES, value="t2vm", label="Start from")}
                with gr.Column() as with_photo:
                    controls["image"] = _photo_input(shelf)
                with gr.Column() as with_pose:
                    controls |= pose_picker()
                with gr.Column(visible=False) as with_motion:
                    controls["motion"] = gr.File(
                        label="Motion: BVH, GLB, NPZ or NPY", height=130, elem_id="motion"
                    )
                with gr.Column(visible=False) as with_video:
                    controls["video"] = gr.File(label="First-person video", height=200, elem_id="video")
                controls["prompt"] = gr.Textbox(
                    label="Action", placeholder="walk forward, then turn left and wave"
                )
                button = gr.Button("Generate", variant="primary")
                with gr.Accordion("Guidance, length and seed", open=False):
                    controls |= {
                        "text_scale": _slider("text_scale", "Text guidance", 0.1),
                        "video_scale": _slider("video_scale", "Video guidance", 0.1),
                        "motion_scale": _slider("motion_scale", "Motion guidance", 0.1),
                        "seconds": gr.Slider(*LIMITS["seconds"], USUAL_SECONDS, step=0.5, label="Seconds"),
                        "seed": gr.Textbox(label="Seed", placeholder="Empty: a new one each time"),
                    }
            with gr.Column(scale=3, min_width=320):
                video = gr.Video(
                    label="View and body", autoplay=True, loop=True, interactive=False, elem_id="take"
                )
                summary = gr.Markdown()
                files = gr.File(
                    label="Downloads", file_count="multiple", interactive=False, height=190, visible=False
                )
                examples = gr.Examples(
                    [[str(ASSETS / "examples" / photo), pose, action] for photo, pose, action in _EXAMPLES],
                    [controls[name] for name in ("image", "pose", "prompt")],
                    label="Examples: one click makes the take",
                )
        wiring: dict[str, Any] = {
            "inputs": set(controls.values()),
            "outputs": [video, summary, files],
            "show_progress_on": video,
            # Gradio would open and re-save the photo, which loses the lens and fails before we can say why.
            "preprocess": False,
        }
        gr.on([button.click, controls["prompt"].submit], make_take, **wiring, api_name="generate")
        examples.load_input_event.then(lambda: "t2vm", None, controls["mode"], api_visibility="private").then(
            make_take, **wiring, api_visibility="private"
        )
        controls["mode"].change(
            lambda mode: [
                gr.update(visible=mode in modes) for modes in ("t2vm tm2v", "t2vm", "t2vm", "tm2v", "tv2m")
            ],
            controls["mode"],
            [with_photo, with_pose, controls["seconds"], with_motion, with_video],
            api_visibility="private",
            show_progress="hidden",
        )
    return page
