"""Temporary folders that a kill cannot leave behind for good."""

import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_NAME = re.compile(r"\.egotwin-[0-9a-f]{32}")
_SECONDS_TO_LOCK = 2  # a younger folder may not have been locked yet


def is_temporary(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())


def _sweep(home: Path) -> None:
    """The system drops a lock when its process dies, so a folder whose lock is free is abandoned."""
    for folder in filter(is_temporary, home.glob(".egotwin-*")):
        with suppress(OSError):  # which a lock that is held raises too
            if (folder / "lock").stat().st_mtime < time.time() - _SECONDS_TO_LOCK:
                FileLock(folder / "lock").acquire(blocking=False).lock.release()
                shutil.rmtree(folder)


@contextmanager
def temporary_folder(home: Path | None = None) -> Iterator[Path]:
    """Private while it is in use. What is in `home` can be renamed into place there."""
    home = home or Path(tempfile.gettempdir())
    _sweep(home)
    outer = home / f".egotwin-{uuid.uuid4().hex}"
    outer.mkdir(0o700)
    try:
        with FileLock(outer / "lock", thread_local=False):
            (outer / "made").mkdir()
            yield outer / "made"
    finally:
        shutil.rmtree(outer, ignore_errors=True)
