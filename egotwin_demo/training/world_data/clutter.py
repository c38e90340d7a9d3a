"""The loose things of a lived-in home: on furniture, on its fronts, on the floor and under the ceiling."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import decor, things
from egotwin_demo.rooms.groups import made, placed
from egotwin_demo.rooms.shapes import Material, block, pose
from egotwin_demo.scene.labels import SHELL, Label
from egotwin_demo.training.world_data.place import Place, Surface, Thing
from egotwin_demo.training.world_data.props import HEAPS, shapes
from egotwin_demo.training.world_data.restyling import add_group, any_palette


def add_clutter(place: Place) -> None:
    rng, mess = place.rng, place.rng.random() ** 1.3
    triangles, owners = _furniture_triangles(place)
    tops, fronts = (
        _spots(place, triangles, owners, int(12 + 130 * mess), True),
        _spots(place, triangles, owners, int(25 * mess), False),
    )
    for at, _, _ in tops:
        with place.piece(Label.OTHER):
            _small_thing(place, at)
    for at, normal, owner in fronts:
        size = np.array([rng.uniform(0.04, 0.22), rng.uniform(0.04, 0.25), 0.008])
        T_world_note = pose(at - [0, size[1] / 2, 0], np.arctan2(normal[0], normal[2])) @ np.diag([*size, 1])
        place.things.append(
            replace(
                owner,
                shape="box",
                world_from_shape=T_world_note,
                surface=_any_surface(place).labelled(owner.surface.label),
                casts_shadow=False,
            )
        )
    for _ in range(int(12 * mess * rng.random())):
        at, yaw = place.anywhere(0.2), rng.uniform(0, 7)
        size = np.array([rng.uniform(0.15, 0.55), rng.uniform(0.1, 0.5), rng.uniform(0.15, 0.45)])
        if rng.random() < 0.4:
            place.add(place.pick("floor_thing cup")[0], at, (1, 1, 1), place.upholstery(), yaw)
            continue
        with place.piece(Label.OTHER):
            place.add(rng.choice((*HEAPS, "box", "drum")), at - [0, 0.03, 0], size, _any_surface(place), yaw)
    for layer in range(rng.choice((0, 0, 1, 1, 2))):
        size = np.minimum(
            [rng.uniform(0.5, 2.5), 0.006 + 0.004 * layer, rng.uniform(0.8, 3)], place.high * 0.8
        )
        rug = place.material("fabric floor ground", 0.5) if rng.random() < 0.7 else place.picture()
        place.add(
            rng.choice(("box", "box", "box", "drum")),
            place.anywhere(0.45),
            size,
            rug.labelled(Label.RUG),
            shadow=False,
        )
    for _ in range(rng.choice((0, 1, 1, 2))):
        at, drop, width = (
            place.anywhere(0.45) + [0, place.high[1], 0],
            rng.choice((0.1, rng.uniform(0.3, 0.7))),
            rng.uniform(0.15, 0.45),
        )
        if place.props.of("ceiling_light") and rng.random() < 0.6:
            name, stretch, size = place.pick("ceiling_light")
            place.add(name, at - [0, size[1], 0], stretch, Surface(), rng.uniform(0, 7), False)
            continue
        cord, shade = Surface(tint=place.colour()), Surface(tint=place.colour() + 2 * rng.random())
        with place.piece(Label.CEILING_LIGHT):
            place.add("box", at - [0, drop, 0], (0.015, drop, 0.015), cord, shadow=False)
            place.add(
                rng.choice(("ball", "drum")), at - [0, drop + 0.05, 0], (width, 0.18, width), shade, 0, False
            )


@cache
def _triangles_of(scenes: Path, name: str) -> Float[Array, "faces 3 3"]:
    return np.concatenate([part.vertices[part.faces] for part in shapes(scenes, name)])


def _furniture_triangles(place: Place) -> tuple[Float[Array, "faces 3 3"], Int[Array, " faces"]]:
    """And the thing that each is of."""
    parts = []
    for thing in place.things:
        shape, T = thing.shape, thing.world_from_shape
        own = np.zeros((0, 3, 3))
        if thing.casts_shadow and thing.piece and thing.surface.label not in (*SHELL, Label.DOOR):
            own = _triangles_of(place.props.scenes, shape) if isinstance(shape, str) else shape.triangles
        parts.append((own.reshape(-1, 3) @ T[:3, :3].T + T[:3, 3]).reshape(-1, 3, 3))
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _spots(
    place: Place, triangles: Array, owners: Array, count: int, level: bool
) -> list[tuple[Array, Array, Thing]]:
    """Points, normals and owners, on large faces that are upright, or level with nothing just above."""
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
            spots.append((at, normals[face], place.things[owners[face]]))
    return spots


def _any_surface(place: Place) -> Surface:
    plain = Surface(tint=place.colour(), gloss=place.rng.random())
    return place.rng.choice((plain, plain, place.picture(), place.material("fabric floor wall", 0.7)))


def _small_thing(place: Place, at: Float[Array, "3"]) -> None:
    rng, yaw = place.rng, place.rng.uniform(0, 7)
    kind = rng.choices(("modelled", "parametric", "primitive", "papers", "large"), (7, 1.5, 3, 1.5, 1))[0]
    if kind == "modelled":
        name, stretch, _ = place.pick("cup bowl bottle vase plate thing")
        place.add(name, at, stretch, place.upholstery(), yaw)
    elif kind == "parametric":
        add_group(place, placed([things.thing(rng.choice(things.NAMES), any_palette(place), rng)], at, yaw))
    elif kind == "primitive":
        size = np.array([rng.uniform(0.05, 0.25), rng.uniform(0.05, 0.3), rng.uniform(0.05, 0.2)])
        place.add(rng.choice(("box", "box", "drum", "drum", *HEAPS[:2])), at, size, _any_surface(place), yaw)
    elif kind == "papers":
        place.add("box", at, (0.21, rng.uniform(0.003, 0.05), 0.29), _any_surface(place), yaw)
    elif place.props.of("table_lamp small_plant tv") and rng.random() < 0.55:
        name, stretch, _ = place.pick("table_lamp small_plant tv")
        place.add(name, at, stretch, Surface(), yaw)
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
