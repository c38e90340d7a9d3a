"""What `egotwin capture` and the page's capture tab are asked for."""

from typing import Annotated

from pydantic import Field

from egotwin_demo.options import Options, UserPath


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
