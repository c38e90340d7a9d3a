"""Several takes in step: four seeds, a sweep of one guidance scale, or two from the history."""

import secrets
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.contact_video import write_contact_video
from egotwin_demo.pipeline.take import RECORD, Take
from egotwin_demo.ui.create_panel import CreatePanel
from egotwin_demo.ui.differences import LETTERS, SCALES, differences
from egotwin_demo.ui.history import video_of
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.studio import QUEUED, QUIET, Studio, Values, Work
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import generating


def _kept_mark(candidate: Path) -> Path:
    """It is there once the take has been copied to the history."""
    return candidate.with_suffix(".kept")


def _keep_button(letter: str, candidate: Path) -> gr.Button:
    is_kept = _kept_mark(candidate).exists()
    return gr.Button(f"{'Kept' if is_kept else 'Keep'} {letter}", visible=True, interactive=not is_kept)


class ComparePanel:
    def __init__(self, studio: Studio) -> None:
        self.studio, self._keeping = studio, threading.Lock()
        self.last_kept = gr.State(None)
        with gr.Group():
            self.pair = [gr.Dropdown([], label=f"Take {letter}", allow_custom_value=True) for letter in "AB"]
        self.compare = gr.Button("Compare the two", variant="primary")
        self._compare_line = MessageLine(studio, "compare")
        with gr.Group():
            self.scale = gr.Radio(
                [(label, name) for name, label in SCALES.items()],
                value="text_scale",
                label="Sweep",
                info="What is set under Create, with one seed, at each value of one scale",
            )
            self.values = gr.Textbox("0, 1, 2, 5", label="Values", info="Two to four, from 0 to 10")
        self.sweep = gr.Button("Run the sweep")
        self._sweep_line = MessageLine(studio, "sweep")

    def wire(self, viewer: Viewer, create: CreatePanel) -> None:
        candidates = gr.State([])
        with viewer.beside:
            table = gr.Markdown(elem_id="differences")
            with gr.Row(visible=False) as picking:
                keeps = [gr.Button(f"Keep {letter}", size="sm", min_width=70) for letter in LETTERS]
            keep_line = MessageLine(self.studio, "keep")
        outputs = viewer.outputs_with(candidates, table, picking, *keeps)

        def in_step(
            visit: gr.Request, into: Path, folders: list[Path], labels: list[str], works: list[Work]
        ) -> Iterator[Values]:
            def join(job: Job) -> tuple[Path, list[Take]]:
                # After a cancel only the first few are there.
                takes = [Take.open(folder) for folder in folders if not works or folder.exists()]
                videos, path = [video_of(take) for take in takes], into / "in_step.mp4"
                if not all(videos):
                    raise Refusal("Only takes with a video can be compared.")
                lettered = [
                    f"{letter}  {label}".strip()
                    for letter, label in zip(LETTERS, labels[: len(takes)], strict=False)
                ]
                write_contact_video(
                    list(filter(None, videos)), lettered, path, partial(job.progress, 0.05, "Joining")
                )
                return path, takes

            def show(joined: tuple[Path, list[Take]]) -> Values:
                video, takes = joined
                if not video.exists():
                    raise Refusal("Those takes were temporary, and are gone.")
                status = (
                    "Keep any that you like; the others are temporary." if works else "The two play in step."
                )
                values = (
                    viewer.cleared()
                    | viewer.playing(self.studio.on_show(visit, self, video))
                    | {viewer.status: status, candidates: [take.folder for take in takes]}
                )
                values |= {
                    viewer.beside: gr.Column(visible=True),
                    table: differences(takes),
                    picking: gr.Row(visible=bool(works)),
                }
                values |= {button: gr.Button(visible=False) for button in keeps}
                return values | {
                    button: _keep_button(letter, take.folder)
                    for button, letter, take in zip(keeps, LETTERS, takes, strict=False)
                }

            title, key = f"{len(folders)} takes in step", tuple(folders)
            yield from viewer.running(visit, title, [*works, join], show, key, is_grid=bool(works))

        def varied(values: Values, visit: gr.Request, name: str, choices: list[Any]) -> Iterator[Values]:
            options, into = create.options(values), self.studio.folder_for(visit)
            folders = [into / letter for letter in LETTERS[: len(choices)]]
            if name not in options:
                raise Refusal("What is set under Create does not use that scale.")
            if options["seed"] is None:
                options["seed"] = secrets.randbelow(10**6)
            works = [
                generating(folder, options | {name: choice})
                for folder, choice in zip(folders, choices, strict=True)
            ]
            yield from in_step(
                visit, into, folders, [f"{name.replace('_', ' ')} {choice}" for choice in choices], works
            )

        def vary(values: Values, visit: gr.Request) -> Iterator[Values]:
            yield from varied(
                values, visit, "seed", secrets.SystemRandom().sample(range(10**6), len(LETTERS))
            )

        def sweep(values: Values, visit: gr.Request) -> Iterator[Values]:
            choices = (values[self.values] or "").replace(",", " ").split()
            if not 2 <= len(choices) <= len(LETTERS) or values[self.scale] not in tuple(SCALES):
                raise Refusal("A sweep needs a scale, and two to four values with commas between.")
            yield from varied(values, visit, values[self.scale], choices)

        def compare(first: str, second: str, visit: gr.Request) -> Iterator[Values]:
            if not (first and second):
                raise Refusal("Choose two takes to compare.")
            takes = [self.studio.history(visit).open(name) for name in (first, second)]
            into = self.studio.folder_for(visit, takes)
            yield from in_step(visit, into, [take.folder for take in takes], ["", ""], [])

        def keeper(index: int) -> Any:
            def keep(folders: list[Path], visit: gr.Request) -> Values:
                if index >= len(folders) or not (folders[index] / RECORD).exists():
                    raise Refusal("That take was temporary and is gone; its seed above makes it again.")
                with self._keeping:
                    if not (mark := _kept_mark(folders[index])).exists():
                        self.studio.history(visit).keep(Take.open(folders[index]))
                        mark.touch()
                return {
                    self.last_kept: str(mark),
                    viewer.status: f"Kept {LETTERS[index]}. It is in History.",
                    keeps[index]: _keep_button(LETTERS[index], folders[index]),
                }

            return keep

        create.vary.click(**create.line.event(vary, create.inputs, outputs), **QUEUED)
        swept = create.inputs | {self.scale, self.values}
        self.sweep.click(**self._sweep_line.event(sweep, swept, outputs), **QUEUED)
        self.compare.click(**self._compare_line.event(compare, self.pair, outputs), **QUEUED)
        for index, button in enumerate(keeps):
            button.click(
                **keep_line.event(keeper(index), candidates, [viewer.status, button, self.last_kept]), **QUIET
            )
