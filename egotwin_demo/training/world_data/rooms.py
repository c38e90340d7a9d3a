"""Furnished rooms and corridors."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.labels import Label
from egotwin_demo.training.world_data.place import Finish, Place, Surface

_THEMES = (
    "sofa sofa sofa armchair shelf cabinet plant floor_lamp",
    "bed bed bed wardrobe cabinet desk floor_lamp",
    "appliance fridge stove kitchen_unit shelf cabinet table",
    "desk desk shelf cabinet chair plant bin",
    "sofa bed wardrobe shelf desk bench box barrel plant",
)
_SMALL = "cup bowl bottle vase plate table_lamp tv ball"


@dataclass(frozen=True)
class _Wall:
    start: Float[Array, "3"]
    yaw: float
    length: float

    def at(self, along: float, up: float, out: float) -> Float[Array, "3"]:
        return self.start + rot.about("y", self.yaw) @ np.array([along, up, out])


def furnish_room(place: Place) -> None:
    rng, (x0, _, z0), (x1, height, z1) = place.rng, place.low, place.high
    centre, span = np.array([x0 + x1, 0, z0 + z1]) / 2, (x1 - x0 + 0.4, 0.1, z1 - z0 + 0.4)
    place.add(
        "box",
        centre - [0, 0.1, 0],
        span,
        place.material("floor wood", 0.2).labelled(Label.FLOOR),
        shadow=False,
    )
    white = Surface(tint=np.full(3, rng.uniform(0.75, 0.97)))
    ceiling = white if rng.random() < 0.8 else place.material("wall wood")
    place.add("box", centre + [0, height, 0], span, ceiling.labelled(Label.CEILING), shadow=False)
    paint, trim, theme = (
        place.material("wall", 0.8).labelled(Label.WALL),
        rng.choice((white, place.material("wood"))).labelled(Label.WALL),
        rng.choice(_THEMES),
    )
    corners = [(x0, z0, 0, x1 - x0), (x1, z0, -1, z1 - z0), (x1, z1, 2, x1 - x0), (x0, z1, 1, z1 - z0)]
    walls = [_Wall(np.array([x, 0, z]), turns * np.pi / 2, length) for x, z, turns, length in corners]

    for wall in rng.sample(walls, rng.choice((0, 0, 1, 1, 2))):
        _partition(place, wall, paint)
    for wall in walls:
        own = paint if rng.random() < 0.8 else place.material("wall wood", 0.5).labelled(Label.WALL)
        place.add("box", wall.at(wall.length / 2, 0, -0.05), (wall.length, height, 0.1), own, wall.yaw, False)
        place.add("box", wall.at(wall.length / 2, 0, 0), (wall.length, 0.1, 0.03), trim, wall.yaw, False)
        _hang(place, wall, trim)
        roomy = min(x1 - x0, z1 - z0) > 2.2
        if roomy and rng.random() < (0.55 if "kitchen" in theme else 0.06):
            _kitchen_run(place, wall)
        for _ in range(int(wall.length * rng.uniform(0.3, 1.8) * (1 if roomy else 0.15))):
            name, stretch, size = place.pick(theme)
            at = wall.at(rng.uniform(size[0] / 2, wall.length - size[0] / 2), 0, size[2] / 2 + 0.03)
            _stand(place, name, at, stretch, wall.yaw)

    area = min((x1 - x0) * (z1 - z0), 90) * (min(x1 - x0, z1 - z0) > 2.2)
    for _ in range(int(area / 3.5 * rng.random() + 0.8)):
        name, stretch, size = place.pick("table table table sofa armchair desk")
        at, yaw = place.anywhere(0.9), rng.randrange(4) * np.pi / 2
        if _stand(place, name, at, stretch, yaw) and "table" in name and size[1] > 0.6:
            chair, chair_stretch, _ = place.pick("chair")
            for turn in rng.sample(range(4), rng.randint(1, 4)):
                facing = yaw + turn * np.pi / 2
                seat = at - rot.about("y", facing)[:, 2] * (size[2 - 2 * (turn % 2)] / 2 + 0.27)
                _stand(place, chair, seat, chair_stretch, facing)
    place.scatter("chair plant box bin floor_lamp armchair", int(area / 5 * rng.random()))
    for layer in range(rng.choice((0, 1, 1, 2))):
        rug = place.material("fabric floor", 0.4) if rng.random() < 0.7 else place.picture()
        size = np.array([rng.uniform(1, 3.5), 0.006 + 0.004 * layer, rng.uniform(1, 4)])
        place.add("box", place.anywhere(), size, rug.labelled(Label.RUG), shadow=False)
    for _ in range(rng.randint(0, 2)):
        drop, at = rng.uniform(0.2, 0.7), place.anywhere(0.6)
        place.add(
            "box",
            at + [0, height - drop, 0],
            (0.015, drop, 0.015),
            trim.labelled(Label.CEILING_LIGHT),
            shadow=False,
        )
        lamp = Surface(tint=place.colour() * 1.6, label=Label.CEILING_LIGHT)
        place.add("ball", at + [0, height - drop - 0.1, 0], (0.35, 0.2, 0.35), lamp, shadow=False)


def _stand(place: Place, name: str, at: Array, stretch: Array, yaw: float) -> bool:
    size = place.props.sizes[name] * stretch
    if not place.claim(at, size, yaw):
        return False
    place.add(name, at, stretch, place.upholstery(), yaw)
    if name in place.props.of("table cabinet kitchen_unit"):
        _clutter(place, at, size, yaw)
    elif name in place.props.of("bed sofa") and size[1] > 0.5:
        for _ in range(place.rng.randint(0, 4)):
            spot = np.array([place.rng.uniform(-0.35, 0.35) * size[0], 0.42, 0.33 - size[2] / 2])
            cushion = place.material("fabric floor", 0.8).labelled(Label.PILLOW)
            place.add("ball", at + rot.about("y", yaw) @ spot, (0.55, 0.42, 0.22), cushion, yaw)
    return True


def _clutter(place: Place, at: Array, size: Array, yaw: float) -> None:
    rng = place.rng
    for _ in range(rng.randint(0, 1 + int(2 * size[0]))):
        spot = at + rot.about("y", yaw) @ (size * [rng.uniform(-0.4, 0.4), 1, rng.uniform(-0.3, 0.3)])
        if rng.random() < 0.6:
            name, stretch, _ = place.pick(_SMALL)
            place.add(name, spot, stretch, Surface(), yaw)
        else:
            box = np.array([rng.uniform(0.05, 0.35) for _ in range(3)])
            place.add("box", spot, box, place.picture(), rng.uniform(0, 3))


def _hang(place: Place, wall: _Wall, trim: Surface) -> None:
    """Doors, windows, curtains and pictures, side by side along a wall."""
    rng, along = place.rng, place.rng.uniform(0.1, 1.2)
    while along < wall.length - 1:
        kind = rng.choice(("door", "window", "picture", "picture", "curtain", "shelf"))
        width = min(0.95 if kind == "door" else rng.uniform(0.4, 1.8), wall.length - along)
        middle, sill, tall = along + width / 2, rng.uniform(0.8, 1.4), rng.uniform(0.4, 1.0)
        along += width + rng.uniform(0.1, 2.2)
        if kind == "door":
            if place.claim(wall.at(middle, 0, 0.3), (width, 2, 0.6), wall.yaw):
                door, finish = place.pick("door")[0], place.upholstery().labelled(Label.WALL)
                place.add(door, wall.at(middle, 0, 0), (1, 1, 0.6), finish, wall.yaw)
        elif kind == "curtain":
            cloth = place.material("fabric", 0.9).labelled(Label.CURTAIN)
            for fold in np.arange(-width / 2, width / 2, 0.11):
                size = (0.09, place.high[1] - 0.2, 0.09)
                place.add("box", wall.at(middle + fold, 0.05, 0.08), size, cloth, wall.yaw + 0.8, False)
        elif kind == "shelf":
            place.add(
                "box",
                wall.at(middle, sill + 0.3, 0.12),
                (width, 0.03, 0.24),
                trim.labelled(Label.SHELF),
                wall.yaw,
            )
            _clutter(place, wall.at(middle, sill + 0.3, 0.12), np.array([width, 0.03, 0.1]), wall.yaw)
        else:
            view, label = place.picture(), Label[kind.upper()]
            if kind == "window":
                sill, view = rng.uniform(0.2, 1.0), place.picture(Finish.GLOWING_PICTURE, "outdoor")
                tall = place.high[1] - sill - 0.35
                place.add(
                    "box", wall.at(middle, sill, 0), (0.05, tall, 0.09), trim.labelled(label), wall.yaw, False
                )
            frame = trim if kind == "window" else Surface(tint=place.colour())
            place.add(
                "box",
                wall.at(middle, sill - 0.04, 0),
                (width + 0.08, tall + 0.08, 0.05),
                frame.labelled(label),
                wall.yaw,
                False,
            )
            place.add(
                "box",
                wall.at(middle, sill, 0),
                (width, tall, 0.06),
                view.labelled(label),
                wall.yaw,
                False,
            )


def _partition(place: Place, wall: _Wall, paint: Surface) -> None:
    """A wall, pillar or cupboard that juts into the room, so that not every room is a box."""
    rng = place.rng
    across = min(place.high[0] - place.low[0], place.high[2] - place.low[2])
    size = (rng.choice((0.15, 0.15, 0.5, 1.2, 2.0)), place.high[1], rng.uniform(0.15, 0.55) * across)
    at = wall.at(rng.uniform(0, wall.length), 0, size[2] / 2)
    if place.claim(at, size, wall.yaw):
        place.add("box", at, size, paint, wall.yaw, shadow=False)


def _kitchen_run(place: Place, wall: _Wall) -> None:
    rng = place.rng
    fronts = place.material("wood wall", 0.8)
    top = replace(place.material("floor wood", 0.5), gloss=0.8, label=Label.COUNTER)
    unit, upper = place.pick("kitchen_unit")[0], place.pick("kitchen_wall_unit")[0]
    size = np.array([0.6, 0.88, 0.6])
    for along in np.arange(rng.uniform(0.3, 1.0), wall.length - rng.uniform(0.3, 1.5), 0.6):
        at = wall.at(along, 0, 0.3)
        if not place.claim(at, size, wall.yaw):
            continue
        place.add(unit, at, size / place.props.sizes[unit], fronts, wall.yaw)
        place.add("box", at + [0, 0.87, 0], (0.6, 0.04, 0.66), top, wall.yaw)
        place.add(
            upper, wall.at(along, 1.48, 0.2), (0.6, 0.72, 0.36) / place.props.sizes[upper], fronts, wall.yaw
        )
        _clutter(place, at, np.array([0.45, 0.91, 0.6]), wall.yaw)
