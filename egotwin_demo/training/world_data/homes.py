"""Homes of up to four rooms that open into each other, for the depth network."""

from dataclasses import replace
from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import fittings
from egotwin_demo.rooms.floor_plan import FloorPlan, Slot, Wall, box_walls
from egotwin_demo.rooms.shapes import Material, pose
from egotwin_demo.rooms.shell import wall_spans
from egotwin_demo.scene.labels import Label
from egotwin_demo.training.world_data.clutter import add_clutter
from egotwin_demo.training.world_data.home_furniture import KINDS, HomePlan, furnish_home_room
from egotwin_demo.training.world_data.place import Finish, Place, Surface
from egotwin_demo.training.world_data.props import Props
from egotwin_demo.training.world_data.restyling import add_box, add_group, any_palette

_HALF_WALL_M = 0.06


def generate_home(props: Props, rng: Random) -> tuple[Place, list[FloorPlan]]:
    """The place, and each room's plan with the main room's first."""
    kind = rng.choices(list(KINDS), [entry[0] for entry in KINDS.values()])[0]
    width = rng.uniform(1.0, 1.9) if kind == "hallway" else rng.triangular(2.3, 6.2, 3.3)
    high = np.array([width, rng.triangular(2.25, 3.3, 2.45), rng.triangular(2.8, 8.5, 4.2)])
    place = Place(props, rng, np.zeros(3), high, np.zeros((0, 2)), indoors=True)
    place.flash = rng.choice((0, 0, 0, 1)) * rng.uniform(0.3, 2)
    doorways = [
        _side_room(place, wall)
        for wall in rng.sample(box_walls(place.low, high), rng.choice((0, 1, 1, 2, 2, 3)))
    ]
    paint, flooring = _paint(place), _flooring(place)
    plans: list[FloorPlan] = []
    for low, high in [np.array([place.low, place.high]), *place.side_rooms]:
        plan = HomePlan(place, box_walls(low, high), high[1])
        plan.kept_clear += [slot.beside((0, 0, 0), (min(slot.size[0], 1.2), 2.4, 1.5)) for slot in doorways]
        plan.filled += [slot.beside((0, 0, 0), (slot.size[0], high[1], 0.2)) for slot in doorways]
        _shell(place, plan, low, high, doorways, paint, flooring)
        furnish_home_room(place, plan, kind, sparse=bool(plans))
        plans.append(plan)
        paint, flooring = rng.choice((paint, _paint(place))), rng.choice((flooring, _flooring(place)))
        kind = rng.choice(list(KINDS))
    for slot in doorways:
        _door(place, slot)
    add_clutter(place)
    place.lamps = [(low + high) / 2 + [0, 0.7, 0] for low, high in place.side_rooms][:2]
    place.lamps.append(rng.choice(plans[0].walls).pose(rng.uniform(0.3, 1), 1.5, 0.3)[:3, 3])
    return place, plans


def _paint(place: Place) -> Surface:
    rng = place.rng
    if rng.random() < 0.3:
        return place.material("wall wall wood floor", 0.75).labelled(Label.WALL)
    tint = (
        place.colour() + (0.93 - place.colour().mean()) * rng.random() ** 0.5
        if rng.random() < 0.2
        else any_palette(place).wall
    )
    return replace(
        place.material("wall", 1), tint=tint.clip(0, 1), contrast=0.1 * rng.random(), label=Label.WALL
    )


def _flooring(place: Place) -> Surface:
    return replace(
        place.material("floor floor wood fabric", 0.35), gloss=place.rng.random() ** 1.5, label=Label.FLOOR
    )


def _side_room(place: Place, wall: Wall) -> Slot:
    """Adds a room, a corridor or a closet behind a wall, and returns the opening to it."""
    rng = place.rng
    width, depth = rng.choice(
        (
            (wall.length_m, rng.uniform(2, 4.5)),
            (3, 3),
            (rng.uniform(1, 1.4), rng.uniform(2, 7)),
            (1.6, 0.7),
            (wall.length_m, 1.2),
        )
    )
    width = min(width, wall.length_m)
    left = rng.choice((0, 1, rng.random())) * (wall.length_m - width)
    ends = [
        wall.pose(left, 0, -2 * _HALF_WALL_M),
        wall.pose(left + width, place.high[1], -2 * _HALF_WALL_M - depth),
    ]
    place.side_rooms.append(np.sort([end[:3, 3] for end in ends], axis=0))
    opening = min(
        rng.choice((rng.uniform(0.7, 0.92), rng.uniform(0.7, 0.92), rng.uniform(1, 2.4), width)), width - 0.01
    )
    top = rng.uniform(1.98, 2.1) if opening < 1 else rng.choice((2.1, place.high[1] - 0.2, place.high[1]))
    along = left + opening / 2 + rng.random() * (width - opening)
    return Slot(wall.pose(along, 0, -_HALF_WALL_M), np.array([opening, top, 2 * _HALF_WALL_M]))


def _door(place: Place, doorway: Slot) -> None:
    """A frame for a narrow opening, and often a leaf that stands open."""
    rng, (width, height, _), palette = place.rng, doorway.size, any_palette(place)
    if width > 1.6 or height > 2.15 or rng.random() < 0.15:
        return
    trim = Material(rng.choice((palette.trim, palette.trim, palette.wood)))
    for yaw in (0, np.pi):
        T_world_face = doorway.T_world_piece @ pose(yaw=yaw) @ pose((0, 0, _HALF_WALL_M))
        for mesh in fittings.architrave(width, height, trim):
            place.add(
                mesh.transformed(T_world_face), (0, 0, 0), (1, 1, 1), Surface(label=Label.WALL), shadow=False
            )
    if width < 1 and rng.random() < 0.65:
        size = (width + 2 * fittings.ARCHITRAVE_M, height + fittings.ARCHITRAVE_M, 0.08)
        leaf = fittings.room_door(size, palette, rng)[1]
        assert leaf.joint
        T_world_leaf = (
            doorway.T_world_piece
            @ pose(yaw=rng.choice((0, np.pi)))
            @ leaf.joint.displacements(np.array(rng.uniform(0.6, 2.0)))
        )
        low, high = leaf.bounds
        slot = Slot(T_world_leaf @ pose((low + high) / 2 * [1, 0, 1]), np.array([*(high - low)[:2], 0.04]))
        if rng.random() < 0.5:
            place.add_model(rng.choice(place.props.of("door")), slot, place.upholstery())
        else:
            add_group(place, [replace(leaf.transformed(T_world_leaf), joint=None)], slot)


def _shell(
    place: Place,
    plan: FloorPlan,
    low: Float[Array, "3"],
    high: Float[Array, "3"],
    doorways: list[Slot],
    paint: Surface,
    flooring: Surface,
) -> None:
    rng, height = place.rng, high[1]
    centre, span = (low + high) / 2 * [1, 0, 1], (high - low + 2 * _HALF_WALL_M) * [1, 0, 1] + [0, 0.1, 0]
    white = Surface(tint=np.full(3, rng.uniform(0.8, 0.97)))
    ceiling = rng.choice((white, white, white, paint, place.material("wall wood"))).labelled(Label.CEILING)
    place.add("box", centre - [0, 0.1, 0], span, flooring, shadow=False)
    place.add("box", centre + [0, height, 0], span, ceiling, shadow=False)
    trim = rng.choice((white, white, place.material("wood"), paint)).labelled(Label.WALL)
    bands = [(0.0, rng.uniform(0.05, 0.16), trim)]
    bands += [(height - 0.08, 0.08, trim)] * (rng.random() < 0.25)
    bands += [(0.16, rng.uniform(0.7, 1.2), _paint(place))] * (rng.random() < 0.12)
    for wall in plan.walls:
        own = paint if rng.random() < 0.85 else _paint(place)
        for left, right, bottom in wall_spans(wall, doorways, height):
            middle, length = (left + right) / 2, right - left
            add_box(
                place,
                wall.pose(middle, bottom, -_HALF_WALL_M / 2),
                (length, height - bottom, _HALF_WALL_M),
                own,
                False,
            )
            for y, tall, surface in bands:
                if y >= bottom:
                    add_box(place, wall.pose(middle, y), (length, tall, 0.02), surface, False)
    for _ in range(rng.choice((0, 0, 1, 2)) * (min(span[::2]) > 2.6)):
        if slot := plan.find((rng.choice((0.13, 0.4, 0.9, 1.5)), height, rng.uniform(0.2, 1.3)), clear_m=0.9):
            plan.filled.append(slot)
            add_box(place, *slot, paint, False)
    if rng.random() < 0.15:
        for along in np.arange(rng.uniform(0.3, 2), span[0], rng.choice((0.8, 3))):
            place.add(
                "box",
                (low[0] + along, height - 0.15, centre[2]),
                (0.15, 0.15, span[2]),
                rng.choice((ceiling, trim)).labelled(Label.CEILING),
                shadow=False,
            )
    for _ in range(rng.choice((0, 1, 1, 2))):
        _window(place, plan, trim)


def _window(place: Place, plan: FloorPlan, trim: Surface) -> None:
    """Panes at the wall's depth, with bars, and perhaps a blind and long curtains."""
    rng = place.rng
    sill, top = (
        rng.choice((0.1, rng.uniform(0.7, 1.15), rng.uniform(0.95, 1.15), rng.uniform(0.95, 1.15))),
        plan.ceiling_m - rng.uniform(0.2, 0.5),
    )
    if not (slot := plan.find((rng.uniform(0.6, 2.4), top - sill, 0.06), sill, clear_m=0.3)):
        return
    plan.filled.append(slot)
    plan.keep_clear(slot, 0.15)
    with place.piece(Label.WINDOW):
        _panes(place, slot, trim)
    if rng.random() < 0.45:
        with place.piece(Label.CURTAIN):
            _curtains(place, slot)


def _panes(place: Place, slot: Slot, trim: Surface) -> None:
    rng, (width, height, _) = place.rng, slot.size

    def part(x: float, y: float, size: tuple[float, float, float], surface: Surface) -> None:
        add_box(place, slot.T_world_piece @ pose((x, y, -0.03)), size, surface, False)

    glare = (
        Surface(tint=(2.5, 2.5, 2.6))
        if rng.random() < 0.3
        else place.picture(Finish.GLOWING_PICTURE, "outdoor")
    )
    part(0, 0, (width, height, 0.025), glare)
    if place.props.of("window") and rng.random() < 0.35:
        place.add_model(rng.choice(place.props.of("window")), slot, trim, False)
        return
    for xs, count in ((True, rng.randint(1, 1 + int(2 * width))), (False, rng.choice((1, 2, 2, 4)))):
        for index, share in enumerate(np.linspace(0, 1, count + 1)):
            bar = rng.uniform(0.07, 0.09) if index in (0, count) else 0.035
            if xs:
                part((share - 0.5) * width, 0, (bar, height, 0.05), trim)
            else:
                part(0, share * height - bar / 2, (width + bar, bar, 0.052), trim)
    if rng.random() < 0.35:
        slat = Surface(tint=np.full(3, rng.uniform(0.8, 1.4)), label=Label.WALL)
        for y in np.arange(height * rng.random(), height, 0.06):
            part(0, y, (width, 0.042, 0.04), slat)


def _curtains(place: Place, window: Slot) -> None:
    rng, (width, height, _) = place.rng, window.size
    cloth, drawn = place.material("fabric", 0.9), rng.uniform(0.15, 0.55)
    hem = rng.choice((0.05 - window.T_world_piece[1, 3], -0.1))
    for x in np.arange(-width / 2 - 0.15, width / 2 + 0.2, 0.09):
        if abs(x) > (0.5 - drawn) * width:
            at = (window.T_world_piece @ [x, hem, 0.03 + 0.02 * rng.random(), 1])[:3]
            place.add("drum", at, (0.11, height - hem + 0.1, 0.11), cloth, shadow=False)
