"""A set of named options that checks itself, whether it comes from flags, JSON or Python."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, field_serializer

from egotwin_demo.errors import Refusal

# The options that each command takes without a flag.
POSITIONAL = {
    "batch": ("jobs",),
    "train": ("stage",),
    "convert": ("source", "target"),
    "scene": ("source",),
    "lift": ("take",),
    "edit": ("take",),
    "capture": ("video",),
    "eval": ("inputs",),
}
# What a value must be, by the limit that it broke, or by how pydantic's name for the problem starts.
_LIMITS = {
    "ge": "at least {:g}",
    "le": "at most {:g}",
    "gt": "more than {:g}",
    "lt": "less than {:.0f}",
    "expected": "{}",
    "max_length": "no longer than {}",
}
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "tuple": "a list of values",
    "missing": "longer",
}


def as_a_shell_reads_it(path: Path) -> Path:
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", str(path)):
        raise Refusal("A path cannot hold a null character or half of a character.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~unknown")


UserPath = Annotated[Path, AfterValidator(as_a_shell_reads_it)]


class Options(BaseModel):
    """Raises `Refusal` when a value cannot be used."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            # A misspelt option also shows as a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            raise Refusal(_sentence(first)) from None

    @field_serializer("*", when_used="json")
    def _encodable(self, value: Any) -> Any:
        """A file's name need not be UTF-8."""
        return (
            str(value).encode(errors="backslashreplace").decode() if isinstance(value, str | Path) else value
        )


def _sentence(problem: Any) -> str:
    name = str(problem["loc"][0]) if problem["loc"] else ""
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return f"The option {name} is required."
    if problem["type"] == "extra_forbidden":
        return f"There is no option called {name!r}."
    return f"The value of {name} cannot be {problem['input']!r:.60}: it must be {_wanted(problem)}."


def _wanted(problem: Any) -> str:
    kind, limits = problem["type"], problem.get("ctx", {})
    for limit, words in _LIMITS.items():
        if limit in limits:
            return words.format(limits[limit])
    return next((words for start, words in _KINDS.items() if kind.startswith(start)), "of another kind")
