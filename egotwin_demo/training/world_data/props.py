"""The textures, panoramas and furniture that places are made of."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
import trimesh
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array

HEAPS = ("heap 1", "heap 2", "heap 3", "heap 4")  # crumpled, like clothes and bags


class Shape(NamedTuple):
    vertices: Float[Array, "vertices 3"]
    normals: Float[Array, "vertices 3"]
    uv: Float[Array, "vertices 2"]
    faces: Array
    colour: Float[Array, "3"]
    image: UInt8[Array, "height width 3"] | None


class Props:
    """One texture and panorama in six is kept for held-out places."""

    def __init__(self, scenes: Path, held_out: bool) -> None:
        self.scenes = scenes
        self.by_kind: dict[str, list[str]] = defaultdict(list)
        self.sizes: dict[str, Float[Array, "3"]] = {}
        self.kinds: dict[str, str] = {}
        for folder in ("textures", "panoramas", "furniture"):
            lines = (scenes / folder / "SOURCES.tsv").read_text("utf-8").splitlines()
            rows = sorted(csv.DictReader(lines, delimiter="\t"), key=lambda row: row["kind"])
            for index, row in enumerate(rows):
                name = f"{folder}/{row['file']}"
                if folder == "furniture":
                    self.sizes[name] = np.array([float(row[f"{d}_m"]) for d in ("width", "height", "depth")])
                    self.kinds[name] = row["kind"]
                elif (index % 6 == 1) != held_out:
                    continue
                self.by_kind[row["kind"]].append(name)

    def of(self, kinds: str) -> list[str]:
        return [name for kind in kinds.split() for name in self.by_kind[kind]]


@cache
def picture(path: Path) -> UInt8[Array, "height width 3"]:
    return iio.imread(path, mode="RGB")


def _primitive(name: str) -> trimesh.Trimesh:
    if name == "ball":
        return trimesh.creation.icosphere(2, 0.5)
    if name in HEAPS:
        ball, rng = trimesh.creation.icosphere(3, 0.5), np.random.default_rng(HEAPS.index(name))
        waves = np.sin(ball.vertices @ rng.normal(0, 9, (3, 12)) + rng.uniform(0, 7, 12))
        return trimesh.Trimesh(
            ball.vertices * (0.7 + 0.45 * np.abs(waves).mean(1, keepdims=True)), ball.faces
        )
    mesh = (
        trimesh.creation.box()
        if name == "box"
        else trimesh.creation.cylinder(0.5, segment=[(0, -0.5, 0), (0, 0.5, 0)])
    )
    mesh.unmerge_vertices()
    return mesh


def shapes(scenes: Path, name: str) -> list[Shape]:
    """A piece of furniture's parts, or a primitive that is one metre across. Each stands on the origin."""
    if name in ("box", "ball", "drum", *HEAPS):
        mesh = _primitive(name)
        vertices = mesh.vertices + np.array([0, 0.5, 0])
        return [Shape(vertices, mesh.vertex_normals, vertices[:, :2], mesh.faces, np.ones(3), None)]
    parts = []
    for part in trimesh.load_scene(scenes / name).dump():
        assert isinstance(part, trimesh.Trimesh) and isinstance(part.visual, trimesh.visual.TextureVisuals)
        material, uv = part.visual.material, part.visual.uv
        texture = material.baseColorTexture
        image = None if texture is None or uv is None else np.asarray(texture.convert("RGB"))[::-1]
        uv = part.vertices[:, :2] if uv is None else uv
        colour = (material.main_color[:3] / 255) ** (1 / 2.2)
        parts.append(Shape(part.vertices, part.vertex_normals, uv, part.faces, colour, image))
    return parts
