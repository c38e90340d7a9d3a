"""One user's takes, kept as ordinary take folders until that user deletes them."""

import os
import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.model.config import load_config
from egotwin_demo.pipeline.scene_cache import forget_photo_of
from egotwin_demo.pipeline.take import RECORD, SCENE, Take, staged
from egotwin_demo.resources import WEIGHTS

_NAME = re.compile(r"\d{8}-\d{6}-\d{3}[0-9a-f]{4}")
UNDO_SECONDS = 3600
_DELETED = ".deleted"
_USUAL_SCALES = load_config(WEIGHTS).scales.as_options()
_VIDEOS = ("side_by_side.mp4", "shot.mp4")


def video_of(take: Take) -> Path | None:
    return next((take.folder / name for name in _VIDEOS if (take.folder / name).exists()), None)


def title_of(take: Take) -> str:
    """With what tells it from takes of the same words: its time, its seed, and any scale that was changed."""
    request, name = take.record["request"], take.folder.name
    when = f"{name[4:6]}-{name[6:8]} {name[9:11]}:{name[11:13]}:{name[13:15]}"
    if request["mode"] == "capture":
        return f"{when} · capture" + f" of person {request.get('person')}" * bool(request.get("person"))
    words = request["prompt"] or ", ".join(own.action for own in take.outcomes) or request["mode"]
    words = f"reworded: {words}" if request["mode"] == "edit" else words
    usual = _USUAL_SCALES if request["mode"] != "stage" else {}
    scales = [
        f"{option.removesuffix('_scale')} {request[option]}"
        for option, value in usual.items()
        if request.get(option) not in (None, value)
    ]
    return " · ".join([when, words[:60], f"seed {take.seed}", *scales])


@dataclass(frozen=True)
class History:
    folder: Path

    def new_folder(self) -> Path:
        return self.folder / (datetime.now().strftime("%Y%m%d-%H%M%S-%f")[:-3] + secrets.token_hex(2))

    def takes(self) -> list[Take]:
        """The newest first. One that is damaged is passed over, and left where it is."""
        found = []
        for folder in sorted(self.folder.glob("[0-9]*"), reverse=True):
            with suppress(Refusal, LookupError, TypeError):
                title_of(take := self.open(folder.name))
                found.append(take)
        return found

    def open(self, name: object) -> Take:
        if not name:
            raise Refusal("Make or open a take first.")
        if not (isinstance(name, str) and _NAME.fullmatch(name) and (self.folder / name / RECORD).exists()):
            raise Refusal("That take is not in your history.")
        return Take.open(self.folder / name)

    def keep(self, take: Take) -> Take:
        """A copy, which appears whole or not at all."""
        folder = self.new_folder()
        try:
            with staged(folder) as copy:
                shutil.copytree(take.folder, copy, dirs_exist_ok=True)
        except Refusal as error:
            raise Refusal("That take could not be kept: the disk is full, or it waited too long.") from error
        return Take.open(folder)

    def delete(self, name: object, undoable: bool = True) -> None:
        """An undoable deletion moves the take aside, until `purge` removes it."""
        take, aside = self.open(name), self.folder / _DELETED
        aside.mkdir(exist_ok=True)
        forget_photo_of(take.folder / SCENE)
        os.utime(moved := take.folder.rename(aside / take.folder.name))
        take.folder.with_suffix(".jpg").unlink(missing_ok=True)
        if not undoable:
            shutil.rmtree(moved)

    def deleted(self) -> list[Path]:
        """The folders of the takes that can be restored, the last one deleted first."""
        return sorted(self.folder.glob(f"{_DELETED}/*"), key=os.path.getmtime, reverse=True)

    def restore(self) -> Take:
        """Brings back the take that was deleted last."""
        if not (deleted := self.deleted()):
            raise Refusal("No deleted take is left to bring back.")
        return Take.open(deleted[0].rename(self.folder / deleted[0].name))

    def purge(self, older_than_s: float) -> None:
        with suppress(FileNotFoundError):  # it was restored meanwhile
            for folder in self.deleted():
                if folder.stat().st_mtime <= time.time() - older_than_s:
                    shutil.rmtree(folder, ignore_errors=True)

    def thumbnail(self, take: Take) -> Path | None:
        path, video = take.folder.with_suffix(".jpg"), video_of(take)
        if video and not path.exists():
            transcode(
                video, path, ["-vf", "select=gte(t\\,0.75),scale=360:-2", "-frames:v", "1", "-update", "1"]
            )
        return next((own for own in (path, take.folder / "side_by_side.png") if own.exists()), None)
