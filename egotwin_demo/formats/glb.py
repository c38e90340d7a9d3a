"""Writes binary glTF: skinned bodies, their animation, a camera and, if given, a scene."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import (
    BONE_COUNT,
    BONE_NAMES,
    BONE_OFFSETS,
    BONE_PARENTS,
    BONE_POSITIONS,
    bone_rotations,
    skinning_transforms,
)
from egotwin_demo.body.mesh import OUTFIT, OUTFITS, body_mesh, body_texture_jpeg
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.gltf_document import GAMMA, UNLIT, Document
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.scene import Displacements, Scene

_SELF_SHADOW = 0.9


def write_glb(
    motion: Motion,
    T_head_camera: Float[Array, "4 4"],
    lens: Lens,
    path: Path,
    fps: float = MOTION_FPS,
    scene: Scene | None = None,
    displacements: Displacements | None = None,
) -> None:
    """There is a displacement for each pose. An object with none of its own follows its parent's."""
    document = Document()
    _add_character(
        document, motion, fps, OUTFIT, light=_baked_light(motion, scene.lighting) if scene else None
    )
    document.adopt(HEAD, _add_camera(document, "HeadCamera", T_head_camera, lens))
    if scene is not None:
        _add_scene(document, scene, displacements or {}, fps)
    document.save(path)


def write_stage_glb(
    cast: Sequence[Motion], Ts_world_camera: Float[Array, "frames 4 4"], lens: Lens, path: Path, fps: float
) -> None:
    document = Document()
    for motion, outfit, prefix in zip(cast, OUTFITS, ("A_", "B_"), strict=True):
        _add_character(document, motion, fps, outfit, prefix)
    camera = _add_camera(document, "FilmCamera", Ts_world_camera[0], lens)
    document.animate(camera, Ts_world_camera[:, :3, 3], Ts_world_camera[:, None, :3, :3], fps)
    document.save(path)


def _add_camera(document: Document, name: str, T_parent_camera: Float[Array, "4 4"], lens: Lens) -> int:
    view = {"aspectRatio": lens.tan_x / lens.tan_y, "yfov": float(2 * np.arctan(lens.tan_y)), "znear": 0.06}
    return document.add(
        "nodes",
        name=name,
        camera=document.add("cameras", type="perspective", perspective=view),
        translation=T_parent_camera[:3, 3].tolist(),
        rotation=rot.to_scipy(T_parent_camera[:3, :3]).as_quat().tolist(),
    )


def _add_scene(document: Document, scene: Scene, displacements: Displacements, fps: float) -> None:
    for item in scene.objects:
        mover = item
        while mover.id not in displacements and mover.parent is not None:
            mover = scene.by_id[mover.parent]
        if mover.id not in displacements:
            document.add_object(item.id, item.meshes)
            continue
        # Players interpolate translations in straight lines, which only suits the point that it turns about.
        origin = mover.joint.pivot if mover.joint and mover.joint.kind == "hinge" else mover.centre
        Rs, shifts = displacements[mover.id][:, :3, :3], displacements[mover.id][:, :3, 3]
        node = document.add_object(item.id, item.meshes, origin)
        document.animate(node, Rs @ origin + shifts, Rs[:, None], fps)


def _baked_light(motion: Motion, lighting: Lighting) -> Float[Array, "vertices 3"]:
    """The scene's light on the body, averaged over the take.

    A scene is unlit and brings no lamps, so a body that needed them would be black in it.
    """
    mesh, poses = body_mesh(detailed=True), skinning_transforms(motion[:: len(motion) // 16 + 1])
    normals = rot.unit(np.array([mesh.skinned(Ts)[1] for Ts in poses]))
    upwards, direct = (
        normals[..., 1:2].mean(0) / 2 + 0.5,
        (normals @ lighting.to_key).clip(0).mean(0)[:, None],
    )
    ambient = lighting.from_below + upwards * (lighting.from_above - lighting.from_below)
    return _SELF_SHADOW * (ambient + direct * lighting.key)


def _add_character(
    document: Document,
    motion: Motion,
    fps: float,
    outfit: Float[Array, "5 3"],
    prefix: str = "",
    light: Float[Array, "vertices 3"] | None = None,
) -> None:
    root = len(document.nodes)
    for joint, (name, parent) in enumerate(zip(BONE_NAMES, BONE_PARENTS, strict=True)):
        offset = BONE_OFFSETS[joint] if joint else BONE_POSITIONS[0]
        node = document.add("nodes", name=prefix + name, translation=offset.tolist())
        if joint:
            document.adopt(root + parent, node)
    Ts_joint_rest = rot.rigid(np.tile(np.eye(3), (BONE_COUNT, 1, 1)), -BONE_POSITIONS)
    skin = document.add(
        "skins",
        joints=list(range(root, root + BONE_COUNT)),
        inverseBindMatrices=document.accessor(Ts_joint_rest.mT),  # column-major
        skeleton=root,
    )
    document.add("nodes", name=prefix + "Body", mesh=_add_body_mesh(document, outfit, light), skin=skin)
    if prefix:  # without a parent each, Blender makes one armature of two skeletons
        document.add("nodes", name=prefix + "Armature", children=[root])
    document.animate(root, motion.pelvis, bone_rotations(motion), fps)


def _add_body_mesh(
    document: Document, outfit: Float[Array, "5 3"], light: Float[Array, "vertices 3"] | None
) -> int:
    mesh = body_mesh(detailed=True)
    surface = {
        "baseColorTexture": document.texture(body_texture_jpeg()),
        "metallicFactor": 0,
        "roughnessFactor": 0.7,
    }
    unlit: dict[str, dict] = {} if light is None else {"extensions": {UNLIT: {}}}
    primitive = document.primitive(
        mesh.faces,
        document.add("materials", pbrMetallicRoughness=surface, **unlit),
        POSITION=mesh.vertices,
        NORMAL=mesh.normals,
        TEXCOORD_0=mesh.uv,
        COLOR_0=(mesh.colours(outfit) * (1 if light is None else light)).clip(0, 1) ** GAMMA,
        JOINTS_0=mesh.bones.astype(np.uint16),
        WEIGHTS_0=mesh.bone_weights,
    )
    return document.add("meshes", name="Body", primitives=[primitive])
