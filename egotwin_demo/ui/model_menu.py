"""The model menu, which says what a large model takes before anything is fetched."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from egotwin_demo.model.base_model import BASE_STEPS, TERMS
from egotwin_demo.model.config import VIDEO_FPS
from egotwin_demo.pipeline.request import FRAME_RATES
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import MessageLine, alert
from egotwin_demo.ui.studio import QUIET, Studio, Values, as_text
from egotwin_demo.ui.viewer import Viewer

_ABOUT = {
    "compact": "Runs on any machine, and shows your own photo from the moving head.",
    "cogvideox": "A large video model repaints the compact take, in minutes. It has not yet been run with "
    "its real weights.",
}


def usual_of(studio: Studio, name: str, fast: bool = False) -> dict[str, float]:
    """A model's own steps, scales and frame rate."""
    config = studio.models.config(name)
    steps = BASE_STEPS if name == "cogvideox" else config.steps
    is_rendered = config.dit.anchor and name != "cogvideox"
    fps = max(FRAME_RATES) if is_rendered else VIDEO_FPS
    return config.scales.as_options() | {"steps": steps // (1 + fast), "fps": fps}


class ModelMenu:
    def __init__(self, studio: Studio) -> None:
        self.studio, names = studio, list(studio.models.by_name)
        with gr.Accordion("Model", open=len(names) > 2):
            self.choice = gr.Radio(names, value=names[0], show_label=False, container=False)
            self.about = gr.Markdown(self._about(names[0]), elem_id="about-model")
            self.download = gr.Button(
                "Accept its licence and download it", visible=studio.models.needs_download(names[0])
            )
            self.line = MessageLine(studio, "model")
            self.fast = gr.Checkbox(label="Fast", info="Half the steps and less guidance, for a rougher take")

    def _about(self, name: str) -> str:
        about = _ABOUT.get(name, "The model that this app was started with.")
        return as_text(f"{about} {TERMS}" if self.studio.models.base(name) else about)

    def wire(self, viewer: Viewer, controls: dict[str, Any]) -> None:
        usual = partial(usual_of, self.studio)
        sliders = [controls[name] for name in usual("compact")]

        def described(name: str) -> Values:
            lack = self.studio.models.lack_for(name)
            needed = self.studio.models.needs_download(name) and not lack
            warning = f"{alert(lack)} " if lack else ""
            return {self.about: warning + self._about(name), self.download: gr.Button(visible=needed)}

        def suited(name: str, fast: bool, *values: float) -> list[float]:
            """A value that is no model's own is the user's, and stays."""
            own = [usual(other, fast) for other in self.studio.models.by_name]
            return [
                wanted if any(value == other[option] for other in own) else value
                for (option, wanted), value in zip(usual(name, fast).items(), values, strict=True)
            ]

        def fetch(name: str, visit: gr.Request) -> Iterator[Values]:
            def work(job: Job) -> object:
                job.progress(0, "Downloading, which goes on to the end once begun")
                from egotwin_demo.pipeline.loading import base_for_this_device

                return base_for_this_device(self.studio.models.base(name))

            yield from viewer.running(
                visit, "The model", [work], lambda _: described(name) | {viewer.status: "It is ready."}
            )

        chosen = [self.choice, self.fast]
        self.choice.change(**self.line.event(described, self.choice, [self.about, self.download]), **QUIET)
        self.choice.input(suited, [*chosen, *sliders], sliders, **QUIET)
        self.fast.input(lambda name, fast: usual(name, fast)["steps"], chosen, controls["steps"], **QUIET)
        outputs = viewer.outputs_with(self.about, self.download)
        self.download.click(**self.line.event(fetch, self.choice, outputs), **QUIET)
