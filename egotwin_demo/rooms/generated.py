"""Whole rooms made from a kind and a seed."""

from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.errors import Refusal
from egotwin_demo.rooms.fittings import ARCHITRAVE_M
from egotwin_demo.rooms.floor_plan import Slot, box_walls
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.interiors import next_room
from egotwin_demo.rooms.layout import KINDS, furnish
from egotwin_demo.rooms.palette import random_palette
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.rooms.shell import room_shell
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.objects import numbered
from egotwin_demo.scene.scene import Scene

_EYE_M, _PITCH, _FOV_DEGREES = 1.61, np.radians(12), 75
_WALL_M = 0.1
_OFF_WALLS_M = 1.1  # any nearer, and a turn of the head shows only paint


def generated_room(kind: str, seed: int) -> Scene:
    """A furnished room with another behind its door. The camera is above the origin and faces +Z."""
    if kind not in KINDS:
        raise Refusal(f'There is no room of the kind "{kind}". The kinds are {", ".join(KINDS)}.')
    rng = Random(f"{kind} {seed}")
    palette = random_palette(rng)
    width = rng.uniform(1.9, 2.3) if kind == "hallway" else rng.uniform(4.0, 4.8)
    low, high = np.zeros(3), np.array([width, rng.uniform(2.5, 2.7), rng.uniform(4.8, 5.8)])
    furniture = furnish(kind, box_walls(low, high), high[1], lambda *_: True, palette, rng)
    doorway = _doorway(next(group for group in furniture if group[0].name == "door frame"))
    left = rng.uniform(0.9, 2.4)
    corners = (-left, 0, -3.6), (3.3 - left, high[1], -_WALL_M)
    beyond = next_room((doorway.size[0], doorway.size[1]), *corners, palette, rng)
    groups = [
        *room_shell(low, high, [doorway], furniture, palette, kind == "kitchen", 0.2),
        *furniture,
        *([item.transformed(doorway.T_world_piece) for item in group] for group in beyond),
    ]
    T_start_room = np.linalg.inv(_start(furniture, high))
    objects = tuple(item.transformed(T_start_room) for item in numbered(groups))
    R_world_camera = facing_forward(np.array([0, np.cos(_PITCH), np.sin(_PITCH)]))
    light = palette.light
    lighting = Lighting(
        0.8 * light, 0.4 * light + 0.3 * palette.floor, 0.3 * light, rot.unit(np.array([0.3, 0.9, 0.2]))
    )
    return Scene(
        objects, lighting, rot.rigid(R_world_camera, np.array([0, _EYE_M, 0])), Lens.from_fov(_FOV_DEGREES)
    )


def _doorway(door: Group) -> Slot:
    """The opening behind a door, with its origin on the wall's face."""
    frame, leaf = door
    assert leaf.handle
    outwards, extent = leaf.handle.outwards, np.ptp(frame.bounds, axis=0)
    at = frame.centre * [1, 0, 1] - outwards * (np.abs(outwards) @ extent) / 2
    size = np.array([extent[::2].max() - 2 * ARCHITRAVE_M, extent[1] - ARCHITRAVE_M, _WALL_M])
    return Slot(pose(at, np.arctan2(outwards[0], outwards[2])), size)


def _start(furniture: list[Group], room_size: Float[Array, "3"]) -> Float[Array, "4 4"]:
    """T_room_start: a place on free floor, and a heading that shows much and has room to walk."""
    bounds = np.array([group[0].bounds for group in furniture])
    solid = bounds[(bounds[:, 0, 1] < 1.8) & (bounds[:, 1, 1] > 0.05)][..., ::2]

    def clearance(points: Array) -> Array:
        outside = np.maximum(solid[:, 0] - points[..., None, :], points[..., None, :] - solid[:, 1]).clip(0)
        return np.minimum(
            np.linalg.norm(outside, axis=-1).min(-1), np.minimum(points, room_size[::2] - points).min(-1)
        )

    spots = np.stack(np.meshgrid(*(np.arange(0.5, side - 0.4, 0.15) for side in room_size[::2])), -1).reshape(
        -1, 2
    )
    yaws = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ahead = np.stack([np.sin(yaws), np.cos(yaws)], -1)
    offsets = bounds.mean(1)[:, ::2] - spots[:, None]
    distances = np.linalg.norm(offsets, axis=-1, keepdims=True)
    in_view = offsets @ ahead.T > distances * np.cos(np.radians(_FOV_DEGREES / 2 - 5))
    interest = np.sqrt(np.ptp(bounds, axis=1).prod(1)) + 0.05 * np.array([len(group) for group in furniture])
    # The piece that the room is for is the first to be placed after the door.
    interest[np.argmax([group[0].name not in ("door frame", "light switch") for group in furniture])] *= 2
    shown = (in_view * (distances > 1.2) * interest[:, None]).sum(1)
    walk = clearance(spots[:, None, None] + ahead[:, None] * np.linspace(0.3, 1.8, 6)[:, None])
    score = (
        shown * (0.3 + np.minimum.accumulate(walk > 0.3, -1).mean(-1))
        + 100 * clearance(spots).clip(0, 0.5)[:, None]
        + 10 * np.minimum(spots, room_size[::2] - spots).min(1).clip(0, _OFF_WALLS_M)[:, None]
    )
    spot, heading = np.unravel_index(score.argmax(), score.shape)
    return pose((spots[spot, 0], 0, spots[spot, 1]), float(yaws[heading]))
