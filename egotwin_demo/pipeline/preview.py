"""What a take's files hold for a 3D view: its bodies, its camera and its room's points."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.stored_state import read_state
from egotwin_demo.pipeline.take import MOTION
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.surfels import surfels_of
from egotwin_demo.stage.representation import STAGE_FPS

_POINTS = 24_000
_HIGHEST_POINT_M = 1.9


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
    state = read_state(folder)
    motion, tangent = state.animation.motion, float(state.animation.lens_tangents[-1])
    preview = Preview([motion], MOTION_FPS, state.cameras(motion), Lens(tangent, tangent))
    if state.scene is None:
        return preview
    surfels = surfels_of(state.scene, _POINTS)
    # Walls and ceilings would hide the body.
    low = surfels.points[:, 1] < _HIGHEST_POINT_M
    return preview._replace(points=surfels.points[low], colours=surfels.colours[low])
