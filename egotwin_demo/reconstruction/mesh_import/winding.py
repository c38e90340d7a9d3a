"""Winds each face towards where it is seen from, so that backface culling hides nothing of the room."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import cKDTree

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster, area_normals
from egotwin_demo.reconstruction.mesh_import.simplification import components, welded

_RANDOM_RAYS, _RAYS_PER_FACE = 150_000, 4


def visible_sides(
    triangles: Float[Array, "faces 3 3"],
    owners: Int[Array, " faces"],
    moves: Bool[Array, " faces"],
    caster: RayCaster,
    spots: Float[Array, "spots 3"],
) -> Bool[Array, "faces 2"]:
    """Whether to draw each face as it is wound, and reversed. The eye is somewhere above the `spots`."""
    corners = welded(np.column_stack([triangles.reshape(-1, 3), owners.repeat(3)]))[1].reshape(-1, 3)
    # A sheet that the file gives twice, once for each side, is taken once.
    distinct, same_as = welded(np.sort(corners, axis=1))
    patches, reversed_, is_open = _patches(corners[distinct])
    areas = np.linalg.norm(area_normals(triangles[distinct]), axis=1)

    faces, from_behind = _sightings(triangles, caster, spots)
    from_behind ^= (caster.normals[faces] * caster.normals[distinct[same_as[faces]]]).sum(1) < 0
    seen = np.zeros((len(distinct), 2))
    np.add.at(seen, (same_as[faces], (from_behind ^ reversed_[same_as[faces]]).astype(int)), 1)

    def by_patch(values: Array) -> Array:
        return np.bincount(patches, values)[patches]

    front, back = by_patch(seen[:, 0]), by_patch(seen[:, 1])
    against_file = by_patch(areas * reversed_) / np.maximum(by_patch(areas), 1e-30)
    flips = np.where(front + back > 0, back > front, against_file > 0.5)
    both = (np.minimum(front, back) > 0.2 * (front + back)) | (np.where(flips, seen[:, 0], seen[:, 1]) > 0)
    both |= (front + back == 0) & (np.abs(against_file - 0.5) < 0.4)
    both |= moves[distinct] & (by_patch(is_open) > 0)
    sides = np.zeros((len(triangles), 2), bool)
    sides[distinct] = np.column_stack([flips == reversed_, flips != reversed_]) | both[:, None]
    return sides


def _patches(
    faces: Int[Array, "faces 3"],
) -> tuple[Int[Array, " faces"], Bool[Array, " faces"], Bool[Array, " faces"]]:
    """Each face's connected patch, whether it is wound against that, and whether it is on a rim."""
    starts, ends, count = faces.ravel(), np.roll(faces, -1, axis=1).ravel(), len(faces)
    keys = np.minimum(starts, ends) * (faces.max() + 1) + np.maximum(starts, ends)
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(uses[edges] == 2)
    first, second = shared[np.argsort(edges[shared], kind="stable")].reshape(-1, 2).T
    # Each face is a node twice, once for each winding, joined to the neighbours' windings that agree with it.
    links = np.column_stack([first // 3, second // 3 + count * (starts[first] == starts[second])])
    as_given, turned = components(2 * count, np.vstack([links, (links + count) % (2 * count)])).reshape(2, -1)
    return np.minimum(as_given, turned), as_given > turned, (uses[edges] == 1).reshape(-1, 3).any(1)


def _sightings(
    triangles: Float[Array, "faces 3 3"], caster: RayCaster, spots: Float[Array, "spots 3"]
) -> tuple[Int[Array, " hits"], Bool[Array, " hits"]]:
    """The faces that rays meet, and whether from behind. Small faces need the rays aimed at them."""
    rng, centres = np.random.default_rng(0), triangles.mean(1)
    near = cKDTree(spots).query(centres * [1, 0, 1])[1]
    chosen = np.concatenate(
        [near, rng.integers(len(spots), size=(_RAYS_PER_FACE - 1) * len(centres) + _RANDOM_RAYS)]
    )
    eyes = spots[chosen] + UP * rng.uniform(0.6, 1.7, (len(chosen), 1))
    aimed = np.tile(centres, (_RAYS_PER_FACE, 1)) - eyes[:-_RANDOM_RAYS]
    rays = rot.unit(np.vstack([aimed, rng.normal(size=(_RANDOM_RAYS, 3))]))
    faces = caster.cast(eyes, rays).faces
    return faces[faces >= 0], ((caster.normals[faces] * rays).sum(1) > 0)[faces >= 0]
