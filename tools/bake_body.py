"""Bakes `assets/body.safetensors` from Anny's CC0 MakeHuman mesh, at two levels of detail.

Needs `pip install anny fast-simplification`. Run as `python -m tools.bake_body`.
"""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import trimesh
from safetensors.numpy import save_file
from scipy.spatial import cKDTree

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_COUNT, BONE_NAMES, FINGER_BONES, TWIST_BONES
from egotwin_demo.body.fingers import DIGIT_POINTS
from egotwin_demo.body.mesh import BodyMesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ARMS, REST_POSITIONS
from egotwin_demo.formats.jpeg import texture_jpeg
from egotwin_demo.resources import ASSETS
from tools import body_texture as atlas
from tools.body_source import Source, t_posed_source

SKIN, SHIRT, TROUSERS, SHOES, HAIR = range(5)
UPPER_ARM, FOREARM, HAND = ARMS["Left"]
WRIST = REST_POSITIONS[HAND]
SLEEVE_SEAM_X = 0.275
MIRRORED_BONES = [
    BONE_NAMES.index(name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left"))
    for name in BONE_NAMES
]


class Piece(NamedTuple):
    vertices: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    weights: np.ndarray
    uv: np.ndarray
    tone: np.ndarray
    garment: int

    def mirrored(self) -> "Piece":
        return self._replace(
            vertices=self.vertices * [-1, 1, 1],
            normals=self.normals * [-1, 1, 1],
            faces=self.faces[:, ::-1],
            weights=self.weights[:, MIRRORED_BONES],
        )


def cut(mesh: trimesh.Trimesh, point: tuple, normal: tuple) -> list[trimesh.Trimesh]:
    """Both sides of a plane, so that garments end in a clean hem."""
    halves = [
        trimesh.intersections.slice_faces_plane(
            mesh.vertices, mesh.faces, sign * rot.unit(np.array(normal, float)), np.array(point, float)
        )
        for sign in (1, -1)
    ]
    return [trimesh.Trimesh(vertices, faces) for vertices, faces, _ in halves]


def nearby(points: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    distances, nearest = cKDTree(points).query(wanted, k=3)
    closeness = 1 / (distances + 1e-5)
    return np.einsum("vk,vkc->vc", closeness / closeness.sum(1, keepdims=True), values[nearest])


def clothed_body(source: Source) -> list[Piece]:
    """All but the arms and the feet."""
    outer = max(source.mesh.split(only_watertight=False), key=lambda part: len(part.faces))
    # Cloth and shoes hide anatomy: smooth everything but the head.
    smooth = trimesh.smoothing.filter_taubin(outer.copy(), nu=0.5, iterations=60)
    dressed = 1 - rot.ease((outer.vertices[:, 1:2] - 1.42) / 0.06)
    outer.vertices += dressed * (smooth.vertices - outer.vertices)
    x, y, _ = np.abs(outer.triangles_center).T
    outer.update_faces((x < SLEEVE_SEAM_X + 0.06) & (y > 0.05))
    outer.remove_unreferenced_vertices()
    light = outer.simplify_quadric_decimation(face_count=3200)

    head, rest = cut(light, (0, 1.465, 0), (0, 1, 0.45))
    hair, face = cut(head, (0, 1.61, 0.035), (0, 1, -0.75))
    for sign in (1, -1):
        _, rest = cut(rest, (sign * (SLEEVE_SEAM_X + 0.02), 0, 0), (sign, 0, 0))
    shirt, rest = cut(rest, (0, 0.97, 0), (0, 1, 0))
    trousers, _ = cut(rest, (0, 0.07, 0), (0, 1, 0))
    return [
        Piece(
            part.vertices,
            rot.unit(nearby(light.vertices, light.vertex_normals, part.vertices)),
            part.faces,
            nearby(source.mesh.vertices, source.weights, part.vertices),
            atlas.cloth_uv(part.vertices)
            if garment != SKIN
            else np.tile(atlas.PLAIN_UV, (len(part.vertices), 1)),
            np.ones((len(part.vertices), 3)),
            garment,
        )
        for garment, part in ((SKIN, face), (SHIRT, shirt), (TROUSERS, trousers), (HAIR, hair))
    ]


def shoe(source: Source) -> Piece:
    """The left foot's convex hull, a little larger."""
    on_foot = (source.mesh.vertices[:, 0] > 0) & (source.mesh.vertices[:, 1] < 0.088)
    points = (source.mesh.vertices + 0.004 * source.mesh.vertex_normals)[on_foot]
    hull = trimesh.convex.convex_hull(np.maximum(points, [0, 0, -1])).simplify_quadric_decimation(
        face_count=160
    )
    weights = nearby(source.mesh.vertices, source.weights, hull.vertices)
    uv, tone = atlas.cloth_uv(hull.vertices), np.ones_like(hull.vertices)
    return Piece(hull.vertices, hull.vertex_normals, hull.faces, weights, uv, tone, SHOES)


def with_twist(weights: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """The forearm's weight goes over to its twist bones on the way to the wrist."""
    shares = [np.interp(vertices[:, 0] - WRIST[0], [-0.22, -0.125, -0.03], row) for row in np.eye(3)]
    shared = weights.copy()
    shared[:, [FOREARM, *TWIST_BONES["Left"]]] = weights[:, [FOREARM]] * np.transpose(shares)
    return shared


def sleeve(detailed: bool) -> Piece:
    """A tube with folds, gathered into a cuff whose rim turns in to meet the skin."""
    rings = np.linspace(0, 1, 31 if detailed else 9) ** 0.72 * (atlas.CUFF_START - atlas.SLEEVE_START)
    rim = atlas.CUFF_END + np.array([-0.003, 0, -0.001])
    along = np.concatenate([atlas.SLEEVE_START + rings, [atlas.CUFF_START + 0.004], rim])
    x, angle = np.meshgrid(along, np.linspace(0, 2 * np.pi, 21 if detailed else 11), indexing="ij")
    profile = [(-0.45, 0.044), (-0.41, 0.053), (-0.33, 0.051), (-0.25, 0.048), (-0.16, 0.046)]
    profile += [(atlas.CUFF_START - 0.014, 0.0425), (atlas.CUFF_START, 0.036), (atlas.CUFF_END, 0.032)]
    radius = np.interp(x, *np.transpose(profile)) + detailed * atlas.sleeve_folds_m(x, angle)
    radius[-2:] -= [[0.002], [0.011]]
    forwards = np.interp(x, [-0.45, -0.27, -0.1], [-0.002, 0.007, 0])
    grid = WRIST + np.stack([x, -radius * np.cos(angle), forwards - radius * np.sin(angle)], axis=-1)

    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    faces = (
        first[:, None, None] + np.array([[0, 1, x.shape[1] + 1], [0, x.shape[1] + 1, x.shape[1]]])
    ).reshape(-1, 3)
    vertices, welded = grid.reshape(-1, 3), trimesh.Trimesh(grid.reshape(-1, 3), faces)
    weights = np.zeros((x.size, BONE_COUNT))
    weights[:, FOREARM] = rot.ease((vertices[:, 0] - REST_POSITIONS[FOREARM, 0]) / 0.11 + 0.5)
    weights[:, UPPER_ARM] = 1 - weights[:, FOREARM]
    tone = np.ones((*x.shape, 3))
    tone[-1] = 0.35
    return Piece(
        vertices,
        rot.unit(nearby(welded.vertices, welded.vertex_normals, vertices)),
        faces,
        with_twist(weights, vertices),
        atlas.sleeve_uv(x, angle).reshape(-1, 2),
        tone.reshape(-1, 3),
        SHIRT,
    )


def detailed_hand(source: Source) -> tuple[Piece, np.ndarray]:
    """From inside the cuff, split at its texture's seams. Also the nails' mask over its part of the atlas."""
    kept = source.mesh.triangles[..., 0].max(1) > WRIST[0] + atlas.CUFF_END - 0.012
    corner_uv, nails = atlas.hand_uv(source.corner_uv[kept], source.nails)
    corners = np.column_stack([source.mesh.faces[kept].ravel(), corner_uv.reshape(-1, 2)])
    unique, faces = np.unique(corners, axis=0, return_inverse=True)
    theirs = unique[:, 0].astype(int)
    vertices, weights = source.mesh.vertices[theirs], source.weights[theirs]
    # MakeHuman's fingers are slender, and skinning thins them more where they bend.
    fuller_m = 0.0007 * weights[:, FINGER_BONES["Left"]].sum(1, keepdims=True)
    hand = Piece(
        vertices + fuller_m * source.mesh.vertex_normals[theirs],
        source.mesh.vertex_normals[theirs],
        faces.reshape(-1, 3),
        with_twist(weights, vertices),
        unique[:, 1:],
        np.ones_like(vertices),
        SKIN,
    )
    under_cuff = 1 - rot.ease((vertices[:, :1] - WRIST[0] - atlas.CUFF_END + 0.004) / 0.02)
    # Light that has bounced between fingers has been through skin, and is red.
    shade = np.maximum(occlusion(hand)[:, None], 0.6 * under_cuff)
    return hand._replace(tone=atlas.SKIN_HEADROOM * (1 - shade * [0.44, 0.54, 0.54])), nails


def occlusion(hand: Piece) -> np.ndarray:
    """How much of each vertex's sky the relaxed hand hides, with each triangle taken as a small disc."""
    points, normals = joined([hand]).posed(Motion.rest(), 0)
    posed = trimesh.Trimesh(points, hand.faces, process=False)
    offsets = posed.triangles_center - points[:, None]
    rays, squared = rot.unit(offsets), (offsets**2).sum(-1)
    seen = np.einsum("vfi,vi->vf", rays, normals).clip(0) * -np.einsum(
        "vfi,fi->vf", rays, posed.face_normals
    ).clip(None, 0)
    hidden = (seen * posed.area_faces / (np.pi * squared + posed.area_faces)).sum(1)
    around = cKDTree(hand.vertices).query(hand.vertices, k=6)[1]
    return (1.2 * hidden[around].mean(1)).clip(0, 1)


def light_hand(hand: Piece) -> Piece:
    light = trimesh.Trimesh(hand.vertices, hand.faces).simplify_quadric_decimation(face_count=520)
    normals, weights, tone = (
        nearby(hand.vertices, values, light.vertices) for values in (hand.normals, hand.weights, hand.tone)
    )
    uv = np.tile(atlas.PLAIN_UV, (len(light.vertices), 1))
    return Piece(
        light.vertices, rot.unit(normals), light.faces, weights, uv, tone / atlas.SKIN_HEADROOM, SKIN
    )


def joined(pieces: list[Piece]) -> BodyMesh:
    def stacked(name: str) -> np.ndarray:
        return np.concatenate([getattr(piece, name) for piece in pieces], dtype=np.float32)

    counts = [len(piece.vertices) for piece in pieces]
    faces = [piece.faces + first for piece, first in zip(pieces, np.cumsum([0, *counts]), strict=False)]
    bones = np.argsort(-stacked("weights"), axis=1)[:, :4]
    weights = np.take_along_axis(stacked("weights"), bones, axis=1)
    return BodyMesh(
        vertices=stacked("vertices"),
        normals=stacked("normals"),
        faces=np.concatenate(faces, dtype=np.int32),
        bones=np.where(weights > 0, bones, 0).astype(np.uint8),
        bone_weights=weights / weights.sum(1, keepdims=True),
        garment=np.repeat([piece.garment for piece in pieces], counts).astype(np.uint8),
        uv=stacked("uv"),
        tone=stacked("tone"),
    )


def main() -> None:
    source = t_posed_source()
    np.testing.assert_allclose(source.digit_points, DIGIT_POINTS, atol=6e-4)
    body, (hand, nails) = clothed_body(source), detailed_hand(source)
    texture = atlas.painted(hand.vertices - WRIST, hand.normals, hand.faces, hand.uv, nails)
    arrays = {"texture": np.frombuffer(texture_jpeg(texture, quality=90), np.uint8)}
    for level, arm in (("detailed", [hand, sleeve(True)]), ("light", [light_hand(hand), sleeve(False)])):
        left = [*arm, shoe(source)]
        mesh = joined([*body, *left, *(piece.mirrored() for piece in left)])
        arrays |= {f"{level}.{name}": np.ascontiguousarray(values) for name, values in asdict(mesh).items()}
    save_file(arrays, ASSETS / "body.safetensors")


if __name__ == "__main__":
    main()
