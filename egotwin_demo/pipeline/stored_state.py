"""What a take stores so that it can be shown in 3D, lifted, and continued from any moment."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.footage import Footage
from egotwin_demo.formats.motion_npz import read_motion_npz, write_motion_npz
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.formats.objects_npz import read_objects_npz, write_objects_npz
from egotwin_demo.formats.scene_folder import write_scene
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.migration import FindInstances, migrated_state
from egotwin_demo.pipeline.scene_cache import copy_scene, load_scene
from egotwin_demo.pipeline.take import (
    EARLIER,
    EGO_VIDEO,
    FORMAT_1_SCENE,
    MOTION,
    OBJECTS,
    PHOTO,
    RECORD,
    SCENE,
    STATE,
    Take,
)
from egotwin_demo.scene.animation import Animation, WorldTrack
from egotwin_demo.scene.scene import Displacements


def write_state(animation: Animation, T_head_camera: Float[Array, "4 4"], folder: Path) -> None:
    """All but the motion and the scene."""
    write_objects_npz(animation.world.displacements, folder / OBJECTS)
    np.savez_compressed(
        folder / STATE,
        T_head_camera=T_head_camera,
        lens_tangents=animation.lens_tangents,
        holding=animation.world.holding,
        exposure=animation.world.exposure,
    )


@contextmanager
def _reading(folder: Path, name: str) -> Iterator[Path]:
    """Turns a failure to read the take's file `name` into a refusal that names it."""
    try:
        yield folder / name
    except Refusal:
        raise
    except UNREADABLE_ARRAYS as error:
        raise Refusal(f"{folder} cannot be continued or lifted: its {name} is missing or damaged.") from error


def read_state(folder: Path, find_instances: FindInstances | None = None) -> InitialState:
    """With all the poses of the take in this folder, which may be unfinished.

    `find_instances` names the things in the photo of a take of format 1.
    """
    with _reading(folder, MOTION) as path:
        if not (motion := read_motion_npz(path)).is_sound:
            raise ValueError("no usable poses")
    if (folder / FORMAT_1_SCENE).exists():
        with _reading(folder, FORMAT_1_SCENE):
            return migrated_state(folder, motion, find_instances)
    if not any((folder / name).exists() for name in (PHOTO, SCENE, STATE)):
        return InitialState.without_scene(motion)
    with _reading(folder, OBJECTS) as path:
        displacements = read_objects_npz(path)
    with _reading(folder, STATE):
        return _state_in_scene(folder, motion, displacements)


def _state_in_scene(folder: Path, motion: Motion, displacements: Displacements) -> InitialState:
    with open_npz(folder / STATE) as stored:
        world = WorldTrack(stored["holding"].astype(str), stored["exposure"].astype(float), displacements)
        tangents = stored["lens_tangents"].astype(float)
        T_head_camera = stored["T_head_camera"].astype(float).reshape(4, 4)
    scene, poses = load_scene(folder / SCENE), len(motion)
    shapes = (
        world.holding.shape,
        world.exposure.shape,
        tangents.shape,
        *(Ts.shape[:1] for Ts in world.displacements.values()),
    )
    is_whole = (
        shapes[0] == (poses, 2)
        and set(shapes[1:]) == {(poses,)}
        and {*world.holding.flat, *world.displacements} <= {"", *scene.by_id}
    )
    if not (
        is_whole
        and np.isfinite([*T_head_camera.flat, *world.exposure]).all()
        and ((tangents > 0) & (tangents < 10)).all()
    ):
        raise ValueError("the state does not fit the motion and the scene")
    return InitialState(Animation(motion, world, tangents), scene, T_head_camera)


def reopened(earlier: Take, find_instances: FindInstances | None = None) -> InitialState:
    request = earlier.record.get("request", {})
    if request.get("mode") == "stage":
        raise Refusal(f"{earlier.folder} is a staged scene, which has no one wearer to go on from.")
    state = read_state(earlier.folder, find_instances)
    if state.scene is None and (request.get("image") or request.get("scene")):
        raise Refusal(f"{earlier.folder} cannot be continued or lifted: its source folder is missing.")
    return state


def last_poses(animation: Animation) -> Animation:
    return animation[-CARRIED_POSES:] if len(animation) >= CARRIED_POSES else animation[-1:]


def keep_earlier(earlier: Take, state: InitialState, folder: Path) -> InitialState:
    """Stores the scene, and enough of the earlier take to make this one again without it."""
    kept = folder / EARLIER
    kept.mkdir(parents=True)
    shutil.copyfile(earlier.folder / RECORD, kept / RECORD)
    write_motion_npz(state.animation.motion, kept / MOTION)
    if state.scene is None:
        return state
    if (earlier.folder / SCENE).exists():
        copy_scene(earlier.folder / SCENE, folder / SCENE)
    else:
        write_scene(state.scene, folder / SCENE)
    copy_scene(folder / SCENE, kept / SCENE)
    write_state(state.animation, state.T_head_camera, kept)
    if (earlier.folder / PHOTO).exists():
        for home in (folder, kept):
            shutil.copyfile(earlier.folder / PHOTO, home / PHOTO)
    return replace(state, scene=load_scene(folder / SCENE))


def keep_frames_of(
    earlier: Take, poses: int, end: int, size: int, folder: Path
) -> list[UInt8[Array, "size size 3"]]:
    """For a model that draws its own video: the frames of the `poses` poses before pose `end`."""
    video, first, count = (
        earlier.folder / EGO_VIDEO,
        (end - poses) // POSES_PER_FRAME,
        poses // POSES_PER_FRAME + 1,
    )
    frames = []
    with suppress(OSError, RuntimeError):
        frames = list(islice(Footage.at(video).squares(size, VIDEO_FPS), first, first + count))
    if len(frames) < count:
        raise Refusal(f"{earlier.folder} cannot be continued: its ego.mp4 is damaged or cut short.")
    with mp4_writer(folder / EARLIER / video.name, size, size, VIDEO_FPS) as write:
        for frame in frames:
            write(frame)
    return frames
