"""A plan: the segments of a take, and what became of each."""

from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from egotwin_demo.errors import Refusal

_LARGEST_PLAN_CHARACTERS = 10**6
Fraction = Annotated[float, Field(ge=0, le=1)]


class PlannedSegment(BaseModel):
    """`target` is a point of the scene's first view, in fractions of its width and height."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Annotated[str, Field(min_length=1, max_length=1000)]
    seconds: Annotated[float | None, Field(gt=0, le=60)] = None
    target: tuple[Fraction, Fraction] | None = None


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    segments: Annotated[list[PlannedSegment], Field(min_length=1, max_length=60)]


def read_plan(path: Path) -> Plan:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return Plan.model_validate_json(file.read(_LARGEST_PLAN_CHARACTERS))
    except ValidationError as error:
        problem = error.errors()[0]
        if any(own["loc"] == ("constraints",) for own in error.errors()):
            raise Refusal(f"{path.name} has constraints, but a plan can only hold segments.") from error
        place = ", ".join(f"number {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        raise Refusal(
            f"{path.name} is not a plan: {place}{': ' * bool(place)}{problem['msg'].lower()}."
        ) from error
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"{path} could not be read as a UTF-8 file.") from error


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
