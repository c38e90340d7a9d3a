"""Checks that a take's files are whole, and that its inputs are still those it was made from."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.ffmpeg import decoded_frame_count
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.request import NAMED_POSES, Request
from egotwin_demo.pipeline.take import CAMERAS, EGO_VIDEO, MOTION, PHOTO, RECORD, Take
from egotwin_demo.planning.plan import pose_files

# What identifies an input that is a folder: a take or a scene.
_HASHED_IN_FOLDER = (RECORD, MOTION, "scene.json", "scene.glb")
# A take's copies of its inputs are already read, and the SMPL-X model is not ours to pass on.
UNRECORDED = ("animation", "file_fps", "smplx")


def fingerprint(request: Request, without: Collection[str] = ()) -> str:
    """Tells whether a take answers this request, without storing the user's paths in it."""
    return hashlib.sha256(request.model_dump_json(exclude={"out", *without}).encode()).hexdigest()[:16]


def answers(take: Take, request: Request) -> bool:
    """An option that the take's record lacks came after it, and has to be at its default."""
    later = Request.model_fields.keys() - {"out", *UNRECORDED, *take.record.get("request", ())}
    at_defaults = all(getattr(request, name) == Request.model_fields[name].default for name in later)
    return at_defaults and take.record.get("fingerprint") == fingerprint(request, later)


def input_hashes(request: Request) -> dict[str, str]:
    """The SHA-256 of each file or folder that the request reads, by option. Missing ones are left out."""
    paths = dict(request) | {option: request.file_of(option) for option in NAMED_POSES}
    hashes = {}
    for option, path in paths.items():
        if isinstance(path, Path) and option != "out":
            candidates = [path, *(path / name for name in _HASHED_IN_FOLDER)]
            candidates += pose_files(path) if option == "plan" else []
            if files := list(filter(os.path.isfile, candidates)):
                hashes[option] = _sha256(files)
    return hashes


def _sha256(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def changed_inputs(take: Take, request: Request) -> list[str]:
    """The options whose file now holds something other than what the take was made from."""
    if (recorded := take.record.get("inputs")) is not None:
        return [option for option, now in input_hashes(request).items() if recorded.get(option) != now]
    # Older takes have no hashes, but they keep the photo.
    if request.image and request.image.is_file() and (take.folder / PHOTO).is_file():
        given, kept = (read_photo(path).pixels for path in (request.image, take.folder / PHOTO))
        return [] if given.shape == kept.shape and (given == kept).all() else ["image"]
    return []


def damaged_files(take: Take) -> dict[str, str]:
    """Maps each file that is missing or unreadable to a clause that says so."""
    missing = {name: f"{name} is missing" for name in take.written if not (take.folder / name).is_file()}
    present = (name for name in take.written if name not in missing)
    return missing | {
        name: f"{name} is cut short or damaged" for name in present if not _is_whole(take.folder / name)
    }


def refuse_damage(take: Take, damage: dict[str, str]) -> None:
    if damage:
        raise Refusal(f"The take {take.folder} is not whole: {', '.join(damage.values())}.")


def _is_whole(path: Path) -> bool:
    try:
        if path.name == MOTION:
            return read_motion_npz(path).is_sound
        if path.name == CAMERAS:
            return len(read_transforms(path)[0]) > 0
        match path.suffix:
            case ".mp4":
                cameras = path.with_name(CAMERAS)
                has_cameras = path.name == EGO_VIDEO and _is_whole(cameras)
                return decoded_frame_count(path) >= (len(read_transforms(cameras)[0]) if has_cameras else 1)
            case ".npz":
                with open_npz(path) as stored:
                    return stored.zip is not None and stored.zip.testzip() is None
            case ".glb":
                with path.open("rb") as file:  # its header states its length
                    return int.from_bytes(file.read(12)[8:], "little") == path.stat().st_size > 0
        return path.stat().st_size > 0
    except (*UNREADABLE_ARRAYS, ArithmeticError):
        return False
