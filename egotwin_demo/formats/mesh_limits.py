"""Refuses a mesh file that is too large or cannot be read, from its header, before any geometry is built."""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from egotwin_demo.errors import Refusal

MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".ply")
MAX_MEGABYTES = 500
MAX_TRIANGLES = 2_000_000
MAX_NODES = 20_000
_READABLE_EXTENSIONS = ("KHR_draco_mesh_compression", "EXT_texture_webp", "KHR_materials_", "KHR_lights_")
_IGNORABLE_EXTENSIONS = ("KHR_texture_transform", "KHR_texture_basisu")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, AssertionError, RuntimeError)


@contextmanager
def naming_the_mesh(path: Path) -> Iterator[None]:
    """Makes a sentence of a refusal that is a clause about the file."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{path.name} cannot be used: {refusal}.") from refusal


@contextmanager
def damage_refused() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except (*_DAMAGE, OSError, MemoryError, NameError, struct.error) as error:
        raise Refusal("it is damaged or cut short") from error


def checked_content(path: Path) -> bytes:
    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise Refusal(f"meshes end in {', '.join(MESH_SUFFIXES)}")
    if not path.is_file():
        raise Refusal("there is no such file")
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise Refusal(f"it is larger than the limit of {MAX_MEGABYTES} MB")
    with damage_refused():
        content = path.read_bytes()
        _check_header(content, suffix)
    return content


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise Refusal(f"it has {count:,} triangles, and the limit is {MAX_TRIANGLES:,}; decimate it first")


def _check_header(content: bytes, suffix: str) -> None:
    if suffix == ".obj":
        check_triangles(content.count(b"\nf "))
        _check_nodes(content.count(b"\no ") + content.count(b"\ng "))
    elif suffix == ".ply":
        faces = re.search(rb"element\s+face\s+(\d{1,18})", content[: content.index(b"end_header")])
        check_triangles(int(faces[1]) if faces else 0)
    else:
        _check_gltf(gltf_json(content, suffix))


def gltf_json(content: bytes, suffix: str) -> dict:
    if suffix == ".gltf":
        return json.loads(content)
    magic, _, size, json_size = struct.unpack_from("<4sIII", content)
    if magic != b"glTF" or size > len(content):
        raise Refusal("it is cut short, or is not binary glTF")
    return json.loads(content[20 : 20 + json_size])


def _check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise Refusal(f"it has {count:,} parts, and the limit is {MAX_NODES:,}")


def _check_gltf(file: dict) -> None:
    for name in file.get("extensionsRequired", ()):
        if not name.startswith(_READABLE_EXTENSIONS + _IGNORABLE_EXTENSIONS):
            raise Refusal(f"it needs the glTF extension {name:.60}; export it without that")
    nodes, counts = file.get("nodes", []), [int(accessor["count"]) for accessor in file.get("accessors", ())]
    primitives = [mesh["primitives"] for mesh in file.get("meshes", ())]
    triangles = [
        sum(counts[p.get("indices", p["attributes"]["POSITION"])] for p in own) // 3 for own in primitives
    ]
    drawn = [node["mesh"] for node in nodes if "mesh" in node]
    check_triangles(max(sum(triangles), sum(triangles[mesh] for mesh in drawn)))
    _check_nodes(max(len(nodes), sum(len(primitives[mesh]) for mesh in drawn)))
    vertices = [sum(counts[p["attributes"]["POSITION"]] for p in own) for own in primitives]
    if max(sum(map(abs, counts)), sum(vertices[mesh] for mesh in drawn)) > 20 * MAX_TRIANGLES:
        raise Refusal("it holds far more vertex data than its triangles need")
    roots = file["scenes"][file.get("scene", 0)].get("nodes", []) if file.get("scenes") else []
    placed = [
        index % len(nodes) for index in (*roots, *(c for node in nodes for c in node.get("children", ())))
    ]
    if len(set(placed)) < len(placed):
        raise Refusal("its nodes do not form a tree")
