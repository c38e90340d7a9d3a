"""The one call behind `egotwin capture` and the page's capture tab, and what it is asked for."""

from typing import Annotated

from pydantic import Field

from egotwin_demo.errors import Refusal
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.take import Progress, Take


class CaptureRequest(Options):
    video: Annotated[UserPath, Field(description="an ordinary video of someone, or a photo for one pose")]
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    person: Annotated[
        int | None, Field(description="whom to follow, counted from the left; else the largest", ge=1)
    ] = None
    at: Annotated[
        float, Field(description="the second from which to look for people and count them", ge=0, le=3600)
    ] = 0
    seconds: Annotated[float | None, Field(description="read only this much of the video", ge=1, le=180)] = (
        None
    )
    fov: Annotated[
        float | None,
        Field(description="the camera's horizontal angle in degrees; else a phone's", ge=10, le=130),
    ] = None
    motion_only: Annotated[bool, Field(description="write the motion files alone, with no video")] = False
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"


def capture_motion(request: CaptureRequest, progress: Progress = lambda fraction, stage: None) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work."""
    if not request.video.is_file():
        raise Refusal(f"There is no video or photo at {request.video}.")
    with job_into(request.out) as folder:
        progress(0, "Loading the models")
        from egotwin_demo.pipeline.capturing import capture_into  # only now, as it loads torch

        record = capture_into(folder, request, progress)
    return Take(request.out, record)
