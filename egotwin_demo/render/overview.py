"""A staged scene from high up, with the film camera's path and its frustum drawn in."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.overlay import ORANGE
from egotwin_demo.render.studio import Frame, View, render_studio

_GREY = (70, 70, 80)


def render_overview(cast: Sequence[Motion], film: View, cuts: Sequence[int]) -> Iterator[Frame]:
    path = film.Ts_world_camera[:, :3, 3]
    points = np.concatenate([path, *(motion.positions[::5].reshape(-1, 3) for motion in cast)])
    middle, outwards = (points.min(0) + points.max(0)) / 2, path.mean(0) - cast[0].pelvis.mean(0)
    R_world_view = rot.about("y", bearing(outwards) + 0.9) @ rot.about("x", -0.55)
    x, y, z = ((points - middle) @ R_world_view).T
    distance = (
        z + np.maximum((np.abs(x) + 0.6) / film.lens.tan_x, (np.abs(y) + 0.6) / film.lens.tan_y)
    ).max()
    T_world_view = rot.rigid(R_world_view, middle + distance * R_world_view[:, 2])

    def pixels(world: Array) -> Array:
        return (
            16 * film.lens.project((world - T_world_view[:3, 3]) @ R_world_view) * [film.width, film.height]
        ).astype(np.int32)

    corners = 0.55 * film.lens.rays_at(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))
    track = np.zeros((film.height, film.width), np.uint8)
    cv2.polylines(track, [pixels(part) for part in np.split(path, list(cuts))], False, 255, 1, cv2.LINE_AA, 4)
    on_track = np.nonzero(track)
    cover = track[on_track][:, None] / 255
    frames = render_studio(cast, film._replace(Ts_world_camera=np.tile(T_world_view, (len(path), 1, 1))))
    for frame, camera in zip(frames, film.Ts_world_camera, strict=True):
        apex, foot = pixels(np.array([camera[:3, 3], camera[:3, 3] * [1, 0, 1]]))
        rim = pixels(corners @ camera[:3, :3].T + camera[:3, 3])
        frame[on_track] = (1 - cover) * frame[on_track] + cover * _GREY
        cv2.polylines(frame, [np.array([apex, foot])], False, _GREY, 1, cv2.LINE_AA, 4)
        cv2.polylines(
            frame, [rim, *(np.array([apex, corner]) for corner in rim)], True, ORANGE, 2, cv2.LINE_AA, 4
        )
        yield frame
