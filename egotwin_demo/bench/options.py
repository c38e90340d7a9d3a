"""The options of `egotwin bench`."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from egotwin_demo.options import Options, UserPath

Part = Literal["python", "command-line", "page", "peers", "scaling", "full-size", "soak"]
PARTS = get_args(Part)[:-1]  # the soak is long, so it runs only when it is named


class BenchOptions(Options):
    only: Annotated[Part | None, Field(description=", ".join(get_args(Part)))] = None
    jobs: Annotated[str, Field(description="time only the jobs whose names hold this text")] = ""
    image: Annotated[UserPath | None, Field(description="a photo of your own, for the examples'")] = None
    steps: Annotated[int | None, Field(description="of the full-size model, for a shorter run", ge=4)] = None
    base_model: Annotated[
        str | None, Field(description="a real CogVideoX-5B-I2V; else one of random weights is written")
    ] = None
    takes: Annotated[int, Field(description="how many the soak asks for", ge=5)] = 200
