"""What a take starts from, and the `source/` folder that lets another take start where it ends."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.footage import Footage
from egotwin_demo.formats.motion_npz import read_motion_npz, write_motion_npz
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS
from egotwin_demo.pipeline.filming import ego_frames
from egotwin_demo.pipeline.scene_frames import stored_frames
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.pipeline.take import EARLIER, MOTION, PHOTO, RECORD, SCENE, Take
from egotwin_demo.scene.camera import stored_lens
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import build_scene
from egotwin_demo.scene.things import FindThings, Thing


@dataclass(frozen=True)
class Opening:
    """One pose, or the last few of an earlier take. Without a `setting` the floor is endless."""

    motion: Motion
    setting: Setting | None = None
    paint: Paint = field(default_factory=Paint)


def write_photo(photo: Photo, folder: Path) -> None:
    (folder / PHOTO).parent.mkdir(exist_ok=True)
    photo.save_png(folder / PHOTO)


def write_scene(setting: Setting, paint: Paint, folder: Path) -> None:
    geometry = setting.geometry
    np.savez(
        folder / SCENE,
        depth=geometry.depth,
        floor=geometry.floor,
        up_in_camera=geometry.up_in_camera,
        along_wall_in_camera=[] if geometry.along_wall_in_camera is None else geometry.along_wall_in_camera,
        lens_tangents=[geometry.lens.tan_x, geometry.lens.tan_y],
        T_head_camera=setting.T_head_camera,
        T_world_photo=setting.scene.surface.T_world_photo,
        T_world_stage=setting.T_world_stage,
        stretch=setting.scene.stretch,
        around=setting.scene.around,
        depth_m=setting.scene.surface.depth_m,
        paint=paint.sums,
        panorama=setting.scene.surface.all_round,
        things=json.dumps(geometry.things),
    )


def reopened(earlier: Take, find_things: FindThings = lambda picture: []) -> Opening:
    """With its whole motion. `find_things` serves takes from before things were stored."""
    if earlier.record.get("request", {}).get("mode") == "stage":
        raise Refusal(f"{earlier.folder} is a staged scene, which has no one wearer to go on from.")
    try:
        motion = read_motion_npz(earlier.folder / MOTION)
        if not motion.is_sound:
            raise ValueError("no usable poses")
        has_scene = any((earlier.folder / name).exists() for name in (PHOTO, SCENE))
        if not has_scene and not earlier.record["request"]["image"]:
            return Opening(motion)
        photo = read_photo(earlier.folder / PHOTO)
        with open_npz(earlier.folder / SCENE) as stored:
            geometry, frames = _stored_geometry(stored, photo, find_things), stored_frames(stored, motion)
            stretch, around = float(stored.get("stretch", 1)), stored.get("around")
            scene = build_scene(photo.pixels, geometry, frames.T_stage_photo, stretch=stretch, around=around)
            setting = Setting(photo, geometry, scene, frames.T_head_camera, frames.T_world_stage)
            return Opening(
                motion.transformed(np.linalg.inv(setting.T_world_stage)),
                setting,
                Paint.settled(stored["paint"]),
            )
    except Refusal:
        raise
    except UNREADABLE_ARRAYS as error:
        raise Refusal(
            f"{earlier.folder} cannot be continued or lifted: its {MOTION} or {SCENE} is missing or damaged."
        ) from error


def last_poses(motion: Motion) -> Motion:
    return motion[-CARRIED_POSES:] if len(motion) >= CARRIED_POSES else motion[-1:]


def _stored_geometry(stored: Mapping[str, Array], photo: Photo, find_things: FindThings) -> Geometry:
    lens = stored_lens(stored)
    things = (
        [Thing(*row) for row in json.loads(stored["things"].item())]
        if "things" in stored
        else find_things(photo.pixels)
    )
    along_wall = stored["along_wall_in_camera"]
    return Geometry(
        stored["depth"],
        stored["floor"],
        stored["up_in_camera"],
        lens,
        along_wall if len(along_wall) else None,
        tuple(things),
    )


def keep_end_of(earlier: Take, opening: Opening, folder: Path) -> None:
    """Enough of the earlier take to make this one again without it."""
    kept = folder / EARLIER
    kept.mkdir(parents=True)
    shutil.copyfile(earlier.folder / RECORD, kept / RECORD)
    write_motion_npz(
        opening.motion.transformed(opening.setting.T_world_stage if opening.setting else np.eye(4)),
        kept / MOTION,
    )
    if opening.setting is not None:
        write_photo(opening.setting.photo, kept)
        write_scene(opening.setting, opening.paint, kept)


def keep_frames_of(
    earlier: Take, kept: Opening, end: int, size: int, folder: Path
) -> list[UInt8[Array, "size size 3"]]:
    """For a model that draws its own video: the frames of the `kept` poses, which stop before pose `end`."""
    if kept.setting is None:
        return []
    filmed, video = kept.motion[::POSES_PER_FRAME], earlier.folder / "ego.mp4"
    first = (end - len(kept.motion)) // POSES_PER_FRAME
    if not video.exists():
        return list(ego_frames(kept.setting, kept.paint, filmed, size))
    frames = []
    with suppress(OSError, RuntimeError):
        frames = list(islice(Footage.at(video).squares(size, VIDEO_FPS), first, first + len(filmed)))
    if len(frames) < len(filmed):
        raise Refusal(f"{earlier.folder} cannot be continued: its ego.mp4 is damaged or cut short.")
    with mp4_writer(folder / EARLIER / video.name, size, size, VIDEO_FPS) as write:
        for frame in frames:
            write(frame)
    return frames
