"""Renders a finished animation in its scene, and writes the videos and their cameras."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.photo import Photo
from egotwin_demo.formats.smplx_model import SmplxModel
from egotwin_demo.formats.transforms_json import write_transforms
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.pictures import resized
from egotwin_demo.scene.scene import Scene

_PIXELS_AT_ONCE = 12 * 480**2  # half a second of work, so that a take can be cancelled
_SUPERSAMPLING = 1.5  # under software GL, multisampling costs more


def _opens_on_photo(scene: Scene, filmed: Animation, T_world_camera: Float[Array, "4 4"]) -> bool:
    return (
        scene.photo is not None
        and not isinstance(scene.lens, PanoramaLens)
        and np.allclose(T_world_camera, scene.T_world_camera, atol=1e-4)
        and np.isclose(filmed.lens_tangents[0], scene.lens.central_square.tan_x)
        and filmed.world.exposure[0] == 1
        and all(np.allclose(T, np.eye(4)) for T in filmed.world.at(0).values())
    )


def draft_frames(
    state: InitialState, filmed: Animation, size: int, with_alpha: bool = True
) -> Iterator[UInt8[Array, "size size 4"]]:
    """One frame for each pose, a few at a time so that memory does not grow with length."""
    scene, cameras = state.scene, state.cameras(filmed.motion)
    assert scene is not None
    opens_on_photo = _opens_on_photo(scene, filmed, cameras[0])
    if opens_on_photo and scene.photo is not None:
        yield cv2.cvtColor(Photo(scene.photo, None).central_square(size), cv2.COLOR_RGB2RGBA)
    side = round(_SUPERSAMPLING * size)
    at_once = _PIXELS_AT_ONCE // size**2 + 1
    for first in range(opens_on_photo, len(filmed), at_once):
        part = slice(first, first + at_once)
        for frame in render_draft(scene, filmed[part], cameras[part], side, with_alpha):
            # The rows are stored bottom first, and are flipped once they are fewer.
            yield cv2.flip(cv2.resize(frame[::-1], (size, size), interpolation=cv2.INTER_LINEAR), 0)


def ego_frames(state: InitialState, filmed: Animation, size: int) -> Iterator[UInt8[Array, "size size 3"]]:
    return (cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB) for frame in draft_frames(state, filmed, size, False))


@dataclass(frozen=True)
class Shots:
    """One picture, pose and camera for each frame."""

    ego: Iterator[UInt8[Array, "size size 3"]]
    filmed: Animation
    Ts_world_camera: Float[Array, "frames 4 4"]
    fps: int
    size: int
    scene: Scene | None = None


def scene_shots(
    state: InitialState, fps: int, size: int, drawn: Iterable[UInt8[Array, "side side 3"]] | None = None
) -> Shots | None:
    """Of all the poses of `state`, or None if it has no scene. `drawn` frames replace the rendered view."""
    if state.scene is None:
        return None
    filmed = state.animation.at_rate(fps)
    ego = ego_frames(state, filmed, size) if drawn is None else (resized(frame, size) for frame in drawn)
    return Shots(ego, filmed, state.cameras(filmed.motion), fps, size, state.scene)


def film(shots: Shots, smplx: SmplxModel | None, folder: Path, on_frame: Callable[[float], None]) -> None:
    filmed, cameras, size, fps = shots.filmed, shots.Ts_world_camera, shots.size, shots.fps
    lenses = [Lens(tangent, tangent) for tangent in filmed.lens_tangents.tolist()]
    write_transforms(cameras, lenses, (size, size), fps, folder / "transforms.json")
    outside = render_body_view(
        filmed.motion, cameras, lenses[-1], size, smplx, fps, shots.scene, filmed.world
    )
    halves = (folder / "ego.mp4", folder / "body.mp4")
    with mp4_writer(folder / "side_by_side.mp4", 2 * size, size, fps, halves) as write:
        for index, pair in enumerate(zip(shots.ego, outside, strict=False)):
            write(np.hstack(pair))
            on_frame(index / len(filmed))


def write_video(frames: Iterable[UInt8[Array, "size size 3"]], size: int, fps: int, path: Path) -> None:
    with mp4_writer(path, size, size, fps) as write:
        for frame in frames:
            write(frame)
