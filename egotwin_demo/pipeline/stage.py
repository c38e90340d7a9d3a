"""The one call behind `egotwin stage` and the page's stage tab."""

from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Progress, Take


def stage_scene(request: StageRequest, progress: Progress = lambda fraction, stage: None) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work."""
    with job_into(request.out) as folder:
        progress(0, "Loading the models")
        from egotwin_demo.pipeline.staging import stage_into  # only now, as it loads torch

        record = stage_into(folder, request, progress)
    return Take(request.out, record)
