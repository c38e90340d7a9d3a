"""The skinned human mesh that `tools/bake_body.py` puts in `assets/`."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np
import scipy  # which loads a submodule when it is first used
from jaxtyping import Float, Int
from safetensors.numpy import load_file

from egotwin_demo.arrays import Array
from egotwin_demo.body.bones import BONE_COUNT, BONE_JOINTS, skinning_transforms
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import HEAD, JOINT_COUNT, NECK
from egotwin_demo.resources import ASSETS

# Skin, shirt, trousers, shoes and hair, as sRGB.
OUTFIT = np.array(
    [[0.8, 0.62, 0.53], [0.2, 0.42, 0.55], [0.2, 0.22, 0.28], [0.88, 0.87, 0.84], [0.2, 0.14, 0.1]]
)
# A staged scene's A and B.
OUTFITS = (
    OUTFIT,
    np.array(
        [[0.55, 0.38, 0.28], [0.82, 0.3, 0.2], [0.72, 0.66, 0.54], [0.25, 0.18, 0.14], [0.08, 0.07, 0.07]]
    ),
)
IS_CLOTH = np.array([0, 1, 1, 0.3, 1])


@dataclass(frozen=True, eq=False)
class BodyMesh:
    """In the T-pose, with flat hands. Its colour is its garment's, times `tone`, times the body's texture."""

    vertices: Float[Array, "vertices 3"]
    normals: Float[Array, "vertices 3"]
    faces: Int[Array, "faces 3"]
    bones: Int[Array, "vertices 4"]  # the heaviest first
    bone_weights: Float[Array, "vertices 4"]
    garment: Int[Array, " vertices"]
    uv: Float[Array, "vertices 2"]
    tone: Float[Array, "vertices 3"]

    @cached_property
    def weights_by_bone(self) -> Float[Array, "vertices 57"]:
        weights = np.zeros((len(self.vertices), BONE_COUNT), np.float32)
        np.add.at(weights, (np.arange(len(weights))[:, None], self.bones), self.bone_weights)
        return weights

    @cached_property
    def skin_weights(self) -> Float[Array, "vertices 23"]:
        """By joint: fingers count as their hand."""
        return self.weights_by_bone @ np.eye(JOINT_COUNT, dtype=np.float32)[BONE_JOINTS]

    @cached_property
    def faces_below_neck(self) -> Int[Array, "faces 3"]:
        """What the wearer can see of themselves."""
        on_head = self.skin_weights[:, [NECK, HEAD]].sum(1) > 0.5
        return self.faces[~on_head[self.faces].any(1)]

    def colours(self, outfit: Float[Array, "5 3"]) -> Float[Array, "vertices 3"]:
        """sRGB, before the texture. The light mesh looks right without it."""
        return outfit[self.garment] * self.tone

    def part(self, faces: Int[Array, "kept 3"]) -> "BodyMesh":
        """Only these of its faces, and their vertices."""
        used, renumbered = np.unique(faces, return_inverse=True)
        arrays = {own.name: getattr(self, own.name)[used] for own in fields(self) if own.name != "faces"}
        return BodyMesh(faces=renumbered.reshape(-1, 3), **arrays)

    @cached_property
    def _skinning_matrices(self) -> tuple[Any, Any]:
        """Sparse maps from the bones' stacked 4x3 transforms to vertices, and to normals."""
        columns = (4 * self.bones[..., None].astype(np.int32) + np.arange(4, dtype=np.int32)).ravel()
        matrices = []
        for vectors, w in ((self.vertices, 1), (self.normals, 0)):
            values = self.bone_weights[..., None] * np.insert(vectors, 3, w, axis=1)[:, None]
            starts, shape = np.arange(0, values.size + 1, 16), (len(vectors), 4 * BONE_COUNT)
            matrices.append(scipy.sparse.csr_array((values.ravel(), columns, starts), shape, copy=True))
            matrices[-1].eliminate_zeros()
        return matrices[0], matrices[1]

    def skinned(
        self, Ts_world_rest: Float[Array, "57 3 4"]
    ) -> tuple[Float[Array, "vertices 3"], Float[Array, "vertices 3"]]:
        """World vertices and normals by linear blend skinning."""
        stacked = Ts_world_rest.mT.reshape(-1, 3).astype(np.float32)
        to_vertices, to_normals = self._skinning_matrices
        return to_vertices @ stacked, to_normals @ stacked

    def posed(
        self, motion: Motion, frame: int
    ) -> tuple[Float[Array, "vertices 3"], Float[Array, "vertices 3"]]:
        return self.skinned(skinning_transforms(motion[np.array([frame])])[0])


@cache
def _baked() -> dict[str, Array]:
    return load_file(ASSETS / "body.safetensors")


@cache
def body_mesh(detailed: bool = False) -> BodyMesh:
    """The `detailed` one has hands and sleeves that bear a close look, and twice the triangles."""
    level = "detailed" if detailed else "light"
    return BodyMesh(**{own.name: _baked()[f"{level}.{own.name}"] for own in fields(BodyMesh)})


def body_texture_jpeg() -> bytes:
    return _baked()["texture"].tobytes()
