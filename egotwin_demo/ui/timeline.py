"""Between the timeline's rows and a plan, both ways."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.request import MAX_PROMPT_CHARACTERS
from egotwin_demo.planning.plan import Plan, PlannedSegment, read_plan

_MOST_ROWS = 60


def _segment(action: str, seconds: object) -> PlannedSegment:
    written = "" if seconds is None else str(seconds).strip().replace(",", ".")
    try:
        length_s = float(written or 0) or None
    except ValueError as error:
        raise Refusal("Give the seconds in the timeline as a number, or leave them empty.") from error
    if length_s is not None and not 1 <= length_s <= 60:
        raise Refusal("An action in the timeline must last from 1 to 60 seconds.")
    if len(action) > MAX_PROMPT_CHARACTERS:
        raise Refusal(f"An action in the timeline is longer than {MAX_PROMPT_CHARACTERS} characters.")
    return PlannedSegment(action=action, seconds=length_s)


def segments_in(rows: list[list[Any]]) -> list[PlannedSegment]:
    """One for each row that has words."""
    cells = ([*row, None, None][:2] for row in rows)
    return [_segment(words, seconds) for action, seconds in cells if (words := str(action or "").strip())]


def plan_options(rows: list[list[Any]], folder: Path) -> dict[str, Any]:
    """A request's `plan`, which is written to `folder`, and its `seconds`."""
    segments = segments_in(rows)
    if not 1 <= len(segments) <= _MOST_ROWS:
        raise Refusal(f"The timeline needs from 1 to {_MOST_ROWS} actions.")
    (path := folder / "plan.json").write_text(Plan(segments=segments).model_dump_json(), "utf-8")
    lengths_s = [own.seconds or 0 for own in segments]
    return {"plan": path, "seconds": sum(lengths_s) if all(lengths_s) else None}


def rows_in(plan: Path) -> list[list[Any]]:
    """Empty if the file is missing or damaged."""
    with suppress(Refusal):
        return [[own.action, own.seconds or ""] for own in read_plan(plan).segments]
    return []
