"""Where a body can stand: the distance from each spot of the floor to the nearest obstacle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import pixel_centres
from egotwin_demo.scene.objects import SceneObject

_CELL_M, _MOST_CELLS = 0.03, 700
# A body steps over what is lower than the first, leans over what is lower than the second, and passes
# under what is higher than the third.
_STEP_M, _WAIST_M, _HEADROOM_M = 0.16, 1.1, 1.78
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class FloorMap:
    """A grid over (x, z), with rows along x. `tall` marks what reaches above the waist."""

    origin: Float[Array, "2"]
    cell_m: float
    blocked: Bool[Array, "rows columns"]
    tall: Bool[Array, "rows columns"]

    @classmethod
    def of(cls, objects: Sequence[SceneObject]) -> "FloorMap":
        bounds = np.concatenate([item.bounds for item in objects])[:, ::2]
        low, size = bounds.min(0), np.ptp(bounds, axis=0)
        cell_m = max(_CELL_M, size.max() / _MOST_CELLS)
        empty = np.pad(np.zeros(np.ceil(size / cell_m).astype(int), bool), 1, constant_values=True)
        triangles = np.concatenate([item.triangles for item in objects])
        return cls(low - cell_m, cell_m, empty, empty).with_obstacle(triangles)

    def with_obstacle(self, triangles: Float[Array, "faces 3 3"]) -> "FloorMap":
        blocked, tall = (self._shadow(triangles, above_m) for above_m in (_STEP_M, _WAIST_M))
        return FloorMap(self.origin, self.cell_m, self.blocked | blocked, self.tall | tall)

    def _shadow(self, triangles: Float[Array, "faces 3 3"], above_m: float) -> Bool[Array, "rows columns"]:
        heights = triangles[..., 1]
        in_the_way = triangles[(heights.max(1) > above_m) & (heights.min(1) < _HEADROOM_M)]
        corners = ((in_the_way[..., ::2] - self.origin) / self.cell_m - 0.5)[..., ::-1]
        fixed = np.round(corners * 2**_SUBPIXEL_BITS).astype(np.int32)
        shadow = np.zeros(self.blocked.shape, np.uint8)
        cv2.polylines(shadow, list(fixed), True, 1, shift=_SUBPIXEL_BITS)
        (ax, ay), (bx, by) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
        for triangle in fixed[np.abs(ax * by - ay * bx) > 4]:  # the outline has filled the others
            cv2.fillConvexPoly(shadow, triangle, 1, shift=_SUBPIXEL_BITS)
        return shadow > 0

    @cached_property
    def points(self) -> Float[Array, "rows columns 3"]:
        """The middle of each cell, on the floor."""
        ground = pixel_centres(*self.blocked.shape[::-1])[..., ::-1] * self.blocked.shape * self.cell_m
        return np.insert(self.origin + ground, 1, 0, axis=-1)

    @cached_property
    def clearances_m(self) -> Float[Array, "2 rows columns"]:
        """To any obstacle, and to a tall one."""
        return self.cell_m * np.array(
            [
                cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
                for mask in (self.blocked, self.tall)
            ]
        )

    def clearance(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
        """Metres over the floor to any obstacle, and to a tall one."""
        cells = ((points[..., ::2] - self.origin) / self.cell_m - 0.5).reshape(-1, 2).T
        both = [ndimage.map_coordinates(field, cells, order=1) for field in self.clearances_m]
        return np.stack(both, -1).reshape(*points.shape[:-1], 2)
