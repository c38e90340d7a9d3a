"""The page's temporary files: uploads, Gradio's copies, and takes that have not been kept."""

import os
import shutil
import time
import uuid
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from egotwin_demo.folders import temporary_folder

QUOTA_BYTES = 2 * 2**30
_GRACE_SECONDS = 120  # so that nothing goes while it is being written or sent
_TRIM_SECONDS = 10


class Scratch:
    """Make it before any Gradio component, since each notes the cache folder when it is made."""

    def __init__(self) -> None:
        owner = ExitStack()
        self.folder = owner.enter_context(temporary_folder())
        weakref.finalize(self, owner.close)
        os.environ["GRADIO_TEMP_DIR"] = str(self.folder / "served")
        self._trimmed = time.monotonic()

    def new_folder(self) -> Path:
        if time.monotonic() > self._trimmed + _TRIM_SECONDS:
            self.trim()
        folder = self.folder / "made" / uuid.uuid4().hex
        folder.mkdir(parents=True)
        return folder

    def copy_of(self, path: Path) -> str:
        """Gradio would serve a folder that it may read from to every user, so it never gets the history's."""
        return str(shutil.copyfile(path, self.new_folder() / path.name))

    def trim(self, quota_bytes: int = QUOTA_BYTES) -> None:
        """The oldest go first."""
        entries, self._trimmed = [], time.monotonic()
        for entry in self.folder.glob("*/*"):
            with suppress(OSError):  # a job may be renaming it
                files = [path.stat() for path in (entry, *entry.rglob("*"))]
                entries.append(
                    (max(file.st_mtime for file in files), sum(file.st_size for file in files), entry)
                )
        excess = sum(size for _, size, _ in entries) - quota_bytes
        for changed, size, entry in sorted(entries):
            if excess > 0 and changed < time.time() - _GRACE_SECONDS:
                shutil.rmtree(entry, ignore_errors=True)
                excess -= size
