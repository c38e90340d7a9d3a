"""What lies behind a door: the inside of a fridge or a cupboard, or another room."""

from random import Random

import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.rooms.contents import interior
from egotwin_demo.rooms.fittings import architrave
from egotwin_demo.rooms.floor_plan import Slot, box_walls
from egotwin_demo.rooms.groups import Group, made
from egotwin_demo.rooms.layout import furnish
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, moved, pose
from egotwin_demo.rooms.shell import jambs, room_shell

__all__ = ["interior", "next_room"]


def next_room(
    door_size: tuple[float, float], low: Point, high: Point, palette: Palette, rng: Random
) -> list[Group]:
    """A furnished room from `low` to `high`, behind a doorway in the plane z = 0 with its middle at x = 0."""
    width, height = door_size
    doorway = Slot(pose((0, 0, high[2])), np.array([width, height, 0.1]))
    way_in = doorway.beside((0, 0, -0.8), (width + 0.4, height + 0.1, 1.6))

    def is_free(T_world_piece: Array, size: Array) -> bool:
        return not Slot(T_world_piece, size).overlaps([way_in])

    narrow = min(high[0] - low[0], high[2] - low[2]) < 2.4
    kind = "hallway" if narrow else rng.choice(("living-room", "office", "dining-room"))
    furniture = furnish(
        kind, box_walls(low, high), high[1], is_free, palette, rng, ("door", "dresser", "cabinet", "tv")
    )
    trim = moved(architrave(width, height, Material(palette.trim)), (0, 0, high[2]), np.pi)
    frame = made("door frame", [*jambs(width, height, -high[2], palette), *trim])
    return [*room_shell(low, high, [doorway], furniture, palette, False, 0.4), [frame], *furniture]
