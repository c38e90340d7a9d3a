"""Chooses a kind of place and a size for it that holds a given path."""

from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.training.world_data.outdoors import furnish_outdoors
from egotwin_demo.training.world_data.place import Place
from egotwin_demo.training.world_data.props import Props
from egotwin_demo.training.world_data.rooms import furnish_room

# How often each kind is drawn; then the ranges, in metres, of free space beside the path, free
# space beyond its ends, and ceiling height.
_KINDS = {
    "room": (58, (1.0, 3.2), (1.2, 3.8), (2.35, 3.1)),
    "corridor": (10, (0.6, 1.3), (2.5, 12), (2.3, 3.0)),
    "hall": (8, (2.5, 8), (3, 10), (2.8, 6)),
    "street": (15, (1.5, 7), (15, 30), (10, 10)),
    "square": (9, (8, 25), (8, 25), (10, 10)),
}


@cache
def load_props(scenes: Path, held_out: bool) -> Props:
    return Props(scenes, held_out)


def generate_place(props: Props, walked: Float[Array, "points 2"], rng: Random) -> Place:
    kind = rng.choices(list(_KINDS), [entry[0] for entry in _KINDS.values()])[0]
    _, beside, beyond, ceiling = _KINDS[kind]
    low = walked.min(0) - [rng.uniform(*beside), rng.uniform(*beyond)]
    high = walked.max(0) + [rng.uniform(*beside), rng.uniform(*beyond)]
    indoors = kind not in ("street", "square")
    place = Place(
        props, rng, np.insert(low, 1, 0), np.insert(high, 1, rng.uniform(*ceiling)), walked, indoors
    )
    (furnish_room if indoors else furnish_outdoors)(place)
    return place
