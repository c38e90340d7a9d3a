"""Parametric chairs, stools and benches, placed where the photo shows them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.furniture import facings
from egotwin_demo.reconstruction.point_map import look_up
from egotwin_demo.reconstruction.solids import Cutout
from egotwin_demo.rooms.seating import chair, stool
from egotwin_demo.scene.objects import SceneObject

_SILHOUETTE_PIXELS = 56
_HEIGHTS_M, _HIGHEST_STOOL_M = (0.35, 1.35), 0.85
_NARROWEST_BENCH_M, _MOST_SUNK = 0.8, 0.08


def fitted_seat(cutout: Cutout, name: str, room_yaw: float, boxes: Sequence[Box]) -> SceneObject | None:
    """Placed so that its silhouette best matches the mask, clear of the boxes. None if it cannot be."""
    view, points = cutout.view, cutout.view.points[cutout.cells]
    top_uv = np.array([cutout.outline_uv[:, 0].mean(), cutout.outline_uv[0, 1]])
    depth_m = cutout.foot_depth_m or cutout.depth_m
    near = view.eye + view.rays_at(cutout.outline_uv.mean(0)) * depth_m
    height_m = view.eye[1] + view.rays_at(top_uv)[1] * (depth_m + 0.2)
    if not _HEIGHTS_M[0] < height_m < _HEIGHTS_M[1] or np.median(points[:, 1]) > 1.2:
        return None
    is_stool, yaw = (
        name == "stool" and height_m < _HIGHEST_STOOL_M,
        facings(view, cutout.cells, room_yaw)[0][0],
    )
    width_m = np.ptp(np.percentile(points @ rot.about("y", yaw)[:, 0], [5, 95]))
    if is_stool:
        piece = stool((0.38, height_m, 0.38), cutout.colour)
    elif name == "bench" and width_m > _NARROWEST_BENCH_M:
        piece = replace(chair((width_m, max(height_m, 0.78), 0.46), cutout.colour), name="bench")
    else:
        piece = chair((0.44, max(height_m, 0.78), 0.46), cutout.colour)

    middle, span = cutout.outline_uv.mean(0), np.ptp(cutout.outline_uv, axis=0) * 2
    uv = middle + span * (np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, _SILHOUETTE_PIXELS)] * 2), -1))
    at = view.eye + view.rays_at(uv) * depth_m
    wanted = cv2.GaussianBlur(cutout.shows(at).astype(np.float32), (0, 0), 1.2)
    could_show = view.project(at)[2] & (view.clearance(at) > -2)
    away, mesh = rot.unit((near - view.eye) * FLAT), max(piece.meshes, key=lambda own: len(own.faces))

    is_wall = np.array([box.kind == "wall" for box in boxes])[cutout.behind.box]

    def sunk(T_world_piece: Float[Array, "4 4"]) -> float:
        """The share of it that is in a box, or beyond a wall."""
        own = mesh.transformed(T_world_piece).vertices[::9] + 0.01 * UP
        uv, depths_m, _ = view.project(own)
        beyond = look_up(is_wall, uv) & (depths_m > look_up(cutout.behind.depth_m, uv))
        return float(((distance_to_boxes(own, boxes) == 0) | beyond).mean())

    def match(T_world_piece: Float[Array, "4 4"]) -> float:
        corners = (view.project(mesh.transformed(T_world_piece).vertices)[0] - middle) / span + 0.5
        drawn = np.zeros(wanted.shape, np.float32)
        cv2.polylines(
            drawn, list((corners.clip(-2, 3) * _SILHOUETTE_PIXELS).astype(np.int32)[mesh.faces]), True, 1
        )
        shown = cv2.GaussianBlur(drawn * could_show, (0, 0), 1.2)
        overlap = np.minimum(shown, wanted).sum() / np.maximum(shown, wanted).sum()
        return float(overlap + 0.04 * np.cos(rot.heading(T_world_piece[:3, :3]) - yaw) - sunk(T_world_piece))

    yaws = yaw + np.arange(2 if is_stool else 8) * np.pi / 4
    poses = [
        rot.rigid(rot.about("y", own), near * FLAT + away * back + np.cross(away, UP) * side)
        for own, back, side in product(yaws, (-0.15, 0.05, 0.22), (-0.11, 0, 0.11))
    ]
    best = max(poses, key=match)
    return piece.transformed(best) if sunk(best) < _MOST_SUNK else None
