"""Fits one box to the outline and the depth of each piece that is a box, such as a fridge or a dresser."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.planes import square_yaw
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, eroded, resized_mask, tolerance_m

_LEAST_SCORE, _FEWEST_CELLS, _RAYS = 0.25, 120, 200
_SQUARE_TO_ROOM = np.radians(30)
_HIGHEST_FOOT_M = 0.3


def _crossings(corners: Float[Array, "2 3"], rays: Float[Array, "rays 3"]) -> tuple[Array, Array]:
    """The depths at which rays from the origin enter and leave a box. A ray that misses leaves first."""
    depths = corners[:, None] / np.where(np.abs(rays) < 1e-4, 1e-4, rays)
    return depths.min(0).max(1), depths.max(0).min(1)


def _fitted(view: PointMap, instance: Instance, covered: Mask, room_yaw: float) -> Box | None:
    cells, noun = resized_mask(instance.mask, view.depth_m.shape), instance.noun
    inner = eroded(cells & ~covered, 1) & ~view.at_edge
    if inner.sum() < _FEWEST_CELLS or noun.footprint_m is None:
        return None
    # Estimated depth rounds off an outline, which would be taken for a side.
    inner = core if (core := eroded(cells, 4) & inner).sum() > _FEWEST_CELLS else inner
    yaw = square_yaw(view.normals[inner])
    yaw = room_yaw if np.cos(4 * (yaw - room_yaw)) > np.cos(4 * _SQUARE_TO_ROOM) else yaw
    R_world_box = rot.about("y", yaw)
    eye = view.eye @ R_world_box

    def sample(mask: Mask) -> tuple[Array, Array, Array]:
        every = slice(None, None, mask.sum() // _RAYS + 1)
        return view.rays[mask][every] @ R_world_box, view.depth_m[mask][every], view.incidence[mask][every]

    inside, rim, outside = map(
        sample, (inner, cells & ~eroded(cells, 1), dilated(cells, 2) & ~dilated(cells, 1) & ~covered)
    )
    start = np.percentile(inside[0] * inside[1][:, None], [2, 98], axis=0)
    stands = noun.stands or start[0, 1] + eye[1] < _HIGHEST_FOOT_M
    is_cut_off = min(instance.box[0], 1 - instance.box[2]) < 0.02
    width_m, depth_m = noun.footprint_m
    least_m = np.array([width_m if is_cut_off else 0.6 * width_m, depth_m])
    least_m = least_m if np.ptp(start[:, 0]) > np.ptp(start[:, 2]) else least_m[::-1]
    for axis, more_m in zip((0, 2), (least_m - np.ptp(start, axis=0)[::2]).clip(0), strict=True):
        away = int(start[:, axis].mean() > 0)  # what was not seen of it is on its far side
        start[away, axis] += (2 * away - 1) * more_m
    start[0, 1] = -eye[1] if stands else start[0, 1]
    cell_m = np.linalg.norm(view.rays[0, 1] - view.rays[0, 0]) * np.median(inside[1])

    def misfit(corners: Float[Array, "2 3"]) -> Array:
        return (_crossings(corners, inside[0])[0] - inside[1]) * inside[2] / tolerance_m(inside[1])

    def residuals(values: Float[Array, "6"]) -> Array:
        corners = values.reshape(2, 3)
        (enters, leaves), (near, far) = _crossings(corners, rim[0]), _crossings(corners, outside[0])
        size_m = (corners[1] - corners[0])[::2]
        return np.concatenate(
            [
                misfit(corners),
                (enters - leaves).clip(0) * rim[2] / cell_m,  # the outline is not filled
                np.minimum(far - near, outside[1] - near).clip(0) * outside[2] / cell_m / 2,  # it hides more
                np.repeat((least_m - size_m).clip(0) / 0.04, 30),
                (size_m - least_m).clip(0) / 0.5,
                [np.ptp(corners[:, 1]) / 2, *[stands * (corners[0, 1] + eye[1]) / 0.02] * 10],
            ]
        )

    slack_m = 3 * tolerance_m(np.median(inside[1]))
    bounds = start.ravel() - slack_m, start.ravel() + slack_m
    corners = least_squares(residuals, start.ravel(), bounds=bounds, loss="soft_l1", max_nfev=40).x.reshape(
        2, 3
    )
    box = Box(yaw, (corners[0] + eye) * [1, not stands, 1], corners[1] + eye)
    enters, leaves = _crossings(corners, inside[0])
    fits = ((enters < leaves) & (np.abs(misfit(corners)) < (3 if noun.stands else 1.3))).mean() > 0.8
    sized = box.size_m.min() > 0.02 and 0.8 * noun.size_m[0] < box.size_m.max() < 1.2 * noun.size_m[1]
    return box if fits and sized else None


def fit_cuboids(
    view: PointMap, instances: Sequence[Instance], covered: Mask, room_yaw: float
) -> list[tuple[Instance, Box]]:
    """Those that one box explains, the surest first. `covered` marks the things in front of them."""
    found: list[tuple[Instance, Box]] = []
    for instance in instances:
        if instance.noun.footprint_m is None:
            continue
        shared = [
            (instance.mask & other.mask).sum() / min(instance.mask.sum(), other.mask.sum())
            for other, _ in found
        ]
        is_new = max(shared, default=0) < 0.3
        if instance.score > _LEAST_SCORE and is_new and (box := _fitted(view, instance, covered, room_yaw)):
            found.append((instance, box))
    return found


def with_cuboids(view: PointMap, cuboids: Sequence[tuple[Instance, Box]], covered: Mask) -> PointMap:
    """Their depth and normals replace the estimated ones, so that what is fitted later makes way for them."""
    depth_m, normals, own = view.depth_m.copy(), view.normals.copy(), np.zeros_like(view.floor)
    for instance, box in cuboids:
        box_m, quads = box.cast(view.eye, np.moveaxis(view.rays, -1, 0))
        cells = resized_mask(instance.mask, depth_m.shape) & np.isfinite(box_m) & ~covered
        depth_m[cells], normals[cells] = (
            box_m[cells],
            np.array([quad.normal for quad in box.quads])[quads[cells]],
        )
        own |= cells
    return replace(view, depth_m=depth_m, normals=normals, wall=view.wall & ~own, floor=view.floor & ~own)
