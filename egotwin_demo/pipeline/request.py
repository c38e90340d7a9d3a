"""What a user asks for. The command line, job files and the page all build one of these."""

import os
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS, ModelConfig, Scales
from egotwin_demo.options import Options, UserPath, as_a_shell_reads_it
from egotwin_demo.planning.plan import POSES, Fraction, Metres

MAX_PROMPT_CHARACTERS = 1000
USUAL_SECONDS = 5.0
USUAL_PIXELS = 480
FRAME_RATES = (8, 16, 24)
LOOP = "start"  # as an end pose
NAMED_POSES = {"pose": POSES, "end_pose": (LOOP, *POSES)}
# The lowest and highest value of each number.
LIMITS: dict[str, tuple[float, float]] = {
    "seconds": (1, 60),
    "seed": (0, 2**32 - 1),
    "steps": (4, 200),
    "text_scale": (0, 10),
    "video_scale": (0, 10),
    "motion_scale": (0, 10),
    "fov": (20, 130),
    "lens": (20, 120),
    "size": (240, 1440),
}
MAX_GIVEN_SECONDS = 600
MAX_WAYPOINTS = 12
# What each kind of take is called, the options that it needs, and those that it cannot use.
_MODES = {
    "t2vm": ("The mode t2vm", (), ("motion", "video")),
    "tm2v": (
        "The mode tm2v",
        ("motion", "image"),
        (
            "video",
            "pose",
            "continue_from",
            "motion_only",
            "target",
            "free_feet",
            "end_pose",
            "scene",
            "start_at",
            "plan",
            "waypoints",
            "raw",
        ),
    ),
    "tv2m": (
        "The mode tv2m",
        ("video",),
        (
            "motion",
            "image",
            "continue_from",
            "target",
            "depth_model",
            "end_pose",
            "scene",
            "start_at",
            "plan",
            "lens",
            "waypoints",
            "raw",
        ),
    ),
}
_CONTINUED = (
    "A continued take",
    (),
    ("image", "fov", "pose", "motion", "video", "depth_model", "scene", "start_at"),
)

Animation = Annotated[str | None, Field(description="which animation of a GLB to read; else its first")]
FileFps = Annotated[
    float | None, Field(description="the motion file's rate, if it states none or a wrong one", ge=1, le=1000)
]
SmplxFile = Annotated[UserPath | None, Field(description="your SMPL-X model (.npz), to draw the body with")]


def poses_in(seconds: float) -> int:
    return round(seconds * VIDEO_FPS) * POSES_PER_FRAME + 1


class Request(Options):
    prompt: Annotated[str, Field(description="the action, in words")] = ""
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    image: Annotated[UserPath | None, Field(description="a first-person photo")] = None
    mode: Annotated[
        Literal["t2vm", "tm2v", "tv2m"],
        Field(
            description="t2vm makes video and motion; tm2v films --motion; tv2m finds the body for --video"
        ),
    ] = "t2vm"
    pose: Annotated[str, Field(description="the start pose: stand, sit, crouch or a motion file")] = "stand"
    seconds: Annotated[float | None, Field(description="the take's length; else 5, or the input's")] = None
    seed: Annotated[
        int | None, Field(description="the same seed gives the same take; random if left out")
    ] = None
    # Steps or a scale that is left out is the model's own.
    steps: Annotated[int | None, Field(description="denoising steps")] = None
    text_scale: Annotated[float | None, Field(description="how closely the take follows the words")] = None
    video_scale: Annotated[float | None, Field(description="how strongly the video steers the motion")] = None
    motion_scale: Annotated[float | None, Field(description="how strongly the motion steers the video")] = (
        None
    )
    fov: Annotated[
        float | None,
        Field(description="the photo's or video's horizontal angle in degrees; else EXIF, else estimated"),
    ] = None
    motion_only: Annotated[bool, Field(description="make the motion alone, with no video")] = False
    model: Annotated[str, Field(description="compact, cogvideox, or a folder that `egotwin train` wrote")] = (
        "compact"
    )
    continue_from: Annotated[
        UserPath | None, Field(description="a take to go on from, in place of a photo and a pose")
    ] = None
    motion: Annotated[UserPath | None, Field(description="a motion file or a take, to film as it is")] = None
    video: Annotated[UserPath | None, Field(description="a first-person video, to find the body for")] = None
    pose_frame: Annotated[int, Field(description="which frame of the pose file; -1 is the last")] = 0
    animation: Animation = None
    file_fps: FileFps = None
    smplx: SmplxFile = None
    target: Annotated[
        tuple[Fraction, Fraction] | None,
        Field(
            description="walk to this point of the photo, in fractions of its width and height",
            json_schema_extra={"metavar": ["U", "V"]},
        ),
    ] = None
    ignore_obstacles: Annotated[bool, Field(description="let the body pass through walls and furniture")] = (
        False
    )
    depth_model: Annotated[str | None, Field(description="a depth model from the hub, or its folder")] = None
    fps: Annotated[int, Field(description="the video's frames a second: 8, 16 or 24")] = VIDEO_FPS
    size: Annotated[int, Field(description="the side of the video's square frame, in pixels")] = USUAL_PIXELS
    continue_at: Annotated[
        float | None,
        Field(description="the second of the earlier take to go on from; else its end", ge=0, le=3600),
    ] = None
    keep_earlier: Annotated[
        bool, Field(description="open with the earlier take, so that the two are one")
    ] = False
    base_model: Annotated[
        str | None, Field(description="CogVideoX-5B-I2V as a hub ID or a folder, for a model that uses it")
    ] = None
    fast: Annotated[bool, Field(description="half the steps, less guidance, and FP8 on a large model")] = (
        False
    )
    free_feet: Annotated[bool, Field(description="leave the feet as the model made them, not locked")] = False
    end_pose: Annotated[
        str | None, Field(description="the last pose: start for a loop, stand, sit, crouch or a motion file")
    ] = None
    end_pose_frame: Annotated[
        int, Field(description="which frame of the end pose's file; -1 is the last")
    ] = -1
    scene: Annotated[
        UserPath | None,
        Field(description="a folder that `egotwin scene` wrote, or a mesh, in place of a photo"),
    ] = None
    start_at: Annotated[
        tuple[Metres, Metres, Metres] | None,
        Field(
            description="where in the scene to start, in metres and degrees",
            json_schema_extra={"metavar": ["X", "Z", "HEADING"]},
        ),
    ] = None
    plan: Annotated[UserPath | None, Field(description="a JSON file of segments, constraints or both")] = None
    lens: Annotated[
        float | None,
        Field(description="the head camera's angle of view in degrees, which it eases to from the photo's"),
    ] = None
    waypoints: Annotated[
        tuple[tuple[Metres, Metres], ...] | None,
        Field(
            description="points of the floor to walk through first, in metres",
            max_length=MAX_WAYPOINTS,
            json_schema_extra={"metavar": "X Z", "nargs": "+"},
        ),
    ] = None
    raw: Annotated[
        bool, Field(description="the motion as the network made it: no IK, blend or smoothing")
    ] = False

    @property
    def poses(self) -> int:
        return poses_in(self.seconds or USUAL_SECONDS)

    def file_of(self, pose_option: str) -> Path | None:
        pose = getattr(self, pose_option)
        return None if pose in (None, *NAMED_POSES[pose_option]) else Path(pose)

    def steps_of(self, config: ModelConfig) -> int:
        return self.steps or config.steps // (2 if self.fast else 1)

    def scales(self, defaults: Scales) -> Scales:
        given = (self.text_scale, self.video_scale, self.motion_scale)
        return Scales(
            *(
                default if scale is None else scale
                for scale, default in zip(given, astuple(defaults), strict=True)
            )
        )

    @field_validator(*LIMITS.keys() - {"seconds"})
    @classmethod
    def _within_limits(cls, value: float | None, info: Any) -> float | None:
        low, high = LIMITS[info.field_name]
        if value is not None and not low <= value <= high:
            raise Refusal(f"The value of {info.field_name} must be from {low} to {high}, not {value}.")
        return value

    @field_validator("fps")
    @classmethod
    def _is_a_frame_rate(cls, fps: int) -> int:
        if fps not in FRAME_RATES:
            raise Refusal(f"The value of fps must be 8, 16 or 24, not {fps}.")
        return fps

    @field_validator("size")
    @classmethod
    def _is_even(cls, size: int) -> int:
        if size % 2:
            raise Refusal(f"The value of size must be even, as H.264 needs, not {size}.")
        return size

    @field_validator("waypoints", mode="before")
    @classmethod
    def _in_pairs(cls, given: Any) -> Any:
        """The command line gives the numbers in one row."""
        if not (isinstance(given, list | tuple) and all(isinstance(own, str | int | float) for own in given)):
            return given
        if len(given) % 2:
            raise Refusal("Each waypoint needs two numbers: its x and its z.")
        return list(zip(given[::2], given[1::2], strict=True)) or None

    @field_validator("prompt")
    @classmethod
    def _says_something(cls, prompt: str) -> str:
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise Refusal(f"The action is longer than the limit of {MAX_PROMPT_CHARACTERS} characters.")
        if not any(character.isalpha() for character in prompt):
            raise Refusal('The action is empty; say what to do, such as "walk forward".')
        lines = prompt.encode(errors="replace").decode().splitlines()
        return "\n".join(" ".join(line.split()) for line in lines if line.strip())

    @field_validator("model", *NAMED_POSES, "depth_model", "base_model", mode="before")
    @classmethod
    def _may_be_a_path(cls, name: object) -> object:
        return str(name) if isinstance(name, Path) else name

    @field_validator(*NAMED_POSES)
    @classmethod
    def _is_preset_or_file(cls, pose: str | None, info: Any) -> str | None:
        if pose is None:
            return None
        *names, last = NAMED_POSES[info.field_name]
        if pose.strip().lower() in (*names, last):
            return pose.strip().lower()
        path = as_a_shell_reads_it(Path(pose))
        if not pose or not (path.suffix or os.path.isdir(path)):  # noqa: PTH112 (Path.is_dir raises on long names)
            raise Refusal(
                f"The {info.field_name.replace('_', ' ')} must be {', '.join(names)} or {last}, "
                f"or a motion file, not {pose!r:.60}."
            )
        return str(path)

    @model_validator(mode="before")
    @classmethod
    def _mode_follows_the_input(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {
            "mode": "tv2m" if options.get("video") else "tm2v" if options.get("motion") else "t2vm"
        } | options

    @model_validator(mode="before")
    @classmethod
    def _plan_needs_no_prompt(cls, options: dict[str, Any]) -> dict[str, Any]:
        """A take's record lists every option, so one that was made from a plan has an empty prompt."""
        is_blank = options.get("plan") and options.get("prompt") == ""
        return {name: value for name, value in options.items() if name != "prompt" or not is_blank}

    @model_validator(mode="after")
    def _inputs_fit_the_mode(self) -> "Request":
        longest = LIMITS["seconds"][1] if self.mode == "t2vm" else MAX_GIVEN_SECONDS
        if self.seconds is not None and not 1 <= self.seconds <= longest:
            raise Refusal(f"The value of seconds must be from 1 to {longest}, not {self.seconds}.")
        given = {name for name, field in Request.model_fields.items() if getattr(self, name) != field.default}
        kind, needed, unused = _CONTINUED if self.continue_from and self.mode == "t2vm" else _MODES[self.mode]
        if extra := [name for name in unused if name in given]:
            raise Refusal(f"{kind} has no use for these; leave out {', '.join(extra)}.")
        if missing := [name for name in needed if name not in given]:
            raise Refusal(f"{kind} needs the option {missing[0]}.")
        if self.mode == "t2vm" and not given & {"image", "scene", "continue_from", "motion_only"}:
            raise Refusal("A photo is needed, or a scene, unless only the motion is wanted.")
        if not given & {"prompt", "plan"}:
            raise Refusal("The option prompt is required.")
        if self.scene and (replaced := sorted(given & {"image", "fov", "depth_model"})):
            raise Refusal(f"A scene has no use for these; leave out {', '.join(replaced)}.")
        if self.start_at and not given & {"image", "scene"}:
            raise Refusal("The option start_at is a place in a scene, so it needs one.")
        if self.waypoints and not given & {"image", "scene", "continue_from"}:
            raise Refusal("Waypoints are places in a scene, so they need one.")
        if given & {"continue_at", "keep_earlier"} and not self.continue_from:
            raise Refusal("The options continue_at and keep_earlier need a take to continue from.")
        if self.target and not given & {"image", "scene", "continue_from"}:
            raise Refusal("A target is a point of the photo, so it needs one.")
        return self
