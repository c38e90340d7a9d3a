"""Scene folders kept on disk by a hash of what they were made from, and scenes kept in memory."""

import filecmp
import hashlib
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from cachetools import LRUCache, cached
from platformdirs import user_cache_path

from egotwin_demo.folders import temporary_folder
from egotwin_demo.formats.scene_folder import SCENE_FILES, read_scene, write_scene
from egotwin_demo.scene.scene import Scene

MOST_CACHED_SCENES = 40
_PACKAGE = Path(__file__).parents[1]


def _home() -> Path:
    return Path(os.environ.get("EGOTWIN_SCENE_CACHE") or user_cache_path("egotwin") / "scenes")


@cache
def _builder_hash() -> bytes:
    """Of the code that builds scenes, so that another release builds its own."""
    sources = sorted(
        path for part in ("reconstruction", "rooms", "scene") for path in (_PACKAGE / part).glob("*.py")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _contents_hash(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in (folder / name for name in SCENE_FILES):
        with suppress(OSError), path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.digest()


@cached(LRUCache(2), key=_contents_hash, lock=threading.Lock())
def load_scene(folder: Path) -> Scene:
    """The same object for the same contents, so that its floor map and its buffers are kept too."""
    return read_scene(folder)


def copy_scene(source: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in SCENE_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)


def _keep(folder: Path, entry: Path) -> None:
    entry.parent.mkdir(0o700, parents=True, exist_ok=True)
    shutil.rmtree(entry, ignore_errors=True)
    with temporary_folder(entry.parent) as staging:
        copy_scene(folder, staging)
        staging.rename(entry)
    entries = entry.parent.glob("scene-*")
    for oldest in sorted(entries, key=lambda path: path.stat().st_mtime)[:-MOST_CACHED_SCENES]:
        shutil.rmtree(oldest)


def cached_scene(inputs: object, build: Callable[[], Scene], folder: Path) -> Scene:
    """Writes the scene for these `inputs` to `folder`, and returns it as it reads back from there."""
    entry = _home() / f"scene-{hashlib.sha256(_builder_hash() + repr(inputs).encode()).hexdigest()[:32]}"
    with suppress(OSError, ValueError):  # an entry that is missing or damaged is built again
        os.utime(entry)
        copy_scene(entry, folder)
        return load_scene(folder)
    write_scene(build(), folder)
    with suppress(OSError):  # a take needs no cache
        _keep(folder, entry)
    return load_scene(folder)


def forget_photo_of(folder: Path) -> None:
    """Removes every cached scene that holds the photo of the scene in `folder`."""
    for photo in _home().glob("scene-*/photo.jpg"):
        with suppress(OSError):
            if filecmp.cmp(photo, folder / photo.name, shallow=False):
                shutil.rmtree(photo.parent)
