"""A scene on disk: `scene.glb`, `scene.json` and, if it has one, `photo.jpg`."""

import json
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.gltf_document import ACCESSOR_TYPES, COMPONENT_TYPES, GAMMA, Document
from egotwin_demo.formats.jpeg import decoded_jpeg, jpeg_pixel_count, texture_jpeg
from egotwin_demo.formats.scene_json import MAX_COORDINATE, parse_scene_json, recorded_scene, scene_json
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.scene import Scene

SCENE_FILES = ("scene.glb", "scene.json", "photo.jpg")
_MAX_MEGABYTES = 500
_MAX_MEGAPIXELS = 300
_DTYPES = {code: dtype for dtype, code in COMPONENT_TYPES.items()}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def write_scene(scene: Scene, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = Document()
    for item in scene.objects:
        document.add_object(item.id, item.meshes)
    document.save(folder / "scene.glb")
    if scene.photo is not None:
        (folder / "photo.jpg").write_bytes(texture_jpeg(scene.photo, quality=95))
    (folder / "scene.json").write_text(scene_json(scene), "utf-8")


def read_scene(folder: Path) -> Scene:
    record = _parsed(folder / "scene.json", parse_scene_json)
    ids = [item.id for item in record.objects]
    meshes = _parsed(folder / "scene.glb", lambda content: _SceneGlb(content).meshes(ids))
    photo = _parsed(folder / "photo.jpg", lambda jpeg: _pictures([jpeg])[0]) if record.has_photo else None
    return recorded_scene(record, meshes, photo)


def _parsed[T](path: Path, parse: Callable[[bytes], T]) -> T:
    """Any failure becomes a refusal that names the file."""
    try:
        if not path.is_file():
            raise Refusal("is missing")
        if not path.resolve().is_relative_to(path.parent.resolve()):
            raise Refusal("is a link to somewhere outside its folder")
        if path.stat().st_size > _MAX_MEGABYTES * 10**6:
            raise Refusal(f"is larger than the limit of {_MAX_MEGABYTES} MB")
        return parse(path.read_bytes())
    except Refusal as error:
        raise Refusal(f"the scene's {path.name} {error}") from error
    except (*_DAMAGE, struct.error, cv2.error, Image.DecompressionBombError) as error:
        raise Refusal(f"the scene's {path.name} is damaged, or was not written by EgoTwin") from error


def _pictures(jpegs: Sequence[bytes]) -> list[Array]:
    if sum(map(jpeg_pixel_count, jpegs)) > _MAX_MEGAPIXELS * 10**6:
        raise Refusal(f"holds more than the limit of {_MAX_MEGAPIXELS} megapixels")
    return [decoded_jpeg(jpeg) for jpeg in jpegs]


class _SceneGlb:
    """Reads only the layout that `write_scene` writes, and nothing outside the file."""

    def __init__(self, content: bytes) -> None:
        magic, _, size, json_size = struct.unpack_from("<4sIII", content)
        if magic != b"glTF" or size > len(content):
            raise Refusal("is cut short, or is not binary glTF")
        self.file = json.loads(content[20 : 20 + json_size])
        self.binary = memoryview(content)[28 + json_size :]
        self.unread_bytes = len(self.binary)
        self.images = _pictures([bytes(self._view(image["bufferView"])) for image in self.file["images"]])

    def meshes(self, ids: Sequence[str]) -> dict[str, tuple[Mesh, ...]]:
        nodes = {node["name"]: node for node in self.file["nodes"]}
        meshes = {}
        for name in ids:
            if name not in nodes:
                raise Refusal(f"has no node for the object {name!r}")
            if nodes[name].keys() - {"name", "mesh", "translation"} or any(
                nodes[name].get("translation", ())
            ):
                raise ValueError("moved in another program")
            meshes[name] = tuple(map(self._mesh, self.file["meshes"][nodes[name]["mesh"]]["primitives"]))
            if not meshes[name]:
                raise ValueError("no primitives")
        return meshes

    def _mesh(self, primitive: dict[str, Any]) -> Mesh:
        vertices, uv, colours = (
            self._values(primitive["attributes"][name], width).astype(float)
            for name, width in (("POSITION", 3), ("TEXCOORD_0", 2), ("COLOR_0", 3))
        )
        faces = self._values(primitive["indices"], 1).astype(np.int64).reshape(-1, 3)
        if not (len(vertices) == len(uv) == len(colours) and 0 <= faces.min() <= faces.max() < len(vertices)):
            raise ValueError("faces name missing vertices")
        texture = self.file["materials"][primitive["material"]]["pbrMetallicRoughness"]["baseColorTexture"]
        image = self.images[self.file["textures"][texture["index"]]["source"]]
        return Mesh(vertices, faces, uv, colours.clip(0, 1) ** (1 / GAMMA), image)

    def _values(self, index: int, width: int) -> Array:
        accessor = self.file["accessors"][index]
        values = np.frombuffer(self._view(accessor["bufferView"]), _DTYPES[accessor["componentType"]])
        if accessor["type"] != ACCESSOR_TYPES[width] or not (np.abs(values) < MAX_COORDINATE).all():
            raise ValueError("not coordinates")
        return values.reshape(accessor["count"], width)

    def _view(self, index: int) -> memoryview:
        view = self.file["bufferViews"][index]
        data = self.binary[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]
        # Each byte is used once, so a small file cannot unfold into a large scene.
        self.unread_bytes -= len(data)
        if self.unread_bytes < 0:
            raise ValueError("views overlap")
        return data
