"""The one call behind `egotwin capture` and the page's capture tab."""

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.take import Progress, Take


def capture_motion(request: CaptureRequest, progress: Progress = lambda fraction, stage: None) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work."""
    if not request.video.is_file():
        raise Refusal(f"There is no video or photo at {request.video}.")
    with job_into(request.out) as folder:
        progress(0, "Loading the models")
        from egotwin_demo.pipeline.capturing import capture_into  # only now, as it loads torch

        record = capture_into(folder, request, progress)
    return Take(request.out, record)
