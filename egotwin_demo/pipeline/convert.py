"""`egotwin convert`: any motion file that we read to any that we write, with no model loaded."""

import math
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from jaxtyping import Float
from pydantic import Field

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.folders import nearest_existing, temporary_folder
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.ffmpeg import write_gif
from egotwin_demo.formats.motion_file import Recording, read_motion
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.smpl_npz import write_smplx_npz
from egotwin_demo.formats.smplx_model import read_smplx_model
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.integrity import damaged_files, refuse_damage
from egotwin_demo.pipeline.memory import out_of_memory_refused
from egotwin_demo.pipeline.request import MAX_GIVEN_SECONDS, Animation, FileFps, SmplxFile
from egotwin_demo.pipeline.take import MOTION, RECORD, Take
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, Lens

_KINDS = ("smplx.npz", ".npz", ".bvh", ".glb", ".gif", ".mp4", ".zip")
# The endings of a take's files that each kind of target is made from, beside motion.npz.
_ALSO_NEEDED = {".glb": (".glb",), ".gif": (".glb", ".mp4"), ".mp4": (".glb", ".mp4")}
_PREVIEW_FPS = 20  # a GIF counts in hundredths of a second


class Conversion(Options):
    source: Annotated[UserPath, Field(description="a BVH, glTF, VRM, NPZ or NPY file, or a take's folder")]
    target: Annotated[UserPath, Field(description="a new .bvh, .glb, .npz, *smplx.npz, .gif, .mp4 or .zip")]
    fps: Annotated[float | None, Field(description="the target's rate; else the source's", ge=1, le=240)] = (
        None
    )
    animation: Animation = None
    file_fps: FileFps = None
    smplx: SmplxFile = None
    start: Annotated[float, Field(description="the second of the source to begin at", ge=0)] = 0
    end: Annotated[float | None, Field(description="the second to stop at; else the source's end", gt=0)] = (
        None
    )


def convert(conversion: Conversion) -> list[str]:
    """Returns what the user should know about how the source was read. Nothing is overwritten."""
    target = conversion.target
    kind = next((kind for kind in _KINDS if target.name.lower().endswith(kind)), None)
    if kind is None:
        raise Refusal(f"{target.name} must end in one of {', '.join(_KINDS)}.")

    def refuse_if_taken() -> None:
        if os.path.lexists(target):
            raise Refusal(f"{target} already exists; choose a new name.")

    try:
        refuse_if_taken()
        with (
            out_of_memory_refused("convert a shorter motion"),
            temporary_folder(nearest_existing(target)) as staging,
        ):
            notes = _check_take(conversion.source, kind) + _write(conversion, kind, staging / f"new{kind}")
            refuse_if_taken()
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / f"new{kind}").rename(target)
    except OSError as error:
        raise Refusal(f"{target} could not be written: {error.strerror or error}.") from error
    return notes


def _check_take(source: Path, kind: str) -> list[str]:
    """Refuses a take with damage that would reach the target, and returns a note on any other damage."""
    if not (source / RECORD).is_file():
        return []
    take = Take.open(source)
    damage = damaged_files(take)
    needed = (MOTION, *_ALSO_NEEDED.get(kind, ()))
    refuse_damage(take, {name: damage[name] for name in damage if kind == ".zip" or name.endswith(needed)})
    return [f"The take is not whole: {', '.join(damage.values())}."] if damage else []


def _camera_of(source: Path) -> tuple[Float[Array, "4 4"], Lens]:
    """T_head_camera and the lens of a take or of its GLB. Any other source gets a level camera."""
    from egotwin_demo.formats.glb_reader import read_head_camera  # pygltflib is slow to import

    glb = source / "motion.glb" if source.is_dir() else source
    return (read_head_camera(glb) if glb.suffix.lower() == ".glb" else None) or (LEVEL_MOUNT, USUAL_LENS)


def _write(conversion: Conversion, kind: str, path: Path) -> list[str]:
    source, trims = conversion.source, bool(conversion.start or conversion.end)
    if kind == ".zip":
        if trims:
            raise Refusal("A ZIP holds the whole take; leave out start and end.")
        Take.open(source).write_zip(path)
        return []
    # A take's own files have its camera and its view in them.
    own = source / {".glb": "motion.glb"}.get(kind, "side_by_side.mp4")
    if (
        kind in (".glb", ".gif", ".mp4")
        and own.is_file()
        and not (conversion.fps or conversion.smplx or trims)
    ):
        (write_gif if kind == ".gif" else shutil.copyfile)(own, path)
        return []

    recording = _trimmed(read_motion(source, conversion.animation, conversion.file_fps), conversion)
    fps = conversion.fps or (_PREVIEW_FPS if kind in (".gif", ".mp4") else recording.fps)
    recording = Recording(recording.at(fps), fps, recording.notes)
    if kind == ".glb":
        from egotwin_demo.formats.glb import write_glb  # pygltflib is slow to import

        write_glb(recording.motion, *_camera_of(source), path, fps)
    elif kind in (".gif", ".mp4"):
        _film(recording, conversion, path.with_suffix(".mp4"))
        if kind == ".gif":
            write_gif(path.with_suffix(".mp4"), path)
    else:
        {"smplx.npz": write_smplx_npz, ".npz": write_motion_npz, ".bvh": write_bvh}[kind](
            recording.motion, path, fps
        )
    return recording.notes


def _trimmed(recording: Recording, conversion: Conversion) -> Recording:
    """At the nearest frames, keeping both."""
    start, end = conversion.start, conversion.end
    if end is not None and end <= start:
        raise Refusal(f"The end, {end:g} s, must come after the start, {start:g} s.")
    if start > recording.seconds:
        raise Refusal(f"The motion lasts {recording.seconds:g} s, so it has no second {start:g}.")
    first, last = (
        round(min(second, recording.seconds) * recording.fps) for second in (start, end or math.inf)
    )
    return replace(recording, motion=recording.motion[first : last + 1])


def _film(recording: Recording, conversion: Conversion, path: Path) -> None:
    from egotwin_demo.formats.mp4 import mp4_writer
    from egotwin_demo.render.body_view import render_body_view

    motion, size = recording.motion, 480
    if len(motion) > MAX_GIVEN_SECONDS * recording.fps + 1:
        raise Refusal(f"The motion is longer than the {MAX_GIVEN_SECONDS} s that a picture of it may last.")
    body = None if conversion.smplx is None else read_smplx_model(conversion.smplx)
    T_head_camera, lens = _camera_of(conversion.source)
    with mp4_writer(path, size, size, recording.fps) as write:
        for frame in render_body_view(
            motion, motion.Ts_world_head @ T_head_camera, lens, size, body, recording.fps
        ):
            write(frame)
