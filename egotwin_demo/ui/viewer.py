"""The right-hand side: progress, then a take or a comparison, with its 3D view, plots and files."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import UNREADABLE_ARRAYS
from egotwin_demo.formats.ffmpeg import header_of
from egotwin_demo.pipeline.take import GENERATED_VIDEO, MOTION, Take
from egotwin_demo.ui.history import title_of, video_of
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.plots import gait_figure
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.studio import QUIET, Studio, Values, Work, as_text, session_of
from egotwin_demo.ui.take_html import TRANSPORT, download_links, room_view, segment_table
from egotwin_demo.ui.works import lifted_zip

_ABOUT_GENERATED = (
    "This is the network's own video, `ego_generated.mp4`. "
    "The first-person video above is rendered from the scene."
)


class Viewer:
    """`shown` is the name of the take on show. Panels put their own parts in `beside` and `tabs`."""

    def __init__(self, studio: Studio, delete: gr.Button) -> None:
        """`delete` is labelled with the take on show."""
        self.studio, self.shown, self.delete = studio, gr.Textbox(visible=False), delete
        with gr.Row(elem_id="status-row"):
            self.status = gr.Markdown("Your take will play here.", elem_id="status")
            self.cancel = gr.Button("Cancel", variant="stop", size="sm", visible=False, scale=0, min_width=90)
        self.video = gr.Video(
            label="Take", show_label=False, autoplay=True, interactive=False, buttons=[], elem_id="take"
        )
        self.still = gr.Image(show_label=False, interactive=False, visible=False)
        self.transport = gr.HTML(padding=False)
        self.downloads, self.segments = gr.HTML(padding=False), gr.HTML(padding=False)
        self.beside = gr.Column(visible=False)
        with gr.Tabs() as self.tabs:
            with gr.Tab("3D view"):
                self.space = gr.HTML(padding=False)
            with gr.Tab("The network's own video"):
                self.about_generated = gr.Markdown()
                self.generated = gr.Video(
                    show_label=False,
                    interactive=False,
                    loop=True,
                    height=320,
                    buttons=["download"],
                    elem_id="generated",
                )
            with gr.Tab("Speed and feet"):
                self.gait = gr.Plot(show_label=False)
            with gr.Tab("Files"):
                self.files = gr.File(
                    label="Downloads", file_count="multiple", interactive=False, height=300, elem_id="files"
                )
                lifting = gr.Button("Lift to 3D: points, splats, a room GLB and frames")
                self.lifted = gr.File(label="The scene in 3D", interactive=False, visible=False)
        self.outputs = [
            self.shown,
            self.delete,
            self.status,
            self.cancel,
            self.video,
            self.still,
            self.transport,
            self.downloads,
            self.segments,
            self.space,
            self.about_generated,
            self.generated,
            self.gait,
            self.files,
            self.lifted,
            self.beside,
        ]

        def cancel(visit: gr.Request) -> None:
            studio.jobs.cancel(session_of(visit))

        self.cancel.click(cancel, **QUIET)
        lifting.click(self._lift, self.shown, self.outputs, **QUIET)

    def playing(self, video: Path | None) -> Values:
        """`video` is a temporary file."""
        return {
            self.video: gr.Video(video and str(video), visible=bool(video)),
            self.transport: TRANSPORT.format(fps=header_of(video)["fps"]) if video else "",
            self.still: gr.Image(visible=False),
        }

    def cleared(self) -> Values:
        """With no take on show."""
        return dict.fromkeys((self.shown, self.gait, self.files, self.generated)) | {
            **dict.fromkeys((self.downloads, self.segments, self.space, self.about_generated), ""),
            **self.playing(None),
            self.delete: gr.Button("Delete", interactive=False),
            self.lifted: gr.File(visible=False),
        }

    def showing(self, visit: gr.Request, take: Take, lead: str = "") -> Values:
        folder, video = self.studio.folder_on_show(visit, self, [take]), video_of(take)
        files = [copy_into(folder, path) for path in take.files]
        whole, still = folder / "take.zip", folder / "side_by_side.png"
        take.write_zip(whole)
        seed = f"Seed **{take.seed}**." * (take.record["request"]["mode"] != "capture")
        values = (
            self.cleared()
            | self.playing(video and folder / video.name)
            | self._bodies(folder)
            | {
                self.shown: take.folder.name,
                self.delete: gr.Button(f"Delete “{title_of(take)}”", interactive=True),
                self.status: " ".join([lead, seed, *map(as_text, take.notes)]),
                self.files: [str(whole), *files],
                self.downloads: download_links(folder),
                self.segments: segment_table(take),
                self.about_generated: "This take has none.",
                self.beside: gr.Column(visible=False),
            }
        )
        if (generated := folder / GENERATED_VIDEO).exists():
            values |= {self.generated: str(generated), self.about_generated: _ABOUT_GENERATED}
        if still.exists():
            values[self.still] = gr.Image(str(still), visible=True)
        return values

    def _bodies(self, folder: Path) -> Values:
        """The 3D view and the plots, from served copies of a take's files."""
        glb = folder / ("motion.glb" if (folder / "motion.glb").exists() else "scene.glb")
        values: Values = {self.space: room_view(glb) if glb.exists() else ""}
        with suppress(*UNREADABLE_ARRAYS):  # its files can still be saved
            values[self.gait] = gait_figure(folder)
        return values

    def _early(self, visit: gr.Request, unfinished: Path) -> Values:
        """The body of a take whose video is still being made."""
        folder = self.studio.folder_on_show(visit, self.space)
        with suppress(OSError):  # it was finished and moved meanwhile
            for name in (MOTION, "motion.glb"):
                copy_into(folder, unfinished / name)
        return {self.video: None, self.transport: "", self.segments: ""} | self._bodies(folder)

    def running(
        self, visit: gr.Request, works: list[Work], then: Callable[[list[Any]], Values] | None = None
    ) -> Iterator[Values]:
        """Shows the jobs' progress, then what `then` makes of their results, or else the one take."""
        with self.studio.refusals_shown():
            jobs, started, said = self.studio.submit(visit, works), time.monotonic(), ""
        yield {self.cancel: gr.Button(visible=True)}
        for number, job in enumerate(jobs):
            body_shown = False
            while not job.done.wait(0.15) and not job.cancelled:
                if said != (said := self._progress(visit, job, number, len(jobs))):
                    yield {self.status: said}
                if not body_shown and job.unfinished:
                    body_shown = True
                    yield self._early(visit, job.unfinished)
            if job.result is None:
                for later in jobs:
                    later.cancelled = True
                cause = as_text(self.studio.without_paths(job.failure or ""))
                why = f'<span class="failure" role="alert">{cause}</span>' if cause else "Cancelled."
                yield {self.cancel: gr.Button(visible=False), self.status: why}
                return
        results = [job.result for job in jobs]
        yield {self.cancel: gr.Button(visible=False)} | (
            then(results)
            if then
            else self.showing(visit, results[0], f"Made in {time.monotonic() - started:.0f} s.")
        )

    def _progress(self, visit: gr.Request, job: Job, number: int, count: int) -> str:
        if job.started is None:
            return f"Waiting, with {max(self.studio.jobs.turns_before(session_of(visit)), 1)} ahead of you."
        left = "" if job.seconds_left is None else f", about {job.seconds_left:.0f} s left"
        bar = f'<progress value="{(number + job.fraction) / count:.2f}"></progress>'
        return f"{bar} {f'Step {number + 1} of {count}: ' * (count > 1)}{job.stage}{left}"

    def _lift(self, name: str, visit: gr.Request) -> Iterator[Values]:
        def work(job: Job) -> Path:
            take = self.studio.history(visit).open(name)
            return lifted_zip(take, self.studio.folder_for(visit, [take]), job)

        yield from self.running(
            visit,
            [work],
            lambda made: {
                self.lifted: gr.File(str(self.studio.on_show(visit, self.lifted, made[0])), visible=True),
                self.status: "The scene is ready, under Files.",
            },
        )
