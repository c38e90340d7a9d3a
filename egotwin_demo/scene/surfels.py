"""A scene's surfaces as small coloured pieces."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.mesh import merged_by_texture
from egotwin_demo.scene.scene import Scene

_NEAR_M = 3.0


class Surfels(NamedTuple):
    """Small flat pieces of surface. `across` and `down` lead to the next ones."""

    points: Float[Array, "count 3"]
    across: Float[Array, "count 3"]
    down: Float[Array, "count 3"]
    colours: UInt8[Array, "count 3"]


def surfels_of(scene: Scene, count: int) -> Surfels:
    """About `count` of them, at random, and more densely near the first view."""
    meshes = merged_by_texture([mesh for item in scene.objects for mesh in item.meshes])
    normals = [np.cross(*(mesh.triangles[:, 1:] - mesh.triangles[:, :1]).swapaxes(0, 1)) for mesh in meshes]
    away_m = [np.linalg.norm(mesh.triangles.mean(1) - scene.T_world_camera[:3, 3], axis=1) for mesh in meshes]
    densities = [1 / np.maximum(own, _NEAR_M) ** 2 for own in away_m]
    shares = [
        np.linalg.norm(normal, axis=1) / 2 * own for normal, own in zip(normals, densities, strict=True)
    ]
    scale, rng, parts = count / sum(share.sum() for share in shares), np.random.default_rng(0), []
    for mesh, normal, density, share in zip(meshes, normals, densities, shares, strict=True):
        faces = np.repeat(np.arange(len(share)), (share * scale + rng.random(len(share))).astype(int))
        weights = rng.dirichlet(np.ones(3), len(faces))
        points, uv, tints = (
            np.einsum("pc,pcx->px", weights, own[mesh.faces[faces]])
            for own in (mesh.vertices, mesh.uv, mesh.colours)
        )
        columns, rows = (uv % 1 * np.subtract(mesh.texture.shape[1::-1], 1e-6)).astype(int).T
        across = rot.unit(mesh.triangles[faces, 1] - mesh.triangles[faces, 0]) / np.sqrt(
            density[faces, None] * scale
        )
        colours = (mesh.texture[rows, columns] * tints).astype(np.uint8)
        parts.append(Surfels(points, across, np.cross(across, rot.unit(normal[faces])), colours))
    return Surfels(*map(np.concatenate, zip(*parts, strict=True)))
