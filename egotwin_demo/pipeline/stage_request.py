"""What `egotwin stage` and the page's stage tab are asked for."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.request import MAX_PROMPT_CHARACTERS
from egotwin_demo.stage.screenplay import read_screenplay

MOST_SHOTS = 20


class StageRequest(Options):
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    prompt: Annotated[
        str,
        Field(
            description='the action and the shot; "cut to" or ";" starts another shot',
            max_length=MAX_PROMPT_CHARACTERS,
        ),
    ] = ""
    seed: Annotated[
        int | None,
        Field(description="the same seed gives the same scene; random if left out", ge=0, lt=2**32),
    ] = None
    a: Annotated[
        UserPath | None, Field(description="a motion file, take or capture to keep as character A")
    ] = None
    b: Annotated[UserPath | None, Field(description="the same for B; with both, only the camera is made")] = (
        None
    )
    first_person: Annotated[
        Literal["a", "b"] | None, Field(description="also film through the eyes of a or b")
    ] = None
    text_scale: Annotated[
        float, Field(description="how closely the scene follows the words", ge=0, le=10)
    ] = 2.0
    motion_only: Annotated[
        bool, Field(description="write the motion and camera files alone, with no video")
    ] = False
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"

    @model_validator(mode="after")
    def _can_be_staged(self) -> "StageRequest":
        if (self.a is None) != (self.b is None):
            raise Refusal("Give both characters or neither: the model cannot make one to suit the other.")
        if len(read_screenplay(self.prompt)) > MOST_SHOTS:
            raise Refusal(f"A scene may have at most {MOST_SHOTS} shots.")
        return self
