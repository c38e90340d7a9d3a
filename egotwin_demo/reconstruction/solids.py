"""Closed meshes for things that are not boxy, each textured from its own pixels of the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage
from scipy.spatial import Delaunay

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing
from egotwin_demo.reconstruction.box_fitting import grown
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.planes import square_yaw
from egotwin_demo.reconstruction.point_map import Mask, PointMap, Points, eroded, look_up, resized_mask
from egotwin_demo.reconstruction.texturing import (
    Material,
    commonest_colour,
    inpainted,
    material_of,
    project_photo,
)
from egotwin_demo.rooms import shapes
from egotwin_demo.rooms.shapes import block, pose
from egotwin_demo.scene.camera import pixel_centres, sampled
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.mesh import Mesh

_RINGS, _SIDES = 20, 16
_HEIGHT_FIELD_CELLS, _MOST_LEAN = 34, 0.9
_LYING_M = 0.03
_GREY = Material(np.full(3, 0.5))


def colour_of(photo: UInt8[Array, "height width 3"], mask: Mask) -> Float[Array, "3"]:
    return commonest_colour(cv2.resize(photo, mask.shape[::-1])[mask] / 255)


@dataclass(frozen=True, eq=False)
class Cutout:
    """One thing's pixels. `mask` is finer than the point map."""

    photo: UInt8[Array, "height width 3"]
    view: PointMap
    behind: DepthBuffer
    mask: Mask

    @property
    def cells(self) -> Mask:
        """The point map's cells that are surely the thing's."""
        whole = resized_mask(self.mask, self.view.depth_m.shape)
        if not whole.any():
            whole[tuple((np.argwhere(self.mask)[0] / self.mask.shape * whole.shape).astype(int))] = True
        inner = eroded(whole, 1)
        return inner if inner.sum() > 0.2 * whole.sum() else whole

    @property
    def colour(self) -> Float[Array, "3"]:
        return colour_of(self.photo, self.mask)

    @property
    def outline_uv(self) -> Float[Array, "2 2"]:
        """The top left and the bottom right of the mask."""
        left, top, width, height = cv2.boundingRect(self.mask.astype(np.uint8))
        return np.array([[left, top], [left + width, top + height]]) / self.mask.shape[::-1]

    @property
    def foot_uv(self) -> Float[Array, "2"]:
        rows, columns = np.nonzero(self.mask)
        lowest = rows >= rows.max() - 0.08 * np.ptp(rows)
        return np.array([columns[lowest].mean() + 0.5, rows.max() + 1]) / self.mask.shape[::-1]

    @property
    def depth_m(self) -> float:
        """Of the thing's near side, which is never behind the boxes."""
        cells = self.cells
        own_m = np.percentile(self.view.depth_m[cells], 40)
        return float(min(own_m, np.percentile(self.behind.depth_m[cells], 60) - 0.03))

    @property
    def size_m(self) -> Float[Array, "2"]:
        """Its width and height in the picture, at its depth."""
        (left, top), (right, bottom) = self.outline_uv
        u, v = (left + right) / 2, (top + bottom) / 2
        rays = self.view.rays_at(np.array([[[left, v], [right, v]], [[u, top], [u, bottom]]]))
        return np.linalg.norm(rays[:, 1] - rays[:, 0], axis=1) * self.depth_m

    @property
    def foot_depth_m(self) -> float | None:
        """Where its lowest point meets a level surface, if the estimated depth agrees."""
        support_m = float(sampled(self.behind.depth_m, self.foot_uv[None, None])[0, 0])
        rests = look_up(self.behind.faces_up, self.foot_uv) and self.foot_uv[1] < 0.99
        return support_m if rests and abs(np.log(support_m / self.depth_m)) < 0.25 else None

    def shows(self, points: Points, rim: int = 0) -> Bool[Array, "*batch"]:
        uv, _, in_frame = self.view.project(points)
        return in_frame & look_up(eroded(self.mask, rim) if rim else self.mask, uv)


def _grid_mesh(points: Float[Array, "rows columns 3"], uv: Array, texture: Array, shading: Array) -> Mesh:
    rows, columns, _ = points.shape
    firsts = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = (firsts + [[0, columns, columns + 1], [0, columns + 1, 1]]).reshape(-1, 3)
    colours = np.broadcast_to(shading[..., None], points.shape).reshape(-1, 3)
    return Mesh(points.reshape(-1, 3), faces, uv.reshape(-1, 2), colours, texture)


def _by_arc_length(points: Float[Array, "rows columns 3"]) -> tuple[Array, Float[Array, "2"]]:
    """Texture coordinates for a grid that give steep parts their share of texels, and the size in metres."""
    steps = [np.percentile(np.linalg.norm(np.diff(points, axis=a), axis=-1), 85, axis=1 - a) for a in (1, 0)]
    u, v = (np.append(0, np.cumsum(own + 1e-5)) for own in steps)
    return np.stack(np.meshgrid(u / u[-1], v / v[-1]), -1), np.array([u[-1], v[-1]])


def _interpolated(values: Float[Array, "rows columns 3"], knots: Array, uv: Array) -> Points:
    column = np.interp(uv[..., 0], knots[0, :, 0], np.arange(knots.shape[1])).astype(np.float32)
    row = np.interp(uv[..., 1], knots[:, 0, 1], np.arange(len(knots))).astype(np.float32)
    return cv2.remap(values.astype(np.float32), column, row, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def revolved(cutout: Cutout) -> Mesh | None:
    """The largest upright solid of revolution within the outline. Its back mirrors its front."""
    view, (width_m, height_m) = cutout.view, cutout.size_m
    foot = view.eye + view.rays_at(cutout.foot_uv) * (cutout.foot_depth_m or cutout.depth_m)
    away = rot.unit((foot - view.eye) * FLAT)
    turns = np.linspace(-np.pi, np.pi, _SIDES + 1)[:, None]
    ring = np.sin(turns) * np.cross(away, UP) - np.cos(turns) * away
    heights_m, radii_m = np.linspace(0, 1.5 * height_m, 2 * _RINGS), np.linspace(0, 0.7 * width_m, 24)

    def profile(base: Float[Array, "3"]) -> Float[Array, " heights"]:
        rings = base + heights_m[:, None, None, None] * UP + radii_m[:, None, None] * ring
        fits = cutout.shows(rings).mean(-1) > 0.85
        return (np.cumprod(fits[:, 1:], axis=1).sum(1) + 0.5 * fits[:, 0]) * radii_m[1]

    aside = np.cross(away, UP) * width_m
    bases = [foot + away * width_m * back + aside * side for back in (0, 0.2, 0.4) for side in (-0.1, 0, 0.1)]
    base = max(bases, key=lambda base: float((profile(base) ** 2).sum()))
    radii = profile(base)
    solid = np.flatnonzero(radii)
    if len(solid) < 3 or 2 * radii.max() < 0.55 * width_m:
        return None
    kept = np.linspace(solid[-1], solid[0], _RINGS)
    radii = ndimage.gaussian_filter1d(np.interp(kept, solid, radii[solid]), 0.7, mode="nearest")
    heights = np.append(kept[:-1], 0) * heights_m[1]
    radii, heights = np.pad(radii, 1), np.pad(heights, 1, mode="edge")
    points = base + heights[:, None, None] * UP + radii[:, None, None] * ring
    # The sides take their colour from a little nearer the middle, clear of the background.
    near_side = 0.85 * np.sin(turns) * np.cross(away, UP) - np.abs(np.cos(turns)) * away
    looked_up = base + heights[:, None, None] * UP + radii[:, None, None] * near_side
    uv, size_m = _by_arc_length(points)
    surface, is_seen = partial(_interpolated, looked_up, uv), partial(cutout.shows, rim=1)
    projection = project_photo(cutout.photo, view, surface, size_m, is_seen)
    texture = inpainted(projection, Material((material_of([projection]) or _GREY).colour), np.ones((2, 2)))
    return _grid_mesh(points, uv, texture, np.ones(points.shape[:2]))


def _footprint(cutout: Cutout, room_yaw: float, least_m: float) -> Box:
    view, cells = cutout.view, cutout.cells & ~cutout.view.at_edge
    cells = cells if cells.any() else cutout.cells
    yaw = square_yaw(view.normals[cells])
    upright = (np.abs(view.normals[cells, 1]) < 0.4).mean() > 0.15
    yaw = yaw if upright and np.cos(4 * (yaw - room_yaw)) < 0.3 else room_yaw
    low, high = np.percentile(view.points[cells] @ rot.about("y", yaw), [1, 99], axis=0)
    box = Box(yaw, low * [1, 0, 1], np.array([high[0], np.median(view.points[cells, 1]), high[2]]))
    for axis, sign in ((0, 1), (0, -1), (2, 1), (2, -1)):
        box = grown(box, axis, sign, max(least_m - box.size_m[axis], 0.12), view.is_hidden, 0.1)
    return box


def height_field(cutout: Cutout, room_yaw: float) -> Mesh:
    """A top that follows the depth, and sides down to the floor."""
    view, box = cutout.view, _footprint(cutout, room_yaw, 0.7)
    counts = np.maximum(box.size_m[::2] / box.size_m[::2].max() * _HEIGHT_FIELD_CELLS, 5).astype(int)
    own = view.points[cutout.cells] @ box.R_world_box
    cells = np.round((own - box.low)[:, ::2] / (box.size_m[::2] + 1e-6) * (counts - 1)).astype(int)
    tops = np.zeros(counts[::-1], np.float32)
    np.maximum.at(tops, tuple(cells.clip(0, counts - 1).T[::-1]), own[:, 1])
    # A side that leans a little would otherwise become a long slope.
    tops = np.where(tops > 0, cv2.dilate(tops, np.ones((2, 2))), 0)
    tops = fill_smoothly(np.dstack([tops] * 3), tops > 0)[..., 0]
    x, z = np.meshgrid(
        *(np.linspace(box.low[a], box.high[a], n) for a, n in zip((0, 2), counts, strict=True))
    )
    columns = np.stack([x, tops, z], -1)[:, :, None] * np.linspace([1, 0.1, 1], 1, 12) @ box.R_world_box.T
    solid = ~view.is_free(columns) | cutout.shows(columns)
    tops = ndimage.gaussian_filter(ndimage.median_filter(tops * solid.mean(-1), 3), 0.8, mode="nearest")

    points = np.pad(np.stack([x, tops, z], -1), ((3, 3), (3, 3), (0, 0)), mode="edge")
    for ring, share in ((2, 0.92), (1, 0.6), (0, 0.0)):  # a rounded edge, then straight down
        points[[ring, -1 - ring], :, 1] = share * points[[3, -4], :, 1]
        points[:, [ring, -1 - ring], 1] = share * points[:, [3, -4], 1]
    points[:3, :, 2] -= 0.03
    points[-3:, :, 2] += 0.03
    points[:, :3, 0] -= 0.03
    points[:, -3:, 0] += 0.03
    points = points @ box.R_world_box.T - 0.01 * UP
    normals = rot.unit(np.cross(*np.gradient(points, axis=(0, 1))))
    uv, size_m = _by_arc_length(points)

    def is_seen(at: Points) -> Bool[Array, "*batch"]:
        return cutout.shows(at, 3) & (view.clearance(at) > -1.6)

    projection = project_photo(cutout.photo, view, partial(_interpolated, points, uv), size_m, is_seen)
    even = np.stack(np.meshgrid(*[np.linspace(0, 1, 64)] * 2), -1)
    shading = 0.85 + 0.15 * _interpolated(normals, uv, even)[..., 1]
    texture = inpainted(projection, material_of([projection], 0.05) or _GREY, shading)
    return _grid_mesh(points, uv, texture, 0.7 + 0.3 * rot.ease(points[..., 1] / 0.15))


def _own_picture(cutout: Cutout, rectangle: Sequence[int]) -> UInt8[Array, "height width 3"]:
    """This part of the mask's grid from the photo, with the thing's own colours in place of all else."""
    (left, top, width, height), scale = (
        rectangle,
        np.array(cutout.photo.shape[1::-1]) / cutout.mask.shape[::-1],
    )
    (x0, y0), (x1, y1) = np.round(np.array([[left, top], [left + width, top + height]]) * scale).astype(int)
    picture = cutout.photo[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
    if (shrink := 512 / max(picture.shape)) < 1:
        picture = cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA)
    shown = np.pad(cutout.mask[top : top + height, left : left + width], 1).astype(np.uint8)
    inside = cv2.distanceTransform(shown, cv2.DIST_L2, 3)[1:-1, 1:-1]
    own = resized_mask(inside > min(2, inside.max() / 2), picture.shape)
    return np.where(own[..., None], picture, cv2.convertScaleAbs(fill_smoothly(picture, own)))


def boxed(cutout: Cutout) -> tuple[Mesh, ...]:
    """A box that lies or stands where the thing does. Faces towards the camera show the photo."""
    view, (width_m, height_m) = cutout.view, cutout.size_m
    foot = view.eye + view.rays_at(cutout.foot_uv) * (cutout.foot_depth_m or cutout.depth_m)
    hull = cv2.convexHull(cv2.findNonZero(cutout.mask.astype(np.uint8)))[:, 0] + 0.5
    rays, away = view.rays_at(hull / cutout.mask.shape[::-1]), rot.unit((foot - view.eye) * FLAT)
    fall = -rot.unit(foot - view.eye)[1]
    if fall > 0.2 and height_m < 1.3 * fall * width_m + _LYING_M:
        top = view.eye + rays * ((foot[1] + _LYING_M - view.eye[1]) / rays[:, 1].clip(max=-0.1))[:, None]
        (x, z), (across_m, along_m), degrees = cv2.minAreaRect(top[:, ::2].astype(np.float32))
        size, T_world_box = (across_m, _LYING_M, along_m), pose((x, foot[1], z), -np.radians(degrees))
    else:
        thickness_m = 0.55 * min(width_m, height_m)
        size = (0.92 * width_m, max(height_m - 0.8 * fall * thickness_m, _LYING_M), thickness_m)
        middle = view.rays_at(cutout.outline_uv.mean(0))
        front = view.eye + middle * ((foot - view.eye) @ away / (middle @ away))
        T_world_box = pose((front + away * thickness_m / 2) * FLAT + foot[1] * UP, bearing(-away))
    whole = block(size, shapes.Material(cutout.colour), bevel_m=0.003).transformed(T_world_box)
    a, b, c = whole.triangles.swapaxes(0, 1)
    faces_camera = (rot.unit(np.cross(b - a, c - a)) * rot.unit(view.eye - a)).sum(1) > 0.3
    corners, rectangle = cutout.outline_uv, cv2.boundingRect(cutout.mask.astype(np.uint8))
    uv = ((view.project(whole.vertices)[0] - corners[0]) / np.ptp(corners, axis=0)).clip(0, 1)
    shown = Mesh(
        whole.vertices, whole.faces, uv, np.ones_like(whole.colours), _own_picture(cutout, rectangle)
    )
    return shown.with_faces(whole.faces[faces_camera]), whole.with_faces(whole.faces[~faces_camera])


def inflated(cutout: Cutout, outline: Mask) -> Mesh | None:
    """The outline, blown up about the estimated depth. The back repeats the front."""
    view, mask = cutout.view, outline.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    crop = np.pad(mask[top : top + height, left : left + width], 1)
    inside = cv2.distanceTransform(crop, cv2.DIST_L2, 5)
    step = max(int(max(width, height) / 14), 2)
    contours = cv2.findContours(crop, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)[0]
    rims = [contour[:: max(step // 2, 1), 0] for contour in contours if len(contour) > 2 * step]
    core = np.argwhere(inside[::step, ::step] > 1.5)[:, ::-1] * step
    if not (rims and len(core)):
        return None
    pixels = np.concatenate([core, *rims])
    faces = Delaunay(pixels + np.random.default_rng(0).uniform(0, 1e-3, pixels.shape)).simplices[:, ::-1]
    faces = faces[crop[tuple(pixels[faces].mean(1).round().astype(int).T[::-1])] > 0]
    if not len(faces):
        return None
    uv = (pixels - 0.5 + [left, top]) / mask.shape[::-1]

    depth_m, size_m, cells = cutout.depth_m, cutout.size_m, cutout.cells
    # Estimated depth is too rough for a thing's own shape, but tells which way it leans.
    at = pixel_centres(*cells.shape[::-1])[cells]
    offsets = np.column_stack([at - at.mean(0), np.ones(len(at))])
    slope = np.linalg.lstsq(offsets, view.depth_m[cells])[0][:2]
    slope *= min(1, _MOST_LEAN * size_m.min() / (np.ptp(uv @ slope) + 1e-6))
    depths_m = depth_m + (uv - at.mean(0)) @ slope
    if foot_m := cutout.foot_depth_m:
        depths_m *= foot_m / (depth_m + (cutout.foot_uv - at.mean(0)) @ slope)
    pixel_m, reach = size_m[1] / height, inside.max()
    from_rim = inside[tuple(pixels.T[::-1])] * (np.arange(len(pixels)) < len(core))
    bulge_m = np.minimum(pixel_m * np.sqrt(from_rim * (2 * reach - from_rim)), 0.35)
    depths_m += 0.25 * bulge_m.max()
    depths_m *= min(1, np.percentile(look_up(cutout.behind.depth_m, uv) / depths_m, 15))
    front, back = (view.eye + view.rays_at(uv) * (depths_m + k * bulge_m)[:, None] for k in (-0.45, 0.8))

    texture = _own_picture(cutout, (left, top, width, height))
    return Mesh(
        np.concatenate([front, back]),
        np.concatenate([faces, faces[:, ::-1] + len(front)]),
        np.tile((pixels - 0.5) / [width, height], (2, 1)),
        np.ones((2 * len(front), 3)),
        texture,
    )
