"""Where a take happens: the scene, and the camera's place on the head."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.photo import Photo
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.scene.camera import facing_forward, head_mount
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.scene import Scene, build_scene

_MOST_TILT = np.radians(25)
_STRETCHES = (1.0, 1.2, 1.5, 1.8, 2.2, 2.7, 3.5, 5.0, 8.0)


@dataclass(frozen=True)
class Setting:
    """It is built on a stage, whose origin is under the photo's camera and which faces the same way."""

    photo: Photo
    geometry: Geometry
    scene: Scene
    T_head_camera: Float[Array, "4 4"]
    T_world_stage: Float[Array, "4 4"] = field(default_factory=lambda: np.eye(4))

    @cached_property
    def obstacles(self) -> Obstacles:
        T_world_head = self.scene.surface.T_world_photo @ np.linalg.inv(self.T_head_camera)
        return Obstacles(self.scene, T_world_head[:3, 3])

    def cameras(self, motion: Motion) -> Float[Array, "poses 4 4"]:
        return motion.Ts_world_head @ self.T_head_camera


def build_setting(photo: Photo, geometry: Geometry, start: Motion, **shape: Any) -> Setting:
    """The camera is mounted at the photo's pitch and roll, so that frame 0 is the photo.

    On a head that starts far from level, that mount would face the ceiling or the floor ever after.
    It is then mounted for a standing head, and the photo is placed where that head would be.
    """
    pose = start[:1] if starts_level(start) else preset_pose("stand")
    T_head_camera = head_mount(pose.Rs_world_joint[0, HEAD].T @ facing_forward(geometry.up_in_camera))
    scene = build_scene(photo.pixels, geometry, pose.Ts_world_head[0] @ T_head_camera, **shape)
    return Setting(photo, geometry, scene, T_head_camera)


def starts_level(motion: Motion) -> bool:
    return bool(motion[:1].Rs_world_joint[0, HEAD, 1, 1] > np.cos(_MOST_TILT))


def setting_around(photo: Photo, geometry: Geometry, motion: Motion) -> Setting:
    """A given motion cannot stop for a wall, so the room gives way."""
    path = motion.positions[::POSES_PER_FRAME, HEAD]

    def fits(stretch: float) -> bool:
        return not build_setting(
            photo, geometry, motion, wall_texels=24, stretch=stretch
        ).obstacles.meets_walls(path)

    stretch = next(filter(fits, _STRETCHES), _STRETCHES[-1])
    return build_setting(photo, geometry, motion, stretch=stretch, around=path)
