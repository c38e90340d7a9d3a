"""The right-hand side: progress, then a take or a comparison, with its 3D view, plots and files."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from cachetools import LRUCache

from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.ffmpeg import header_of
from egotwin_demo.pipeline.take import GENERATED_VIDEO, Take
from egotwin_demo.ui.history import title_of, video_of
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.orders import Order, order_row
from egotwin_demo.ui.plots import gait_figure
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.studio import QUEUED, QUIET, Studio, Values, Work, as_text, session_of
from egotwin_demo.ui.take_html import TRANSPORT, download_links, room_view, segment_table
from egotwin_demo.ui.works import lifted_zip

_ABOUT_GENERATED = (
    "This is the network's own video, `ego_generated.mp4`. "
    "The first-person video above is rendered from the scene."
)
_ON_CANCEL = """element.addEventListener("click", ({ target }) => {
    if (target.dataset.order) trigger("click", { order: target.dataset.order });
});"""
_ON_REWORD = """element.addEventListener("click", ({ target }) => {
    if (target.dataset.reword) trigger("click", { segment: Number(target.dataset.reword) });
});"""
_IF_A_CHART_IS_OPEN = """(take) =>
    [...document.querySelectorAll("#take-plan, #gait")].some((chart) => chart.offsetParent) ? take : null"""
_PROGRESS_SECONDS = 0.4


class Viewer:
    """`shown` is the name of the take on show. Panels put their own parts in `beside` and `tabs`."""

    def __init__(self, studio: Studio, delete: gr.Button) -> None:
        """`delete` is labelled with the take on show."""
        self.studio, self.shown, self.delete = studio, gr.Textbox(visible=False), delete
        self._orders: list[Order] = []
        self._last_shown: LRUCache[str, str] = LRUCache(200)  # each session's take, by name
        self._grids: dict[str | None, Order] = {}  # each user's takes to choose from, which are in no history
        self._lock, self._panel_outputs = threading.Lock(), list[Any]()
        self.progress = gr.HTML(js_on_load=_ON_CANCEL, padding=False, elem_id="orders")
        self.status = gr.Markdown("Your take will play here.", elem_id="status")
        self.video = gr.Video(
            label="Take", show_label=False, autoplay=True, interactive=False, buttons=[], elem_id="take"
        )
        self.still = gr.Image(show_label=False, interactive=False, visible=False)
        self.transport = gr.HTML(padding=False)
        self.downloads = gr.HTML(padding=False)
        self.segments = gr.HTML(js_on_load=_ON_REWORD, padding=False)
        self.eyes = gr.Video(
            label="First-person view",
            interactive=False,
            visible=False,
            loop=True,
            height=320,
            buttons=[],
            elem_id="eyes",
        )
        self.beside = gr.Column(visible=False)
        with gr.Tabs() as self.tabs:
            with gr.Tab("3D view"):
                self.space = gr.HTML(padding=False)
            with gr.Tab("Route") as route:
                self.plan = gr.HTML(padding=False, elem_id="take-plan")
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
            with gr.Tab("Speed and feet") as gait:
                self.gait = gr.Plot(show_label=False, elem_id="gait")
            with gr.Tab("Files"):
                self.files = gr.File(
                    label="Downloads", file_count="multiple", interactive=False, height=300, elem_id="files"
                )
                lifting = gr.Button("Lift to 3D: points, splats, a room GLB and frames")
                lift_line = MessageLine(studio, "lift")
                self.lifted = gr.File(label="The scene in 3D", interactive=False, visible=False)
        self.outputs = [
            self.shown,
            self.delete,
            self.status,
            self.progress,
            self.video,
            self.still,
            self.eyes,
            self.transport,
            self.downloads,
            self.segments,
            self.space,
            self.about_generated,
            self.generated,
            self.files,
            self.lifted,
            self.beside,
        ]

        self.progress.click(self._cancel, trigger_mode="multiple", **QUIET)
        lifting.click(**lift_line.event(self._lift, self.shown, self.outputs), **QUEUED)
        # The charts are drawn only while one of them is in view.
        drawing = QUIET | dict[str, Any](fn=self._charts, inputs=self.shown, outputs=[self.plan, self.gait])
        gr.on([route.select, gait.select], trigger_mode="always_last", **drawing)
        self.downloads.change(js=_IF_A_CHART_IS_OPEN, trigger_mode="always_last", **drawing)

    def outputs_with(self, *parts: Any) -> list[Any]:
        """For an event whose result also fills these parts of a panel."""
        self._panel_outputs += parts
        return [*self.outputs, *parts]

    def resume_on_load(self, page: gr.Blocks) -> None:
        """A page that is opened or reloaded shows its user's grid and unfinished orders. Call it last."""

        def resume(visit: gr.Request) -> Iterator[Values]:
            orders = self._unfinished(visit)
            for order in orders:
                order.sessions.add(session_of(visit))
            yield self._grid_of(visit) | {self.progress: self._rows(visit)}
            for order in orders:
                yield from self._following(visit, order)

        page.load(resume, None, list({*self.outputs, *self._panel_outputs}), **QUIET)

    def _grid_of(self, visit: gr.Request) -> Values:
        order = self._grids.get(visit.username)
        with suppress(Refusal):  # its files have expired
            if order and order.show and (result := order.jobs[-1].result) is not None:
                return order.show(result)
        return {}

    def playing(self, video: Path | None) -> Values:
        """`video` is a temporary file."""
        return {
            self.video: gr.Video(video and str(video), visible=bool(video)),
            self.transport: TRANSPORT.format(fps=header_of(video)["fps"]) if video else "",
            self.still: gr.Image(visible=False),
        }

    def cleared(self) -> Values:
        """With no take on show."""
        return dict.fromkeys((self.shown, self.files, self.generated)) | {
            **dict.fromkeys((self.downloads, self.segments, self.space, self.about_generated), ""),
            **self.playing(None),
            self.delete: gr.Button("Delete", interactive=False),
            self.lifted: gr.File(visible=False),
            self.eyes: gr.Video(None, visible=False),
            self.beside: gr.Column(visible=False),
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
            | self._room_view(folder)
            | {
                self.shown: take.folder.name,
                self.delete: gr.Button(f"Delete “{title_of(take)}”", interactive=True),
                self.status: " ".join([lead, seed, *map(as_text, take.notes)]),
                self.files: [str(whole), *files],
                self.downloads: download_links(take, folder),
                self.segments: segment_table(take),
                self.about_generated: "This take has none.",
            }
        )
        if (generated := folder / GENERATED_VIDEO).exists():
            values |= {self.generated: str(generated), self.about_generated: _ABOUT_GENERATED}
        if still.exists():
            values[self.still] = gr.Image(str(still), visible=True)
        for view in folder.glob("ego_[ab].mp4"):
            values[self.eyes] = gr.Video(str(view), visible=True)
        with self._lock:
            self._last_shown[session_of(visit)] = take.folder.name
            if (grid := self._grids.get(visit.username)) and not grid.current:
                del self._grids[visit.username]
        return values

    def _shown_before(self, visit: gr.Request) -> Values:
        with self._lock:
            name = self._last_shown.get(session_of(visit))
        with suppress(Refusal):  # there was none, or it has been deleted
            return self.showing(visit, self.studio.history(visit).open(name))
        return self.cleared()

    def _room_view(self, folder: Path) -> Values:
        """From served copies of a take's files."""
        glb = folder / ("motion.glb" if (folder / "motion.glb").exists() else "scene.glb")
        return {self.space: room_view(glb) if glb.exists() else ""}

    def _charts(self, name: str | None, visit: gr.Request) -> tuple[str, Any]:
        """The take's floor plan, and its speed and feet."""
        from egotwin_demo.ui.floor_plan import plan_of_take

        with suppress(Refusal, *UNREADABLE_ARRAYS):  # no take is on show, or it is damaged
            take = self.studio.history(visit).open(name)
            return plan_of_take(take), gait_figure(take.folder)
        return "", None

    def _early(self, visit: gr.Request, unfinished: Path) -> Values:
        """The body of a take whose video is still being made."""
        folder = self.studio.folder_on_show(visit, self.space)
        with suppress(OSError):  # it was finished and moved meanwhile
            copy_into(folder, unfinished / "motion.glb")
        waiting = {self.status: "The body is made, and its video follows."}
        return self.cleared() | self._room_view(folder) | waiting

    def running(
        self,
        visit: gr.Request,
        title: str,
        works: list[Work],
        then: Callable[[Any], Values] | None = None,
        key: Hashable = None,
        is_grid: bool = False,
    ) -> Iterator[Values]:
        """Shows the jobs' progress, then what `then` makes of the last one's result, or else its take.

        Of several jobs, the last joins what the others made. Nothing is done while an order of the same
        `key` is unfinished. Raises `Refusal` if a job fails.
        """
        with self._lock:
            if key is not None and any(own.key == key for own in self._unfinished(visit)):
                return
            jobs = self.studio.submit(visit, works)
            order = Order(title, visit.username, jobs, then, {session_of(visit)}, key)
            self._orders = [*(own for own in self._orders if own.current), order]
            if is_grid:
                self._grids[visit.username] = order
        yield from self._following(visit, order)
        if order.failure:
            raise Refusal(order.failure)

    def _unfinished(self, visit: gr.Request) -> list[Order]:
        return [order for order in self._orders if order.user == visit.username and order.current]

    def _rows(self, visit: gr.Request) -> str:
        followed = (order for order in self._unfinished(visit) if session_of(visit) in order.sessions)
        return "".join(order_row(order, self.studio.jobs) for order in followed)

    def _cancel(self, visit: gr.Request, event: gr.EventData) -> None:
        for order in self._unfinished(visit):
            if order.id == getattr(event, "order", None):
                order.cancel()

    def _following(self, visit: gr.Request, order: Order) -> Iterator[Values]:
        rows, bodies_shown = "", set[Job]()
        while (job := order.current) and not order.failure:
            if rows != (rows := self._rows(visit)):
                yield {self.progress: rows}
            if job.unfinished and job not in bodies_shown:
                bodies_shown.add(job)
                yield self._early(visit, job.unfinished)
            job.done.wait(_PROGRESS_SECONDS)
        if (result := order.jobs[-1].result) is not None and not order.failure:
            made_in = f"Made in {time.monotonic() - (order.jobs[0].started or 0):.0f} s."
            shown = order.show(result) if order.show else self.showing(visit, result, made_in)
            yield shown | {self.progress: self._rows(visit)}
            return
        order.cancel()
        cause = as_text(self.studio.without_paths(order.failure or ""))
        why = f"{as_text(f'“{order.title}”')} failed. {cause}" if cause else "Cancelled."
        before = self._shown_before(visit) if bodies_shown else {}
        yield before | {self.progress: self._rows(visit), self.status: why}

    def _lift(self, name: str, visit: gr.Request) -> Iterator[Values]:
        """Its take is shown again with the file, since another may have been opened meanwhile."""
        take = self.studio.history(visit).open(name)

        def show(lifted: tuple[Path, list[str]]) -> Values:
            packed, notes = lifted
            return self.showing(visit, take) | {
                self.lifted: gr.File(str(self.studio.on_show(visit, self.lifted, packed)), visible=True),
                self.status: as_text(" ".join(notes)) or "The scene is ready, under Files.",
            }

        work = partial(lifted_zip, take, self.studio.folder_for(visit, [take]))
        yield from self.running(visit, "Lift to 3D", [work], show, key=take.folder)
