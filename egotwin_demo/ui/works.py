"""The pipeline's calls as jobs, for the page and its API alike."""

import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.edit import EditRequest, edit
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.inputs import Inputs, read_inputs
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.stage import stage_scene
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Take
from egotwin_demo.planning.plan import pose_files
from egotwin_demo.scene.scene import Scene
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.scene_sources import SceneSource
from egotwin_demo.ui.studio import Work
from egotwin_demo.ui.video_picker import VideoPart

if TYPE_CHECKING:
    from egotwin_demo.pipeline.first_view import Outline
    from egotwin_demo.ui.floor_plan import FloorPlan


class Survey(NamedTuple):
    """What the page shows of a prepared scene. A photo is its own first view."""

    first_view: UInt8[Array, "height width 3"] | None
    outlines: list["Outline"]
    notes: tuple[str, ...]
    plan: "FloorPlan"


def _with_video_path(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"video": part.path} if isinstance(part := options.get("video"), VideoPart) else options


def _cut_video(options: dict[str, Any], job: Job) -> None:
    if isinstance(part := options.get("video"), VideoPart):
        part.prepare(job)


def generating(out: Path, options: dict[str, Any]) -> Work:
    """Options are checked now, so that a refusal does not wait its turn. A `scene` is a `SceneSource`."""
    scene: SceneSource | None = options.get("scene")
    options = options | {"scene": scene.folder if scene else None}
    request = Request(out=out, **_with_video_path(options))
    if request.plan and pose_files(request.plan):
        raise Refusal("A plan cannot name a file on the server; give its poses as stand, sit or crouch.")

    def work(job: Job) -> Take:
        if scene:
            job.progress(0, "Reading the room")
            scene.prepared()
        _cut_video(options, job)
        return generate(request, job.progress, lambda folder: setattr(job, "unfinished", folder))

    return work


def surveying(options: dict[str, Any], home: Path) -> Work:
    """Prepares the `scene`, or the `image` with its `pose` and `fov`, for the takes to come."""
    source: SceneSource | None = options.get("scene")
    options = options | {"scene": source.folder if source else None}
    request = Request(out=home, prompt="stand", **options)

    def work(job: Job) -> Survey:
        from egotwin_demo.pipeline.first_view import first_view, outlines
        from egotwin_demo.pipeline.initial_state import InitialState
        from egotwin_demo.pipeline.scene_cache import load_scene
        from egotwin_demo.ui.floor_plan import FloorPlan

        given = load_scene(source.prepared()) if source else None
        inputs = read_inputs(request)
        scene = given or _scene_of_photo(inputs, request, job)
        plan = FloorPlan.of(InitialState.in_scene(scene, inputs.start))
        return Survey(first_view(scene) if given else None, outlines(scene), scene.notes, plan)

    return work


def _scene_of_photo(inputs: Inputs, request: Request, job: Job) -> Scene:
    from egotwin_demo.pipeline.loading import load_models  # only now, as it loads torch
    from egotwin_demo.pipeline.scenes import photo_scene

    assert inputs.photo is not None
    models, on_step = load_models("compact"), partial(job.progress, 0, "Reading the room")
    with job_into(request.out) as folder:
        return photo_scene(models, inputs.photo, inputs.start, request.fov, None, folder, on_step)


def capturing(out: Path, options: dict[str, Any]) -> Work:
    request = CaptureRequest(out=out, **_with_video_path(options))

    def work(job: Job) -> Take:
        _cut_video(options, job)
        return capture_motion(request, job.progress)

    return work


def lining_up(options: dict[str, Any]) -> Work:
    """The job's result is the picture in which people are counted, and how many there are."""
    request = CaptureRequest(out=Path(), **_with_video_path(options))

    def work(job: Job) -> Any:
        from egotwin_demo.pipeline.capturing import line_up  # only now, as it loads torch

        _cut_video(options, job)
        return line_up(request, job.progress)

    return work


def editing(out: Path, options: dict[str, Any]) -> Work:
    request = EditRequest(out=out, **options)
    return lambda job: edit(request, job.progress)


def staging(out: Path, options: dict[str, Any]) -> Work:
    request = StageRequest(out=out, **options)
    return lambda job: stage_scene(request, job.progress)


def lifted_zip(take: Take, folder: Path, job: Job) -> tuple[Path, list[str]]:
    """Also the notes on what the take could not give."""
    job.progress(0.05, "Lifting the scene")
    scene = folder / "scene"
    notes = lift(Lifting(take=take.folder, out=scene))
    job.progress(0.6, "Packing")
    packed = Path(shutil.make_archive(str(scene), "zip", scene))
    shutil.rmtree(scene)
    return packed, notes
