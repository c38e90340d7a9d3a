"""Cameras with OpenGL axes: +X right, +Y up, looking along -Z."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.body.skeleton import EYES_IN_HEAD


@dataclass(frozen=True)
class Lens:
    """Tangents of the half angles of view. The optical axis passes through the picture's centre."""

    tan_x: float
    tan_y: float

    @classmethod
    def from_fov(cls, horizontal_degrees: float, width: int = 1, height: int = 1) -> "Lens":
        tan_x = float(np.tan(np.radians(horizontal_degrees) / 2))
        return cls(tan_x, tan_x * height / width)

    @property
    def fov_degrees(self) -> float:
        return float(np.degrees(2 * np.arctan(self.tan_x)))

    @property
    def central_square(self) -> "Lens":
        return Lens(min(self.tan_x, self.tan_y), min(self.tan_x, self.tan_y))

    def rays_at(self, uv: Float[Array, "*batch 2"]) -> Float[Array, "*batch 3"]:
        """Rays of unit depth through fractions of the width and height, from the top left."""
        xy = (2 * uv - 1) * [self.tan_x, -self.tan_y]
        return np.concatenate([xy, -np.ones_like(xy[..., :1])], axis=-1)

    def rays(self, width: int, height: int) -> Float[Array, "height width 3"]:
        return self.rays_at(pixel_centres(width, height))

    def project(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
        """The inverse of `rays_at`. Points behind the camera land far outside the picture."""
        depth = np.maximum(-points[..., 2:], 1e-6)
        return (points[..., :2] / depth / [self.tan_x, -self.tan_y] + 1) / 2

    def depth_of(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
        return -points[..., 2]

    def clip_matrix(self, near_m: float = 0.04, far_m: float = 600.0) -> Float[Array, "4 4"]:
        matrix = np.diag([1 / self.tan_x, 1 / self.tan_y, (far_m + near_m) / (near_m - far_m), 0])
        matrix[2, 3], matrix[3, 2] = 2 * far_m * near_m / (near_m - far_m), -1
        return matrix


@dataclass(frozen=True)
class PanoramaLens(Lens):
    """An equirectangular picture, whose depths are distances. The tangents are those of a view from it."""

    @property
    def central_square(self) -> Lens:
        return Lens(self.tan_x, self.tan_y)

    def rays_at(self, uv: Float[Array, "*batch 2"]) -> Float[Array, "*batch 3"]:
        right, down = 2 * np.pi * (uv[..., 0] - 0.5), np.pi * uv[..., 1]
        return np.stack([np.sin(down) * np.sin(right), np.cos(down), -np.sin(down) * np.cos(right)], -1)

    def project(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
        return panorama_uv(points * np.array([-1, 1, -1], points.dtype))

    def depth_of(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
        return np.linalg.norm(points, axis=-1)


def sampled(
    picture: Array,
    uv: Float[Array, "rows columns 2"],
    border: int = cv2.BORDER_REPLICATE,
    interpolation: int = cv2.INTER_LINEAR,
) -> Array:
    at = uv.clip(-1, 2).astype(np.float32) * np.array(picture.shape[1::-1], np.float32) - 0.5
    return cv2.remap(picture, at, None, interpolation, None, border)


def pixel_centres(width: int, height: int) -> Float[Array, "height width 2"]:
    return (np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1) + 0.5) / [width, height]


def facing_forward(up_in_camera: Float[Array, "3"]) -> Float[Array, "3 3"]:
    """R_world_camera for a camera that faces +Z with this pitch and roll."""
    R_level_camera = rot.between(up_in_camera, np.array([0.0, 1.0, 0.0]))
    return rot.about("y", np.pi) @ R_level_camera


def aimed(centres: Float[Array, "*batch 3"], targets: Float[Array, "*batch 3"]) -> Float[Array, "*batch 4 4"]:
    """T_world_camera, with a level horizon."""
    back = rot.unit(centres - targets)
    return rot.rigid(rot.about("y", bearing(back)) @ rot.about("x", -np.arcsin(back[..., 1])), centres)


def head_mount(R_head_camera: Float[Array, "3 3"]) -> Float[Array, "4 4"]:
    """T_head_camera for a camera between the eyes."""
    return rot.rigid(R_head_camera, EYES_IN_HEAD)


def panorama_uv(directions: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
    """Where world directions lie in an equirectangular picture whose centre is +Z."""
    x, y, z = np.moveaxis(rot.unit(directions), -1, 0)
    return np.stack([0.5 - np.arctan2(x, z) / (2 * np.pi), np.arccos(y.clip(-1, 1)) / np.pi], -1)


# The camera of a wearer who has no photo to take it from.
LEVEL_MOUNT = head_mount(facing_forward(np.array([0.0, 1.0, 0.0])))
USUAL_LENS = Lens.from_fov(60)
