"""What every panel shares: the queue, the temporary files and each user's history."""

import html
import os
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.ui.history import History
from egotwin_demo.ui.jobs import Job, Jobs
from egotwin_demo.ui.offered_models import OfferedModels
from egotwin_demo.ui.scratch import Scratch

Work = Callable[[Job], Any]
Values = dict[Any, Any]
# For events that only serve the page. The queue is ours, so Gradio's need not hold any back.
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "concurrency_limit": None}
# Gradio would open and re-save a photo, which loses its lens and fails before we can say why.
RAW: dict[str, Any] = QUIET | {"preprocess": False}


def as_text(words: str) -> str:
    """For a Markdown component, which must not read them as markup."""
    return re.sub(r"[^\w ]|_", lambda sign: f"&#{ord(sign[0])};", words)


@contextmanager
def refusals_shown() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise gr.Error(
            html.escape(str(refusal)), title="That did not work", print_exception=False
        ) from refusal


def uploaded(value: dict[str, Any] | None, what: str) -> Path:
    """Gradio has checked that it lies in its own folder."""
    if not value:
        raise Refusal(f"Add {what} first, or click an example.")
    with suppress(OSError):
        os.utime(value["path"])  # the quota takes the oldest first
    return Path(value["path"])


@dataclass
class Studio:
    takes: Path
    models: OfferedModels = OfferedModels()
    jobs: Jobs = field(default_factory=Jobs)

    def __post_init__(self) -> None:
        self.scratch = Scratch(self.jobs.busy_since)

    def on_show(self, visit: gr.Request, place: Hashable, path: Path) -> Path:
        """The temporary file stays until that tab shows another in the same place."""
        self.scratch.hold((session_of(visit), place), path)
        return path

    def folder_on_show(self, visit: gr.Request, place: Hashable) -> Path:
        return self.on_show(visit, place, self.scratch.new_folder())

    def history(self, visit: gr.Request) -> History:
        return History(self.takes / "users" / visit.username if visit.username else self.takes)

    def submit(self, visit: gr.Request, works: list[Work]) -> list[Job]:
        return self.jobs.submit(session_of(visit), works)


def session_of(visit: gr.Request) -> str:
    return f"{visit.username} {visit.session_hash}"
