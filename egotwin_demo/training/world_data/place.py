"""A generated place, and the helpers that put things in it."""

import colorsys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.rooms.floor_plan import Slot
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.training.world_data.pieces import LABELS, Piece
from egotwin_demo.training.world_data.props import Props

Vector = tuple[float, float, float] | Float[Array, "3"]


class Finish(IntEnum):
    """How `place.glsl` colours a thing."""

    OWN = 0
    TILED = 1
    FACADE = 2
    PICTURE = 3
    GLOWING_PICTURE = 4
    PANORAMA = 5
    STRIPED = 6


@dataclass(frozen=True)
class Surface:
    finish: Finish = Finish.OWN
    image: str | None = None
    tint: Vector = (1.0, 1.0, 1.0)
    contrast: float = 1.0  # 0 leaves only the tint
    scale: float = 1.0
    gloss: float = 0.1
    label: Label = Label.OTHER

    def labelled(self, label: Label) -> "Surface":
        return replace(self, label=label)


@dataclass(frozen=True)
class Thing:
    shape: str | Mesh
    world_from_shape: Float[Array, "4 4"]
    surface: Surface
    casts_shadow: bool
    piece: int = 0  # among the place's


@dataclass
class Place:
    """`low` and `high` are the corners of the walkable box. Things keep off the `walked` points."""

    props: Props
    rng: Random
    low: Float[Array, "3"]
    high: Float[Array, "3"]
    walked: Float[Array, "points 2"]
    indoors: bool
    things: list[Thing] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=lambda: [Piece(Label.OTHER, None)])  # the first is "none"
    footprints: list[Float[Array, "2 2"]] = field(default_factory=list)
    side_rooms: list[Float[Array, "2 3"]] = field(default_factory=list)  # at most three
    lamps: list[Float[Array, "3"]] = field(default_factory=list)  # two more are put anywhere
    reflected: str | None = None  # the panorama that glossy things mirror
    flash: float = 0.0  # the strength of a light at the camera

    def add(
        self,
        shape: str | Mesh,
        at: Vector,
        scale: Vector,
        surface: Surface,
        yaw: float = 0,
        shadow: bool = True,
    ) -> None:
        if isinstance(shape, str) and shape in self.props.sizes:
            self.add_model(shape, Slot(pose(at, yaw), self.props.sizes[shape] * scale), surface, shadow)
        else:
            self.things.append(Thing(shape, pose(at, yaw) @ np.diag([*scale, 1]), surface, shadow))

    def add_model(self, name: str, slot: Slot, surface: Surface, shadow: bool = True) -> None:
        """A modelled piece, stretched to fill the slot."""
        stretch = np.diag([*(slot.size / self.props.sizes[name]), 1])
        with self.piece(LABELS.get(self.props.kinds[name], Label.OTHER), slot):
            self.things.append(Thing(name, slot.T_world_piece @ stretch, surface, shadow))

    @contextmanager
    def piece(self, label: Label, slot: Slot | None = None) -> Iterator[None]:
        """What is added within is one piece, or more of the piece that already has this slot."""
        first = len(self.things)
        yield
        same = (n for n, piece in enumerate(self.pieces) if slot and piece.slot is slot)
        if not (number := next(same, 0)):
            number = len(self.pieces)
            self.pieces.append(Piece(label, slot))
        self.things[first:] = [
            thing if thing.piece else replace(thing, surface=thing.surface.labelled(label), piece=number)
            for thing in self.things[first:]
        ]

    def claim(self, at: Vector, size: Vector, yaw: float) -> bool:
        """Reserves floor for a thing, unless it is taken or walked on."""
        half = (np.abs(rot.about("y", yaw)) @ np.array(size))[::2] / 2
        low, high = np.array(at)[::2] - half, np.array(at)[::2] + half
        if ((self.walked > low - 0.3) & (self.walked < high + 0.3)).all(1).any():
            return False
        if any(((low < b - 0.04) & (high > a + 0.04)).all() for a, b in self.footprints):
            return False
        self.footprints.append(np.array([low, high]))
        return True

    def anywhere(self, margin: float = 0.4) -> Float[Array, "3"]:
        x, z = (self.rng.uniform(self.low[i] + margin, self.high[i] - margin) for i in (0, 2))
        return np.array([x, 0, z])

    def colour(self) -> Float[Array, "3"]:
        rng = self.rng
        saturation = rng.uniform(0, 0.15) if rng.random() < 0.6 else rng.uniform(0.15, 0.8)
        hue = rng.uniform(0.03, 0.16) if rng.random() < 0.4 else rng.random()
        return np.array(colorsys.hsv_to_rgb(hue, saturation, 0.12 + 0.85 * rng.betavariate(1.8, 0.9)))

    def material(self, kinds: str, painted: float = 0.3) -> Surface:
        rng = self.rng
        image, scale = rng.choice(self.props.of(kinds)), rng.uniform(0.7, 2.5)
        gloss = rng.random() ** 3
        if "fabric" in kinds and rng.random() < 0.15:
            return Surface(
                Finish.STRIPED, rng.choice(self.props.of("indoor")), np.full(3, 1.2), rng.random(), scale, 0
            )
        if rng.random() < painted:
            return Surface(Finish.TILED, image, self.colour(), rng.random() ** 3 * 0.9, scale, gloss)
        return Surface(Finish.TILED, image, np.full(3, rng.uniform(0.75, 1.15)), 1.0, scale, gloss)

    def picture(self, finish: Finish = Finish.PICTURE, kinds: str = "indoor outdoor studio") -> Surface:
        return Surface(finish, self.rng.choice(self.props.of(kinds)), scale=self.rng.random())

    def pick(self, kinds: str) -> tuple[str, Float[Array, "3"], Float[Array, "3"]]:
        """A piece of furniture, a random stretch for it, and its size with that stretch."""
        name = self.rng.choice(self.props.of(kinds))
        stretch = np.array(
            [self.rng.uniform(0.85, 1.2), self.rng.uniform(0.9, 1.1), self.rng.uniform(0.9, 1.1)]
        )
        return name, stretch, self.props.sizes[name] * stretch

    def upholstery(self) -> Surface:
        if self.rng.random() < 0.45:
            return Surface(gloss=self.rng.random() ** 2)
        return self.material("fabric wood floor", painted=0.7)

    def scatter(self, kinds: str, count: int) -> None:
        for _ in range(count):
            name, stretch, size = self.pick(kinds)
            at, yaw = self.anywhere(), self.rng.uniform(0, 2 * np.pi)
            if self.claim(at, size, yaw):
                self.add(name, at, stretch, self.upholstery(), yaw)
