"""Streets, squares and open ground under a panorama's sky."""

from dataclasses import replace

import numpy as np

from egotwin_demo.scene.labels import Label
from egotwin_demo.training.world_data.place import Finish, Place, Surface


def furnish_outdoors(place: Place) -> None:
    rng, (x0, _, z0), (x1, _, z1) = place.rng, place.low, place.high
    sky = place.picture(Finish.PANORAMA, "outdoor").labelled(Label.CEILING)
    place.add("ball", (0, -200, 0), (400, 400, 400), sky, shadow=False)
    built_up = rng.random() < 0.7
    ground = (
        sky if rng.random() < (0.25 if built_up else 0.7) else place.material("ground ground floor", 0.05)
    )
    place.add("box", (0, -0.1, 0), (400, 0.1, 400), ground.labelled(Label.FLOOR), shadow=False)
    if built_up:
        storeys = rng.choice((1.3, 1.3, 2, 3, 6))
        for edge, outwards in ((x0, -1), (x1, 1)):
            if rng.random() < 0.9:
                _terrace(place, edge, outwards, storeys)
        for end, outwards in ((z0, -1), (z1, 1)):
            if rng.random() < 0.4:
                size = (60, rng.uniform(6, 30), 6)
                place.add("box", (0, 0, end + outwards * rng.uniform(3, 25)), size, _facade(place))
    for _ in range(rng.randint(0, 8 if built_up else 20)):
        with place.piece(Label.PLANT):
            _tree(place)
    for _ in range(rng.randint(0, 4) * built_up):
        with place.piece(Label.CAR):
            _car(place)
    place.scatter("bench street_lamp cone barrel rock bin plant tree", rng.randint(0, 12))


def _facade(place: Place) -> Surface:
    if place.rng.random() < 0.12:
        return place.picture(kinds="indoor").labelled(Label.WALL)
    return replace(place.material("wall", 0.5), finish=Finish.FACADE, label=Label.WALL)


def _terrace(place: Place, edge: float, outwards: int, storeys: float) -> None:
    rng = place.rng
    pavement = place.material("ground floor").labelled(Label.FLOOR)
    place.add("box", (edge, 0, 0), (rng.uniform(0.5, 3), 0.02, 200), pavement, shadow=False)
    z = -70.0
    while z < 70:
        length, height = rng.uniform(5, 16), 2.8 * storeys * rng.uniform(0.8, 1.5)
        x = edge + outwards * (4 + rng.choice((0, 0, 0.3, 2)))
        if rng.random() < 0.9:
            place.add("box", (x, 0, z + length / 2), (8, height, length), _facade(place))
            roof = place.material("wall ground", 0.6).labelled(Label.WALL)
            place.add("box", (x, height, z + length / 2), (8.5, 0.3, length), roof)
            place.add(
                "box", (x, height, z + length / 2), (6, rng.uniform(0.4, 2), length * rng.random()), roof
            )
        z += length


def _tree(place: Place) -> None:
    rng = place.rng
    at, crown = place.anywhere(0), rng.uniform(0.5, 3)
    trunk = rng.uniform(2.2, 3.5) * (crown > 1.3)
    if not place.claim(at, (0.5, 1, 0.5) if trunk else (1.5 * crown, 1, 1.5 * crown), 0):
        return
    if trunk:
        place.add("box", at, (0.25, trunk + crown / 2, 0.25), place.material("wood ground", 0), rng.random())
    green = np.array([rng.uniform(0.15, 0.4), rng.uniform(0.3, 0.55), rng.uniform(0.1, 0.25)])
    leaves = Surface(Finish.TILED, rng.choice(place.props.of("ground")), green, 0.99, 2.5, 0)
    for _ in range(14):
        offset = crown * np.array([rng.uniform(-0.5, 0.5), rng.uniform(-0.1, 0.8), rng.uniform(-0.5, 0.5)])
        place.add("ball", at + offset + [0, trunk, 0], np.full(3, crown * rng.uniform(0.3, 0.7)), leaves)


def _car(place: Place) -> None:
    at = place.anywhere(0.9)
    if not place.claim(at, (1.8, 1.4, 4.2), 0):
        return
    if place.props.of("car"):
        name, stretch, size = place.pick("car")
        place.add(
            name, at, stretch, Surface(gloss=1), np.pi * (place.rng.randrange(2) + (size[0] > size[2]) / 2)
        )
    else:
        dark = Surface(tint=(0.08, 0.09, 0.1), gloss=1)
        place.add("box", at + [0, 0.25, 0], (1.75, 0.65, 4.2), Surface(tint=place.colour(), gloss=1))
        place.add("ball", at + [0, 0.3, 0], (1.7, 1.2, 3.2), dark)
        for x, z in ((-0.8, -1.3), (-0.8, 1.3), (0.8, -1.3), (0.8, 1.3)):
            place.add("ball", at + [x, 0, z], (0.3, 0.65, 0.65), dark)
