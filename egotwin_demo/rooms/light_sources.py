"""How a room's windows and lamps light its floor, walls and ceiling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms.groups import Group

# Each kind's colour, the distance at which its light has halved, and how far up the piece it shines from.
_SOURCES = {
    "window": ((0.42, 0.45, 0.5), 1.7, 0.5),
    "ceiling light": ((0.26, 0.24, 0.19), 1.9, -1.0),
    "lamp": ((0.42, 0.31, 0.13), 0.55, 0.85),
}
_BOUNCED = 0.84


class LightSource(NamedTuple):
    centre: Float[Array, "3"]
    colour: Float[Array, "3"]
    reach_m: float


def light_sources(furniture: Sequence[Group]) -> list[LightSource]:
    sources = []
    for piece in (group[0] for group in furniture if group[0].name in _SOURCES):
        (colour, reach_m, rise), (low, high) = _SOURCES[piece.name], piece.bounds
        sources.append(LightSource(low + (high - low) * [0.5, rise, 0.5], np.array(colour), reach_m))
    return sources


def brightness(
    points: Float[Array, "points 3"], normal: Float[Array, "3"], sources: Sequence[LightSource]
) -> Float[Array, "points 3"]:
    """A factor for each colour, about 1 over a room. A room without sources is lit evenly."""
    total = np.full(points.shape, _BOUNCED if sources else 1.0)
    for centre, colour, reach_m in sources:
        distances_m = np.linalg.norm(centre - points, axis=1) + 1e-6
        facing = 0.15 + 0.85 * ((centre - points) @ normal / distances_m).clip(0, 1)
        total += colour * (facing / (1 + (distances_m / reach_m) ** 2))[:, None]
    return total
