"""The rigid transforms in a take's scene.npz, with what earlier takes meant by leaving one out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion


class SceneFrames(NamedTuple):
    """The scene is built on the stage, and the motion files are in the world."""

    T_head_camera: Float[Array, "4 4"]
    T_stage_photo: Float[Array, "4 4"]
    T_world_stage: Float[Array, "4 4"]


def stored_frames(stored: Mapping[str, Array], motion: Motion) -> SceneFrames:
    T_head_camera = stored["T_head_camera"]
    # Takes that do not store the photo's camera all open at it.
    T_stage_photo = stored.get("T_world_photo", motion.Ts_world_head[0] @ T_head_camera)
    return SceneFrames(T_head_camera, T_stage_photo, stored.get("T_world_stage", np.eye(4)))
