"""The pipeline's calls as jobs, for the page and its API alike."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.stage import stage_scene
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Take
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.scene_sources import SceneSource
from egotwin_demo.ui.studio import Work


def generating(out: Path, options: dict[str, Any]) -> Work:
    """Options are checked now, so that a refusal does not wait its turn. A `scene` is a `SceneSource`."""
    scene: SceneSource | None = options.get("scene")
    options = options | {"scene": scene.folder if scene else None}
    request = Request(out=out, **options)

    def work(job: Job) -> Take:
        if scene:
            job.progress(0, "Reading the room")
            scene.prepared()
        return generate(request, job.progress, lambda folder: setattr(job, "unfinished", folder))

    return work


def surveying(options: dict[str, Any], home: Path) -> Work:
    """Prepares the `image` or the `scene` for the takes to come.

    The job's result is the first view, or None for a photo, the outlines in it, and the scene's notes.
    """

    def work(job: Job) -> Any:
        from egotwin_demo.pipeline.first_view import first_view, outlines
        from egotwin_demo.pipeline.scene_cache import load_scene

        if "scene" in options:
            scene = load_scene(options["scene"].prepared())
            return first_view(scene), outlines(scene), scene.notes
        photo, on_step = read_photo(options["image"]), partial(job.progress, 0, "Reading the room")
        from egotwin_demo.pipeline.loading import load_models  # only now, as it loads torch
        from egotwin_demo.pipeline.scenes import photo_scene

        with job_into(home) as folder:
            scene = photo_scene(
                load_models("compact"), photo, preset_pose("stand"), None, None, folder, on_step
            )
        return None, outlines(scene), scene.notes

    return work


def capturing(out: Path, options: dict[str, Any]) -> Work:
    request = CaptureRequest(out=out, **options)
    return lambda job: capture_motion(request, job.progress)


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
