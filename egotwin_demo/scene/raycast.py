"""What a ray meets in a scene."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.objects import SceneObject, Vector


class Hit(NamedTuple):
    distance_m: float
    point: Vector
    normal: Vector
    item: SceneObject


def cast_ray(objects: Sequence[SceneObject], origin: Vector, direction: Vector) -> Hit | None:
    """The first front face along a ray."""
    direction, hits = rot.unit(direction), []
    bounds = np.reshape([item.bounds for item in objects], (-1, 2, 3)) + [[-1e-4], [1e-4]]
    ends = (bounds - origin) / np.where(direction == 0, 1e-12, direction)
    for item in compress(objects, ends.min(1).max(1).clip(0) <= ends.max(1).min(1)):
        a, b, c = (item.triangles - origin).swapaxes(0, 1)
        sides = np.array([np.cross(p, q) @ direction for p, q in ((a, b), (b, c), (c, a))])
        met = (sides <= 0).all(0) & (sides.sum(0) < 0)
        normals = rot.unit(np.cross(b[met] - a[met], c[met] - a[met]))
        distances = (a[met] * normals).sum(1) / np.minimum(normals @ direction, -1e-9)
        hits += [
            Hit(float(distance), origin + distance * direction, normal, item)
            for distance, normal in zip(distances, normals, strict=True)
            if distance > 0
        ]
    return min(hits, key=lambda hit: hit.distance_m, default=None)
