"""Reads one animation of a binary glTF file as a rig."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pygltflib as gltf
from jaxtyping import Float
from scipy.interpolate import CubicHermiteSpline, make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.rig import Rig, check_size
from egotwin_demo.errors import Refusal
from egotwin_demo.scene.camera import Lens

_NUMBERS = {
    gltf.BYTE: "i1",
    gltf.UNSIGNED_BYTE: "u1",
    gltf.SHORT: "<i2",
    gltf.UNSIGNED_SHORT: "<u2",
    gltf.FLOAT: "<f4",
}
_WIDTHS = {gltf.SCALAR: 1, gltf.VEC3: 3, gltf.VEC4: 4, gltf.MAT4: 16}
_UNREADABLE = (ValueError, LookupError, ArithmeticError, TypeError, AttributeError, OSError, struct.error)
_UNMOVED = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def read_glb(path: Path, animation: str | None) -> tuple[Rig, list[str]]:
    """The named animation or else the first, and the names of all."""
    content = path.read_bytes()
    if content[:4] != b"glTF" or int.from_bytes(content[8:12], "little") > len(content):
        raise Refusal("it is cut short, or is not binary glTF")
    try:
        file = gltf.GLTF2.load_from_bytes(content)
        names = [own.name or str(index) for index, own in enumerate(file.animations)]
        if not names:
            raise Refusal("it holds no animation")
        lowered = [name.lower() for name in names]
        if animation is not None and animation.lower() not in lowered:
            raise Refusal(f"it has no animation called {animation!r}, only {', '.join(names)}")
        return _rig(file, file.animations[lowered.index(animation.lower()) if animation else 0]), names
    except Refusal:
        raise
    except _UNREADABLE as error:
        raise Refusal("its glTF data is damaged, compressed or holds values that are not numbers") from error


def read_head_camera(path: Path) -> tuple[Float[Array, "4 4"], Lens] | None:
    """T_head_camera and the lens in a GLB that EgoTwin wrote. None for any other file."""
    with suppress(*_UNREADABLE):
        file = gltf.GLTF2.load_from_bytes(path.read_bytes())
        [node] = [node for node in file.nodes if node.name == "HeadCamera"]
        if file.asset.generator == "EgoTwin":
            view = file.cameras[node.camera].perspective
            tan_y = float(np.tan(view.yfov / 2))
            return _matrix(node, {}), Lens(tan_y * view.aspectRatio, tan_y)
    return None


def _values(file: gltf.GLTF2, index: int) -> Float[Array, "count width"]:
    accessor = file.accessors[index]
    view, number = file.bufferViews[accessor.bufferView], np.dtype(_NUMBERS[accessor.componentType])
    if accessor.sparse or view.buffer or view.extensions:
        raise ValueError("not plainly in the binary chunk")
    width, start = _WIDTHS[accessor.type], (view.byteOffset or 0) + (accessor.byteOffset or 0)
    strides = (view.byteStride or width * number.itemsize, number.itemsize)
    values = np.ndarray((accessor.count, width), number, file.binary_blob(), start, strides).astype(float)
    return values / np.iinfo(number).max if accessor.normalized else values


def _sampled(file: gltf.GLTF2, sampler: gltf.AnimationSampler, seconds: Float[Array, " frames"]) -> Array:
    keys, values = _values(file, sampler.input)[:, 0], _values(file, sampler.output)
    seconds, cubic = seconds.clip(keys[0], keys[-1]), sampler.interpolation == "CUBICSPLINE"
    if len(keys) == 1 or sampler.interpolation == "STEP":
        return (
            values[1::3][np.zeros(len(seconds), int)]
            if cubic
            else values[np.searchsorted(keys, seconds + 1e-5) - 1]
        )
    if cubic:
        # A key's tangents in and out may differ, so each span is a curve of its own.
        span = (np.searchsorted(keys, seconds, "right") - 1).clip(0, len(keys) - 2)
        length = np.diff(keys)[span, None]
        ends = np.array([values[1::3][span], values[1::3][span + 1]])
        slopes = np.array([values[2::3][span], values[0::3][span + 1]]) * length
        fraction = (seconds - keys[span])[:, None] / length
        return np.polynomial.polynomial.polyval(
            fraction, CubicHermiteSpline([0, 1], ends, slopes).c[::-1, 0], tensor=False
        )
    if values.shape[1] == 4:
        return Slerp(keys, Rotation.from_quat(values))(seconds).as_quat()
    return make_interp_spline(keys, values, k=1)(seconds)


def _matrix(node: gltf.Node, moved: dict[str, Array]) -> Float[Array, "*frames 4 4"]:
    if node.matrix and not moved:
        return np.reshape(node.matrix, (4, 4)).T
    shift, turn, scale = (
        np.asarray(moved.get(part, getattr(node, part) or usual), float) for part, usual in _UNMOVED.items()
    )
    linear, shift = np.broadcast_arrays(
        Rotation.from_quat(turn).as_matrix() * scale[..., None, :], shift[..., None]
    )
    return rot.rigid(linear, shift[..., 0])


def _turn_of(matrices: Float[Array, "*batch 4 4"]) -> Float[Array, "*batch 3 3"]:
    return rot.from_6d(rot.to_6d(matrices[..., :3, :3]))


def _rig(file: gltf.GLTF2, animation: gltf.Animation) -> Rig:
    parent_of = {child: index for index, node in enumerate(file.nodes) for child in node.children}
    order = [index for index in range(len(file.nodes)) if index not in parent_of]
    for index in order:  # grows, parents first
        order += [child for child in file.nodes[index].children if parent_of[child] == index]
        check_size(1, len(order), 1)
    # Props and rigid body parts hang on the bones, often under the same names.
    order = [index for index in order if file.nodes[index].children or file.nodes[index].mesh is None]

    channels = [channel for channel in animation.channels if channel.target.path in _UNMOVED]
    keys = max(
        (_values(file, animation.samplers[channel.sampler].input)[:, 0] for channel in channels), key=len
    )
    steps = np.diff(keys)
    fps = round(1 / steps.mean(), 2) if len(steps) > 3 and np.ptp(steps) < 0.1 * steps.mean() else 30
    end = max(_values(file, animation.samplers[channel.sampler].input).max() for channel in channels)
    frames = int((end - keys[0]) * fps + 1.1)
    check_size(frames, len(order), fps)
    moved: dict[int, dict[str, Array]] = {index: {} for index in range(len(file.nodes))}
    for channel in channels:
        moved[channel.target.node][channel.target.path] = _sampled(
            file, animation.samplers[channel.sampler], keys[0] + np.arange(frames) / fps
        )

    world: dict[int | None, Array] = {None: np.tile(np.eye(4), (frames, 1, 1))}
    rest: dict[int | None, Array] = {None: np.eye(4)}
    for index in order:
        world[index] = world[parent_of.get(index)] @ _matrix(file.nodes[index], moved[index])
        rest[index] = rest[parent_of.get(index)] @ _matrix(file.nodes[index], {})
    Ts_world_joint, Ts_rest_joint = (
        np.stack([each[index] for index in order], axis=-3) for each in (world, rest)
    )
    names = [file.nodes[index].name or "" for index in order]
    parents = [order.index(parent_of[index]) if index in parent_of else -1 for index in order]
    from_rest = _turn_of(Ts_world_joint) @ _turn_of(Ts_rest_joint).mT
    return Rig(names, parents, fps, Ts_world_joint[..., :3, 3], from_rest, Ts_rest_joint[:, :3, 3])
