"""Furnishes a room of a given kind."""

from collections.abc import Callable, Collection
from random import Random

import numpy as np

from egotwin_demo.rooms import decor, fittings, kitchen, seating, storage, tables, textures
from egotwin_demo.rooms.floor_plan import CLEARANCE_M, FloorPlan, IsFree, Slot, Wall
from egotwin_demo.rooms.fronts import random_style
from egotwin_demo.rooms.groups import Group, grouped, placed
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, wooden
from egotwin_demo.rooms.things import things_on

# What each kind of room gets, in the order in which the pieces choose their places.
_FURNITURE = {
    "kitchen": ("door", "counter", "fridge", "window", "table", "cabinet", "plant"),
    "living-room": ("door", "sofa", "window", "tv", "bookcase", "armchair", "lamp", "dresser", "plant"),
    "bedroom": ("door", "bed", "window", "wardrobe", "dresser", "chair", "lamp", "plant", "rug"),
    "office": (
        "door",
        "desk",
        "window",
        "bookcase",
        "cabinet",
        "armchair",
        "bookcase",
        "plant",
        "lamp",
        "rug",
    ),
    "dining-room": ("door", "table", "window", "cabinet", "dresser", "bookcase", "plant", "lamp"),
    "hallway": ("door", "window", "dresser", "stool", "plant", "bookcase", "rug"),
}
KINDS = tuple(_FURNITURE)
_OFF_WALL_M = 0.02  # room for a skirting board


def furnish(
    kind: str,
    walls: list[Wall],
    ceiling_m: float,
    is_free: IsFree,
    palette: Palette,
    rng: Random,
    without: Collection[str] = (),
) -> list[Group]:
    """The pieces that found a place. `is_free` says whether a box may be filled, given its pose and size.

    A piece's frame has its origin at the middle of its bottom face, and its front towards +Z. `without` names
    pieces to leave out.
    """
    plan = FloorPlan(walls, ceiling_m, is_free, rng)
    for name in (*_FURNITURE[kind], "picture", "ceiling light"):
        if name not in without:
            ARRANGEMENTS[name](plan, palette, without)
    return plan.groups


def _against_wall(
    plan: FloorPlan, size: Point, build: Callable[[Point], Group], clear_m: float = CLEARANCE_M
) -> Slot | None:
    """Adds a piece, or one that is a fifth narrower if there is no room for it."""
    for shrink in (1, 0.8):
        if slot := plan.find(np.multiply(size, (shrink, 1, 1)), out_m=_OFF_WALL_M, clear_m=clear_m):
            plan.add(slot, build(slot.size), clear_m)
            return slot
    return None


def _door(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    size = (0.84 + 2 * fittings.ARCHITRAVE_M, 2.02 + fittings.ARCHITRAVE_M, 0.08)
    if not (slot := plan.find(size, clear_m=0.9)):
        return
    group = fittings.room_door(size, palette, plan.rng)
    plan.add(slot, group, 0.9)
    handle_side = np.sign(group[1].centre[0] - group[1].joint.pivot[0]) if group[1].joint else 1
    for side in (handle_side, -handle_side):
        switch = slot.beside((side * (size[0] / 2 + 0.12), 1.15, 0.007 - size[2] / 2), (0.085, 0.085, 0.014))
        if "light switch" not in without and plan.backed_by_wall(switch) and plan.fits(switch):
            plan.add(switch, fittings.light_switch(switch.size, palette), CLEARANCE_M)
            return


def _window(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    for width in (plan.rng.uniform(1.5, 1.9), 1.15):
        if slot := plan.find((width, min(1.4, plan.ceiling_m - 1.05), 0.13), 0.93):
            plan.add(slot, fittings.window(slot.size, palette, plan.rng), CLEARANCE_M)
            return


def _pictures(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    count = min(4, 1 + int(sum(wall.length_m for wall in plan.walls) / 4))
    first = plan.rng.randrange(textures.PICTURES)
    for number in range(first, first + count):  # each of another kind
        width, height = plan.rng.choice(((0.45, 0.6), (0.8, 0.58), (0.55, 0.55), (0.6, 0.75)))
        if slot := plan.find((width + 0.3, height, 0.024), 1.6 - height / 2, clear_m=0.4):
            plan.add(slot, fittings.picture((width, height, 0.024), number, palette, plan.rng))


def _in_the_open(plan: FloorPlan, size: Point, up_m: float, fits: Callable[[Slot], bool]) -> Slot | None:
    """The place nearest to the middle of the walls that fits, among a few."""
    if not plan.walls:
        return None
    middles = np.array([wall.pose(wall.length_m / 2, 0, 1.0)[:3, 3] for wall in plan.walls])
    middle = np.average(middles, 0, [wall.length_m for wall in plan.walls])
    longest = max(plan.walls, key=lambda wall: wall.length_m)
    for spread in np.linspace(0, 1, 20):
        T_world_piece = longest.pose(0)
        T_world_piece[:3, 3] = middle + [plan.rng.gauss(0, spread), up_m, plan.rng.gauss(0, spread)]
        slot = Slot(T_world_piece, np.array(size, float))
        inside = all((np.linalg.inv(wall.pose(0)) @ T_world_piece)[2, 3] > 0 for wall in plan.walls)
        if (inside or not spread) and fits(slot):
            return slot
    return None


def _ceiling_light(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    if slot := _in_the_open(plan, (0.38, 0.11, 0.38), plan.ceiling_m - 0.11, plan.fits):
        plan.add(slot, fittings.ceiling_light(slot.size, palette))


def _rug(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    def fits(slot: Slot) -> bool:
        return not slot.overlaps(plan.masonry + plan.filled) and plan.is_free(*slot)

    for size in ((2.0, 0.008, 1.4), (1.4, 0.008, 0.8)):
        if slot := _in_the_open(plan, size, 0, fits):
            plan.add(slot, decor.rug(size, palette))
            return


def _counter(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    """The longest run of kitchen units that fits, with tiles and wall units above it."""
    rng = plan.rng
    paint = rng.choice(
        (Material(palette.trim), wooden(palette.wood), Material((palette.accent + 2 * palette.trim) / 3))
    )
    style = random_style(paint, palette, rng)
    top = rng.choice((wooden(palette.wood * 0.9), Material(palette.lit(0.28), textures.stone(), 0.6)))
    units = [kind for kind in ("drawers", "sink", "doors", "stove", "doors") if kind not in without]
    for count in range(len(units), 0, -1):
        if run := plan.find((0.6 * count, 0.9, 0.64)):
            break
    else:
        return
    for number, kind in enumerate(units[:count]):
        slot = run.beside((0.6 * (number - (count - 1) / 2), 0, 0), (0.6, 0.9, 0.64))
        tiles, upper = (
            slot.beside((0, 0.9, -0.316), (0.6, 0.55, 0.008)),
            slot.beside((0, 1.45, -0.14), (0.6, 0.7, 0.36)),
        )
        if kind == "stove":
            plan.add(slot, kitchen.cooker(slot.size, palette, rng), CLEARANCE_M)
        else:
            plan.add(slot, kitchen.base_unit(kind, slot.size, style, top, palette, rng), CLEARANCE_M)
        if plan.fits(tiles):
            plan.add(tiles, kitchen.splashback(tiles.size, palette), 0.6)
        if plan.fits(upper):
            plan.add(upper, kitchen.wall_unit(upper.size, style, palette, rng))


def _table(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    """A table with chairs: in the open if there is a way round it, or else against a wall."""
    rng, size = plan.rng, np.array([plan.rng.uniform(1.2, 1.5), 0.75, 0.8])

    def roomy(slot: Slot) -> bool:
        return plan.fits(slot) and not slot.beside((0, 0, 0), size + [1.5, 0, 2.2]).overlaps(
            plan.masonry + plan.filled
        )

    slot = (
        _in_the_open(plan, size, 0, roomy)
        or plan.find(size, out_m=_OFF_WALL_M)
        or plan.find((0.8, 0.75, 0.65), out_m=_OFF_WALL_M)
    )
    if not slot:
        return
    width, height, depth = slot.size
    things = things_on(
        ["cup", "bowl", rng.choice(("apple", "orange")), "bottle"],
        (0, height, 0),
        slot.size - 0.1,
        palette,
        rng,
    )
    plan.add(slot, grouped(tables.table(slot.size, palette.wood), *things))
    seats = [(0, depth / 2 + 0.36, np.pi), (0, -depth / 2 - 0.36, 0)]
    seats += [(side * (width / 2 + 0.36), 0, -side * np.pi / 2) for side in (-1, 1)]
    chairs = [slot.beside((x, 0, z), (0.44, 0.9, 0.5), yaw) for x, z, yaw in seats]
    for chair in [chair for chair in chairs if not _behind_a_wall(plan, slot, chair) and plan.fits(chair)][
        :3
    ]:
        plan.add(chair, [seating.chair(chair.size, palette.wood)])


def _behind_a_wall(plan: FloorPlan, piece: Slot, other: Slot) -> bool:
    """`other` faces `piece`."""
    return other.in_front(
        float(np.linalg.norm(piece.T_world_piece[:3, 3] - other.T_world_piece[:3, 3])) / 2
    ).overlaps(plan.masonry)


def _sofa(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    rng = plan.rng
    slot = _against_wall(
        plan, (rng.uniform(1.8, 2.2), 0.86, 0.9), lambda size: seating.sofa(size, palette, rng)
    )
    if not slot:
        return
    low, rug = (
        slot.beside((0, 0, 1.42), (0.95, 0.42, 0.5)),
        slot.beside((0, 0, 1.2), (slot.size[0], 0.008, 1.48)),
    )
    has_rug = "rug" not in without and not rug.overlaps(plan.masonry + plan.filled) and plan.is_free(*rug)
    low = low.beside((0, rug.size[1] * has_rug, 0), low.size)
    if "table" not in without and plan.fits(low, CLEARANCE_M):
        things = things_on(["book", "cup", "bowl"], (0, 0.42, 0), (0.85, 1, 0.42), palette, rng)
        plan.add(low, grouped(tables.table(low.size, palette.wood), *things))
    if has_rug:
        plan.add(rug, decor.rug(rug.size, palette))


def _bed(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    rng = plan.rng
    for width, beside in ((1.55, 0.5), (1.0, 0.5), (1.0, 0)):
        if area := plan.find((width + 2 * beside, 1.05, 2.05), out_m=_OFF_WALL_M, clear_m=0.5):
            break
    else:
        return
    slot = area.beside((0, 0, 0), (width, 1.05, 2.05))
    plan.add(slot, seating.bed(slot.size, palette, rng), 0.5)
    seed = rng.random()  # the nightstands are a pair
    for side in (-1, 1) if beside else ():
        stand = slot.beside((side * (width / 2 + 0.26), 0, -0.815), (0.44, 0.55, 0.42))
        root, *parts = storage.chest(
            "nightstand", stand.size, ["cup"] if side > 0 else [], palette, Random(seed)
        )
        plan.add(stand, [root, *parts], CLEARANCE_M)
        lamp = stand.beside((0, 0.55, -0.04), (0.26, 0.42, 0.26))
        if side < 0 and "lamp" not in without:
            plan.add(lamp, decor.lamp(lamp.size, palette))


def _desk(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    slot = _against_wall(plan, (1.4, 0.75, 0.68), lambda size: tables.desk(size, palette, plan.rng), 0)
    if not slot:
        return
    monitor, lamp = (
        slot.beside((-0.15, 0.75, -0.23), (0.55, 0.44, 0.16)),
        slot.beside((slot.size[0] / 2 - 0.17, 0.75, -0.17), (0.24, 0.42, 0.24)),
    )
    chair = slot.beside((-0.2, 0, 0.7), (0.44, 0.9, 0.5), np.pi)
    if plan.fits(monitor):
        plan.add(monitor, decor.screen("monitor", monitor.size, palette))
    if plan.fits(lamp):
        plan.add(lamp, decor.lamp(lamp.size, palette))
    if plan.fits(chair):
        plan.add(chair, [seating.chair(chair.size, palette.wood)])
    plan.keep_clear(slot, 1.2)


def _tv(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
    def build(size: Point) -> Group:
        screen = placed(
            decor.screen("tv", (0.8 * size[0], 0.47 * size[0] + 0.07, 0.2), palette), (0, 0.5, -0.03)
        )
        stand = storage.chest("cabinet", (size[0], 0.5, size[2]), [], palette, plan.rng)
        return [*stand, *screen]

    _against_wall(plan, (1.25, 1.2, 0.44), build)


Arrangement = Callable[[FloorPlan, Palette, Collection[str]], None]


def _single(
    size: Point, build: Callable[[Point, Palette, Random], Group], clear_m: float = CLEARANCE_M
) -> Arrangement:
    def arrange(plan: FloorPlan, palette: Palette, without: Collection[str]) -> None:
        _against_wall(plan, size, lambda fitted: build(fitted, palette, plan.rng), clear_m)

    return arrange


# Each adds a piece, and what goes with it, to a plan, if it finds a place.
ARRANGEMENTS: dict[str, Arrangement] = {
    "door": _door,
    "window": _window,
    "picture": _pictures,
    "ceiling light": _ceiling_light,
    "rug": _rug,
    "counter": _counter,
    "table": _table,
    "sofa": _sofa,
    "bed": _bed,
    "desk": _desk,
    "tv": _tv,
    "fridge": _single((0.66, 1.78, 0.68), kitchen.fridge),
    "wardrobe": _single((1.1, 2.0, 0.6), storage.wardrobe),
    "bookcase": _single((0.85, 1.85, 0.3), storage.bookcase),
    "armchair": _single((0.92, 0.86, 0.86), seating.sofa),
    "plant": _single((0.56, 1.05, 0.56), decor.plant, 0),
    "lamp": _single((0.38, 1.6, 0.38), lambda size, palette, _: decor.lamp(size, palette), 0),
    "chair": _single((0.46, 0.9, 0.5), lambda size, palette, _: [seating.chair(size, palette.wood)]),
    "stool": _single((0.36, 0.46, 0.36), lambda size, palette, _: [seating.stool(size, palette.wood)]),
    "dresser": _single(
        (1.0, 0.86, 0.48), lambda size, *rest: storage.chest("dresser", size, ["vase", "book"], *rest)
    ),
    "cabinet": _single(
        (0.95, 0.86, 0.44), lambda size, *rest: storage.chest("cabinet", size, ["bowl", "bottle"], *rest)
    ),
}
