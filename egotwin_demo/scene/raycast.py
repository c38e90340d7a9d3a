"""What a ray meets in a scene."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.objects import SceneObject, Vector


class Hit(NamedTuple):
    distance_m: float
    point: Vector
    normal: Vector
    item: SceneObject


def _crosses(bounds: Float[Array, "2 3"], origin: Vector, direction: Vector) -> bool:
    ends = (bounds + [[-1e-4], [1e-4]] - origin) / np.where(direction == 0, 1e-12, direction)
    return bool(max(ends.min(0).max(), 0) <= ends.max(0).min())


def cast_ray(objects: Iterable[SceneObject], origin: Vector, direction: Vector) -> Hit | None:
    """The first front face along a ray."""
    direction, hits = rot.unit(direction), []
    for item in objects:
        if not _crosses(item.bounds, origin, direction):
            continue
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
