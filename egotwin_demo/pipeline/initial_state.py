"""What a take starts from: a body, the scene that it is in, and the camera's place on its head."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, bearing
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import EYES_IN_HEAD, HEAD
from egotwin_demo.errors import Refusal
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, facing_forward, head_mount
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.scene import Scene

_MOST_TILT = np.radians(25)
_LEAST_ROOM_M = 0.15


@dataclass(frozen=True)
class InitialState:
    """One pose, or the last few of an earlier take. Without a scene the floor is endless.

    With a `crouch_m`, the take opens that much lower than its first pose, and the body straightens.
    """

    animation: Animation
    scene: Scene | None = None
    T_head_camera: Float[Array, "4 4"] = field(default_factory=LEVEL_MOUNT.copy)
    crouch_m: float = 0.0

    @classmethod
    def without_scene(cls, motion: Motion) -> "InitialState":
        return cls(Animation.of(motion, USUAL_LENS.tan_x))

    @classmethod
    def in_scene(
        cls, scene: Scene, pose: Motion, start_at: tuple[float, float, float] | None = None
    ) -> "InitialState":
        """At (x, z, heading in degrees), or else at the first view, which a standing body bends to."""
        T_head_camera = mount_for(pose, scene.T_world_camera[1, :3])
        heading = bearing(scene.T_world_camera[:3, :3] @ facing_forward(scene.T_world_camera[1, :3])[2])
        R = rot.about("y", heading if start_at is None else np.radians(start_at[2]))
        eye = photo_camera(pose, scene.T_world_camera[1, :3])[:3, 3]
        place = (
            (scene.T_world_camera[:3, 3] - R @ eye) * FLAT
            if start_at is None
            else np.insert(start_at[:2], 1, 0)
        )
        if start_at and FloorMap.of(scene.objects).clearance(place)[0] < _LEAST_ROOM_M:
            raise Refusal(f"There is no free floor at x = {start_at[0]:g}, z = {start_at[1]:g} to start on.")
        crouch_m = eye[1] - scene.T_world_camera[1, 3] if is_standing(pose) and start_at is None else 0
        motion = pose.transformed(rot.rigid(R, place) @ np.linalg.inv(start_frame(pose)))
        return cls(
            Animation.of(motion, scene.lens.central_square.tan_x), scene, T_head_camera, max(crouch_m, 0)
        )

    def cameras(self, motion: Motion) -> Float[Array, "poses 4 4"]:
        return motion.Ts_world_head @ self.T_head_camera


def is_standing(pose: Motion) -> bool:
    return np.allclose(pose.positions[0], preset_pose("stand").positions[0])


def starts_level(motion: Motion) -> bool:
    return bool(motion[:1].Rs_world_joint[0, HEAD, 1, 1] > np.cos(_MOST_TILT))


def _level(pose: Motion) -> Motion:
    """A mount made for a head that is far from level would face the ceiling or the floor ever after."""
    return pose[:1] if starts_level(pose) else preset_pose("stand")


def mount_for(pose: Motion, up_in_camera: Float[Array, "3"]) -> Float[Array, "4 4"]:
    """T_head_camera that gives a pose which faces +Z this pitch and roll, so that frame 0 is the photo."""
    return head_mount(_level(pose).Rs_world_joint[0, HEAD].T @ facing_forward(up_in_camera))


def photo_camera(pose: Motion, up_in_camera: Float[Array, "3"]) -> Float[Array, "4 4"]:
    """T_world_camera of a photo taken from this pose."""
    eye = _level(pose).Ts_world_head[0] @ np.append(EYES_IN_HEAD, 1)
    return rot.rigid(facing_forward(up_in_camera), eye[:3])
