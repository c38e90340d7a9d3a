"""Reads a user's GLB, glTF, OBJ or PLY as named parts, in the file's own units and axes."""

import io
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import trimesh
from jaxtyping import Float, UInt8
from PIL import Image

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.gltf_document import GAMMA
from egotwin_demo.formats.mesh_limits import (
    MAX_MEGABYTES,
    check_triangles,
    checked_content,
    damage_refused,
    gltf_json,
)
from egotwin_demo.scene.mesh import Mesh

WHITE = np.full((1, 1, 3), 255, np.uint8)  # the texture of what has none
_PLAIN_GREY = 0.88
_MAX_READ_PIXELS, _MAX_KEPT_PIXELS, _MAX_SIDE = 1_000_000_000, 48_000_000, 4096
_IMAGE_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TGA", "TIFF"]


class Part(NamedTuple):
    """One mesh of one node."""

    nodes: tuple[str, ...]  # unique names, from the root down
    origins: Float[Array, "nodes 3"]
    mesh: Mesh
    is_coloured: bool
    is_unlit: bool  # the file says that its light is in its colours
    opacity: float


class _FolderResolver(trimesh.resolvers.Resolver):
    """Gives a mesh the files in and below its own folder, and nothing else."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.unread_bytes = folder.resolve(), 2 * MAX_MEGABYTES * 10**6

    def get(self, key: str) -> bytes:
        # Exporters often leave a path from the author's machine, with the file itself beside the mesh.
        written = [PureWindowsPath(name.strip()) for name in (key, unquote(key))]
        relative = [own.as_posix() for own in written if not own.anchor and ".." not in own.parts]
        for name in (*relative, *(own.name for own in written)):
            path = (self.folder / name).resolve()
            if path.is_relative_to(self.folder) and path.is_file():
                self.unread_bytes -= path.stat().st_size
                if self.unread_bytes < 0:
                    raise Refusal(f"the files that it names pass the limit of {2 * MAX_MEGABYTES} MB")
                return path.read_bytes()
        raise Refusal(f"it needs the file {key!r:.80}, which is not in its folder")

    def write(self, name: str, data: bytes) -> None:
        raise PermissionError("a mesh's folder is only read")

    def namespaced(self, namespace: str) -> "_FolderResolver":
        return self

    def keys(self) -> list[str]:
        return []


def read_mesh_file(path: Path) -> list[Part]:
    """A refusal's message is a clause about the file. A texture that cannot be read is left out."""
    suffix, content = path.suffix.lower(), checked_content(path)
    with damage_refused():
        materials = gltf_json(content, suffix).get("materials", ()) if suffix in (".glb", ".gltf") else ()
        is_unlit = bool(materials) and all(
            "KHR_materials_unlit" in m.get("extensions", ()) for m in materials
        )
        options: dict[str, Any] = {"split_objects": True, "split_groups": True} if suffix == ".obj" else {}
        with np.errstate(all="ignore"):
            loaded = trimesh.load_scene(
                io.BytesIO(content), suffix[1:], _FolderResolver(path.parent), process=False, **options
            )
            parts = list(_parts(loaded, 1 / GAMMA if suffix in (".glb", ".gltf") else 1, is_unlit))
    if not parts:
        raise Refusal("it holds no triangles; a point cloud or a Gaussian splat has to be meshed first")
    return _by_obj_object(parts, content) if suffix == ".obj" else parts


def _by_obj_object(parts: list[Part], content: bytes) -> list[Part]:
    """trimesh ends each name with its material's, which would part a sofa from its legs and misname both."""
    used = {name.decode(errors="replace").strip() for name in re.findall(rb"usemtl[ \t]+(.+)", content)}
    declared = {name.decode(errors="replace").strip() for name in re.findall(rb"(?m)^[og] (.+)", content)}

    def without_material(name: str) -> str:
        cuts = (found.start() for found in re.finditer("_", name[:500]))
        # Where the materials' file is missing, it numbers the pieces instead.
        unnumbered = re.sub(r"_\d+$", "", name)
        plain = unnumbered if name not in declared and unnumbered in declared else name
        return next((name[:cut] for cut in cuts if cut and name[cut + 1 :] in used), plain)

    return [part._replace(nodes=tuple(map(without_material, part.nodes))) for part in parts]


def _parts(loaded: trimesh.Scene, to_srgb: float, is_unlit: bool) -> Iterator[Part]:
    """`to_srgb` is the power that takes the file's colours to sRGB."""
    graph = loaded.graph
    drawn = {node: loaded.geometry[graph[node][1]] for node in graph.nodes_geometry}
    drawn = {node: own for node, own in drawn.items() if isinstance(own, trimesh.Trimesh) and len(own.faces)}
    check_triangles(sum(len(geometry.faces) for geometry in drawn.values()))
    textures = _textures([_image(geometry) for geometry in drawn.values()])
    for node, geometry in drawn.items():
        # trimesh makes up a node for each primitive of a glTF mesh.
        nodes = [graph.transforms.parents[node] if geometry.metadata.get("from_gltf_primitive") else node]
        while graph.transforms.parents[nodes[0]] != graph.base_frame:
            nodes.insert(0, graph.transforms.parents[nodes[0]])
        texture, colours = textures.get(id(_image(geometry)), WHITE), _colours(geometry)
        vertices = np.array(geometry.vertices)
        uv = (
            np.zeros((len(vertices), 2)) if texture is WHITE else geometry.visual.uv[:, :2] * [1, -1] + [0, 1]
        )
        plain = np.array([*[_PLAIN_GREY ** (1 / to_srgb) if texture is WHITE else 1.0] * 3, 1.0])
        rgba = np.broadcast_to(
            plain if colours is None else np.nan_to_num(colours).clip(0, 1), (len(vertices), 4)
        )
        mesh = Mesh(
            vertices,
            np.array(geometry.faces),
            np.nan_to_num(uv).clip(-1e4, 1e4),
            rgba[:, :3] ** to_srgb,
            texture,
        )
        mesh = mesh.transformed(graph[node][0])
        is_finite = np.isfinite(mesh.vertices.sum(1))
        faces = mesh.faces[is_finite[mesh.faces].all(1) & (mesh.faces >= 0).all(1)]
        if len(faces) and np.ptp(mesh.vertices[faces[:, :2]], axis=1).any():
            blends = getattr(getattr(geometry.visual, "material", None), "alphaMode", None) == "BLEND"
            yield Part(
                tuple(map(str, nodes)),
                np.array([graph[own][0][:3, 3] for own in nodes]),
                mesh.with_faces(faces),
                colours is not None or texture is not WHITE,
                is_unlit,
                float(rgba[:, 3].mean()) if blends else 1.0,
            )


def _image(geometry: trimesh.Trimesh) -> Any:
    material, uv = getattr(geometry.visual, "material", None), getattr(geometry.visual, "uv", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    readable = image is not None and image.format in _IMAGE_FORMATS
    return image if readable and uv is not None and len(uv) == len(geometry.vertices) else None


def _textures(images: list[Any]) -> dict[int, UInt8[Array, "height width 3"]]:
    """By the image's id, all shrunk alike if together they are too large."""
    distinct = {id(image): image for image in images if image is not None}
    if sum(image.width * image.height for image in distinct.values()) > _MAX_READ_PIXELS:
        raise Refusal(f"its textures pass the limit of {_MAX_READ_PIXELS // 10**6} megapixels")
    side, textures = _MAX_SIDE, {}
    while sum(min(own.width, side) * min(own.height, side) for own in distinct.values()) > _MAX_KEPT_PIXELS:
        side //= 2
    for key, image in distinct.items():
        try:
            image.thumbnail((side, side), Image.Resampling.BOX)
            textures[key] = np.asarray(image.convert("RGB"))
        except (OSError, ValueError, SyntaxError):
            continue
    return textures


def _colours(geometry: trimesh.Trimesh) -> Float[Array, "#vertices 4"] | None:
    """What the file gives beside a texture, as RGBA from 0 to 1."""
    visual: Any = geometry.visual
    if visual.kind in ("vertex", "face"):
        return visual.vertex_colors / 255
    material, factors = getattr(visual, "material", None), []
    if getattr(material, "baseColorFactor", None) is not None:
        factors.append(material.baseColorFactor / 255)  # type: ignore[union-attr]
    elif "kd" in getattr(material, "kwargs", ()) and _image(geometry) is None:
        factors.append(material.diffuse / 255)  # type: ignore[union-attr]
    if (own := getattr(visual, "vertex_attributes", {}).get("color")) is not None:
        own = own / (np.iinfo(own.dtype).max if own.dtype.kind in "iu" else 1)
        factors.append(np.pad(own, ((0, 0), (0, 4 - own.shape[1])), constant_values=1))
    return np.prod(np.broadcast_arrays(*factors), axis=0) if factors else None
