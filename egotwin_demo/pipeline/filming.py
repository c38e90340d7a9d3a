"""Renders a finished motion in its setting and writes the videos and their cameras."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS, Motion, resampled
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.smplx_model import SmplxModel
from egotwin_demo.formats.transforms_json import write_transforms
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.paint import Paint

_PIXELS_AT_ONCE = 20 * 480**2  # half a second of work, so that a take can be cancelled


def draft_frames(
    setting: Setting, paint: Paint, filmed: Motion, size: int
) -> Iterator[UInt8[Array, "size size 4"]]:
    """One frame for each pose, a few at a time so that memory does not grow with length."""
    surface = setting.scene.surface
    opens_at_photo = (
        np.allclose(setting.cameras(filmed[:1]), surface.T_world_photo, atol=1e-5) and not surface.all_round
    )
    if opens_at_photo:
        yield np.pad(setting.photo.central_square(size), ((0, 0), (0, 0), (0, 1)), constant_values=255)
    at_once = _PIXELS_AT_ONCE // size**2 + 1
    for first in range(opens_at_photo, len(filmed), at_once):
        part = filmed[first : first + at_once]
        yield from render_draft(setting.scene, paint, part, setting.cameras(part), size)


def ego_frames(
    setting: Setting, paint: Paint, filmed: Motion, size: int
) -> Iterator[UInt8[Array, "size size 3"]]:
    return (cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB) for frame in draft_frames(setting, paint, filmed, size))


@dataclass(frozen=True)
class Shots:
    """One picture, pose and camera for each frame. Poses and cameras are on the stage."""

    ego: Iterator[UInt8[Array, "size size 3"]]
    filmed: Motion
    Ts_stage_camera: Float[Array, "frames 4 4"]
    lens: Lens
    fps: int
    size: int
    T_world_stage: Float[Array, "4 4"] = field(default_factory=lambda: np.eye(4))


def scene_shots(setting: Setting, paint: Paint, motion: Motion, fps: int, size: int) -> Shots:
    filmed, lens = resampled(motion, MOTION_FPS, fps), setting.geometry.lens.central_square
    ego = ego_frames(setting, paint, filmed, size)
    return Shots(ego, filmed, setting.cameras(filmed), lens, fps, size, setting.T_world_stage)


def film(shots: Shots, smplx: SmplxModel | None, folder: Path, on_frame: Callable[[float], None]) -> None:
    filmed, cameras, size, fps = shots.filmed, shots.Ts_stage_camera, shots.size, shots.fps
    write_transforms(shots.T_world_stage @ cameras, shots.lens, (size, size), fps, folder / "transforms.json")
    views = zip(shots.ego, render_body_view(filmed, cameras, shots.lens, size, smplx, fps), strict=False)
    halves = (folder / "ego.mp4", folder / "body.mp4")
    with mp4_writer(folder / "side_by_side.mp4", 2 * size, size, fps, halves) as write:
        for index, pair in enumerate(views):
            write(np.hstack(pair))
            on_frame(index / len(filmed))
