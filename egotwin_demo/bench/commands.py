"""`egotwin bench`."""

import os
import statistics
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from unittest.mock import patch

from egotwin_demo.bench.full_size import full_size_tables
from egotwin_demo.bench.interfaces import (
    command_reading,
    running_app,
    through_command_line,
    through_page,
    through_python,
)
from egotwin_demo.bench.meter import Reading, seconds_of
from egotwin_demo.bench.options import PARTS, BenchOptions
from egotwin_demo.bench.peers import MdmSized, PlainPyrender
from egotwin_demo.bench.soak import soak
from egotwin_demo.bench.workloads import Workload, Workloads
from egotwin_demo.evaluation.report import Figure, Row, Table
from egotwin_demo.folders import temporary_folder
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.model.device import best_device, has_fast_bf16
from egotwin_demo.pipeline.job import one_blas_thread
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.request import USUAL_PIXELS
from egotwin_demo.pipeline.take import Take
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.gl import renderer_name
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS

_ROUNDS = 5


def _row(reading: Reading, plays_seconds: float | None = None) -> Row:
    return {
        "Seconds": Figure(reading.seconds),
        "Times its length": Figure(reading.seconds / plays_seconds) if plays_seconds else None,
        "Peak GB": Figure(reading.peak_gb) if reading.peak_gb else None,
    }


def _jobs(options: BenchOptions, inputs: Workloads) -> dict[str, Workload]:
    usable = {name: job for name, job in inputs.features().items() if options.jobs.lower() in name.lower()}
    return {
        name: job for name, job in usable.items() if job.command != "capture" or find_spec("ai_edge_litert")
    }


def _python(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    table, jobs = Table("Python, warm: models loaded, a new input", []), _jobs(options, inputs)
    for job in {job.command: job for job in reversed(jobs.values())}.values():
        through_python(job, inputs)
    for name, job in jobs.items():
        reading = through_python(job, inputs)
        table.rows[name] = _row(reading, job.plays_seconds) | {"Seconds by stage": reading.stages}
    yield table


def _command_line(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    rows = {"--help": _row(command_reading("--help"))}
    for name, job in _jobs(options, inputs).items():
        rows[name] = _row(through_command_line(job, inputs), job.plays_seconds)
    yield Table("The command line, cold: a new process each time", [], rows)


def _page(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    with running_app(inputs.new_path()) as (app, address, start):
        rows = {"until the page is served": _row(start)}
        for name, job in (
            {"a first take, at once": inputs.from_photo("wave")} | _jobs(options, inputs)
        ).items():
            if job.command != "convert":  # which the page does not offer
                rows[name] = _row(through_page(job, inputs, app, address), job.plays_seconds)
    yield Table("The page's server, from upload to download", [], rows)


def _side_by_side(theirs: Callable[[], object], ours: Callable[[], object]) -> Row:
    """Medians of alternating runs, after one that is not counted."""
    rounds = [(seconds_of(theirs), seconds_of(ours)) for _ in range(_ROUNDS + 1)][1:]
    peer, own = map(statistics.median, zip(*rounds, strict=True))
    return {"The peer, s": Figure(peer), "Ours, s": Figure(own), "Times as fast": Figure(peer / own)}


def _peers(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    mdm, prompts = MdmSized().to(best_device()).eval(), (f"walk to gate {count}" for count in range(2, 99))
    filmed = Take.open(inputs.take()).motion[::POSES_PER_FRAME]
    plain, cameras = PlainPyrender(filmed), filmed.Ts_world_head @ LEVEL_MOUNT
    with one_blas_thread():
        rows = {
            "a motion-only take with its files, against an MDM-sized sampler": _side_by_side(
                mdm.sample, lambda: through_python(inputs.motion_only(next(prompts), 5), inputs)
            ),
            f"the body view, against pyrender on {len(plain.meshes[0].faces):,} triangles": _side_by_side(
                lambda: plain.render(USUAL_PIXELS),
                lambda: list(render_body_view(filmed, cameras, USUAL_LENS, USUAL_PIXELS)),
            ),
        }
    yield Table("Beside peers", [], rows)


def _scaling(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    table = Table("Ten times the length", ["Time is through Python, warm. Memory is the command's own."])
    for name, pair in inputs.short_and_long().items():
        if options.jobs.lower() in name.lower():
            _, short, long = (through_python(job, inputs).seconds for job in (pair[0], *pair))
            small, large = (through_command_line(job, inputs).peak_gb for job in pair)
            table.rows[name] = {
                "Times the time": Figure(long / short),
                "Times the memory": Figure(large / small),
            }
    yield table


def _soak(options: BenchOptions, inputs: Workloads) -> Iterator[Table]:
    yield soak(options.takes)


_PARTS: dict[str, Callable[[BenchOptions, Workloads], Iterator[Table]]] = {
    "python": _python,
    "command-line": _command_line,
    "page": _page,
    "peers": _peers,
    "scaling": _scaling,
    "full-size": lambda options, inputs: full_size_tables(options.base_model, inputs, options.steps),
    "soak": _soak,
}


def bench(options: BenchOptions) -> Iterator[object]:
    device = best_device()
    precision = "bf16" if has_fast_bf16(device) else "fp32"
    yield f"{os.cpu_count()} cores; networks on {device.type} in {precision}; {renderer_name()}\n"
    # Its own cache, so that a second run is as slow as the first, and the user's scenes stay.
    with temporary_folder() as folder, patch.dict(os.environ, EGOTWIN_SCENE_CACHE=str(folder / "scenes")):
        inputs = Workloads(folder, options.image)
        for part in [options.only] if options.only else PARTS:
            if part in ("python", "peers", "scaling"):
                load_models("compact").load_all()
            yield from _PARTS[part](options, inputs)
