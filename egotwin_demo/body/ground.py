"""Directions and distances over the floor, which is the plane y = 0."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array

UP = np.array([0, 1.0, 0])
FLAT = np.array([1, 0, 1])  # times a vector, leaves what lies along the floor


def bearing(directions: Float[Array, "*batch 3"]) -> Float[Array, "*batch"]:
    """Radians about Y, from +Z towards +X."""
    return np.arctan2(directions[..., 0], directions[..., 2])


def metres_along(points: Float[Array, "points 3"]) -> Float[Array, " points"]:
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
