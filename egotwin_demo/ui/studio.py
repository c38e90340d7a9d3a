"""What every panel shares: the queue, the temporary files and each user's history."""

import os
import re
import shutil
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr
from jaxtyping import UInt8
from PIL import Image

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.take import Take
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.ui.history import History
from egotwin_demo.ui.jobs import Job, Jobs
from egotwin_demo.ui.offered_models import OfferedModels
from egotwin_demo.ui.scratch import Scratch

Work = Callable[[Job], Any]
Values = dict[Any, Any]
# For events that only serve the page. The queue is ours, so Gradio's need not hold any back.
QUIET: dict[str, Any] = {"api_visibility": "private", "concurrency_limit": None}
# Even with its progress hidden, each output would run a timer in every frame that the browser draws.
QUIET |= {"show_progress": "hidden", "show_progress_on": []}
# Gradio would open and re-save a photo, which loses its lens and fails before we can say why.
RAW: dict[str, Any] = QUIET | {"preprocess": False}
# A press during a job waits its turn. Gradio would drop it.
QUEUED: dict[str, Any] = RAW | {"trigger_mode": "multiple"}
_FOLDERS = re.compile(r"(?<![\w:/.])/(?:[^\s/]+[/\\])+")


def as_text(words: str) -> str:
    """For a Markdown component, which must not read them as markup."""
    return re.sub(r"[^\w ]|_", lambda sign: f"&#{ord(sign[0])};", words)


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

    def folder_for(self, visit: gr.Request, takes: Iterable[Take] = ()) -> Path:
        """A temporary folder that only this user can read, and that goes with any of the `takes`."""
        return self.scratch.grant(self.scratch.new_folder(), visit.username, (take.folder for take in takes))

    def folder_on_show(self, visit: gr.Request, place: Hashable, takes: Iterable[Take] = ()) -> Path:
        return self.on_show(visit, place, self.folder_for(visit, takes))

    def picture_on_show(
        self, visit: gr.Request, place: Hashable, pixels: UInt8[Array, "height width 3"]
    ) -> str:
        """A picture that Gradio saved by itself would have no owner, and so would not be served."""
        path = self.folder_on_show(visit, place) / "picture.jpg"
        Image.fromarray(pixels).save(path, quality=92)
        return str(path)

    def history(self, visit: gr.Request) -> History:
        return History(self.takes / "users" / visit.username if visit.username else self.takes)

    def take_to_continue(self, visit: gr.Request, name: object) -> Take:
        """A temporary copy, so that a waiting job survives the deletion of the take."""
        take, copy = self.history(visit).open(name), self.scratch.new_folder() / "the earlier take"
        try:
            return Take(shutil.copytree(take.folder, copy), take.record)
        except OSError as error:
            raise Refusal("That take could not be copied to go on from; the disk may be full.") from error

    def purge_deleted(self, older_than_s: float) -> None:
        for folder in (self.takes, *self.takes.glob("users/*")):
            History(folder).purge(older_than_s)

    def without_paths(self, message: str) -> str:
        """Leaves only the last part of each path on this machine."""
        given: list[Path | str | None] = [self.models.own, self.models.base_model]
        parents = [Path(own).expanduser().absolute().parent for own in given if own]
        # These may hold spaces, so the pattern alone would not find where they end.
        folders = map(str, (*parents, self.takes, self.scratch.folder, WEIGHTS.parent, Path.home()))
        for folder in sorted(folders, key=len, reverse=True):
            message = message.replace(folder + os.sep, "/folder/")
        return _FOLDERS.sub("", message)

    def submit(self, visit: gr.Request, works: list[Work]) -> list[Job]:
        return self.jobs.submit(session_of(visit), works)


def session_of(visit: gr.Request) -> str:
    return f"{visit.username} {visit.session_hash}"
