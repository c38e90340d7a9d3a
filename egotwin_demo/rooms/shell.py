"""The floor, walls and ceiling of a box-shaped room, with doorways and baked light."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import textures
from egotwin_demo.rooms.floor_plan import Slot, Wall, box_walls
from egotwin_demo.rooms.groups import Group, made
from egotwin_demo.rooms.light_sources import LightSource, brightness, light_sources
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, box, grid_faces, moulding, moved
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import SceneObject

_SKIRTING_M, _CORNICE_M = 0.09, 0.05
_DOWN = np.array([0, -1.0, 0])
_SHADOWLESS = (
    "rug",
    "door",
    "door frame",
    "window",
    "curtain",
    "tiles",
    "light switch",
    "ceiling light",
    "picture",
)


class _Room(NamedTuple):
    corners: Float[Array, "2 3"]
    casters: Float[Array, "boxes 2 3"]
    lights: list[LightSource]


def room_shell(
    low: Point,
    high: Point,
    doorways: Sequence[Slot],
    furniture: Sequence[Group],
    palette: Palette,
    tiled: bool,
    cell_m: float,
) -> list[Group]:
    """Light is baked at points about `cell_m` apart. Each doorway's box cuts the wall that it touches."""
    casters = [_caster(group[0]) for group in furniture if group[0].name not in _SHADOWLESS]
    room = _Room(np.array([low, high], float), np.reshape(casters, (-1, 2, 3)), light_sources(furniture))
    stone = 0.25 * palette.floor + palette.lit(0.56)
    flooring = (
        Material(stone, textures.tiles()) if tiled else Material(palette.floor * 1.08, textures.boards())
    )
    paint = Material(palette.lit(0.9))
    xs, zs = (_stops(low[axis], high[axis], 1.6 * cell_m) for axis in (0, 2))
    ceiling = _baked(np.stack(np.broadcast_arrays(xs, high[1], zs[:, None]), -1), _DOWN, paint, room)
    groups = [
        [made("floor", _floor(flooring, (1.2, 1.2 if tiled else 0.6), room, cell_m))],
        [made("ceiling", [ceiling])],
    ]
    for number, wall in enumerate(box_walls(low, high)):
        material = Material(palette.wall * (1.02, 0.98, 1.0, 0.96)[number], textures.plaster())
        groups.append([made("wall", _wall(wall, doorways, material, Material(palette.trim), room, cell_m))])
    return groups


def _caster(piece: SceneObject) -> Float[Array, "2 3"]:
    """The box that shades its surroundings. Only the foot of a lamp or a plant is solid enough to."""
    if piece.name not in ("lamp", "plant"):
        return piece.bounds
    foot = piece.centre * [1, 0, 1] + piece.bounds[0] * [0, 1, 0]
    return foot + np.array([[-0.06, 0, -0.06], [0.06, 0.1, 0.06]])


def jambs(width_m: float, height_m: float, depth_m: float, palette: Palette) -> list[Mesh]:
    """The sides, top and threshold of a doorway that runs from z = 0 back through a wall."""
    profile = [(0, 0, 0.9), (0, -depth_m, 0.9)]
    return [moulding((-width_m / 2, 0), (width_m / 2, height_m), profile, Material(palette.trim), False)]


def wall_spans(wall: Wall, doorways: Sequence[Slot], height_m: float) -> list[tuple[float, float, float]]:
    """The left, right and bottom of each part of a wall that is beside or above its doorways."""
    T_wall_world = np.linalg.inv(wall.pose(0))
    holes = sorted(
        (at[0] - slot.size[0] / 2, at[0] + slot.size[0] / 2, slot.size[1])
        for slot in doorways
        if abs((at := T_wall_world @ slot.T_world_piece[:, 3])[2]) < 0.15
    )
    spans, start = [], 0.0
    for left, right, top in holes:
        spans += [(start, left, 0.0), (left, right, top)]
        start = right
    spans = [(max(a, 0), min(b, wall.length_m), y) for a, b, y in (*spans, (start, wall.length_m, 0.0))]
    return [
        (left, right, bottom) for left, right, bottom in spans if right - left > 1e-4 and bottom < height_m
    ]


def _stops(start: float, end: float, cell_m: float) -> Float[Array, " stops"]:
    """Evenly spaced, and closer at both ends, where the light changes fastest."""
    edge = min(0.12, (end - start) / 4)
    return np.array([start, *np.linspace(start + edge, end - edge, 2 + int((end - start) / cell_m)), end])


def _baked(
    points: Float[Array, "rows columns 3"], normal: Float[Array, "3"], material: Material, room: _Room
) -> Mesh:
    """A grid that is brighter near windows and lamps, and darker near the room's edges and near furniture."""
    flat, (low, high), boxes = points.reshape(-1, 3), room.corners, room.casters
    to_edges = np.delete(np.minimum(flat - low, high - flat), np.abs(normal).argmax(), 1)
    shade = (1 - 0.13 * np.exp(-to_edges / 0.14) - 0.07 * np.exp(-to_edges / 0.8)).prod(1) * 1.04
    outside = np.maximum(boxes[:, 0] - flat[:, None], flat[:, None] - boxes[:, 1]).clip(0)
    nearness = np.exp(-np.linalg.norm(outside, axis=-1) / 0.16).max(1, initial=0)
    colours = material.colour * (shade * (1 - 0.42 * nearness))[:, None]
    colours = colours * brightness(flat, normal, room.lights)
    return Mesh(
        flat,
        grid_faces(*points.shape[:2]),
        np.full((len(flat), 2), 0.5),
        colours.clip(0, 1),
        material.texture,
    )


def _floor(material: Material, tile_m: tuple[float, float], room: _Room, cell_m: float) -> list[Mesh]:
    """One patch for each repeat of the texture."""
    meshes, (low, high) = [], room.corners
    for x in np.arange(low[0], high[0] - 1e-6, tile_m[0]):
        for z in np.arange(low[2], high[2] - 1e-6, tile_m[1]):
            extent = np.minimum(tile_m, high[::2] - [x, z])
            xs, zs = (np.linspace(0, side, 1 + int(np.ceil(side / cell_m))) for side in extent)
            points = np.stack(np.broadcast_arrays(x + xs, 0, z + zs[::-1, None]), -1)
            mesh = _baked(points, -_DOWN, material, room)
            mesh.uv[:] = ((mesh.vertices[:, ::2] - [x, z]) / tile_m).clip(0, 1)
            meshes.append(mesh)
    return meshes


def _wall(
    wall: Wall,
    doorways: Sequence[Slot],
    paint: Material,
    trim: Material,
    room: _Room,
    cell_m: float,
) -> list[Mesh]:
    T_world_wall, height = wall.pose(0), room.corners[1, 1]
    meshes, spans = [], wall_spans(wall, doorways, height)
    xs = _stops(0, wall.length_m, 1.4 * cell_m)
    ys = np.union1d(_stops(0, height, 1.4 * cell_m), [bottom for _, _, bottom in spans])
    for left, right, bottom in spans:
        across = np.array([left, *xs[(xs > left) & (xs < right)], right])
        points = np.stack(np.broadcast_arrays(across, ys[ys >= bottom, None], 0), -1)
        world = points @ T_world_wall[:3, :3].T + T_world_wall[:3, 3]
        meshes.append(face := _baked(world, T_world_wall[:3, 2], paint, room))
        face.uv[:] = points[..., :2].reshape(-1, 2) / [wall.length_m, height]
        if not bottom:
            meshes += moved(
                [box((left, 0, 0), (right, _SKIRTING_M, 0.014), trim.times(0.92))], wall.start, wall.yaw
            )
    cornice = box((0, height - _CORNICE_M, 0), (wall.length_m, height, 0.02), trim.times(0.93))
    return meshes + moved([cornice], wall.start, wall.yaw)
