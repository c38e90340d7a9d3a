"""The pipeline's calls as jobs, for the page and its API alike."""

import shutil
from pathlib import Path
from typing import Any

from egotwin_demo.pipeline.capture_request import CaptureRequest, capture_motion
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.preview import preview_of
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.stage_request import StageRequest, stage_scene
from egotwin_demo.pipeline.take import Take
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.studio import Work


def generating(out: Path, options: dict[str, Any]) -> Work:
    """Options are checked now, so that a refusal does not wait its turn."""
    request = Request(out=out, **options)
    return lambda job: generate(
        request, job.progress, lambda folder: setattr(job, "early", preview_of(folder))
    )


def capturing(out: Path, options: dict[str, Any]) -> Work:
    request = CaptureRequest(out=out, **options)
    return lambda job: capture_motion(request, job.progress)


def staging(out: Path, options: dict[str, Any]) -> Work:
    request = StageRequest(out=out, **options)
    return lambda job: stage_scene(request, job.progress)


def lifted_zip(take: Take, folder: Path, job: Job) -> Path:
    job.progress(0.05, "Lifting the scene")
    scene = folder / "scene"
    lift(Lifting(take=take.folder, out=scene))
    job.progress(0.6, "Packing")
    packed = Path(shutil.make_archive(str(scene), "zip", scene))
    shutil.rmtree(scene)
    return packed
