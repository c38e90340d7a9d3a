"""Finds a way over the floor to a spot, round what stands there."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from egotwin_demo.arrays import Array
from egotwin_demo.body.ground import metres_along
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.scene.camera import sampled
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.surface import Surface

# How near the middle of the body may come to low things, tall things and walls.
_TIGHTEST_M = np.array([0.26, 0.36, 0.36])
_COMFORT_M = 0.55
_DETOUR_M = 2.5
_CELL_M, _MOST_CELLS = 0.07, 200
_USUAL_DEPTH_M = 0.8  # of a thing whose back the photo cannot see


def _within_things(surface: Surface, ground: Float[Array, "rows columns 3"]) -> Bool[Array, "rows columns"]:
    uv, depth = surface.seen_from_photo(ground + [0, 0.3, 0])
    behind_m = depth - sampled(surface.depth_m.astype(np.float32), uv)
    return (np.abs(uv - 0.5).max(-1) < 0.5) & (behind_m > 0.1) & (behind_m < _USUAL_DEPTH_M)


def route(
    obstacles: Obstacles, start: Float[Array, "3"], goal: Float[Array, "3"], short_by_m: float = 0.0
) -> Float[Array, "points 3"]:
    """Points on the floor, ending as near to `goal` as a body can get, but `short_by_m` from it."""
    low, high = np.minimum(start, goal)[::2] - _DETOUR_M, np.maximum(start, goal)[::2] + _DETOUR_M
    cell = max(_CELL_M, (high - low).max() / _MOST_CELLS)
    axes = [
        s + cell * np.arange(-int((s - a) / cell), (b - s) / cell)
        for s, a, b in zip(start[::2], low, high, strict=True)
    ]
    ground = np.insert(np.stack(np.meshgrid(*axes, indexing="ij"), -1), 1, 0, axis=-1)
    spare_m = (obstacles.distances(ground) - np.minimum(_TIGHTEST_M, 0.9 * obstacles.distances(start))).min(
        -1
    )
    from_start_m = np.linalg.norm((ground - start)[..., ::2], axis=-1)
    free = (spare_m >= 0) & (~_within_things(obstacles.surface, ground) | (from_start_m < _USUAL_DEPTH_M))
    toll = 1 + 5 * (1 - spare_m / _COMFORT_M).clip(0, 1) ** 2

    index, links = np.arange(free.size).reshape(free.shape), []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)):
        other = np.roll(index, step, (0, 1))
        both = free & free.flat[other] & (np.abs(ground - ground.reshape(-1, 3)[other]).max(-1) < 3 * cell)
        links.append((cell * np.hypot(*step) * (toll + toll.flat[other])[both] / 2, index[both], other[both]))
    weights, here, there = map(np.concatenate, zip(*links, strict=True))
    graph = coo_array((weights, (here, there)), shape=(free.size,) * 2)
    costs, before = dijkstra(graph, directed=False, indices=from_start_m.argmin(), return_predecessors=True)

    missed_m = np.abs(np.linalg.norm((ground - goal)[..., ::2], axis=-1) - short_by_m).ravel()
    cells = [int((missed_m + 0.08 * costs).argmin())]
    while before[cells[-1]] >= 0:
        cells.append(before[cells[-1]])
    points = ground.reshape(-1, 3)[cells[::-1]]
    return smoothed_keeping_ends(points, max(0.18 / cell, 1)) if len(points) > 2 else points


def length_m(points: Float[Array, "points 3"]) -> float:
    return float(metres_along(points)[-1])
