"""Casts many rays at a set of triangles, whichever way they are wound, with Embree."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.errors import Refusal

UP = np.array([0.0, 1.0, 0.0])


class Hits(NamedTuple):
    """A ray that meets nothing has an infinite distance and the face -1."""

    distances: Float[Array, "*batch"]
    faces: Int[Array, "*batch"]


def area_normals(triangles: Float[Array, "faces 3 3"]) -> Float[Array, "faces 3"]:
    """Each as long as its triangle is large."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def surface_samples(
    triangles: Float[Array, "faces 3 3"], count: int
) -> tuple[Float[Array, "count 3"], Int[Array, " count"]]:
    """Points spread evenly by area, and their faces."""
    totals = np.cumsum(np.linalg.norm(area_normals(triangles), axis=1))
    faces = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    shares = np.random.default_rng(0).dirichlet(np.ones(3), count)
    return np.einsum("pk,pki->pi", shares, triangles[faces]), faces


class RayCaster:
    def __init__(self, triangles: Float[Array, "faces 3 3"]) -> None:
        try:
            from embreex import mesh_construction, rtcore_scene
        except ImportError as error:
            raise Refusal(
                "reading a mesh needs the embreex package, which has no build for Linux on ARM"
            ) from error
        self.normals = rot.unit(area_normals(triangles))
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, np.ascontiguousarray(triangles, np.float32))

    def cast(self, origins: Float[Array, "*#batch 3"], directions: Float[Array, "*#batch 3"]) -> Hits:
        """The directions are of unit length."""
        rays = np.broadcast_arrays(origins, directions)
        found = self._scene.run(
            *(np.array(own, np.float32, order="C").reshape(-1, 3) for own in rays), output=1
        )
        faces = found["primID"].reshape(rays[0].shape[:-1])
        return Hits(np.where(faces < 0, np.inf, found["tfar"].reshape(faces.shape)), faces)
