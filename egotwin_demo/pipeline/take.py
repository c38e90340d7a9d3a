"""A take: a folder that appears whole or not at all."""

import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.folders import is_temporary, nearest_existing, temporary_folder
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.resources import BUILT_IN_MODELS

Progress = Callable[[float, str], None]
FORMAT_VERSION = 2
_LARGEST_RECORD_BYTES = 10**6
_MOST_ANCESTORS = 50
RECORD, MOTION, EGO_VIDEO, CAMERAS = "take.json", "motion.npz", "ego.mp4", "transforms.json"
OBJECTS, GENERATED_VIDEO = "objects.npz", "ego_generated.mp4"
PHOTO, SCENE, EARLIER = "source/photo.png", "source/scene", "source/earlier"
STATE, PLAN, FORMAT_1_SCENE = "source/state.npz", "source/plan.json", "source/scene.npz"
POSE, END_POSE, VIDEO = "source/pose.npz", "source/end_pose.npz", "source/video.mp4"
PLAN_POSES = "source/plan_poses.npz"
_FILES = (
    RECORD,
    MOTION,
    "motion.bvh",
    "motion.glb",
    "motion_smplx.npz",
    CAMERAS,
    EGO_VIDEO,
    GENERATED_VIDEO,
    OBJECTS,
    "body.mp4",
    "side_by_side.mp4",
    "side_by_side.png",
    *(f"motion_{who}{ending}" for who in "ab" for ending in (".npz", ".bvh", ".glb", "_smplx.npz")),
    *("shot.mp4", "overview.mp4", "ego_a.mp4", "ego_b.mp4", "scene.glb"),
    PHOTO,
    FORMAT_1_SCENE,
    STATE,
    PLAN,
    PLAN_POSES,
    POSE,
    END_POSE,
    VIDEO,
    "source/scene/scene.glb",
    "source/scene/scene.json",
    "source/scene/photo.jpg",
)
_MODEL_OPTIONS = ("model", "depth_model", "base_model")


class _Record(BaseModel):
    request: dict[str, Any] = {}
    seed: int
    notes: list[str]
    files: list[str] | None = None
    inputs: dict[str, str] | None = None


def read_record(path: Path) -> Any:
    if path.stat().st_size > _LARGEST_RECORD_BYTES:
        raise ValueError("too large")
    return json.loads(path.read_bytes())


@dataclass(frozen=True)
class Take:
    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path | str) -> "Take":
        try:
            record = read_record(Path(folder) / RECORD)
            version = int(record["format_version"])
            if 1 <= version <= FORMAT_VERSION:
                record |= _Record.model_validate(record).model_dump(exclude_none=True)
        except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            cause = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
            raise Refusal(f"{folder} is not a take: it has no readable {RECORD}{cause}.") from error
        if not 1 <= version <= FORMAT_VERSION:
            raise Refusal(f"{folder} has format version {version}, which needs a newer EgoTwin.")
        return cls(Path(folder), record)

    @property
    def seed(self) -> int:
        return self.record["seed"]

    @property
    def notes(self) -> list[str]:
        return self.record["notes"]

    @property
    def outcomes(self) -> list[Outcome]:
        """What became of each segment of its plan. A take of format 1 has none."""
        try:
            return TypeAdapter(list[Outcome]).validate_python(self.record["plan"]["segments"])
        except (LookupError, TypeError, ValidationError):
            return []

    @property
    def motion(self) -> Motion:
        return read_motion_npz(self.folder / MOTION)

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.iterdir() if path.is_file())

    @property
    def written(self) -> list[str]:
        """The files that the take was made with, whether or not they are still there."""
        names = self.record.get("files")
        if names is None:  # an older take does not list them
            names = _files_in(self.folder)
            if self.record["request"].get("mode") != "stage":
                names += [MOTION, EGO_VIDEO] if CAMERAS in names else [MOTION]
        return [name for name in _FILES if name in names]

    def as_parent(self) -> dict[str, Any]:
        """Its record, for a take that continues or edits it."""
        return _without_ancestors(self.record, _MOST_ANCESTORS)

    def write_zip(self, path: Path) -> None:
        with zipfile.ZipFile(
            path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as whole:
            self.add_to(whole)

    def add_to(self, archive: zipfile.ZipFile, under: str = "") -> None:
        """Only what EgoTwin wrote, not what else may have been put in the folder since."""
        for name in (prefix + name for prefix in ("", EARLIER + "/") for name in _FILES):
            if (self.folder / name).is_file():
                packed = name.endswith((".mp4", ".png"))
                archive.write(self.folder / name, under + name, zipfile.ZIP_STORED if packed else None)


def _without_ancestors(record: dict[str, Any], kept: int) -> dict[str, Any]:
    """A record with no more than `kept` of the takes that led up to it."""
    parent = record.get("parent")
    is_kept = isinstance(parent, dict) and kept > 1
    return record | {"parent": _without_ancestors(record["parent"], kept - 1) if is_kept else None}


def _files_in(folder: Path) -> list[str]:
    return [name for name in _FILES if (folder / name).is_file()]


def recorded_name(model_folder: Path) -> str:
    """Only the folder's name, since takes are passed on. It never reads as a built-in model's."""
    name = model_folder.resolve().name
    return f"./{name}" if name in BUILT_IN_MODELS else name


def _without_model_paths(request: dict[str, Any]) -> dict[str, Any]:
    return request | {
        option: recorded_name(Path(name))
        for option in _MODEL_OPTIONS
        if (name := request.get(option)) and name not in BUILT_IN_MODELS and os.path.isdir(name)  # noqa: PTH112
    }


def write_record(
    folder: Path, request: dict[str, Any], seed: int, weights: str, notes: Iterable[str], **more: object
) -> dict[str, Any]:
    record = {
        "format_version": FORMAT_VERSION,
        "request": _without_model_paths(request),
        "seed": seed,
        "weights": weights,
        **more,
        "files": _files_in(folder),
        "notes": sorted(notes),
    }
    (folder / RECORD).write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return record


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden folder to write in, which becomes `out` when the block ends without an error."""

    def refuse_if_taken() -> None:
        if os.path.lexists(out) and (not out.is_dir() or not all(map(is_temporary, out.iterdir()))):
            raise Refusal(f"{out} already exists and is not an empty folder; choose a new one.")

    try:
        refuse_if_taken()
        with temporary_folder(nearest_existing(out)) as staging:
            yield staging
            refuse_if_taken()
            if out.exists():  # it may be someone's working directory, or a mount
                for path in sorted(staging.iterdir(), key=lambda path: path.name == RECORD):
                    path.rename(out / path.name)
            else:
                out.parent.mkdir(parents=True, exist_ok=True)
                staging.rename(out)
    except OSError as error:
        raise Refusal(f"The take could not be written to {out}: {error.strerror or error}.") from error
