"""A route through points of the floor, round whatever lies between them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import bearing
from egotwin_demo.planning.navigation import Gait, walk
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets, in_sequence, turn_between
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.objects import Vector
from egotwin_demo.scene.routes import Routes

Waypoints = Sequence[tuple[float, float]]  # x and z, in metres
_REACHED_M = 0.4
_SHARPEST_TURN = np.radians(100)  # that is taken without stopping
_COURSE_POINTS = 5


class Leg(NamedTuple):
    """The path to one waypoint. If no way leads there, it ends as near as it can."""

    path: Float[Array, "points 3"]
    arrives: bool


def legs_through(floor: FloorMap, start: Vector, waypoints: Waypoints) -> list[Leg]:
    legs: list[Leg] = []
    for x, z in waypoints:
        point = np.array([x, 0, z])
        path = Routes(floor, legs[-1].path[-1] if legs else start).path_to(point)
        legs.append(Leg(path, bool(np.linalg.norm(path[-1] - point) < _REACHED_M)))
    return legs


def _joined(legs: list[Leg]) -> list[Float[Array, "points 3"]]:
    """Paths that are each walked without a stop."""
    paths: list[Array] = []
    for path in (leg.path for leg in legs if len(leg.path) > 1):
        if paths:
            arriving = bearing(paths[-1][-1] - paths[-1][-_COURSE_POINTS:][0])
            if abs(turn_between(arriving, bearing(path[:_COURSE_POINTS][-1] - path[0]))) < _SHARPEST_TURN:
                path = np.vstack([paths.pop(), path[1:]])
        paths.append(path)
    return paths


def walk_through(around: Surroundings, waypoints: Waypoints, gait: Gait) -> tuple[Targets, str | None]:
    """Also returns a clause that names the first waypoint that is missed, if one is."""
    legs = legs_through(around.floor(), around.now.stance[-1], waypoints)
    targets = in_sequence(around.now, *(partial(walk, way=path, gait=gait) for path in _joined(legs)))
    missed = next((number for number, leg in enumerate(legs, start=1) if not leg.arrives), None)
    return targets, None if missed is None else f"no way leads to waypoint {missed}"
