"""Boxes, cushions, lathed shapes and mouldings, with light from above and in front baked in."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import ConvexHull

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.rooms import textures
from egotwin_demo.rooms.palette import Colour
from egotwin_demo.scene.mesh import Mesh

Point = Sequence[float] | Float[Array, "3"]
Points = Float[Array, "*grid 3"]
# An ambient cube: the brightness of faces that look along +X, +Y, +Z, and along -X, -Y, -Z.
_TOWARDS, _AWAY = np.array([0.84, 1.04, 0.95]), np.array([0.76, 0.56, 0.82])
_HIGHLIGHT = rot.unit(np.array([0.45, 0.4, 0.8]))


class Material(NamedTuple):
    colour: Colour
    texture: textures.Texture = textures.plain()
    span_m: float = 0.0  # what the texture covers on a small shape; it stretches over a larger one
    gloss: float = 0.0

    def times(self, factor: float) -> "Material":
        return self._replace(colour=self.colour * factor)


def wooden(colour: Colour) -> Material:
    return Material(colour * 1.08, textures.wood(), 0.45)


def cloth(colour: Colour) -> Material:
    return Material(colour * 1.07, textures.fabric(), 0.35)


def lit(
    vertices: Points, faces: Array, normals: Points, uv: Array, material: Material, shade: Array | float = 1.0
) -> Mesh:
    """A mesh whose colours are the material's under the baked light, times `shade`."""
    normals = normals.reshape(-1, 3)
    brightness = (normals**2 * np.where(normals > 0, _TOWARDS, _AWAY)).sum(1) * np.ravel(shade)
    colours = material.colour * brightness[:, None]
    if material.gloss:
        colours += 0.3 * material.gloss * np.abs(normals @ _HIGHLIGHT)[:, None] ** 10
    return Mesh(vertices.reshape(-1, 3), faces, uv.reshape(-1, 2), colours.clip(0, 1), material.texture)


@cache
def grid_faces(rows: int, columns: int) -> Int[Array, "faces 3"]:
    """They face along the cross product of the direction of rising columns and that of rising rows."""
    a = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).ravel()
    return np.concatenate(
        [np.stack([a, a + 1, a + columns + 1], 1), np.stack([a, a + columns + 1, a + columns], 1)]
    )


def _box_uv(offsets: Points, size: Array, material: Material, low: Array) -> Array:
    """One oblique projection for all faces, with u along the longest side, at a place set by `low`."""
    c, b, a = np.argsort(size)
    extent = size[[a, b]] + size[c]
    span = np.maximum(extent, material.span_m)
    return (offsets[:, [a, b]] + offsets[:, [c]] + (span - extent) * (low @ [37.1, 53.7, 19.3] % 1)) / span


@cache
def _box_template(bevelled: bool) -> tuple[Array, Array, Array]:
    """Each corner's signs once for each of its three faces, that face's normal, and the triangles."""
    signs = np.repeat(np.array(list(product((-1.0, 1.0), repeat=3))), 3, 0)
    normals = signs * np.tile(np.eye(3), (8, 1))
    points = signs + 0.2 * normals
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    outwards = (np.cross(b - a, c - a) * a).sum(1) > 0
    faces = np.where(outwards[:, None], hull.simplices, hull.simplices[:, ::-1]).astype(int)
    return signs, normals, faces if bevelled else faces[np.abs(hull.equations[:, :3]).max(1) > 0.99]


def box(low: Point, high: Point, material: Material, bevel_m: float = 0.0) -> Mesh:
    """12 triangles, or 44 with a bevel. It darkens a little towards its bottom and its back."""
    corner, size = np.minimum(low, high), np.abs(np.subtract(high, low))
    signs, normals, faces = _box_template(bevel_m > 0)
    offsets = size / 2 * (1 + signs) - min(bevel_m, size.min() / 2.01) * (signs - normals)
    shade = 1 + (signs - 1) @ (np.minimum(size, 0.5) * [0, 0.11, 0.11])
    return lit(corner + offsets, faces, normals, _box_uv(offsets, size, material, corner), material, shade)


def block(size: Point, material: Material, at: Point = (0, 0, 0), bevel_m: float = 0.0) -> Mesh:
    """A box with the middle of its bottom face `at` a point."""
    low = np.subtract(at, np.multiply(size, (0.5, 0, 0.5)))
    return box(low, low + size, material, bevel_m)


@cache
def _cube_grid() -> tuple[Array, Array]:
    """Five by five points on each face of a cube, as steps from -2 to 2, and their triangles."""
    across, up = np.meshgrid(np.arange(-2, 3), np.arange(-2, 3))
    front = np.stack([across, up, np.full_like(up, 2)], -1).reshape(-1, 3)
    sides = [np.roll(front * flip, axis, 1) for axis in range(3) for flip in ([1, 1, 1], [-1, 1, -1])]
    return np.concatenate(sides), np.concatenate([grid_faces(5, 5) + 25 * side for side in range(6)])


def cushion(low: Point, high: Point, material: Material, radius_m: float = 0.04) -> Mesh:
    """A box with round edges and slightly domed faces, darker at the edges, where it meets its neighbours."""
    corner, size = np.minimum(low, high), np.abs(np.subtract(high, low))
    steps, faces = _cube_grid()
    radius = min(radius_m, size.min() / 2.2)
    outwards = rot.unit(np.trunc(steps / 2))
    dome = 0.7 + 0.15 * (steps == 0).sum(1, keepdims=True)
    offsets = size / 2 + np.sign(steps) * (size / 2 - radius) + outwards * radius * dome
    shade = 0.88 + 0.065 * (steps == 0).sum(1) - 0.12 * (steps[:, 1] < 0) * min(1, size[1] / 0.2)
    normals = rot.unit(outwards + 0.12 * steps)
    return lit(corner + offsets, faces, normals, _box_uv(offsets, size, material, corner), material, shade)


def sheet(points: Float[Array, "rows columns 3"], material: Material, shade: Array | float = 1.0) -> Mesh:
    """A smooth surface. Seen from the front, columns run to the right and rows upwards."""
    rows, columns = points.shape[:2]
    normals = rot.unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    u, v = (
        np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
        for line in (points[rows // 2], points[:, columns // 2])
    )
    uv = np.stack(np.meshgrid(u / max(u[-1], material.span_m), 1 - v / max(v[-1], material.span_m)), -1)
    return lit(points, grid_faces(rows, columns), normals, uv, material, shade)


def panel(corner: Point, across: Point, up: Point, material: Material, shade: Array | float = 1.0) -> Mesh:
    """A parallelogram that faces along `across` x `up`. `shade` may give each of its corners a value."""
    points = np.array([[corner, np.add(corner, across)]])
    normals = np.tile(rot.unit(np.cross(across, up)), (4, 1))
    uv = np.array([[0, 1], [1, 1], [0, 0], [1, 0.0]])
    return lit(np.concatenate([points, points + up]), grid_faces(2, 2), normals, uv, material, shade)


def lathe(
    profile: Sequence[tuple[float, float]], material: Material, sides: int = 10, shade: Point | float = 1.0
) -> Mesh:
    """(radius, height) points, rising on the outside, turned about Y. `shade` may give each a value."""
    line = np.array(profile, float)
    tangents = rot.unit(np.diff(line, axis=0))
    tangents = rot.unit(np.concatenate([tangents[:1], tangents[:-1] + tangents[1:], tangents[-1:]]))
    turn = np.linspace(-np.pi, np.pi, sides + 1)
    ring = np.stack([np.sin(turn), 0 * turn, np.cos(turn)], -1)
    points, normals = (
        out[:, None, None] * ring + up[:, None, None] * [0, 1, 0]
        for out, up in (line.T, (tangents[:, 1], -tangents[:, 0]))
    )
    uv = np.stack(np.meshgrid(turn / (2 * np.pi) + 0.5, np.linspace(1, 0, len(line))), -1)
    faces = grid_faces(len(line), sides + 1)
    faces = faces[(line[faces // (sides + 1), 0] == 0).sum(1) < 2]
    return lit(points, faces, normals, uv, material, (np.ones(len(line)) * shade).repeat(sides + 1))


def tube(path: Sequence[Point], radii_m: Point | float, material: Material, sides: int = 6) -> Mesh:
    """An open-ended tube along a path that lies in one plane."""
    line = np.array(path, float)
    tangents = rot.unit(np.gradient(line, axis=0))
    side = np.linalg.svd(line - line[0])[2][-1]
    turn = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    normals = np.cos(turn) * side + np.sin(turn) * np.cross(tangents, side)[:, None]
    points = line[:, None] + normals * np.reshape(radii_m, (-1, 1, 1))
    uv = np.stack(np.meshgrid(np.linspace(0, 0.3, sides + 1), np.linspace(0, 1, len(line)))[::-1], -1)
    return lit(points, grid_faces(len(line), sides + 1), normals, uv, material)


def moulding(
    low: Point,
    high: Point,
    profile: Sequence[tuple[float, float, float]],
    material: Material,
    filled: bool = True,
) -> Mesh:
    """Nested rectangles in the XY plane, facing +Z. Each step of `profile` is an inset, a z and a shade."""
    inset, z, shades = np.array(profile, float).T
    corners = np.array([[low[0], low[1]], [high[0], low[1]], [high[0], high[1]], [low[0], high[1]]])
    xy = corners + inset[:, None, None] * [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    rings = np.concatenate([xy, z[:, None, None].repeat(4, 1)], -1)
    after = rings[:, [1, 2, 3, 0]]
    quads = np.stack([rings[:-1], after[:-1], rings[1:], after[1:]], 2).reshape(-1, 4, 3)
    shade = np.stack([shades[:-1], shades[:-1], shades[1:], shades[1:]], 1).repeat(4, 0)
    if filled:
        quads, shade = np.concatenate([quads, rings[-1:, [0, 1, 3, 2]]]), np.append(shade, [shades[-1]] * 4)
    normals = rot.unit(np.cross(quads[:, 1] - quads[:, 0], quads[:, 2] - quads[:, 0])).repeat(4, 0)
    faces = (grid_faces(2, 2) + 4 * np.arange(len(quads))[:, None, None]).reshape(-1, 3)
    points = quads.reshape(-1, 3)
    corner = points.min(0)
    uv = _box_uv(points - corner, points.max(0) - corner, material, corner)
    return lit(points, faces, normals, uv, material, shade)


def pose(at: Point = (0, 0, 0), yaw: float = 0.0, pitch: float = 0.0) -> Float[Array, "4 4"]:
    """Pitches about X, turns about Y and then shifts."""
    c, s, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    return np.array(
        [[c, s * sp, s * cp, at[0]], [0, cp, -sp, at[1]], [-s, c * sp, c * cp, at[2]], [0, 0, 0, 1]]
    )


def moved(meshes: Sequence[Mesh], at: Point = (0, 0, 0), yaw: float = 0.0, pitch: float = 0.0) -> list[Mesh]:
    T_new_old = pose(at, yaw, pitch)
    return [mesh.transformed(T_new_old) for mesh in meshes]


def two_sided(mesh: Mesh) -> Mesh:
    return replace(mesh, faces=np.concatenate([mesh.faces, mesh.faces[:, ::-1]]))


def shaded(mesh: Mesh, factors: Float[Array, " vertices"] | float) -> Mesh:
    return replace(mesh, colours=(mesh.colours * np.reshape(factors, (-1, 1))).clip(0, 1))


def glowing(mesh: Mesh, colour: Colour) -> Mesh:
    """The mesh in one colour, whichever way it faces."""
    return replace(mesh, colours=np.ones_like(mesh.colours) * colour.clip(0, 1))
