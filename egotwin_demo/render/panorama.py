"""Draws a scene all round one point, as an equirectangular picture."""

import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.render.scene import render_views
from egotwin_demo.scene.camera import Lens, PanoramaLens, sampled
from egotwin_demo.scene.scene import Scene

_FACE = Lens.from_fov(91)  # a little more than a cube's, so that sampling stays inside it
_RS_CAMERA_FACE = np.concatenate(
    [rot.about("y", np.arange(4) * np.pi / 2), rot.about("x", np.array([1, -1]) * np.pi / 2)]
)


def render_panorama(
    scene: Scene, T_world_camera: Float[Array, "4 4"], columns: int
) -> UInt8[Array, "rows columns 3"]:
    Ts_camera_face = rot.rigid(_RS_CAMERA_FACE, np.zeros((6, 3)))
    faces = render_views(scene, T_world_camera @ Ts_camera_face, _FACE, columns // 3)
    sheet, rows, bands = faces.reshape(-1, *faces.shape[2:]), columns // 2, []
    for band in np.array_split(np.arange(rows), 16):  # all the rays at once take gigabytes
        uv = (np.stack(np.meshgrid(np.arange(columns), band), -1) + 0.5) / [columns, rows]
        rays = PanoramaLens(1, 1).rays_at(uv.astype(np.float32))
        face = (rays @ _RS_CAMERA_FACE[:, :, 2].T).argmin(-1)
        on_face = _FACE.project(np.einsum("rci,rcij->rcj", rays, _RS_CAMERA_FACE[face]))
        on_face[..., 1] = (on_face[..., 1] + face) / 6
        bands.append(sampled(sheet, on_face))
    return np.vstack(bands)
