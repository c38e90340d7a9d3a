"""Scenes that are not one photo: a mesh, photos or a video, a scene folder's ZIP, or a generated room."""

import hashlib
import shutil
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from egotwin_demo.errors import Refusal
from egotwin_demo.formats.mesh_limits import MESH_SUFFIXES
from egotwin_demo.formats.scene_folder import SCENE_FILES
from egotwin_demo.pipeline.scene_request import RoomKind, SceneRequest, prepare_scene
from egotwin_demo.pipeline.take import staged

_MAX_UNPACKED_MEGABYTES = 600


@dataclass(frozen=True)
class SceneSource:
    """A scene folder that is made when a job first needs it."""

    request: SceneRequest
    archive: Path | None = None

    @classmethod
    def of_uploads(cls, *paths: Path) -> "SceneSource":
        """A mesh with its textures, photos or a video from one spot, or a ZIP.

        Its folder is beside the first upload, and goes with it.
        """
        home = paths[0].with_name(
            f"scene {hashlib.sha256(repr(paths).encode(errors='replace')).hexdigest()[:16]}"
        )
        meshes = [path for path in paths if path.suffix.lower() in (*MESH_SUFFIXES, ".zip")]
        if len(meshes) > 1:
            raise Refusal("Add one mesh or ZIP at a time, with the files that it needs.")
        if meshes and len(paths) > 1:
            meshes = [_gathered(paths, home) / meshes[0].name]
        request = SceneRequest(source=tuple(meshes) or paths, out=home / "scene")
        return cls(request, meshes[0] if meshes and meshes[0].suffix.lower() == ".zip" else None)

    @classmethod
    def of_room(cls, kind: RoomKind, seed: int | None, home: Path) -> "SceneSource":
        return cls(SceneRequest(room=kind, seed=seed or 0, out=home / "scene"))

    @property
    def folder(self) -> Path:
        return self.request.out

    def prepared(self) -> Path:
        if self.folder.exists():
            return self.folder
        if self.archive is None:
            return prepare_scene(self.request)
        with staged(self.folder) as folder:
            _unpack(self.archive, folder)
        return self.folder


def _gathered(paths: tuple[Path, ...], home: Path) -> Path:
    """Each upload has a folder of its own, and a mesh finds its textures only beside it."""
    folder = home / "files"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            with suppress(FileExistsError):
                (folder / path.name).hardlink_to(path)
    except OSError as error:
        raise Refusal("The scene's files are no longer there; add them again.") from error
    return folder


def _unpack(path: Path, folder: Path) -> None:
    """Only a scene's own files, from the outermost folder that has them, so a take's ZIP will do too."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(member.filename): member for member in archive.infolist()}
            homes = sorted(
                (name.parent for name in members if name.name == "scene.json"),
                key=lambda home: len(home.parts),
            )
            if not homes:
                raise Refusal(f"{path.name} holds no scene.json; pack a folder that `egotwin scene` wrote.")
            own = {name: members[homes[0] / name] for name in SCENE_FILES if homes[0] / name in members}
            if sum(member.file_size for member in own.values()) > _MAX_UNPACKED_MEGABYTES * 10**6:
                raise Refusal(
                    f"The scene in {path.name} is larger than the limit of {_MAX_UNPACKED_MEGABYTES} MB."
                )
            for name, member in own.items():
                with archive.open(member) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refusal(f"{path.name} could not be read as a ZIP file.") from error


def write_scene_zip(folder: Path, path: Path) -> Path:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for name in SCENE_FILES:
            if (folder / name).is_file():
                archive.write(folder / name, name)
    return path
