"""Shortest ways over the free floor."""

from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from egotwin_demo.arrays import Array
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.scene.floor_map import FloorMap

# How near the middle of the body may come to any obstacle, and to a tall one.
TIGHTEST_M = np.array([0.16, 0.22])
_COMFORT_M = 0.35
_CELL_M = 0.06
_SQUEEZE_M = 0.55
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))


class Routes:
    """From one start to all of the floor that a body can get to. `spots` are those places."""

    def __init__(self, floor: FloorMap, start: Float[Array, "3"]) -> None:
        stride = max(round(_CELL_M / floor.cell_m), 1)
        self.floor, self.start, self._cell_m = floor, start * [1, 0, 1], stride * floor.cell_m
        points = floor.points[::stride, ::stride]
        spare_m = (floor.clearances_m[:, ::stride, ::stride] - TIGHTEST_M[:, None, None]).min(0)
        # Wherever the body starts, it can squeeze out through gaps as narrow as the one that it is in.
        away_m, own_spare_m = (
            np.linalg.norm(points - self.start, axis=-1),
            (floor.clearance(start) - TIGHTEST_M).min(),
        )
        free = (spare_m >= 0) | (away_m < _SQUEEZE_M) & (spare_m >= own_spare_m - self._cell_m / 2)
        toll = 1 + 6 * (1 - spare_m / _COMFORT_M).clip(0) ** 2
        free[[0, 1, -2, -1]] = free[:, [0, 1, -2, -1]] = False

        index, links = np.arange(free.size).reshape(free.shape), []
        for step in _STEPS:
            other = np.roll(index, step, (0, 1))
            both = free & free.flat[other]
            links.append(
                (
                    self._cell_m * np.hypot(*step) * (toll + toll.flat[other])[both] / 2,
                    index[both],
                    other[both],
                )
            )
        weights, here, there = map(np.concatenate, zip(*links, strict=True))
        graph, first = coo_array((weights, (here, there)), shape=(free.size,) * 2), away_m.argmin()
        costs, self._before = dijkstra(graph, directed=False, indices=first, return_predecessors=True)
        self._points = points.reshape(-1, 3)
        self._cells = np.flatnonzero(np.isfinite(costs) & ((spare_m.ravel() >= 0) | (costs == 0)))
        self.costs = costs[self._cells]  # in metres, with a toll on tight places

    @cached_property
    def spots(self) -> Float[Array, "spots 3"]:
        return self._points[self._cells]

    def distances_m(self, point: Float[Array, "3"]) -> Float[Array, " spots"]:
        """Over the floor, in a straight line."""
        return np.linalg.norm((self.spots - point)[:, ::2], axis=1)

    def nearest(self, point: Float[Array, "3"]) -> Float[Array, "3"]:
        return self.spots[self.distances_m(point).argmin()]

    def path_to(self, spot: Float[Array, "3"]) -> Float[Array, "points 3"]:
        """Smooth, from the start to the one of `spots` that is nearest to this."""
        cells = [self._cells[self.distances_m(spot).argmin()]]
        while self._before[cells[-1]] >= 0:
            cells.append(self._before[cells[-1]])
        points = np.vstack([self.start, self._points[cells[-2::-1]]])
        return smoothed_keeping_ends(points, max(0.13 / self._cell_m, 1)) if len(points) > 2 else points
