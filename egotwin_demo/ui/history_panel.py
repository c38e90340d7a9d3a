"""History: reopen a take with its settings, delete it, or download them all."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.ui.compare_panel import ComparePanel
from egotwin_demo.ui.create_panel import CreatePanel
from egotwin_demo.ui.history import title_of
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.stage_panel import StagePanel
from egotwin_demo.ui.studio import QUIET, Studio, Values, as_text
from egotwin_demo.ui.viewer import Viewer

_THUMBNAILS = 24


class HistoryPanel:
    def __init__(self, studio: Studio) -> None:
        self.studio, self.pictured = studio, gr.State([])
        self.gallery = gr.Gallery(
            label="Latest takes",
            show_label=False,
            columns=2,
            height=400,
            allow_preview=False,
            interactive=False,
            buttons=[],
            elem_id="history",
        )
        self.chosen = gr.Dropdown([], label="All takes", info="Type to search", allow_custom_value=True)
        with gr.Row():
            self.reopen = gr.Button("Reopen", variant="primary", min_width=120)
            self.pack = gr.Button("Download all", min_width=150)
        self.line = MessageLine(studio, "history")
        self.delete = gr.Button("Delete", variant="stop", interactive=False)
        self.undo = gr.Button("Undo the last deletion", visible=False)
        self.packed = gr.File(label="All your takes", interactive=False, visible=False)

    def wire(
        self,
        viewer: Viewer,
        create: CreatePanel,
        stage: StagePanel,
        compare: ComparePanel,
        stale_on: list[Any],
    ) -> None:
        """`stale_on` are the events after which the lists are read again."""
        listing = [self.gallery, self.pictured, self.chosen, self.undo, *compare.pair]

        def listed(shown: str | None, visit: gr.Request) -> Values:
            history = self.studio.history(visit)
            takes = history.takes()
            choices = [(title_of(take), take.folder.name) for take in takes]
            pictures = [
                (picture, take) for take in takes[:_THUMBNAILS] if (picture := history.thumbnail(take))
            ]
            folder = self.studio.folder_on_show(visit, self.gallery, [take for _, take in pictures])
            values = {
                self.gallery: [
                    (copy_into(folder / take.folder.name, picture), title_of(take))
                    for picture, take in pictures
                ],
                self.pictured: [take.folder.name for _, take in pictures],
                self.undo: gr.Button(visible=bool(history.deleted())),
            }
            # The take on show is chosen, or else the newest. A comparison starts with the newest two.
            newest = [name for _, name in choices] + [None, None]
            return values | {
                menu: gr.Dropdown(choices, value=value)
                for menu, value in zip(
                    [self.chosen, *compare.pair], [shown or newest[0], newest[1], newest[0]], strict=True
                )
            }

        def refreshed(shown: str | None, visit: gr.Request) -> Values:
            """After any job. What is chosen for a comparison stays."""
            return {part: value for part, value in listed(shown, visit).items() if part not in compare.pair}

        def reopen(name: str, visit: gr.Request) -> Values:
            take = self.studio.history(visit).open(name)
            return (
                viewer.showing(visit, take)
                | create.restored(visit, take.record["request"], take.folder)
                | stage.restored(visit, take)
                | {self.chosen: name}
            )

        def pick(names: list[str], visit: gr.Request, event: gr.SelectData) -> Values:
            return reopen(names[event.index], visit)

        def delete(name: str | None, visit: gr.Request) -> Values:
            history = self.studio.history(visit)
            title = title_of(history.open(name))
            history.delete(name)
            self.studio.scratch.trim()
            said = {viewer.status: as_text(f"Deleted “{title}”."), self.packed: gr.File(visible=False)}
            return viewer.cleared() | listed(None, visit) | said

        def undo(visit: gr.Request) -> Values:
            take = self.studio.history(visit).restore()
            return viewer.showing(visit, take, "It is back.") | listed(take.folder.name, visit)

        def pack(visit: gr.Request) -> Iterator[Values]:
            def work(job: Job) -> Path:
                if not (takes := self.studio.history(visit).takes()):
                    raise Refusal("Your history is empty.")
                path = self.studio.folder_for(visit, takes) / "takes.zip"
                with zipfile.ZipFile(path, "w", strict_timestamps=False) as whole:
                    for number, take in enumerate(takes):
                        job.progress(number / len(takes), "Packing")
                        take.add_to(whole, take.folder.name + "/")
                return path

            yield from viewer.running(
                visit,
                "Download all",
                [work],
                lambda made: {
                    self.packed: gr.File(str(self.studio.on_show(visit, self.packed, made)), visible=True),
                    viewer.status: "Your takes are ready to download.",
                },
            )

        opened = [*viewer.outputs, *create.outputs, *stage.inputs, self.chosen]
        gr.on(stale_on, listed, viewer.shown, listing, **QUIET)
        finished = [viewer.downloads.change, compare.last_kept.change]
        gr.on(finished, refreshed, viewer.shown, listing, trigger_mode="always_last", **QUIET)
        event = self.line.event
        self.reopen.click(**event(reopen, self.chosen, opened), **QUIET)
        self.gallery.select(**event(pick, self.pictured, opened), trigger_mode="always_last", **QUIET)
        self.delete.click(**event(delete, viewer.shown, [*viewer.outputs, *listing, self.packed]), **QUIET)
        self.undo.click(**event(undo, None, [*viewer.outputs, *listing]), **QUIET)
        self.pack.click(**event(pack, None, viewer.outputs_with(self.packed)), **QUIET)
