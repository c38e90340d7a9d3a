"""What a take's files hold for a 3D view: its bodies, its camera and its room's points."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.scene_frames import stored_frames
from egotwin_demo.pipeline.take import MOTION, PHOTO, SCENE
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, Lens, stored_lens
from egotwin_demo.stage.representation import STAGE_FPS

_POINTS = 9000


class Preview(NamedTuple):
    cast: list[Motion]
    fps: float
    Ts_world_camera: Float[Array, "poses 4 4"]
    lens: Lens
    points: Float[Array, "points 3"] = np.zeros((0, 3))
    colours: UInt8[Array, "points 3"] = np.zeros((0, 3), np.uint8)

    @property
    def contacts(self) -> Bool[Array, "poses 2"]:
        """Of the first body's left and right foot."""
        return detect_contacts(self.cast[0]).reshape(-1, 2, 2).max(2)


def preview_of(folder: Path) -> Preview:
    """The folder may be unfinished, if it has its motion."""
    if not (folder / MOTION).exists():
        cast = [read_motion_npz(folder / f"motion_{who}.npz") for who in "ab"]
        return Preview(cast, STAGE_FPS, *read_transforms(folder / "transforms.json"))
    motion = read_motion_npz(folder / MOTION)
    if not (folder / SCENE).exists():
        return Preview([motion], MOTION_FPS, motion.Ts_world_head @ LEVEL_MOUNT, USUAL_LENS)
    with open_npz(folder / SCENE) as stored:
        lens, frames, depth_m = stored_lens(stored), stored_frames(stored, motion), stored["depth_m"]
    cameras = motion.Ts_world_head @ frames.T_head_camera
    T_world_photo = frames.T_world_stage @ frames.T_stage_photo
    rows, columns = depth_m.shape
    picked = np.random.default_rng(0).permutation(depth_m.size)[:_POINTS]
    in_photo = (lens.rays(columns, rows) * depth_m[..., None]).reshape(-1, 3)[picked]
    points = in_photo @ T_world_photo[:3, :3].T + T_world_photo[:3, 3]
    colours = cv2.resize(read_photo(folder / PHOTO).pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    return Preview([motion], MOTION_FPS, cameras, lens.central_square, points, colours.reshape(-1, 3)[picked])
