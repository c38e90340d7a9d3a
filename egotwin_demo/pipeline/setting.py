"""Where a take happens: the scene, and the camera's place on the head."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.photo import Photo
from egotwin_demo.scene.camera import facing_forward, head_mount
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.scene import Scene, build_scene


@dataclass(frozen=True)
class Setting:
    photo: Photo
    geometry: Geometry
    scene: Scene
    T_head_camera: Float[Array, "4 4"]

    @cached_property
    def obstacles(self) -> Obstacles:
        T_world_head = self.scene.surface.T_world_photo @ np.linalg.inv(self.T_head_camera)
        return Obstacles(self.scene, T_world_head[:3, 3])

    def cameras(self, motion: Motion) -> Float[Array, "poses 4 4"]:
        return motion.Ts_world_head @ self.T_head_camera


def build_setting(photo: Photo, geometry: Geometry, start: Motion) -> Setting:
    """The camera is mounted at the photo's pitch and roll, so frame 0 is the photo in any pose."""
    T_head_camera = head_mount(start.Rs_world_joint[0, HEAD].T @ facing_forward(geometry.up_in_camera))
    scene = build_scene(photo.pixels, geometry, start.Ts_world_head[0] @ T_head_camera)
    return Setting(photo, geometry, scene, T_head_camera)
