"""Reads one animation of a glTF, GLB, VRM or VRMA file as a rig."""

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
from egotwin_demo.formats.gltf_file import UNREADABLE_GLTF, GltfFile
from egotwin_demo.scene.camera import Lens

_UNMOVED = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_USUAL_FPS = 30
_SLOWEST_BAKED_FPS = 8  # keys farther apart were set by hand, and the curves between them matter
_Transforms = dict[int | None, Array]  # by node; None is the world


def read_glb(path: Path, animation: str | None) -> tuple[Rig, list[str]]:
    """The named animation or else the first, and the names of all. With none, the nodes' one pose."""
    try:
        file = GltfFile(path)
        animations = file.document.animations
        names = [own.name or str(index) for index, own in enumerate(animations)]
        lowered = [name.lower() for name in names]
        if animation is not None and animation.lower() not in lowered:
            raise Refusal(f"it has no animation called {animation!r}, only {', '.join(names) or 'one pose'}")
        chosen = (
            animations[lowered.index(animation.lower()) if animation else 0] if names else gltf.Animation()
        )
        return _rig(file, chosen), names
    except Refusal:
        raise
    except UNREADABLE_GLTF as error:
        raise Refusal("its glTF data is damaged or holds values that are not numbers") from error


def read_head_camera(path: Path) -> tuple[Float[Array, "4 4"], Lens] | None:
    """T_head_camera and the lens in a GLB that EgoTwin wrote. None for any other file."""
    with suppress(OSError, *UNREADABLE_GLTF):
        document = GltfFile(path).document
        [node] = [node for node in document.nodes if node.name == "HeadCamera"]
        if document.asset.generator == "EgoTwin":
            view = document.cameras[node.camera].perspective
            tan_y = float(np.tan(view.yfov / 2))
            return _matrix(node, {}), Lens(tan_y * view.aspectRatio, tan_y)
    return None


def _sampled(file: GltfFile, sampler: gltf.AnimationSampler, seconds: Float[Array, " frames"]) -> Array:
    keys, values = file.values(sampler.input)[:, 0], file.values(sampler.output)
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


def _frame_rate(tracks: list[Float[Array, " keys"]]) -> float:
    """The rate that the animation was baked at, or else one that is fine enough for its keys."""
    densest = max(tracks, key=len)
    steps = np.diff(densest)
    if len(steps) <= 3 or np.ptp(steps) >= 0.1 * steps.mean():
        return _USUAL_FPS
    fps, frames = round(1 / steps.mean(), 2), (np.concatenate(tracks) - densest[0]) / steps.mean()
    is_baked = fps >= _SLOWEST_BAKED_FPS and np.abs(frames - frames.round()).max() < 0.2
    return fps if is_baked else max(fps, _USUAL_FPS)


def _names(document: gltf.GLTF2) -> list[str]:
    """A VRM says which node is which bone, whatever the nodes are called."""
    for extension in ("VRMC_vrm_animation", "VRMC_vrm", "VRM"):
        if bones := (document.extensions or {}).get(extension, {}).get("humanoid", {}).get("humanBones"):
            pairs = bones.items() if isinstance(bones, dict) else ((bone["bone"], bone) for bone in bones)
            by_node = {bone.get("node"): name for name, bone in pairs}
            # Any other node is named as a helper, which the search for a limb passes over.
            return [by_node.get(index, "twist") for index in range(len(document.nodes))]
    return [node.name or "" for node in document.nodes]


def _bind_pose(file: GltfFile, nodes: _Transforms, parent_of: dict[int, int]) -> _Transforms | None:
    """Where the skin was bound, if the nodes hold another pose. `nodes` has parents before children."""
    skins = [skin for skin in file.document.skins if skin.inverseBindMatrices is not None]
    if (skin := max(skins, key=lambda skin: len(skin.joints), default=None)) is None:
        return None
    Ts_joint_mesh = zip(skin.joints, file.values(skin.inverseBindMatrices).reshape(-1, 4, 4).mT, strict=False)
    bound = {joint: np.linalg.pinv(T) for joint, T in Ts_joint_mesh if joint in nodes}
    # In an unposed rig, every joint carries the mesh to the same place.
    Ts_world_mesh = np.array([nodes[joint] @ np.linalg.pinv(T) for joint, T in bound.items()])
    if len(bound) < 2 or np.ptp(_turn_of(Ts_world_mesh), axis=0).max() < 0.02:
        return None
    pose: _Transforms = {None: np.linalg.pinv(Ts_world_mesh[0])}
    for index in (index for index in nodes if index is not None):
        local = _matrix(file.document.nodes[index], {})
        pose[index] = bound[index] if index in bound else pose[parent_of.get(index)] @ local
    return pose


def _props(document: gltf.GLTF2) -> set[int]:
    """Props and rigid body parts hang on the bones, often under the same names."""
    nodes, bones = document.nodes, {joint for skin in document.skins for joint in skin.joints}
    meshes = {index for index, node in enumerate(nodes) if node.mesh is not None and not node.children}
    # An optimiser moves a quantised mesh into a child of its node.
    holders = {index for index, node in enumerate(nodes) if node.children and set(node.children) <= meshes}
    return meshes | (holders - bones if bones else set())


def _rig(file: GltfFile, animation: gltf.Animation) -> Rig:
    nodes = file.document.nodes
    parent_of = {child: index for index, node in enumerate(nodes) for child in node.children}
    order = [index for index in range(len(nodes)) if index not in parent_of]
    for index in order:  # grows, parents first
        order += [child for child in nodes[index].children if parent_of[child] == index]
        check_size(1, len(order), 1)
    props = _props(file.document)
    order = [index for index in order if index not in props]

    if odd := {channel.target.path for channel in animation.channels} - {*_UNMOVED, "weights", "pointer"}:
        raise Refusal(f"it animates {odd.pop()!r:.40}, which glTF does not define")
    channels = [channel for channel in animation.channels if channel.target.path in _UNMOVED]
    inputs = {animation.samplers[channel.sampler].input for channel in channels}
    tracks = [file.values(index)[:, 0] for index in sorted(inputs)] or [np.zeros(1)]
    fps, start, end = _frame_rate(tracks), min(map(np.min, tracks)), max(map(np.max, tracks))
    frames = int((end - start) * fps + 1.1)
    check_size(frames, len(order), fps)
    moved: dict[int, dict[str, Array]] = {index: {} for index in range(len(nodes))}
    for channel in channels:
        moved[channel.target.node][channel.target.path] = _sampled(
            file, animation.samplers[channel.sampler], start + np.arange(frames) / fps
        )

    world: _Transforms = {None: np.tile(np.eye(4), (frames, 1, 1))}
    rest: _Transforms = {None: np.eye(4)}
    for index in order:
        world[index] = world[parent_of.get(index)] @ _matrix(nodes[index], moved[index])
        rest[index] = rest[parent_of.get(index)] @ _matrix(nodes[index], {})
    bound = _bind_pose(file, rest, parent_of)
    Ts_world_joint, Ts_rest_joint = (
        np.stack([each[index] for index in order], axis=-3) for each in (world, bound or rest)
    )
    names = _names(file.document)
    return Rig(
        [names[index] for index in order],
        [order.index(parent_of[index]) if index in parent_of else -1 for index in order],
        fps,
        Ts_world_joint[..., :3, 3],
        _turn_of(Ts_world_joint) @ _turn_of(Ts_rest_joint).mT,
        Ts_rest_joint[:, :3, 3],
        usual_up=np.eye(3)[1] if bound else None,  # a mesh may have been bound in other axes
    )
