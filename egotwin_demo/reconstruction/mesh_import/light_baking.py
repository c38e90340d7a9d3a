"""Bakes a soft light and ambient occlusion into vertex colours."""

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster, area_normals
from egotwin_demo.reconstruction.mesh_import.simplification import welded
from egotwin_demo.scene.mesh import Mesh

TO_KEY = rot.unit(np.array([0.45, 0.8, 0.25]))
_RAYS, _REACH_M = 20, 0.8
Corners = Float[Array, "faces 3 8"]  # position, uv and colour


def with_baked_light(mesh: Mesh, occluders: RayCaster, longest_edge_m: float) -> Mesh:
    """Large triangles are divided first, so that there are vertices to hold the light."""
    corners = _divided(np.hstack([mesh.vertices, mesh.uv, mesh.colours])[mesh.faces], longest_edge_m)
    points, normals = corners[..., :3], _corner_normals(corners[..., :3])
    firsts, samples = welded(np.dstack([points, normals.round(2)]).reshape(-1, 6))
    # From a little way into the face, since a corner often lies on or inside its neighbour.
    inwards = points.mean(1, keepdims=True) - points
    inwards *= np.minimum(0.02 / np.maximum(np.linalg.norm(inwards, axis=-1, keepdims=True), 1e-9), 0.5)
    light = _light((points + inwards).reshape(-1, 3)[firsts], normals.reshape(-1, 3)[firsts], occluders)
    rows = corners.reshape(-1, 8) * np.column_stack([np.ones((len(samples), 5)), light[samples]])
    firsts, faces = welded(rows)
    vertices, uv, colours = np.split(rows[firsts], [3, 5], axis=1)
    return Mesh(vertices, faces.reshape(-1, 3), uv, colours.clip(0, 1), mesh.texture)


def _divided(corners: Corners, longest_edge_m: float) -> Corners:
    """Bisects long edges, in both faces that share them so that no cracks open. Slivers are left whole."""
    done = []
    for _ in range(40):
        points = corners[..., :3]
        following = np.roll(points, -1, axis=1)
        lengths = np.linalg.norm(following - points, axis=-1)
        is_long = lengths.max(1) > longest_edge_m
        done.append(corners[~is_long])
        corners, lengths, middles = corners[is_long], lengths[is_long], (points + following)[is_long]
        is_large = np.linalg.norm(area_normals(corners[..., :3]), axis=1) > longest_edge_m**2 / 6
        if not is_large.any():
            break
        edges = welded(middles.reshape(-1, 3))[1].reshape(-1, 3)
        marked = np.isin(edges, edges[is_large, lengths[is_large].argmax(1)])
        splits = marked.any(1)
        order = ((marked * lengths)[splits].argmax(1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[splits], order[..., None], axis=1).swapaxes(0, 1)
        middle = (a + b) / 2
        corners = np.concatenate([corners[~splits], np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    return np.concatenate([*done, corners])


def _corner_normals(triangles: Float[Array, "faces 3 3"]) -> Float[Array, "faces 3 3"]:
    """Smooth, except across creases."""
    own, (firsts, vertices) = area_normals(triangles), welded(triangles.reshape(-1, 3))
    sums = np.zeros((len(firsts), 3))
    np.add.at(sums, vertices, own.repeat(3, axis=0))
    smooth, flat = rot.unit(sums)[vertices].reshape(-1, 3, 3), rot.unit(own)[:, None]
    return np.where((smooth * flat).sum(-1, keepdims=True) > 0.85, smooth, flat)


def _light(
    points: Float[Array, "points 3"], normals: Float[Array, "points 3"], occluders: RayCaster
) -> Array:
    # A Fibonacci spiral over the hemisphere, denser towards the normal.
    radii, angles = np.sqrt((np.arange(_RAYS) + 0.5) / _RAYS), np.arange(_RAYS) * 2.39996
    spiral = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), np.sqrt(1 - radii**2)])
    across = rot.unit(np.cross(normals, [0.31, 0.83, 0.46]))
    rays = spiral @ np.stack([across, np.cross(normals, across), normals], axis=1)
    distances = occluders.cast((points + 0.006 * normals)[:, None], rays).distances
    openness = np.sqrt(distances.clip(0, _REACH_M) / _REACH_M).mean(1)
    direct = 0.87 + 0.02 * normals @ UP + 0.12 * normals @ TO_KEY + 0.04 * np.abs(normals[:, 0])
    return (direct * (0.5 + 0.5 * openness))[:, None] * [1.0, 0.985, 0.955]
