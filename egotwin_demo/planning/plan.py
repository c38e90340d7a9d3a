"""A plan: the segments of a take and the constraints on it, and what became of each segment."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from egotwin_demo.body.skeleton import HUMANOID_NAMES, JOINT, JOINT_NAMES
from egotwin_demo.errors import Refusal
from egotwin_demo.options import as_a_shell_reads_it

_LARGEST_PLAN_CHARACTERS = 10**6
Fraction = Annotated[float, Field(ge=0, le=1)]
Metres = Annotated[float, Field(ge=-10_000, le=10_000)]
POSES = ("stand", "sit", "crouch")
# By its name in motion.npz, or in the BVH and GLB files.
JOINTS_BY_NAME = JOINT | {name: joint for joint, name in enumerate(HUMANOID_NAMES)}


class PlannedSegment(BaseModel):
    """`target` is a point of the scene's first view, in fractions of its width and height."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Annotated[str, Field(min_length=1, max_length=1000)]
    seconds: Annotated[float | None, Field(gt=0, le=60)] = None
    target: tuple[Fraction, Fraction] | None = None


class Constraint(BaseModel):
    """At a `time` in seconds, in world metres. `ground` is the pelvis's x and z."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    time: Annotated[float, Field(gt=0, le=60)]
    joint: str | None = None
    position: tuple[Metres, Metres, Metres] | None = None
    ground: tuple[Metres, Metres] | None = None
    look_at: tuple[Metres, Metres, Metres] | None = None
    pose: Annotated[str | None, Field(min_length=1, max_length=1000)] = None
    frame: int | None = None

    def pose_file(self, home: Path) -> Path | None:
        """A relative path starts from the folder `home`."""
        return None if self.pose in (None, *POSES) else home / as_a_shell_reads_it(Path(str(self.pose)))

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "Constraint":
        given = {name for name, value in self if value is not None} - {"time"}
        if given not in ({"joint", "position"}, {"ground"}, {"look_at"}, {"pose"}, {"pose", "frame"}):
            raise ValueError("give either a joint and a position, or ground, or look_at, or a pose")
        if self.joint not in (None, *JOINTS_BY_NAME):
            raise ValueError(f"the joint must be one of {', '.join(JOINT_NAMES)}")
        return self


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    segments: Annotated[list[PlannedSegment], Field(max_length=60)] = []
    constraints: Annotated[list[Constraint], Field(max_length=200)] = []

    @model_validator(mode="after")
    def _asks_for_something(self) -> "Plan":
        if not (self.segments or self.constraints):
            raise ValueError("segments or constraints are needed")
        return self


def read_plan(path: Path) -> Plan:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return Plan.model_validate_json(file.read(_LARGEST_PLAN_CHARACTERS))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ", ".join(f"number {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        cause = problem["ctx"]["error"] if problem["type"] == "value_error" else problem["msg"].lower()
        raise Refusal(f"{path.name} is not a plan: {place}{': ' * bool(place)}{cause}.") from error
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"{path} could not be read as a UTF-8 file.") from error


def pose_files(path: Path) -> list[Path]:
    """Those that the plan in this file names. There are none if it cannot be read."""
    with suppress(Refusal):
        return [file for own in read_plan(path).constraints if (file := own.pose_file(path.parent))]
    return []


class Outcome(NamedTuple):
    """What became of a segment. Times are seconds of the take, and `object` is an id in its scene."""

    action: str
    start: float
    end: float
    object: str | None
    done: bool

    def later(self, seconds: float) -> "Outcome":
        return self._replace(start=self.start + seconds, end=self.end + seconds)

    def cut(self, start: float, end: float) -> "Outcome | None":
        """The part of it between two times, if any. A segment that is cut short is not done."""
        if self.start >= end or self.end < start or self.start < self.end == start:
            return None
        is_whole = start <= self.start and self.end <= end
        return self._replace(
            start=max(self.start, start), end=min(self.end, end), done=self.done and is_whole
        )


class Infeasible(Exception):
    """A segment cannot be done in this scene. The message says why, as a clause."""
