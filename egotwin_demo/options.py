"""A set of named options that checks itself, whether it comes from flags, JSON or Python."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from egotwin_demo.errors import Refusal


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


def _sentence(problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"The option {name} is required."
    if problem["type"] == "extra_forbidden":
        return f"There is no option called {name!r}."
    return f"The value of {name} cannot be {problem['input']!r:.60}: {problem['msg'].lower()}."
