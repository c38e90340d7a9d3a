"""The fitted boxes as the photo's camera sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.boxes import TOP, Box
from egotwin_demo.reconstruction.point_map import PointMap
from egotwin_demo.scene.camera import pixel_centres


@dataclass(frozen=True, eq=False)
class DepthBuffer:
    """For each pixel, the nearest box's depth, its index, and the index of the quad among its six."""

    depth_m: Float[Array, "rows columns"]
    box: Int[Array, "rows columns"]
    quad: Int[Array, "rows columns"]

    @classmethod
    def of(cls, view: PointMap, boxes: Sequence[Box]) -> "DepthBuffer":
        """On the grid of the point map."""
        shape = view.depth_m.shape
        rays = np.moveaxis(view.rays_at(pixel_centres(*shape[::-1])), -1, 0).astype(np.float32, order="C")
        depth_m, owners, quads = np.full(shape, 1e3, np.float32), np.zeros(shape, int), np.zeros(shape, int)
        for index, box in enumerate(boxes):
            own_m, own_quads = box.cast(view.eye, rays)
            nearer = own_m < depth_m
            depth_m[nearer], owners[nearer], quads[nearer] = own_m[nearer], index, own_quads[nearer]
        return cls(depth_m, owners, quads)

    @property
    def faces_up(self) -> Array:
        return self.quad == TOP
