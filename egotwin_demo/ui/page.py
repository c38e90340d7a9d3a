"""The page: photo, start pose and action on the left; the take on the right."""

import html
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.model.config import load_config
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import LIMITS, POSES, Request
from egotwin_demo.resources import ASSETS, WEIGHTS
from egotwin_demo.ui.shelf import Shelf

_EXAMPLES = (
    ("living_room.jpg", "stand", "walk forward, then turn left and wave"),
    ("living_room.jpg", "sit", "stand up and look around"),
    ("street.jpg", "stand", "jog down the street"),
    ("street.jpg", "stand", "look at my hands, then jump"),
)


def _slider(name: str, label: str, step: float) -> gr.Slider:
    field = Request.model_fields[name]
    about = str(field.description)
    default = load_config(WEIGHTS).scales.as_options().get(name, field.default)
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


def build_page() -> gr.Blocks:
    shelf = Shelf()

    def make_take(values: dict[Any, Any], progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
        started = time.monotonic()
        try:
            options = {name: values[control] for name, control in controls.items()}
            options["image"] = (options["image"] or {}).get("path")
            if options["image"] is None:
                raise Refusal("Add a photo first, or click an example.")
            options |= {"prompt": options["prompt"] or "", "seed": (options["seed"] or "").strip() or None}
            take = generate(Request(out=shelf.new_folder(), **options), progress)
        except Refusal as refusal:
            raise gr.Error(html.escape(str(refusal)), title="No take", print_exception=False) from refusal
        whole = shutil.make_archive(str(take.folder), "zip", take.folder)
        summary = " ".join(
            [f"Seed **{take.seed}**, made in {time.monotonic() - started:.0f} s.", *take.notes]
        )
        return (
            str(take.folder / "side_by_side.mp4"),
            summary,
            gr.File([whole, *map(str, take.files)], visible=True),
        )

    with gr.Blocks(title="EgoTwin", analytics_enabled=False, delete_cache=(3600, 86400)) as page:
        gr.Markdown("# EgoTwin\nA photo and a sentence become a first-person video and the body that saw it.")
        with gr.Row():
            with gr.Column(scale=2, min_width=320):
                controls: dict[str, Any] = {
                    "image": _photo_input(shelf),
                    "pose": gr.Radio(list(POSES), value="stand", label="Start pose"),
                    "prompt": gr.Textbox(label="Action", placeholder="walk forward, then turn left and wave"),
                }
                button = gr.Button("Generate", variant="primary")
                with gr.Accordion("Guidance, length and seed", open=False):
                    controls |= {
                        "text_scale": _slider("text_scale", "Text guidance", 0.1),
                        "video_scale": _slider("video_scale", "Video guidance", 0.1),
                        "motion_scale": _slider("motion_scale", "Motion guidance", 0.1),
                        "seconds": _slider("seconds", "Seconds", 0.5),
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
        examples.load_input_event.then(make_take, **wiring, api_visibility="private")
    return page
