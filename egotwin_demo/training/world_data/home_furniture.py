"""Crowds a room of a generated home with parametric and modelled furniture."""

from collections.abc import Callable
from random import Random

import numpy as np

from egotwin_demo.rooms import decor, kitchen, seating, storage, tables, things
from egotwin_demo.rooms.contents import interior
from egotwin_demo.rooms.floor_plan import FloorPlan, Slot, Wall
from egotwin_demo.rooms.groups import Group, placed
from egotwin_demo.rooms.layout import ARRANGEMENTS
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, Point, cushion, pose
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.mesh import merged_by_texture
from egotwin_demo.training.world_data.home_kitchens import add_units, kitchen_finish
from egotwin_demo.training.world_data.place import Place, Surface, Thing
from egotwin_demo.training.world_data.props import HEAPS
from egotwin_demo.training.world_data.restyling import add_box, add_group, any_palette

# How often each kind of room is drawn, what it has, and what else it may have.
KINDS = {
    "kitchen": (
        30,
        "units units units units island table",
        "table chair stool cabinet bin bin shelf appliance box floor_thing",
    ),
    "bedroom": (
        24,
        "bed bed dresser nightstand",
        "wardrobe dresser nightstand desk chair armchair lamp floor_lamp rail box fixture floor_thing",
    ),
    "living": (
        20,
        "sofa low_table tv",
        "sofa armchair bookcase cabinet dresser lamp floor_lamp plant nightstand shelf table chair fixture",
    ),
    "dining": (9, "table cabinet", "table dresser bookcase chair plant units sofa bench"),
    "office": (10, "desk desk", "desk bookcase shelf cabinet chair bin box plant table armchair"),
    "hallway": (7, "", "dresser bookcase plant box rail bench fridge"),
}
_Build = Callable[[Point, Palette, Random], Group]
# Each parametric piece's least and greatest size, and its builder.
_PIECES: dict[str, tuple[Point, Point, _Build]] = {
    "bed": ((0.95, 0.75, 1.95), (1.95, 1.4, 2.15), seating.bed),
    "sofa": ((1.4, 0.75, 0.8), (2.4, 0.98, 1.0), seating.sofa),
    "armchair": ((0.7, 0.78, 0.75), (1.05, 1.05, 0.9), seating.sofa),
    "dresser": (
        (0.6, 0.7, 0.42),
        (1.6, 1.3, 0.55),
        lambda size, *rest: storage.chest("dresser", size, [], *rest),
    ),
    "nightstand": (
        (0.38, 0.5, 0.36),
        (0.6, 0.7, 0.45),
        lambda size, *rest: storage.chest("nightstand", size, [], *rest),
    ),
    "cabinet": (
        (0.6, 0.6, 0.36),
        (1.4, 1.2, 0.52),
        lambda size, *rest: storage.chest("cabinet", size, [], *rest),
    ),
    "wardrobe": ((0.7, 1.75, 0.5), (1.5, 2.2, 0.65), storage.wardrobe),
    "bookcase": ((0.55, 0.8, 0.26), (1.3, 2.15, 0.38), storage.bookcase),
    "desk": ((1.0, 0.72, 0.55), (1.8, 0.78, 0.8), tables.desk),
    "fridge": ((0.55, 1.45, 0.6), (0.92, 1.9, 0.78), kitchen.fridge),
    "plant": ((0.4, 0.5, 0.4), (0.9, 1.8, 0.9), decor.plant),
    "lamp": ((0.3, 1.3, 0.3), (0.5, 1.8, 0.5), lambda size, palette, _: decor.lamp(size, palette)),
    "chair": (
        (0.4, 0.8, 0.45),
        (0.5, 1.05, 0.55),
        lambda size, palette, _: [seating.chair(size, palette.wood)],
    ),
    "stool": (
        (0.3, 0.45, 0.3),
        (0.4, 0.78, 0.4),
        lambda size, palette, _: [seating.stool(size, palette.wood)],
    ),
    "table": (
        (0.8, 0.72, 0.7),
        (1.9, 0.78, 1.05),
        lambda size, palette, _: [tables.table(size, palette.wood)],
    ),
    "low_table": (
        (0.5, 0.35, 0.45),
        (1.3, 0.55, 0.7),
        lambda size, palette, _: [tables.table(size, palette.wood)],
    ),
    "rail": (
        (0.6, 1.6, 0.5),
        (1.4, 2.0, 0.6),
        lambda size, *rest: placed(interior("wardrobe", size, *rest), (0, 0, size[2] / 2)),
    ),
}
_IN_THE_OPEN = {
    "table": 0.8,
    "low_table": 1,
    "sofa": 0.25,
    "armchair": 0.6,
    "chair": 0.6,
    "stool": 0.6,
    "box": 0.5,
    "desk": 0.2,
}


class HomePlan(FloorPlan):
    """Puts each piece into the place as it is added."""

    def __init__(self, place: Place, walls: list[Wall], ceiling_m: float) -> None:
        super().__init__(walls, ceiling_m, lambda *_: True, place.rng)
        self.place = place

    def add(self, slot: Slot, group: Group, clear_m: float = 0.0) -> None:
        super().add(slot, group, clear_m)
        add_group(self.place, self.groups[-1], slot)


def furnish_home_room(place: Place, plan: FloorPlan, kind: str, sparse: bool) -> None:
    rng, palette = place.rng, any_palette(place)
    _, usual, others = KINDS[kind]
    for _ in range(rng.choice((0, 0, 1, 1)) + (kind == "hallway")):
        if rng.random() < 0.6:
            ARRANGEMENTS["door"](plan, palette, ())
        elif slot := plan.find((rng.uniform(0.8, 1.0), 2.08, 0.06), clear_m=0.9):
            place.add_model(rng.choice(place.props.of("door")), slot, place.upholstery(), False)
            plan.filled.append(slot)
            plan.keep_clear(slot, 0.9)
    names = [name for index, name in enumerate(usual.split()) if not index or rng.random() < 0.7]
    names += rng.choices(others.split(), k=rng.randint(1, 4) if sparse else rng.randint(3, 12))
    for name in names[: 4 if sparse else None]:
        if name == "units":
            add_units(place, plan, palette)
        elif name == "island":
            _island(place, plan, palette)
        elif name == "tv":
            _television(place, plan, any_palette(place))
        else:
            _piece(place, plan, name, rng.choice((palette, any_palette(place))))
    for name in ("window", "ceiling light", "picture"):
        if rng.random() < 0.25:
            ARRANGEMENTS[name](plan, palette, ())
    for _ in range(rng.randint(0, 7)):
        _hang(place, plan)


def _open_floor(plan: FloorPlan, size: Point) -> Slot | None:
    rng, corners = plan.rng, np.array([wall.start for wall in plan.walls])
    for _ in range(15):
        at = corners.min(0) + np.ptp(corners, axis=0) * [rng.uniform(0.1, 0.9), 0, rng.uniform(0.1, 0.9)]
        yaw = rng.randrange(4) * np.pi / 2 + rng.choice((0, 0, rng.uniform(-0.8, 0.8)))
        if plan.fits(slot := Slot(pose(at, yaw), np.array(size))):
            return slot
    return None


def _television(place: Place, plan: FloorPlan, palette: Palette) -> None:
    rng = place.rng
    size = (rng.uniform(0.8, 1.7), rng.uniform(0.4, 0.9), rng.uniform(0.38, 0.5))
    if stand := plan.find(size, out_m=0.03):
        plan.add(stand, storage.chest("cabinet", size, [], palette, rng), 0.5)
        width = rng.uniform(0.55, 0.95) * size[0]
        screen = stand.beside((0, size[1], 0), (width, 0.58 * width + 0.08, 0.2), rng.gauss(0, 0.15))
        plan.add(screen, decor.screen("tv", screen.size, palette))


def _piece(place: Place, plan: FloorPlan, name: str, palette: Palette) -> None:
    rng, model = place.rng, None
    if place.props.of(name) and (name not in _PIECES or rng.random() < (0.35 if name == "bed" else 0.6)):
        model, _, size = place.pick(name)
    elif name not in _PIECES:
        return
    else:
        size = np.array([rng.uniform(*ends) for ends in zip(*_PIECES[name][:2], strict=True)])
        size[2] = size[0] if name in ("plant", "lamp", "stool") else size[2]
    in_the_open = rng.random() < _IN_THE_OPEN.get(name, 0.03)
    slot = (
        _open_floor(plan, size)
        if in_the_open
        else plan.find(size, out_m=rng.uniform(0.02, 0.08), clear_m=0.35)
    )
    if not slot:
        return
    if model:
        place.add_model(model, slot, place.upholstery())
        plan.filled.append(slot)
    elif "table" in name and rng.random() < 0.3:
        with place.piece(Label.TABLE, slot):
            _covered_table(place, slot)
        plan.filled.append(slot)
    else:
        plan.add(slot, _PIECES[name][2](size, palette, rng))
    if name == "bed" and not model:
        with place.piece(Label.BED, slot):
            _bedding(place, slot)
    elif name in ("sofa", "armchair") and model:
        for _ in range(rng.randint(0, int(2 * size[0]))):
            _pillow(place, slot, (rng.uniform(-0.3, 0.3) * size[0], 0.42, 0.38 - size[2] / 2), 0.42)
    if name in ("table", "desk") and size[1] > 0.6:
        _chairs(place, plan, slot, palette, 4 if name == "table" else 1)
    elif not in_the_open:
        plan.keep_clear(slot, 0.3)


def _covered_table(place: Place, slot: Slot) -> None:
    """A round table on a pedestal, or one under a cloth."""
    rng, (width, height, depth) = place.rng, slot.size
    shape, hang = rng.choice(("drum", "drum", "box")), rng.choice((0.03, 0.03, rng.uniform(0.12, 0.3)))
    surface = place.material("wood" if hang < 0.1 else "fabric floor indoor", 0.5)
    for y, size in (
        (height - hang, (width, hang, depth)),
        (0, (0.12, height - hang, 0.12)),
        (0, (0.45, 0.04, 0.45)),
    ):
        place.things.append(
            Thing(shape, slot.T_world_piece @ pose((0, y, 0)) @ np.diag([*size, 1]), surface, True)
        )


def _bedding(place: Place, bed: Slot) -> None:
    """Perhaps a valance, a spread that hides the frame, or a rumpled duvet, and heaps of pillows."""
    rng, (width, _, depth) = place.rng, bed.size
    cover = rng.choice((place.material("fabric floor indoor wall", 0.7), Surface(tint=np.full(3, 0.93))))
    if rng.random() < 0.5:
        add_box(place, bed.T_world_piece, (width - 0.05, 0.34, depth - 0.05), place.material("fabric", 0.9))
    if rng.random() < 0.6:
        top = rng.uniform(0.58, 0.68)
        spread = cushion(
            (-width / 2 - 0.03, rng.uniform(0, 0.3), rng.uniform(0.05, 0.6) - depth / 2),
            (width / 2 + 0.03, top, depth / 2 + 0.03),
            Material(np.ones(3)),
            0.1,
        )
        place.things.append(Thing(spread, bed.T_world_piece, cover, True))
    if rng.random() < 0.4:
        size = (1.05 * width, rng.uniform(0.25, 0.4), 0.85 * depth, 1)
        place.things.append(
            Thing(rng.choice(HEAPS), bed.T_world_piece @ pose((0, 0.42, 0.2)) @ np.diag(size), cover, True)
        )
    for _ in range(rng.randint(0, 4)):
        _pillow(place, bed, (rng.uniform(-0.3, 0.3) * width, 0.55, rng.uniform(0.3, 0.6) - depth / 2), 0.6)


def _pillow(place: Place, seat: Slot, at: Point, width_m: float) -> None:
    rng, [mesh] = place.rng, merged_by_texture(things.pillow((width_m, 0.4, 0.17), np.ones(3)))
    T_world_pillow = seat.T_world_piece @ pose(at, rng.gauss(0, 0.3), rng.uniform(-1.1, -0.2))
    with place.piece(Label.PILLOW):
        place.things.append(Thing(mesh, T_world_pillow, place.material("fabric floor indoor", 0.8), True))


def _chairs(place: Place, plan: FloorPlan, table: Slot, palette: Palette, sides: int) -> None:
    """Chairs that are pushed under a table or drawn out, or stools at a counter."""
    rng, high = place.rng, table.size[1] > 0.85
    models = place.props.of("stool" if high else "chair")
    model, surface = rng.choice(models) if models and rng.random() < 0.7 else None, place.upholstery()
    size = (
        place.props.sizes[model]
        if model
        else np.array((0.36, 0.7, 0.36) if high else (0.44, rng.uniform(0.8, 1.05), 0.5))
    )
    for turn in (0, 2, 1, 3)[: rng.randint(1, sides)]:
        length, reach = table.size[::2][:: -1 if turn % 2 else 1]
        for along in (
            np.arange(count := max(1, int(length / 0.6)) if sides > 1 else 1) - (count - 1) / 2
        ) * 0.6:
            out = reach / 2 + (0.25 if high else rng.uniform(-0.05, 0.4))
            slot = table.beside((0, 0, 0), size, turn * np.pi / 2).beside(
                (along, 0, out), size, np.pi + rng.gauss(0, 0.2)
            )
            if slot.overlaps(plan.masonry + [other for other in plan.filled if other is not table]):
                continue
            if model:
                place.add_model(model, slot, surface)
                plan.filled.append(slot)
            else:
                plan.add(slot, [(seating.stool if high else seating.chair)(size, palette.wood)])


def _island(place: Place, plan: FloorPlan, palette: Palette) -> None:
    rng, (style, top) = place.rng, kitchen_finish(palette)
    size = (rng.uniform(0.9, 2.2), rng.choice((0.9, 0.9, 1.05)), rng.uniform(0.62, 1.0))
    if slot := _open_floor(plan, size):
        plan.add(slot, kitchen.base_unit(rng.choice(("doors", "drawers")), size, style, top, palette, rng))
        _chairs(place, plan, slot, palette, 2)


def _hang(place: Place, plan: FloorPlan) -> None:
    """A picture, a mirror, a clock, a shelf or a radiator."""
    rng = place.rng
    kind = rng.choices(("picture", "disc", "shelf", "radiator"), (6, 1, 2, 1))[0]
    width = rng.uniform(0.2, 1.1)
    size = {"shelf": (width + 0.3, 0.03, 0.24), "radiator": (width + 0.3, 0.55, 0.1)}.get(
        kind, (width, width * rng.uniform(0.7, 1.3), 0.025)
    )
    if not (
        slot := plan.find(
            size, 0.15 if kind == "radiator" else rng.uniform(1.3, 1.9) - size[1] / 2, clear_m=0.1
        )
    ):
        return
    plan.filled.append(slot)
    frame = Surface(tint=place.colour() * rng.random(), label=Label.PICTURE)
    if kind == "picture":
        border = rng.uniform(0, 0.07)
        add_box(place, *slot, frame, False)
        add_box(
            place,
            slot.T_world_piece @ pose((0, border, 0.002)),
            slot.size - [2 * border, 2 * border, 0],
            place.picture().labelled(Label.PICTURE),
            False,
        )
    elif kind == "disc":
        lying = pose((0, size[1] / 2, -0.012), pitch=np.pi / 2) @ np.diag([size[0], size[2], size[1], 1])
        place.things.append(
            Thing(
                "drum",
                slot.T_world_piece @ lying,
                place.picture(kinds="indoor").labelled(Label.PICTURE),
                False,
            )
        )
    else:
        with place.piece(Label.SHELF if kind == "shelf" else Label.OTHER, slot):
            add_box(place, *slot, place.material("wood", 0.7))
