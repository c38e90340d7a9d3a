"""Writes binary glTF: skinned bodies, their animation, a camera and, if given, a room."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
import pygltflib as gltf
from jaxtyping import Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.mesh import OUTFIT, OUTFITS, body_mesh
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import HEAD, HUMANOID_NAMES, JOINT_COUNT, OFFSETS, PARENTS, REST_POSITIONS
from egotwin_demo.scene.camera import Lens

_COMPONENTS = {"<f4": gltf.FLOAT, "<u2": gltf.UNSIGNED_SHORT, "<u4": gltf.UNSIGNED_INT}
_UNLIT = "KHR_materials_unlit"
_TYPES = {1: gltf.SCALAR, 2: gltf.VEC2, 3: gltf.VEC3, 4: gltf.VEC4, 16: gltf.MAT4}


class TexturedMesh(NamedTuple):
    """Its light is in its picture, so it is drawn unlit."""

    name: str
    points: Float[Array, "points 3"]
    uv: Float[Array, "points 2"]
    faces: Int[Array, "faces 3"]
    picture: UInt8[Array, "height width 3"]
    two_sided: bool


class _Document:
    def __init__(self) -> None:
        self.file, self.binary = gltf.GLTF2(asset=gltf.Asset(generator="EgoTwin")), bytearray()
        self.file.scenes, self.file.scene, self.file.animations = (
            [gltf.Scene(nodes=[])],
            0,
            [gltf.Animation(name="Take")],
        )

    def save(self, path: Path) -> None:
        self.file.buffers.append(gltf.Buffer(byteLength=len(self.binary)))
        self.file.set_binary_blob(bytes(self.binary))
        self.file.save_binary(path)

    def view(self, data: bytes, target: int | None = None) -> int:
        view = gltf.BufferView(buffer=0, byteOffset=len(self.binary), byteLength=len(data), target=target)
        self.binary += data + bytes(-len(data) % 4)
        self.file.bufferViews.append(view)
        return len(self.file.bufferViews) - 1

    def accessor(self, values: Array, target: int | None = None) -> int:
        kind = "<f4" if values.dtype.kind == "f" else "<u2" if values.max() < 2**16 - 1 else "<u4"
        rows = values.reshape(len(values), -1).astype(kind)
        self.file.accessors.append(
            gltf.Accessor(
                bufferView=self.view(rows.tobytes(), target),
                componentType=_COMPONENTS[kind],
                count=len(rows),
                type=_TYPES[rows.shape[1]],
                min=rows.min(0).tolist(),
                max=rows.max(0).tolist(),
            )
        )
        return len(self.file.accessors) - 1


def write_glb(
    motion: Motion,
    T_head_camera: Float[Array, "4 4"],
    lens: Lens,
    path: Path,
    fps: float = MOTION_FPS,
    room: Sequence[TexturedMesh] = (),
) -> None:
    """glTF shares our axes and units, and its cameras look along -Z as ours do."""
    document = _Document()
    _add_character(document, motion, fps, OUTFIT)
    document.file.nodes[HEAD].children.append(_add_camera(document, "HeadCamera", T_head_camera, lens))
    for mesh in room:
        _add_textured(document, mesh)
    document.save(path)


def write_stage_glb(
    cast: Sequence[Motion], Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens, path: Path, fps: float
) -> None:
    document = _Document()
    for motion, outfit, prefix in zip(cast, OUTFITS, ("A_", "B_"), strict=True):
        _add_character(document, motion, fps, outfit, prefix)
    camera = _add_camera(document, "FilmCamera", Ts_world_camera[0], lens)
    document.file.scenes[0].nodes.append(camera)
    _animate(document, camera, Ts_world_camera[:, :3, 3], Ts_world_camera[:, None, :3, :3], fps)
    document.save(path)


def _add_camera(document: _Document, name: str, T_parent_camera: Float[Array, "4 4"], lens: Lens) -> int:
    file, turn = document.file, rot.to_scipy(T_parent_camera[:3, :3]).as_quat()
    view = gltf.Perspective(
        aspectRatio=lens.tan_x / lens.tan_y, yfov=float(2 * np.arctan(lens.tan_y)), znear=0.06
    )
    file.cameras.append(gltf.Camera(type="perspective", perspective=view))
    file.nodes.append(
        gltf.Node(name=name, camera=0, translation=T_parent_camera[:3, 3].tolist(), rotation=turn.tolist())
    )
    return len(file.nodes) - 1


def _add_character(
    document: _Document, motion: Motion, fps: float, outfit: Float[Array, "5 3"], prefix: str = ""
) -> None:
    file, root = document.file, len(document.file.nodes)
    for joint, name in enumerate(HUMANOID_NAMES):
        children = [root + child for child, parent in enumerate(PARENTS) if parent == joint]
        offset = OFFSETS[joint] if joint else REST_POSITIONS[0]
        file.nodes.append(gltf.Node(name=prefix + name, translation=offset.tolist(), children=children))
    file.nodes.append(gltf.Node(name=prefix + "Body", mesh=len(file.meshes), skin=len(file.skins)))
    if prefix:  # without a parent each, Blender makes one armature of two skeletons
        file.nodes.append(gltf.Node(name=prefix + "Armature", children=[root]))
    file.scenes[0].nodes += [len(file.nodes) - 1 if prefix else root, root + JOINT_COUNT]
    _add_body(document, root, outfit)
    _animate(document, root, motion.pelvis, motion.Rs_parent_joint, fps)


def _add_body(document: _Document, root: int, outfit: Float[Array, "5 3"]) -> None:
    mesh, file = body_mesh(), document.file
    joints = np.argsort(-mesh.skin_weights, axis=1)[:, :4]
    weights = np.take_along_axis(mesh.skin_weights, joints, axis=1)
    attributes = {
        "POSITION": mesh.vertices,
        "NORMAL": mesh.normals,
        "COLOR_0": outfit[mesh.garment] ** 2.2,  # glTF's colours are linear
        "JOINTS_0": np.where(weights > 0, joints, 0),
        "WEIGHTS_0": weights / weights.sum(1, keepdims=True),
    }
    primitive = gltf.Primitive(
        attributes=gltf.Attributes(
            **{k: document.accessor(v, gltf.ARRAY_BUFFER) for k, v in attributes.items()}
        ),
        indices=document.accessor(mesh.faces.ravel(), gltf.ELEMENT_ARRAY_BUFFER),
        material=len(file.materials),
    )
    file.meshes.append(gltf.Mesh(name="Body", primitives=[primitive]))
    file.materials.append(gltf.Material(pbrMetallicRoughness=gltf.PbrMetallicRoughness(metallicFactor=0)))
    Ts_joint_rest = rot.rigid(np.tile(np.eye(3), (JOINT_COUNT, 1, 1)), -REST_POSITIONS)
    unbind = document.accessor(Ts_joint_rest.mT)  # column-major
    file.skins.append(
        gltf.Skin(joints=list(range(root, root + JOINT_COUNT)), inverseBindMatrices=unbind, skeleton=root)
    )


def _add_textured(document: _Document, mesh: TexturedMesh) -> None:
    file, texture = document.file, len(document.file.textures)
    jpeg = iio.imwrite("<bytes>", mesh.picture, extension=".jpg", quality=92)
    file.images.append(gltf.Image(bufferView=document.view(jpeg), mimeType="image/jpeg"))
    file.samplers = [gltf.Sampler(wrapS=gltf.CLAMP_TO_EDGE, wrapT=gltf.CLAMP_TO_EDGE)]
    file.textures.append(gltf.Texture(source=texture, sampler=0))
    colour = gltf.PbrMetallicRoughness(baseColorTexture=gltf.TextureInfo(index=texture), metallicFactor=0)
    file.materials.append(
        gltf.Material(
            name=mesh.name, pbrMetallicRoughness=colour, doubleSided=mesh.two_sided, extensions={_UNLIT: {}}
        )
    )
    file.extensionsUsed = [_UNLIT]
    points, uv = (document.accessor(values, gltf.ARRAY_BUFFER) for values in (mesh.points, mesh.uv))
    primitive = gltf.Primitive(
        attributes=gltf.Attributes(POSITION=points, TEXCOORD_0=uv),
        indices=document.accessor(mesh.faces.ravel(), gltf.ELEMENT_ARRAY_BUFFER),
        material=len(file.materials) - 1,
    )
    file.scenes[0].nodes.append(len(file.nodes))
    file.nodes.append(gltf.Node(name=mesh.name, mesh=len(file.meshes)))
    file.meshes.append(gltf.Mesh(name=mesh.name, primitives=[primitive]))


def _animate(
    document: _Document,
    first: int,
    places: Float[Array, "frames 3"],
    Rs: Float[Array, "frames nodes 3 3"],
    fps: float,
) -> None:
    """The node `first` moves, and it and those after it turn."""
    quaternions = np.stack([rot.to_scipy(own).as_quat() for own in Rs.swapaxes(0, 1)], axis=1)
    # q and -q are one rotation, but some importers would swing the long way between them.
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(-1) < 0, -1, 1)
    quaternions[1:] *= np.cumprod(flips, axis=0)[..., None]
    tracks = [
        (first, "translation", places),
        *((first + j, "rotation", quaternions[:, j]) for j in range(Rs.shape[1])),
    ]
    seconds, animation = document.accessor(np.arange(len(places)) / fps), document.file.animations[0]
    for index, (node, kind, values) in enumerate(tracks, len(animation.samplers)):
        animation.samplers.append(gltf.AnimationSampler(input=seconds, output=document.accessor(values)))
        target = gltf.AnimationChannelTarget(node=node, path=kind)
        animation.channels.append(gltf.AnimationChannel(sampler=index, target=target))
