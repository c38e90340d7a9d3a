"""A scene from a user's mesh: a scan, a modelled room or a simulator's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.mesh_file import WHITE, Part, read_mesh_file
from egotwin_demo.formats.mesh_limits import naming_the_mesh
from egotwin_demo.reconstruction.mesh_import.affordances import with_affordances
from egotwin_demo.reconstruction.mesh_import.alignment import aligned
from egotwin_demo.reconstruction.mesh_import.light_baking import TO_KEY, with_baked_light
from egotwin_demo.reconstruction.mesh_import.naming import gathered, noun_of
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster, area_normals
from egotwin_demo.reconstruction.mesh_import.simplification import simplified
from egotwin_demo.reconstruction.mesh_import.viewpoints import EYE_M, best_start, standing_spots
from egotwin_demo.reconstruction.mesh_import.winding import visible_sides
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.mesh import Mesh, merged_by_texture
from egotwin_demo.scene.objects import STRUCTURE, SceneObject, numbered
from egotwin_demo.scene.scene import Scene

_PITCH, _LENS = np.radians(12), Lens.from_fov(75)
_T_WORLD_CAMERA = rot.rigid(facing_forward(np.array([0, np.cos(_PITCH), np.sin(_PITCH)])), EYE_M * UP)
_LIGHTING = Lighting(np.array([0.82, 0.81, 0.79]), np.array([0.58, 0.56, 0.53]), np.full(3, 0.32), TO_KEY)
_PLASTER, _BOARDS, _GLASS = np.array([[0.9, 0.89, 0.87], [0.66, 0.56, 0.45], [0.82, 0.89, 0.95]])
_LIGHT_SAMPLES = 12_000  # about as many triangles are added to hold baked light


def scene_from_mesh(path: Path) -> Scene:
    """In metres with Y up, and with the origin on free floor, facing the best view."""
    with naming_the_mesh(path):
        return _scene(read_mesh_file(path), path.suffix.lower() in (".glb", ".gltf"))


def _scene(parts: list[Part], is_gltf: bool) -> Scene:
    is_lit, is_bare = _has_baked_light(parts), not any(part.is_coloured for part in parts)
    parts = simplified(list(_opaque(parts)) or parts)
    T_room_file, has_floor = aligned([part.mesh.triangles for part in parts], is_gltf)
    nodes = gathered([_moved(part, T_room_file) for part in parts])
    objects = with_affordances(nodes, RayCaster(_triangles([node.item for node in nodes])))
    enclosure = _enclosure(objects, 0.03 * has_floor)
    if not has_floor:
        objects.append(enclosure.pop(0))

    caster, floor = RayCaster(_triangles(objects)), FloorMap.of(objects)
    spots = standing_spots(floor, caster)
    interest = _per_face(objects, [_interest(item) for item in objects])
    x, z, heading = best_start(spots, floor, caster, interest)

    objects = _rewound(objects, caster, spots)
    objects = _with_floor_apart(objects, is_bare) if has_floor else objects
    objects = (objects if is_lit else _lit(objects)) + _lit(enclosure)
    T_world_room = np.linalg.inv(rot.rigid(rot.about("y", heading), np.array([x, 0, z])))
    placed = tuple(item.transformed(T_world_room) for item in numbered([objects]))
    lighting = _LIGHTING._replace(to_key=T_world_room[:3, :3] @ TO_KEY)
    return Scene(placed, lighting, _T_WORLD_CAMERA, _LENS, T_world_file=T_world_room @ T_room_file)


def _has_baked_light(parts: list[Part]) -> bool:
    """A coloured scan has. Unlike a modelled room's, even its walls and floor are small triangles."""
    if all(part.is_unlit for part in parts):
        return True
    varied = [
        part.mesh
        for part in parts
        if part.mesh.texture is not WHITE or np.ptp(part.mesh.colours, axis=0).any()
    ]
    if not varied:
        return False
    areas = np.concatenate([np.linalg.norm(area_normals(mesh.triangles), axis=1) for mesh in varied])
    plain = sum(
        np.linalg.norm(area_normals(part.mesh.triangles), axis=1).sum()
        for part in parts
        if part.mesh not in varied
    )
    return bool(areas[areas < 2e-4 * areas.sum()].sum() > 0.7 * (areas.sum() + plain))


def _opaque(parts: list[Part]) -> Iterator[Part]:
    """Scenes are drawn without blending, so named panes turn milky, and shafts of light are left out."""
    for part in parts:
        if part.opacity > 0.5:
            yield part
        elif any(map(noun_of, part.nodes)):
            yield part._replace(
                mesh=replace(part.mesh, colours=0 * part.mesh.colours + _GLASS, texture=WHITE)
            )


def _moved(part: Part, T_new_old: Float[Array, "4 4"]) -> Part:
    origins = part.origins @ T_new_old[:3, :3].T + T_new_old[:3, 3]
    return part._replace(origins=origins, mesh=part.mesh.transformed(T_new_old))


def _triangles(objects: list[SceneObject]) -> Float[Array, "faces 3 3"]:
    return np.concatenate([item.triangles for item in objects])


def _per_face(objects: list[SceneObject], values: list | range) -> Array:
    return np.repeat(values, [len(item.triangles) for item in objects])


def _interest(item: SceneObject) -> float:
    if item.name in (*STRUCTURE, "rug"):
        return 0.0
    return 1.2 if item.joint or item.seat else 0.7


def _enclosure(objects: list[SceneObject], drop_m: float) -> list[SceneObject]:
    """A plain floor, walls and ceiling just outside the mesh, to show through its holes and open sides."""
    bounds = np.concatenate([item.bounds for item in objects])
    low, high = bounds.min(0) - 0.03, np.maximum(bounds.max(0), [-np.inf, 2.6, -np.inf]) + 0.03
    low[1] = -drop_m
    corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, high, low)
    sides = (
        ("floor", _BOARDS, [[0, 1, 5, 4]]),
        ("wall", _PLASTER, [[0, 2, 3, 1], [4, 5, 7, 6], [0, 4, 6, 2], [1, 3, 7, 5]]),
        ("ceiling", _PLASTER, [[2, 6, 7, 3]]),
    )
    enclosure = []
    for name, colour, quads in sides:
        faces = np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        mesh = Mesh(corners, faces, np.zeros((8, 2)), np.tile(colour, (8, 1)), WHITE).with_faces(faces)
        enclosure.append(SceneObject(name, "made-up", (mesh,), id=f"made-up {name}"))
    return enclosure


def _rewound(
    objects: list[SceneObject], caster: RayCaster, spots: Float[Array, "spots 3"]
) -> list[SceneObject]:
    owners, moves = (
        _per_face(objects, range(len(objects))),
        _per_face(objects, [bool(o.joint) for o in objects]),
    )
    sides = visible_sides(_triangles(objects), owners, moves, caster, spots)
    by_mesh = iter(np.split(sides, np.cumsum([len(mesh.faces) for item in objects for mesh in item.meshes])))

    def rewound(mesh: Mesh, kept: Bool[Array, "faces 2"]) -> Mesh:
        return mesh.with_faces(np.vstack([mesh.faces[kept[:, 0]], mesh.faces[kept[:, 1], ::-1]]))

    return [
        replace(
            item,
            meshes=tuple(
                rewound(mesh, kept) for mesh, kept in zip(item.meshes, by_mesh, strict=False) if kept.any()
            ),
        )
        for item in objects
    ]


def _with_floor_apart(objects: list[SceneObject], tinted: bool) -> list[SceneObject]:
    """The floor becomes one object, even in a room that is all one mesh. If `tinted` it gets a colour."""
    apart, floors = [], []
    for item in objects:
        if item.name not in ("wall", "floor"):
            apart.append(item)
            continue
        rest = []
        for mesh in item.meshes:
            normals, is_low = area_normals(mesh.triangles), np.abs(mesh.triangles[..., 1]).max(1) < 0.05
            is_level = np.abs(normals[:, 1]) >= 0.6 * np.linalg.norm(normals, axis=1)
            is_floor = (is_low & is_level) | (item.name == "floor")
            rest += [mesh.with_faces(mesh.faces[~is_floor])] if not is_floor.all() else []
            floors += [mesh.with_faces(mesh.faces[is_floor])] if is_floor.any() else []
        apart += [replace(item, meshes=tuple(rest))] if rest else []
    floors = [replace(mesh, colours=0 * mesh.colours + _BOARDS) if tinted else mesh for mesh in floors]
    return apart + [SceneObject("floor", "imported", merged_by_texture(floors), id="the floor")] * bool(
        floors
    )


def _lit(objects: list[SceneObject]) -> list[SceneObject]:
    """What can be moved casts no shadow, since the shadow would stay behind."""
    triangles = _triangles(objects)
    is_fixed = _per_face(objects, [item.joint is None for item in objects])
    occluders = RayCaster(triangles[is_fixed] if is_fixed.any() else triangles)
    area_m2 = np.linalg.norm(area_normals(triangles), axis=1).sum()
    is_backdrop = all(item.origin == "made-up" for item in objects)
    edge_m = max(np.sqrt(6 * area_m2 / _LIGHT_SAMPLES), 0.25) * (4 if is_backdrop else 1)
    return [
        replace(item, meshes=tuple(with_baked_light(mesh, occluders, edge_m) for mesh in item.meshes))
        for item in objects
    ]
