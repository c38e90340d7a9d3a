"""Makes up what the photo did not see: the rest of the furniture, and what is behind each door."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP, bearing
from egotwin_demo.reconstruction.box_fitting import grown
from egotwin_demo.reconstruction.boxes import Box, distance_to_boxes
from egotwin_demo.reconstruction.fronts import OPENING
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.point_map import PointMap, Points
from egotwin_demo.reconstruction.regions import Region
from egotwin_demo.reconstruction.texturing import commonest_colour
from egotwin_demo.rooms.contents import lining
from egotwin_demo.rooms.floor_plan import Wall
from egotwin_demo.rooms.groups import Group, made
from egotwin_demo.rooms.interiors import interior, next_room
from egotwin_demo.rooms.layout import furnish
from egotwin_demo.rooms.palette import Palette, random_palette
from egotwin_demo.rooms.shapes import Material
from egotwin_demo.scene.objects import SceneObject

_CLUES = {
    "kitchen": ("fridge", "stove", "sink", "microwave", "counter"),
    "bedroom": ("bed", "nightstand", "wardrobe", "pillow"),
    "living-room": ("sofa", "armchair", "tv"),
    "office": ("desk", "laptop", "bookcase"),
    "dining-room": ("table", "chair", "stool"),
}
_ONE_TO_A_ROOM = ("bed", "fridge", "stove", "sink", "sofa", "tv", "desk")
_WALL_STEP_M = 0.1
_DOORWAY_M, _SILL_M = 0.16, 0.004
_ELBOW_ROOM_M = 0.75


class Inside(NamedTuple):
    """What is behind a front, and the cavities to cut for it."""

    groups: list[Group]
    cavities: list[Box]
    walls: tuple[Box, ...] = ()  # round a room, as it is seen from outside

    def joined(self, other: "Inside") -> "Inside":
        return Inside(self.groups + other.groups, self.cavities + other.cavities, self.walls + other.walls)


def white_of(photo: UInt8[Array, "height width 3"]) -> Float[Array, "3"]:
    """How white appears in the photo: the tint of its brighter parts, at their brightness."""
    colours = cv2.resize(photo, (48, 48), interpolation=cv2.INTER_AREA).reshape(-1, 3) / 255
    order = np.argsort(colours.mean(1))
    bright = colours[order[len(order) * 7 // 10 : len(order) * 97 // 100]].mean(0) + 0.02
    return ((bright / bright.max()) ** 0.75 * np.clip(1.12 * bright.max(), 0.45, 1)).clip(0, 1)


def palette_of(
    photo: UInt8[Array, "height width 3"], wall: Float[Array, "3"], floor: Float[Array, "3"], rng: Random
) -> Palette:
    """The photo's own wood and strongest colour where it has them, and otherwise usual ones in its light."""
    white, usual = white_of(photo), random_palette(rng)
    colours = cv2.resize(photo, (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor((colours / white).astype(np.float32), cv2.COLOR_RGB2HSV).T.reshape(
        3, -1
    )
    colours = colours.swapaxes(0, 1).reshape(-1, 3)
    woody = (hue > 12) & (hue < 42) & (saturation > 0.35) & (value > 0.3)
    vivid = ~woody & (saturation > 0.35) & (value > 0.3)

    def own_or(mask: Array, other: Float[Array, "3"]) -> Float[Array, "3"]:
        return commonest_colour(colours[mask]) if mask.mean() > 0.01 else other * white

    wood, accent = own_or(woody, usual.wood), own_or(vivid, 0.25 * usual.accent + 0.75 * usual.wood.mean())
    return Palette(wall, floor, wood, (usual.fabric * white + accent) / 2, accent, 0.95 * white, white)


def behind_door(
    T_world_door: Float[Array, "4 4"],
    size_m: Float[Array, "2"],
    view: PointMap,
    taken: Sequence[Box],
    ceiling_m: float,
    palette: Palette,
    rng: Random,
) -> Inside:
    """Another room, as large as fits in space that the photo did not see and that is not `taken`."""
    width_m, height_m = size_m

    def is_open(points: Points) -> Bool[Array, "*batch"]:
        return view.is_hidden(points) & (distance_to_boxes(points, taken) > 0.05 if taken else True)

    low, high = (
        np.array([-width_m / 2, 0, -0.45]),
        np.array([width_m / 2, max(ceiling_m, height_m), -_DOORWAY_M]),
    )
    room = first = Box.placed(T_world_door, low, high)
    for axis, sign, most_m in ((2, -1, 3.0), (0, -1, 1.3), (0, 1, 1.3)):
        room = grown(room, axis, sign, most_m, is_open, 0.0, 0.97)
    low, high = low + room.low - first.low, high + room.high - first.high - 0.02 * UP
    doorway = Box.placed(
        T_world_door, np.array([-width_m / 2, 0.01, -0.3]), np.array([width_m / 2, height_m, 0.06])
    )
    T_world_room = rot.rigid(np.eye(3), _SILL_M * UP) @ T_world_door
    groups = next_room((width_m, height_m), low, high, palette, rng)
    groups = [[item.transformed(T_world_room) for item in group] for group in groups]
    outside = replace(room.padded(np.array([0.01, 0, 0.01])), kind="wall")
    return Inside(groups, [doorway, room.padded(-_SILL_M * UP)], (outside,))


def behind_front(front: Region, owner: Box, palette: Palette, rng: Random) -> Inside:
    """The lining and the contents of a fridge, an oven, a cupboard or a drawer."""
    body_m = abs(owner.size_m @ (front.quad.normal @ owner.R_world_box))
    size = np.append(
        front.quad.size_m - 0.03, np.clip(body_m - 0.03, 0.26 if front.quad.size_m[1] < 1.5 else 0.4, 0.42)
    )
    T_world_opening = front.T_world_front @ rot.rigid(np.eye(3), 0.015 * UP)
    cavity = Box.placed(T_world_opening, size * [-0.5, 0, -1], size * [0.5, 1, 0] + [0, 0, 0.03])
    match OPENING[front.name].inside:
        case "oven":
            group = [made("lining", [lining(size, Material(palette.lit(0.3)), 0.5)])]
        case "drawer":  # the tray slides out of a plain recess
            group = [
                *interior("drawer", size, palette, rng),
                interior("cabinet", size + 0.004, palette, rng)[0],
            ]
        case "fridge":
            group = interior("fridge", size, palette, rng)
        case "wardrobe":
            group = interior("wardrobe", size, palette, rng)
        case _:
            group = interior("cabinet", size, palette, rng)
    return Inside([[item.transformed(T_world_opening) for item in group]], [cavity])


def _in_sight(eye: Float[Array, "3"], points: Float[Array, "points 3"], walls: Sequence[Box]) -> Array:
    """Whether no wall stands between the camera and each point."""
    rays = np.ascontiguousarray((points - eye).T)
    return np.all([wall.cast(eye, rays)[0] > 1 for wall in walls], axis=0)


def _bare_walls(view: PointMap, walls: Sequence[Box]) -> Iterator[Wall]:
    """The stretches of wall that face the camera's own part of the room."""
    for box in walls:
        for quad in box.quads:
            if abs(quad.normal[1]) > 0.5 or quad.size_m[0] < 0.8 or box.low[1] > 0.3 or box.high[1] < 2:
                continue
            along_m = np.arange(0, quad.size_m[0], _WALL_STEP_M)
            feet = quad.corner * FLAT + along_m[:, None] * rot.unit(quad.across)
            facing = np.pad(_in_sight(view.eye, feet + 1.5 * UP + 0.01 * quad.normal, walls), 1)
            for first, end in np.flatnonzero(np.diff(facing)).reshape(-1, 2):
                if (length_m := (end - first - 1) * _WALL_STEP_M) > 0.7:
                    yield Wall(feet[first], float(bearing(quad.normal)), length_m)


def furniture_for(
    view: PointMap,
    instances: Sequence[Instance],
    solids: Sequence[Box],
    around: Float[Array, "points 3"],
    ceiling_m: float,
    palette: Palette,
    rng: Random,
) -> list[Group]:
    """For the kind of room that the photo shows, outside its frame and clear of the points `around`."""
    best = {instance.name: instance.score for instance in reversed(instances)}
    kind = max(_CLUES, key=lambda kind: sum(best.get(name, 0) ** 2 for name in _CLUES[kind]))
    walls = [box for box in solids if box.kind == "wall"]
    kept_clear = np.vstack([view.eye, around])

    def is_free(T_world_piece: Float[Array, "4 4"], size: Float[Array, "3"]) -> bool:
        box = Box.placed(T_world_piece, size * [-0.5, 0, -0.5], size * [0.5, 1, 0.5])
        samples, inner = box.samples(4), box.padded(-np.minimum(0.012, size / 3))
        in_the_way = size[1] > 0.05 and size[2] > 0.15 and box.low[1] < 2
        near_body = box.padded(np.array([_ELBOW_ROOM_M, 9, _ELBOW_ROOM_M])).contains(kept_clear).any()
        return not (
            (in_the_way and near_body)
            or view.project(samples[np.linalg.norm((samples - view.eye) * FLAT, axis=1) > 0.4])[2].any()
            or any(inner.overlaps(solid) for solid in solids)
            or not _in_sight(view.eye, box.corners.mean(0)[None], walls).all()
        )

    without = [name for name in _ONE_TO_A_ROOM if best.get(name, 0) > 0.25]
    return furnish(kind, list(_bare_walls(view, walls)), ceiling_m, is_free, palette, rng, without)


def doorway_of(door: SceneObject) -> tuple[Float[Array, "4 4"], Float[Array, "2"]]:
    """T_world_door and the size of the opening that a made-up door's leaf shuts."""
    assert door.handle is not None and door.joint is not None
    R_world_door = rot.about("y", bearing(door.handle.outwards))
    leaf = Box.around(door.vertices, float(bearing(door.handle.outwards)))
    middle = R_world_door @ ((leaf.low + leaf.high) / 2 * FLAT)
    return rot.rigid(R_world_door, middle), np.array([leaf.size_m[0], leaf.high[1]])


def with_contents(front: SceneObject, inside: Inside) -> list[Group]:
    """A drawer takes its tray along, and so the things in that."""
    if front.name != "drawer":
        return [[front], *inside.groups]
    tray, *things, recess = inside.groups[0]
    drawer = replace(front, meshes=(*front.meshes, *tray.meshes), id="drawer")
    return [[drawer, *(replace(thing, id="", parent="drawer") for thing in things)], [recess]]
