"""Divides a point map into level and upright planes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, eroded, tolerance_m

FEWEST_PIXELS = 70
_SQUARE_TO_ROOM = np.radians(20)
_FEWEST_ASKEW_PIXELS, _SHORTEST_BORDER = 350, 12


class Plane(NamedTuple):
    """In the frame `rot.about("y", yaw)` it faces along `axis`, +Y or +Z, and lies at `offset_m` on it."""

    yaw: float
    axis: int
    offset_m: float
    pixels: Mask


def square_yaw(normals: Float[Array, "points 3"]) -> float:
    """The yaw of a box with these faces. Four times their bearings agree, since they meet at right angles."""
    return float(np.angle(np.exp(4j * bearing(normals[np.abs(normals[:, 1]) < 0.4])).sum())) / 4


def room_yaw(view: PointMap, along_wall_in_camera: Float[Array, "3"] | None) -> float:
    """Straight edges tell it best, unless the normals show that they are those of diagonal tiles."""
    by_normals = square_yaw(view.normals[~view.at_edge & ~view.ceiling])
    if along_wall_in_camera is None:
        return by_normals
    along_wall = view.T_world_camera[:3, :3] @ along_wall_in_camera
    by_edges = square_yaw(rot.unit(along_wall * [1, 0, 1])[None])
    return by_edges if np.cos(4 * (by_edges - by_normals)) > -0.3 else by_normals


def _regions(mask: Mask) -> Iterator[Mask]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    return (labels == label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] >= FEWEST_PIXELS)


def _parallel_planes(view: PointMap, mask: Mask, yaw: float, axis: int) -> Iterator[Plane]:
    """Each connected region gives the plane at its commonest offset, and what is left is divided again."""
    normal = rot.about("y", yaw)[:, axis]
    offsets_m, regions = view.points @ normal, list(_regions(mask))
    while regions:
        region = regions.pop()
        own_m, slack_m = offsets_m[region], 1.3 * tolerance_m(view.depth_m[region])
        step_m = float(np.median(slack_m)) / 4
        votes = ndimage.gaussian_filter1d(np.bincount(((own_m - own_m.min()) / step_m).astype(int)) * 1.0, 2)
        near = np.abs(own_m - own_m.min() - (votes.argmax() + 0.5) * step_m) < slack_m
        if near.sum() < FEWEST_PIXELS:
            continue
        inliers = np.zeros_like(region)
        inliers[region] = near
        for pixels in _regions(inliers):
            offset_m = float(np.median(offsets_m[pixels]))
            if view.eye @ normal - offset_m > 0.08 * np.median(view.depth_m[pixels]):
                yield Plane(yaw, axis, offset_m, pixels)
        regions += _regions(region & ~inliers)


def _merged(view: PointMap, planes: list[Plane]) -> list[Plane]:
    """Estimated depth bends a flat surface. Parallel planes that meet with no step in depth are one."""
    merged: list[Plane] = []
    for plane in sorted(planes, key=lambda plane: -plane.pixels.sum()):
        normal, beside = rot.about("y", plane.yaw)[:, plane.axis], dilated(plane.pixels, 2)
        slack_m = tolerance_m(np.median(view.depth_m[plane.pixels]))
        for index, other in enumerate(merged):
            is_alike = other[:2] == plane[:2]
            if not (is_alike and (border := beside & other.pixels).sum() > _SHORTEST_BORDER):
                continue
            sides = (border, dilated(border, 2) & plane.pixels)
            step_m = np.ptp([np.median(view.points[side] @ normal) for side in sides])
            if step_m < 0.6 * slack_m and abs(other.offset_m - plane.offset_m) < 3.5 * slack_m:
                merged[index] = other._replace(pixels=other.pixels | plane.pixels)
                break
        else:
            merged.append(plane)
    return merged


def flattened(view: PointMap, planes: list[Plane]) -> PointMap:
    """With each plane's pixels moved onto it."""
    depth_m = view.depth_m.copy()
    for plane in planes:
        normal = rot.about("y", plane.yaw)[:, plane.axis]
        on_plane_m = (plane.offset_m - view.eye @ normal) / np.minimum(
            view.rays[plane.pixels] @ normal, -1e-3
        )
        depth_m[plane.pixels] = on_plane_m.clip(*np.multiply.outer([0.7, 1.4], depth_m[plane.pixels]))
    return replace(view, depth_m=depth_m)


def find_planes(view: PointMap, usable: Mask, yaw: float) -> list[Plane]:
    """Upright planes first, then level ones, and the largest first within each."""
    usable = usable & ~view.floor & ~view.ceiling & ~view.at_edge
    upright, bearings = usable & (np.abs(view.normals[..., 1]) < 0.55), bearing(view.normals)
    askew = upright & (np.cos(4 * (bearings - yaw)) < np.cos(4 * _SQUARE_TO_ROOM))
    facing = [
        (own, upright & (np.cos(bearings - own) > np.cos(_SQUARE_TO_ROOM)))
        for own in yaw + np.arange(4) * np.pi / 2
    ]
    for region in _regions(eroded(askew, 2)):
        if region.sum() > _FEWEST_ASKEW_PIXELS:
            own = float(bearing(view.normals[region].mean(0)))
            alike = upright & (np.cos(bearings - own) > np.cos(_SQUARE_TO_ROOM))
            pixels = ndimage.binary_propagation(region & alike, mask=alike & dilated(region, 12))
            facing = [(other, mask & ~pixels) for other, mask in facing] + [(own, pixels)]
    planes = list(_parallel_planes(view, usable & (view.normals[..., 1] > 0.8), yaw, 1))
    for own, mask in facing:
        planes += _parallel_planes(view, mask, own, 2)
    # Depth is least sure at the photo's edge, where a scrap of a plane would grow into a whole box.
    rim = np.pad(np.zeros(np.subtract(usable.shape, 8), bool), 4, constant_values=True)
    planes = [
        plane
        for plane in _merged(view, planes)
        if plane.pixels.sum() > _FEWEST_ASKEW_PIXELS or not (plane.pixels & rim).any()
    ]
    return sorted(planes, key=lambda plane: (-plane.axis, -plane.pixels.sum()))
