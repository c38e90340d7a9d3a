"""Brings a mesh down to the number of triangles that software GL draws at a useful rate."""

from dataclasses import replace

import fast_simplification
import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from egotwin_demo.arrays import Array
from egotwin_demo.formats.mesh_file import WHITE, Part
from egotwin_demo.reconstruction.mesh_import.rays import area_normals
from egotwin_demo.scene.mesh import Mesh

TRIANGLE_BUDGET = 80_000
_LEAST_PER_PART = 200


def welded(rows: Float[Array, "rows columns"]) -> tuple[Int[Array, " distinct"], Int[Array, " rows"]]:
    """The first of each distinct row, and which of those each row is."""
    # A random projection is far quicker to sort than the rows are.
    keys = sum(
        column * weight
        for column, weight in zip(rows.T, np.random.default_rng(0).random(rows.shape[1]), strict=True)
    )
    _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, indices


def components(count: int, pairs: Int[Array, "pairs 2"]) -> Int[Array, " count"]:
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(links, directed=False)[1]


def simplified(parts: list[Part]) -> list[Part]:
    """A part's share of the budget goes by the root of its area, so small things keep their shape."""
    counts = np.array([len(part.mesh.faces) for part in parts])
    if counts.sum() <= TRIANGLE_BUDGET:
        return parts
    sizes = np.sqrt([np.linalg.norm(area_normals(part.mesh.triangles), axis=1).sum() for part in parts])
    shares = np.geomspace(1e-3, 1, 200)[:, None] * TRIANGLE_BUDGET * sizes / sizes.max()
    options = np.minimum(counts, np.maximum(shares, _LEAST_PER_PART))
    targets = options[max((options.sum(1) <= TRIANGLE_BUDGET).sum() - 1, 0)].astype(int)
    return [
        part._replace(mesh=_decimated(part.mesh, target)) if target < count else part
        for part, count, target in zip(parts, counts, targets, strict=True)
    ]


def _decimated(mesh: Mesh, target: int) -> Mesh:
    """Borders and texture seams stay where they are, so no cracks open, even if that misses the target."""
    firsts, indices = welded(np.hstack([mesh.vertices, mesh.uv]))
    centre, size = mesh.vertices.mean(0), np.ptp(mesh.vertices, axis=0).max()
    points, faces = (mesh.vertices[firsts] - centre) / size, indices[mesh.faces]
    new_points, new_faces = fast_simplification.simplify(
        points, faces, target_count=int(target), agg=5, preserve_border=True
    )
    if not len(new_faces):
        return mesh
    if mesh.texture is WHITE:
        nearest = firsts[_tree(points).query(new_points)[1]]
        return replace(
            mesh,
            vertices=new_points * size + centre,
            faces=new_faces,
            uv=mesh.uv[nearest],
            colours=mesh.colours[nearest],
        )
    # Each new vertex becomes the nearest old one of its own chart, whose texture coordinates are right.
    charts = components(len(points), np.vstack([faces[:, :2], faces[:, 1:]]))
    new_charts = components(len(new_points), np.vstack([new_faces[:, :2], new_faces[:, 1:]]))
    under = charts[faces[_tree(points[faces].mean(1)).query(new_points[new_faces].mean(1))[1], 0]]
    votes = coo_array(
        (np.ones(len(under)), (new_charts[new_faces[:, 0]], under)), (new_charts.max() + 1, charts.max() + 1)
    )
    wanted = np.column_stack([new_points, 10 * votes.tocsr().argmax(axis=1)[new_charts]])
    nearest = firsts[_tree(np.column_stack([points, 10 * charts])).query(wanted)[1]]
    return mesh.with_faces(nearest[new_faces])


def _tree(points: Array) -> cKDTree:
    return cKDTree(points, balanced_tree=False, compact_nodes=False)  # quick to build
