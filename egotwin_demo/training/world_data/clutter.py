"""The loose things of a lived-in home: on furniture, on its fronts, on the floor and under the ceiling."""

from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import decor, things
from egotwin_demo.rooms.groups import made, placed
from egotwin_demo.rooms.shapes import Material, block, pose
from egotwin_demo.training.world_data.place import Label, Place, Surface
from egotwin_demo.training.world_data.props import HEAPS, shapes
from egotwin_demo.training.world_data.restyling import add_box, add_group, any_palette


def add_clutter(place: Place) -> None:
    rng, mess = place.rng, place.rng.random() ** 1.3
    triangles = _furniture_triangles(place)
    tops, fronts = (
        _spots(place, triangles, int(12 + 130 * mess), True),
        _spots(place, triangles, int(25 * mess), False),
    )
    for at, _ in tops:
        _small_thing(place, at)
    for at, normal in fronts:
        size = np.array([rng.uniform(0.04, 0.22), rng.uniform(0.04, 0.25), 0.008])
        add_box(
            place,
            pose(at - [0, size[1] / 2, 0], np.arctan2(normal[0], normal[2])),
            size,
            _any_surface(place),
            False,
        )
    for _ in range(int(12 * mess * rng.random())):
        size = np.array([rng.uniform(0.15, 0.55), rng.uniform(0.1, 0.5), rng.uniform(0.15, 0.45)])
        place.add(
            rng.choice((*HEAPS, "box", "box", "drum")),
            place.anywhere(0.2) - [0, 0.03, 0],
            size,
            _any_surface(place),
            rng.uniform(0, 7),
        )
    for layer in range(rng.choice((0, 0, 1, 1, 2))):
        size = np.minimum(
            [rng.uniform(0.5, 2.5), 0.006 + 0.004 * layer, rng.uniform(0.8, 3)], place.high * 0.8
        )
        rug = place.material("fabric floor ground", 0.5) if rng.random() < 0.7 else place.picture()
        place.add(rng.choice(("box", "box", "box", "drum")), place.anywhere(0.45), size, rug, shadow=False)
    for _ in range(rng.choice((0, 1, 1, 2))):
        at, drop, width = (
            place.anywhere(0.45) + [0, place.high[1], 0],
            rng.choice((0.1, rng.uniform(0.3, 0.7))),
            rng.uniform(0.15, 0.45),
        )
        place.add("box", at - [0, drop, 0], (0.015, drop, 0.015), Surface(tint=place.colour()), shadow=False)
        place.add(
            rng.choice(("ball", "drum")),
            at - [0, drop + 0.05, 0],
            (width, 0.18, width),
            Surface(tint=place.colour() + 2 * rng.random()),
            shadow=False,
        )


@cache
def _triangles_of(scenes: Path, name: str) -> Float[Array, "faces 3 3"]:
    return np.concatenate([part.vertices[part.faces] for part in shapes(scenes, name)])


def _furniture_triangles(place: Place) -> Float[Array, "faces 3 3"]:
    parts = [np.zeros((0, 3, 3))]
    for thing in place.things:
        if thing.casts_shadow and thing.surface.label == Label.OTHER:
            shape, T = thing.shape, thing.world_from_shape
            own = _triangles_of(place.props.scenes, shape) if isinstance(shape, str) else shape.triangles
            parts.append((own.reshape(-1, 3) @ T[:3, :3].T + T[:3, 3]).reshape(-1, 3, 3))
    return np.concatenate(parts)


def _spots(place: Place, triangles: Array, count: int, level: bool) -> list[tuple[Array, Array]]:
    """Points with their normals, on large faces that are level with nothing just above them, or upright."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1) + 1e-12
    tops = (normals[:, 1] > 0.97 * areas) & (areas > 0.02) & (a[:, 1] > 0.3)
    suits = tops if level else (np.abs(normals[:, 1]) < 0.05 * areas) & (areas > 0.2) & (a[:, 1] > 0.3)
    if not suits.any():
        return []
    rng, spots, low, high = place.rng, [], triangles[tops].min(1), triangles[tops].max(1)
    for face in rng.choices(np.flatnonzero(suits), areas[suits], k=count):
        weights = np.array([rng.uniform(0.1, 1) ** 2 for _ in range(3)])
        at = weights @ triangles[face] / weights.sum()
        over = (
            ((low < at) & (high > at))[:, ::2].all(1)
            & (low[:, 1] > at[1] + 0.01)
            & (low[:, 1] < at[1] + 0.45)
        )
        if not (level and over.any()):
            spots.append((at, normals[face]))
    return spots


def _any_surface(place: Place) -> Surface:
    plain = Surface(tint=place.colour(), gloss=place.rng.random())
    return place.rng.choice((plain, plain, place.picture(), place.material("fabric floor wall", 0.7)))


def _small_thing(place: Place, at: Float[Array, "3"]) -> None:
    rng, yaw = place.rng, place.rng.uniform(0, 7)
    kind = rng.choices(("modelled", "parametric", "primitive", "papers", "large"), (3, 2, 5, 2, 1))[0]
    if kind == "modelled":
        name, stretch, _ = place.pick("cup bowl bottle vase plate")
        place.add(name, at, stretch, place.upholstery(), yaw)
    elif kind == "parametric":
        add_group(place, placed([things.thing(rng.choice(things.NAMES), any_palette(place), rng)], at, yaw))
    elif kind == "primitive":
        size = np.array([rng.uniform(0.05, 0.25), rng.uniform(0.05, 0.3), rng.uniform(0.05, 0.2)])
        place.add(rng.choice(("box", "box", "drum", "drum", *HEAPS[:2])), at, size, _any_surface(place), yaw)
    elif kind == "papers":
        place.add("box", at, (0.21, rng.uniform(0.003, 0.05), 0.29), _any_surface(place), yaw)
    else:
        palette, width, yaw = any_palette(place), rng.uniform(0.25, 0.4), rng.randrange(4) * np.pi / 2
        builders = (
            lambda: decor.lamp((width, 1.7 * width, width), palette),
            lambda: decor.plant((width, 1.3 * width, width), palette, rng),
            lambda: decor.screen("monitor", (1.5 * width, 1.2 * width, 0.15), palette),
            lambda: [
                made("appliance", [block((1.3 * width, 0.28, 0.32), Material(place.colour()), bevel_m=0.015)])
            ],
        )
        add_group(place, placed(rng.choice(builders)(), at, yaw))
