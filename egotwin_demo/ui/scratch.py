"""The page's temporary files: uploads, the copies that are served, and takes that have not been kept."""

import os
import shutil
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from egotwin_demo.folders import temporary_folder

QUOTA_BYTES = 2 * 2**30
_GRACE_SECONDS = 120  # so that nothing goes while it is being written or sent
_TRIM_SECONDS = 10


class Scratch:
    """Folders that go once no tab shows them and no job that was asked for in their time is unfinished.

    Make it before any Gradio component, since each notes the cache folder when it is made.
    """

    def __init__(self, needed_since: Callable[[], float] = time.time) -> None:
        owner = ExitStack()
        self.folder = owner.enter_context(temporary_folder()).resolve() / "served"
        weakref.finalize(self, owner.close)
        os.environ["GRADIO_TEMP_DIR"] = str(self.folder)  # Gradio makes no copy of what is already there
        self._needed_since, self._trimmed, self._lock = needed_since, time.monotonic(), threading.Lock()
        self._held: dict[Hashable, Path] = {}
        self._known: set[Path] = set()  # what Gradio made for itself may be in use, unknown to us
        self._readers: dict[Path, set[str | None]] = {}
        self._made_from: dict[Path, list[Path]] = {}

    def new_folder(self, key: str | None = None) -> Path:
        """It is served to nobody until it is granted. A `key` gives the same folder while that lasts."""
        folder = self.folder / (uuid.uuid5(uuid.NAMESPACE_OID, key) if key else uuid.uuid4()).hex
        folder.mkdir(parents=True, exist_ok=True)
        self.let_go(folder)
        return folder

    def grant(self, path: Path, user: str | None, takes: Iterable[Path] = ()) -> Path:
        """Lets `user` read the folder that `path` is in, for as long as the `takes` it copies exist."""
        if entry := self._entry_of(path):
            with self._lock:
                self._readers.setdefault(entry, set()).add(user)
                self._made_from.setdefault(entry, []).extend(takes)
        return path

    def may_read(self, user: str | None, path: Path) -> bool:
        entry = self._entry_of(path)
        return entry is not None and user in self._readers.get(entry, ()) and not self._is_orphan(entry)

    def contains(self, path: Path) -> bool:
        return (entry := self._entry_of(path)) is not None and os.path.lexists(entry)

    def _is_orphan(self, entry: Path) -> bool:
        return not all(take.exists() for take in self._made_from.get(entry, ()))

    def let_go(self, path: Path) -> None:
        """Its time starts now."""
        if entry := self._entry_of(path):
            with self._lock, suppress(OSError):
                os.utime(entry)
                self._known.add(entry)
        if time.monotonic() > self._trimmed + _TRIM_SECONDS:
            self.trim()

    def hold(self, holder: Hashable, path: Path) -> None:
        """In place of what `holder` held before."""
        if entry := self._entry_of(path):
            with self._lock:
                before, self._held[holder] = self._held.get(holder), entry
            self.let_go(before or entry)

    def _entry_of(self, path: Path) -> Path | None:
        try:
            own = path.resolve()
        except (OSError, ValueError):  # a visitor can send any text as a path
            return None
        return next((entry for entry in (own, *own.parents) if entry.parent == self.folder), None)

    def trim(self, quota_bytes: int = QUOTA_BYTES) -> None:
        """Copies of deleted takes go. Past the quota so may anything: the oldest first, what is held last."""
        with self._lock:
            entries, held, self._trimmed = [], set(self._held.values()), time.monotonic()
            for entry in self.folder.glob("*"):
                with suppress(OSError):  # a job may be renaming it
                    files = [path.stat() for path in (entry, *entry.rglob("*"))]
                    changed, size = max(f.st_mtime for f in files), sum(f.st_size for f in files)
                    entries.append((entry in held, changed, size, entry))
            excess, needed_since = sum(entry[2] for entry in entries) - quota_bytes, self._needed_since()
            for is_held, changed, size, entry in sorted(entries):
                unused = entry in self._known and not is_held and changed < needed_since - _GRACE_SECONDS
                if unused or self._is_orphan(entry) or excess > 0 and changed < time.time() - _GRACE_SECONDS:
                    shutil.rmtree(entry, ignore_errors=True)
                    excess -= size
            self._known = {entry for entry in self._known if entry.exists()}
            self._readers = {entry: users for entry, users in self._readers.items() if entry.exists()}
            self._made_from = {entry: takes for entry, takes in self._made_from.items() if entry.exists()}
            self._held = {holder: entry for holder, entry in self._held.items() if entry.exists()}


def copy_into(folder: Path, path: Path) -> str:
    """Gradio would serve a folder that it may read from to every user, so it never gets the history's."""
    folder.mkdir(exist_ok=True)
    return str(shutil.copyfile(path, folder / path.name))
