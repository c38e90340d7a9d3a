"""Several takes in step: four seeds, a sweep of one guidance scale, or two from the history."""

import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.contact_video import write_contact_video
from egotwin_demo.pipeline.take import RECORD, Take
from egotwin_demo.ui.create_panel import CreatePanel
from egotwin_demo.ui.history import video_of
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.studio import QUEUED, QUIET, Studio, Values, Work, as_text
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import generating

_LETTERS = "ABCD"
_SCALES = [
    ("Text guidance", "text_scale"),
    ("Video guidance", "video_scale"),
    ("Motion guidance", "motion_scale"),
]
_LABELS = {name: label for label, name in _SCALES} | {
    "prompt": "Action",
    "image": "Photo",
    "pose": "Start pose",
    "plan": "Timeline",
    "fps": "Frames a second",
    "fov": "Photo's angle",
    "continue_from": "Earlier take",
}


def _settings_of(take: Take) -> dict[str, str]:
    """In plain words. Takes give their inputs the same names, so a file goes by its hash."""
    settings = {name: "" if value is None else str(value) for name, value in take.record["request"].items()}
    files = take.record.get("inputs", {})
    settings |= {name: f"file {digest[:6]}" for name, digest in files.items()}
    if "plan" in files:
        settings["plan"] = "; ".join(f"{own.action}, {own.end - own.start:g} s" for own in take.outcomes)
    return {_LABELS.get(name, name.replace("_", " ").capitalize()): text for name, text in settings.items()}


def differences(takes: list[Take]) -> str:
    """A Markdown table of the settings in which they differ."""
    settings = [_settings_of(take) for take in takes]
    names = dict.fromkeys(name for own in settings for name in own)
    rows = [[name, *(own.get(name, "") for own in settings)] for name in names]
    rows = [["Differs in", *_LETTERS[: len(takes)]], *(row for row in rows if len(set(row[1:])) > 1)]
    lines = ["| " + " | ".join(map(as_text, row)) + " |" for row in rows]
    return (
        "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
        if rows[1:]
        else "Their settings are the same."
    )


class ComparePanel:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        with gr.Group():
            self.pair = [gr.Dropdown([], label=f"Take {letter}", allow_custom_value=True) for letter in "AB"]
        self.compare = gr.Button("Compare the two", variant="primary")
        with gr.Group():
            self.scale = gr.Radio(
                _SCALES,
                value="text_scale",
                label="Sweep",
                info="What is set under Create, with one seed, at each value of one scale",
            )
            self.values = gr.Textbox("0, 1, 2, 5", label="Values", info="Two to four, from 0 to 10")
        self.sweep = gr.Button("Run the sweep")

    def wire(self, viewer: Viewer, create: CreatePanel) -> None:
        candidates = gr.State([])
        with viewer.beside:
            table = gr.Markdown(elem_id="differences")
            with gr.Row(visible=False) as picking:
                keeps = [gr.Button(f"Keep {letter}", size="sm", min_width=70) for letter in _LETTERS]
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
                    for letter, label in zip(_LETTERS, labels[: len(takes)], strict=False)
                ]
                write_contact_video(
                    list(filter(None, videos)), lettered, path, partial(job.progress, 0.05, "Joining")
                )
                return path, takes

            def show(joined: tuple[Path, list[Take]]) -> Values:
                video, takes = joined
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
                return values | {
                    button: gr.Button(f"Keep {letter}", visible=index < len(takes), interactive=True)
                    for index, (letter, button) in enumerate(zip(_LETTERS, keeps, strict=True))
                }

            yield from viewer.running(visit, f"{len(folders)} takes in step", [*works, join], show)

        def varied(values: Values, visit: gr.Request, name: str, choices: list[Any]) -> Iterator[Values]:
            with self.studio.refusals_shown():
                options, into = create.options(values), self.studio.folder_for(visit)
                folders = [into / letter for letter in _LETTERS[: len(choices)]]
                if name not in options:
                    raise Refusal("What is set under Create does not use that scale.")
                options["seed"] = options["seed"] or secrets.randbelow(10**6)
                works = [
                    generating(folder, options | {name: choice})
                    for folder, choice in zip(folders, choices, strict=True)
                ]
            yield from in_step(
                visit, into, folders, [f"{name.replace('_', ' ')} {choice}" for choice in choices], works
            )

        def vary(values: Values, visit: gr.Request) -> Iterator[Values]:
            yield from varied(
                values, visit, "seed", secrets.SystemRandom().sample(range(10**6), len(_LETTERS))
            )

        def sweep(values: Values, visit: gr.Request) -> Iterator[Values]:
            choices = (values[self.values] or "").replace(",", " ").split()
            with self.studio.refusals_shown():
                if not 2 <= len(choices) <= len(_LETTERS) or values[self.scale] not in dict(_SCALES).values():
                    raise Refusal("A sweep needs a scale, and two to four values with commas between.")
            yield from varied(values, visit, values[self.scale], choices)

        def compare(first: str, second: str, visit: gr.Request) -> Iterator[Values]:
            with self.studio.refusals_shown():
                if not (first and second):
                    raise Refusal("Choose two takes to compare.")
                takes = [self.studio.history(visit).open(name) for name in (first, second)]
            into = self.studio.folder_for(visit, takes)
            yield from in_step(visit, into, [take.folder for take in takes], ["", ""], [])

        def keeper(index: int) -> Any:
            def keep(folders: list[Path], visit: gr.Request) -> Values:
                with self.studio.refusals_shown():
                    if index >= len(folders) or not (folders[index] / RECORD).exists():
                        raise Refusal("That take was temporary and is gone; its seed above makes it again.")
                    self.studio.history(visit).keep(Take.open(folders[index]))
                kept = f"Kept {_LETTERS[index]}"
                return {
                    viewer.status: f"{kept}. It is in History.",
                    keeps[index]: gr.Button(kept, interactive=False),
                }

            return keep

        create.vary.click(vary, create.inputs, outputs, **QUEUED)
        self.sweep.click(sweep, create.inputs | {self.scale, self.values}, outputs, **QUEUED)
        self.compare.click(compare, self.pair, outputs, **QUIET)
        for index, button in enumerate(keeps):
            button.click(keeper(index), candidates, [viewer.status, button], **QUIET)
