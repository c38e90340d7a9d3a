"""Opens any glTF file, binary or JSON, and reads its accessors whether plain, sparse or compressed."""

import base64
import struct
from pathlib import Path
from urllib.parse import unquote

import meshopt
import numpy as np
import pygltflib as gltf
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.npz import MAX_MEGABYTES

# All that damaged glTF data raises, in pygltflib, NumPy, SciPy or meshopt.
UNREADABLE_GLTF = (
    ValueError,
    LookupError,
    ArithmeticError,
    TypeError,
    AttributeError,
    RuntimeError,
    struct.error,
)
_NUMBERS = {
    gltf.BYTE: "i1",
    gltf.UNSIGNED_BYTE: "u1",
    gltf.SHORT: "<i2",
    gltf.UNSIGNED_SHORT: "<u2",
    gltf.UNSIGNED_INT: "<u4",
    gltf.FLOAT: "<f4",
}
_WIDTHS = {gltf.SCALAR: 1, gltf.VEC2: 2, gltf.VEC3: 3, gltf.VEC4: 4, gltf.MAT4: 16}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def _check_bytes(count: int) -> None:
    if count > MAX_MEGABYTES * 10**6:
        raise Refusal(f"its data is larger than the limit of {MAX_MEGABYTES} MB")


class GltfFile:
    """A buffer is read only when it is needed, so Draco meshes and missing textures do no harm."""

    def __init__(self, path: Path) -> None:
        content, self._folder = path.read_bytes(), path.resolve().parent
        self._buffers: dict[int, bytes] = {}
        self._views: dict[int, memoryview] = {}
        if content[:4] == b"glTF" and int.from_bytes(content[8:12], "little") <= len(content):
            self.document = gltf.GLTF2.load_from_bytes(content)
        elif content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
            self.document = gltf.GLTF2.gltf_from_json(content.decode("utf-8-sig"))
        else:
            raise Refusal("it is cut short, or is not glTF")

    def values(self, index: int) -> Float[Array, "count width"]:
        accessor = self.document.accessors[index]
        number, shape = np.dtype(_NUMBERS[accessor.componentType]), (accessor.count, _WIDTHS[accessor.type])
        _check_bytes(8 * shape[0] * shape[1])
        values = np.zeros(shape) if accessor.bufferView is None else self._rows(accessor, number, shape)
        if sparse := accessor.sparse:
            rows = self._rows(
                sparse.indices, np.dtype(_NUMBERS[sparse.indices.componentType]), (sparse.count, 1)
            )
            values[rows[:, 0].astype(int)] = self._rows(sparse.values, number, (sparse.count, shape[1]))
        return values / np.iinfo(number).max if accessor.normalized else values

    def _rows(self, place: gltf.Accessor, number: np.dtype, shape: tuple[int, int]) -> Array:
        if place.bufferView not in self._views:
            self._views[place.bufferView] = self._view(self.document.bufferViews[place.bufferView])
        stride = self.document.bufferViews[place.bufferView].byteStride or shape[1] * number.itemsize
        view = self._views[place.bufferView]
        return np.ndarray(shape, number, view, place.byteOffset or 0, (stride, number.itemsize)).astype(float)

    def _view(self, view: gltf.BufferView) -> memoryview:
        packed = next((view.extensions[name] for name in _MESHOPT if name in (view.extensions or {})), None)
        if packed is None:
            return self._bytes(view.buffer, view.byteOffset or 0, view.byteLength)
        _check_bytes(packed["count"] * packed["byteStride"])
        data = bytes(self._bytes(packed["buffer"], packed.get("byteOffset", 0), packed["byteLength"]))
        rows = meshopt.decode_gltf_buffer(
            data, packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
        )
        return memoryview(rows.tobytes())

    def _bytes(self, buffer: int, start: int, length: int) -> memoryview:
        if buffer not in self._buffers:
            self._buffers[buffer] = self._buffer(self.document.buffers[buffer].uri)
        return memoryview(self._buffers[buffer])[start : start + length]

    def _buffer(self, uri: str | None) -> bytes:
        if uri is None:
            return self.document.binary_blob()
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        path = (self._folder / unquote(uri).replace("\\", "/")).resolve()
        # Someone else's file must not make us read from anywhere on this machine.
        if not (path.is_relative_to(self._folder) and path.is_file()):
            raise Refusal(f"its buffer {uri!r:.80} is not in its folder; put it there, or export one GLB")
        _check_bytes(path.stat().st_size)
        return path.read_bytes()
