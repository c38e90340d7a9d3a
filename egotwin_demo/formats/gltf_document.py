"""Builds a binary glTF file. Its JSON is plain dicts, since pygltflib takes a second over a room's nodes."""

import json
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.jpeg import texture_jpeg
from egotwin_demo.scene.mesh import Mesh

GAMMA = 2.2  # glTF's vertex colours are linear, and a plain power keeps a product of sRGB colours
COMPONENT_TYPES = {"<f4": 5126, "<u2": 5123, "<u4": 5125}
ACCESSOR_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963
UNLIT = "KHR_materials_unlit"


class Document:
    """glTF shares our axes and units, and its cameras look along -Z as ours do."""

    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.nodes: list[dict[str, Any]] = self.lists["nodes"]
        self._binary = bytearray()
        self._animation: dict[str, Any] = {"name": "Take", "samplers": [], "channels": []}
        self._materials: dict[int, int] = {}

    def add(self, kind: str, **fields: Any) -> int:
        """Append to one of the file's lists, such as "nodes", and return the index."""
        self.lists[kind].append(fields)
        return len(self.lists[kind]) - 1

    def adopt(self, parent: int, child: int) -> None:
        self.nodes[parent].setdefault("children", []).append(child)

    def save(self, path: Path) -> None:
        children = {child for node in self.nodes for child in node.get("children", ())}
        lists = self.lists | {
            "scenes": [{"nodes": [node for node in range(len(self.nodes)) if node not in children]}],
            "buffers": [{"byteLength": len(self._binary)}],
            "animations": [self._animation] if self._animation["channels"] else [],
            "extensionsUsed": [UNLIT] if self._materials else [],
        }
        content = {"asset": {"version": "2.0", "generator": "EgoTwin"}, "scene": 0}
        text = json.dumps(content | {k: v for k, v in lists.items() if v}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        with path.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._binary)))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", len(self._binary), b"BIN\0"))
            file.write(self._binary)

    def _view(self, data: bytes, **fields: int) -> int:
        view = self.add("bufferViews", buffer=0, byteOffset=len(self._binary), byteLength=len(data), **fields)
        self._binary += data + bytes(-len(data) % 4)
        return view

    def accessor(self, values: Array, bounded: bool = False, **view_fields: int) -> int:
        """Positions and key times must be `bounded`."""
        kind = "<f4" if values.dtype.kind == "f" else "<u2" if values.max() < 2**16 - 1 else "<u4"
        rows = values.reshape(len(values), -1).astype(kind)
        return self.add(
            "accessors",
            bufferView=self._view(rows.tobytes(), **view_fields),
            componentType=COMPONENT_TYPES[kind],
            count=len(rows),
            type=ACCESSOR_TYPES[rows.shape[1]],
            **({"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if bounded else {}),
        )

    def primitive(self, faces: Int[Array, "faces 3"], material: int, **attributes: Array) -> dict[str, Any]:
        return {
            "attributes": {
                name: self.accessor(values, bounded=name == "POSITION", target=_VERTEX_BUFFER)
                for name, values in attributes.items()
            },
            "indices": self.accessor(faces.ravel(), target=_INDEX_BUFFER),
            "material": material,
        }

    def texture(self, jpeg: bytes) -> dict[str, int]:
        image = self.add("images", bufferView=self._view(jpeg), mimeType="image/jpeg")
        return {"index": self.add("textures", source=image)}

    def unlit_material(self, texture: UInt8[Array, "height width 3"], two_sided: bool = False) -> int:
        """One for each texture array, however many meshes hold it."""
        if id(texture) not in self._materials:
            colour = {"baseColorTexture": self.texture(texture_jpeg(texture)), "metallicFactor": 0}
            self._materials[id(texture)] = self.add(
                "materials", pbrMetallicRoughness=colour, doubleSided=two_sided, extensions={UNLIT: {}}
            )
        return self._materials[id(texture)]

    def add_object(self, name: str, meshes: tuple[Mesh, ...], origin: Float[Array, "3"] | None = None) -> int:
        """A node of unlit meshes that are given in the world. It turns about `origin`."""
        origin = np.zeros(3) if origin is None else origin
        primitives = [
            self.primitive(
                mesh.faces,
                self.unlit_material(mesh.texture),
                POSITION=mesh.vertices - origin,
                TEXCOORD_0=mesh.uv.astype(float),
                COLOR_0=mesh.colours.clip(0, 1) ** GAMMA,
            )
            for mesh in meshes
            if len(mesh.faces)
        ]
        drawn = {"mesh": self.add("meshes", name=name, primitives=primitives)} if primitives else {}
        return self.add("nodes", name=name, translation=origin.tolist(), **drawn)

    def animate(
        self,
        first: int,
        translations: Float[Array, "frames 3"],
        Rs: Float[Array, "frames nodes 3 3"],
        fps: float,
    ) -> None:
        """The node `first` moves, and it and those after it turn."""
        quaternions = np.stack([rot.to_scipy(own).as_quat() for own in Rs.swapaxes(0, 1)], axis=1)
        # q and -q are one rotation, but some importers would swing the long way between them.
        flips = np.where((quaternions[1:] * quaternions[:-1]).sum(-1) < 0, -1, 1)
        quaternions[1:] *= np.cumprod(flips, axis=0)[..., None]
        tracks = [
            (first, "translation", translations),
            *((first + j, "rotation", quaternions[:, j]) for j in range(Rs.shape[1])),
        ]
        seconds = self.accessor(np.arange(len(translations)) / fps, bounded=True)
        for index, (node, kind, values) in enumerate(tracks, len(self._animation["samplers"])):
            self._animation["samplers"].append({"input": seconds, "output": self.accessor(values)})
            self._animation["channels"].append({"sampler": index, "target": {"node": node, "path": kind}})
