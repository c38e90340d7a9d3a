"""Textured triangles with their light baked in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int, UInt8

from egotwin_demo.arrays import Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """Drawn unlit, as the texture times the vertex colours, both sRGB. Front faces run anticlockwise.

    `uv` counts from the texture's top left, as in glTF. Meshes share a texture by holding the same array.
    """

    vertices: Float[Array, "vertices 3"]
    faces: Int[Array, "faces 3"]
    uv: Float[Array, "vertices 2"]
    colours: Float[Array, "vertices 3"]  # from 0 to 1
    texture: UInt8[Array, "height width 3"]

    @property
    def triangles(self) -> Float[Array, "faces 3 3"]:
        return self.vertices[self.faces]

    @property
    def face_colours(self) -> Float[Array, "faces 3"]:
        """At each face's middle."""
        texels = (self.uv[self.faces].mean(1) % 1 * self.texture.shape[1::-1]).astype(int)
        return self.colours[self.faces].mean(1) * self.texture[texels[:, 1], texels[:, 0]] / 255

    def transformed(self, T_new_old: Float[Array, "4 4"]) -> "Mesh":
        return replace(self, vertices=self.vertices @ T_new_old[:3, :3].T + T_new_old[:3, 3])

    def with_faces(self, faces: Int[Array, "kept 3"]) -> "Mesh":
        """These faces of its vertices, without the vertices that they leave unused."""
        used = np.bincount(faces.ravel(), minlength=len(self.vertices)) > 0
        renumbered = (np.cumsum(used) - 1)[faces]
        return Mesh(self.vertices[used], renumbered, self.uv[used], self.colours[used], self.texture)


def merged_by_texture(meshes: Sequence[Mesh]) -> tuple[Mesh, ...]:
    """One mesh for each texture."""
    groups: dict[int, list[Mesh]] = {}
    for mesh in meshes:
        groups.setdefault(id(mesh.texture), []).append(mesh)
    return tuple(map(_merged, groups.values()))


def _merged(meshes: list[Mesh]) -> Mesh:
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=False)]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.colours for mesh in meshes]),
        meshes[0].texture,
    )
