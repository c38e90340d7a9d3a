"""The geometry of a 360° panorama, joined from ordinary views cut out of it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from scipy.sparse.csgraph import connected_components

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.scene.camera import Lens, PanoramaLens, sampled
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.parsed import Parsed, level_yaw, turned

Picture = UInt8[Array, "height width 3"]
View = tuple[Float[Array, "3 3"], Picture]
USUAL_VIEW_DEGREES = 75
_CUT = Lens.from_fov(100)
_YAWS = np.radians(np.arange(0, 360, 60))
_PITCH = np.radians(-8)
_COLUMNS, _ROWS = 512, 256


def _seen_at(
    R_panorama_view: Float[Array, "3 3"], lens: Lens, width: int, height: int
) -> Float[Array, "height width 2"]:
    return PanoramaLens(1, 1).project((lens.rays(width, height) @ R_panorama_view.T).astype(np.float32))


def view_of(
    panorama: Picture, R_panorama_view: Float[Array, "3 3"], lens: Lens, width: int, height: int
) -> Picture:
    return sampled(panorama, _seen_at(R_panorama_view, lens, width, height), cv2.BORDER_WRAP)


def views_round(panorama: Picture) -> list[View]:
    side = int(np.clip(panorama.shape[1] // 3, 448, 1024))
    R_level_view = rot.about("x", _PITCH)
    uv = _seen_at(R_level_view, _CUT, side, side)
    # A turn to the side only slides the view along the panorama.
    return [
        (
            rot.about("y", yaw) @ R_level_view,
            sampled(panorama, uv - np.array([yaw / (2 * np.pi), 0], np.float32), cv2.BORDER_WRAP),
        )
        for yaw in _YAWS
    ]


def panorama_geometry(
    views: list[View],
    view_degrees: float | None,
    estimate: Callable[[Picture, Lens, Float[Array, "3"]], Geometry],
) -> Geometry:
    """The panorama is taken to be level, as cameras and stitchers save them."""
    parts = [estimate(picture, _CUT, R_panorama_view[1]) for R_panorama_view, picture in views]
    return joined_geometry([R_panorama_view for R_panorama_view, _ in views], parts, view_degrees)


def joined_geometry(
    Rs_panorama_view: list[Float[Array, "3 3"]],
    parts: list[Geometry],
    view_degrees: float | None = None,
    is_partial: bool = False,
) -> Geometry:
    """If `is_partial`, each view counts right up to its edge, and what none reaches is marked as not seen."""
    lens = PanoramaLens.from_fov(view_degrees or USUAL_VIEW_DEGREES)
    rays = lens.rays(_COLUMNS, _ROWS)
    in_views = np.array([rays @ R_panorama_view for R_panorama_view in Rs_panorama_view])
    uvs = np.array([part.lens.project(own) for part, own in zip(parts, in_views, strict=True)])
    weight = np.prod(rot.ease(1 - np.abs(2 * uvs - 1)), axis=-1)
    total = weight.sum(0) + 1e-9

    def spread(maps: list[Any]) -> Float[Array, "views rows columns *channels"]:
        return np.array([sampled(values, uv) for values, uv in zip(maps, uvs, strict=True)])

    logs = spread([np.log(part.depth) for part in parts]) - np.log(np.maximum(-in_views[..., 2], 1e-3))
    floors = spread([part.floor for part in parts])
    log_distance = (weight * _agreeing(logs, weight, floors, rays)).sum(0) / total

    # No view reaches the poles. Underfoot is floor, and overhead goes on at the height of its rim.
    unseen, log_rise = 1 - rot.ease(total / (1e-6 if is_partial else 0.03)), np.log(np.abs(rays[..., 1]))
    rim = (1 - unseen) * rot.ease((rays[..., 1] - 0.35) / 0.25)
    overhead = fill_smoothly((log_distance + log_rise)[..., None].repeat(3, -1), rim)[..., 0]
    zenith = rot.ease((rays[..., 1] - 0.7) / 0.25)
    overhead += zenith * (np.average(overhead, weights=rim + 1e-9) - overhead)
    below = rays[..., 1] < 0
    log_distance += unseen * (np.where(below, 0, overhead) - log_rise - log_distance)

    def joined(maps: Float[Array, "views rows columns"], at_poles: Array | float) -> Array:
        return ((1 - unseen) * (weight * maps).sum(0) / total + unseen * at_poles).astype(np.float32)

    geometry = Geometry(np.exp(log_distance).astype(np.float32), joined(floors, below), UP, lens)
    geometry = replace(geometry, seen=unseen == 0) if is_partial else geometry
    if not all(part.parsed for part in parts):
        return geometry
    views = [(part.parsed, R) for part, R in zip(parts, Rs_panorama_view, strict=True) if part.parsed]
    parsed = _joined_parsing(views, uvs, weight)
    is_pole = unseen > 0.5
    parsed.labels[is_pole] = np.where(below, Label.FLOOR, Label.CEILING)[is_pole]
    parsed.normals[is_pole], parsed.pieces[is_pole] = np.where(below[..., None], UP, -UP)[is_pole], 0
    return replace(geometry, parsed=parsed)


def _joined_parsing(views: list[tuple[Parsed, Float[Array, "3 3"]]], uvs: Array, weights: Array) -> Parsed:
    """Each pixel is from the view that sees it best. Pieces that two views mostly share are one."""
    firsts = np.cumsum([0, *(parsed.pieces.max() for parsed, _ in views)])
    maps = [
        [
            sampled(own.astype(np.float32), uv, interpolation=cv2.INTER_NEAREST)
            for own in (
                parsed.labels,
                (parsed.pieces + first) * (parsed.pieces > 0),
                turned(parsed.votes, level_yaw(R_panorama_view)),
                parsed.normals @ R_panorama_view.T,
            )
        ]
        for (parsed, R_panorama_view), uv, first in zip(views, uvs, firsts, strict=False)
    ]
    labels, pieces, votes, normals = map(np.array, zip(*maps, strict=True))
    pieces, is_same = pieces.astype(int), np.zeros((firsts[-1] + 1,) * 2, bool)
    for a, b in combinations(range(len(views)), 2):
        both, shared = np.minimum(weights[a], weights[b]) > 0, np.zeros(is_same.shape)
        np.add.at(shared, (pieces[a][both], pieces[b][both]), 1)
        is_same[1:, 1:] |= (3 * shared > shared.sum(0) + shared.sum(1)[:, None])[1:, 1:]
    best = weights.argmax(0), *np.indices(weights.shape[1:])
    height_m = float(np.median([parsed.camera_height_m for parsed, _ in views]))
    numbers = connected_components(is_same, directed=False)[1][pieces[best]]
    return Parsed(labels[best].astype(int), numbers, votes[best], normals[best], height_m)


def _agreeing(logs: Array, weights: Array, floors: Array, rays: Array) -> Float[Array, "views rows columns"]:
    """Each view's log distances, scaled to agree with its neighbours and to put its floor at one height."""
    count, rows, values = len(logs), [], []
    for view in range(count):
        own = np.eye(count)[view]
        for other in range(view):
            if (overlap := np.minimum(weights[view], weights[other])).max() > 0.02:
                rows.append(own - np.eye(count)[other])
                values.append(np.median((logs[other] - logs[view])[overlap > min(0.1, overlap.max() / 2)]))
        rows.append(0.1 * own)
        values.append(0)
        on_floor = (floors[view] > 0.7) & (weights[view] > 0.05) & (rays[..., 1] < -0.12)
        if on_floor.sum() > 200:
            rows.append(0.5 * own)
            values.append(0.5 * np.median(-np.log(-rays[on_floor, 1]) - logs[view][on_floor]))
    return logs + np.linalg.lstsq(np.array(rows), np.array(values))[0][:, None, None]
