"""What a user asks for. The command line, job files and the page all build one of these."""

import os
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS, Scales
from egotwin_demo.options import Options

MAX_PROMPT_CHARACTERS = 1000
POSES = ("stand", "sit", "crouch")
# The lowest and highest value of each number.
LIMITS: dict[str, tuple[float, float]] = {
    "seconds": (1, 60),
    "seed": (0, 2**32 - 1),
    "steps": (4, 200),
    "text_scale": (0, 10),
    "video_scale": (0, 10),
    "motion_scale": (0, 10),
    "fov": (20, 130),
}


class Request(Options):
    prompt: Annotated[str, Field(description="the action, in words")]
    out: Annotated[Path, Field(description="the folder to make; it must be new or empty")]
    image: Annotated[Path | None, Field(description="a first-person photo")] = None
    mode: Annotated[Literal["t2vm"], Field(description="t2vm: text to video and motion")] = "t2vm"
    pose: Annotated[str, Field(description="the start pose: stand, sit or crouch")] = "stand"
    seconds: Annotated[float, Field(description="the take's length")] = 5.0
    seed: Annotated[
        int | None, Field(description="the same seed gives the same take; random if left out")
    ] = None
    steps: Annotated[int, Field(description="denoising steps")] = 20
    # A scale that is left out is the model's own.
    text_scale: Annotated[float | None, Field(description="how closely the take follows the words")] = None
    video_scale: Annotated[float | None, Field(description="how strongly the video steers the motion")] = None
    motion_scale: Annotated[float | None, Field(description="how strongly the motion steers the video")] = (
        None
    )
    fov: Annotated[
        float | None, Field(description="the photo's horizontal angle in degrees; else EXIF, else estimated")
    ] = None
    motion_only: Annotated[bool, Field(description="make the motion alone, with no video")] = False
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"
    continue_from: Annotated[
        Path | None, Field(description="a take to go on from, in place of a photo and a pose")
    ] = None

    @property
    def poses(self) -> int:
        return round(self.seconds * VIDEO_FPS) * POSES_PER_FRAME + 1

    def scales(self, defaults: Scales) -> Scales:
        given = (self.text_scale, self.video_scale, self.motion_scale)
        return Scales(
            *(
                default if scale is None else scale
                for scale, default in zip(given, astuple(defaults), strict=True)
            )
        )

    @field_validator(*LIMITS)
    @classmethod
    def _within_limits(cls, value: float | None, info: Any) -> float | None:
        low, high = LIMITS[info.field_name]
        if value is not None and not low <= value <= high:
            raise Refusal(f"The value of {info.field_name} must be from {low} to {high}, not {value}.")
        return value

    @field_validator("prompt")
    @classmethod
    def _says_something(cls, prompt: str) -> str:
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise Refusal(f"The action is longer than the limit of {MAX_PROMPT_CHARACTERS} characters.")
        if not any(character.isalpha() for character in prompt):
            raise Refusal('The action is empty; say what to do, such as "walk forward".')
        return " ".join(prompt.encode(errors="replace").decode().split())

    @field_validator("model", mode="before")
    @classmethod
    def _may_be_a_path(cls, model: object) -> object:
        return str(model) if isinstance(model, Path) else model

    @field_validator("image", "out", "continue_from")
    @classmethod
    def _as_a_shell_reads_it(cls, path: Path | None) -> Path | None:
        if "\0" in str(path):
            raise Refusal("A path cannot hold a null character.")
        return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~unknown")

    @field_validator("pose")
    @classmethod
    def _is_preset(cls, pose: str) -> str:
        if pose.lower() not in POSES:
            raise Refusal(f"The pose must be stand, sit or crouch, not {pose!r}.")
        return pose.lower()

    @model_validator(mode="after")
    def _has_one_start(self) -> "Request":
        if self.continue_from is not None:
            if self.image or self.fov or self.pose != "stand":
                raise Refusal(
                    "A continued take has the earlier one's photo and pose; leave out image, fov and pose."
                )
        elif self.image is None and not self.motion_only:
            raise Refusal("A photo is needed, unless only the motion is wanted.")
        return self
