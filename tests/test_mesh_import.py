"""Users' meshes become scenes, whatever their format, unit, up axis and winding."""

import json
import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

from egotwin_demo import Refusal, Request
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.mesh_file import WHITE, read_mesh_file
from egotwin_demo.formats.scene_folder import read_scene, write_scene
from egotwin_demo.pipeline.inputs import read_inputs
from egotwin_demo.reconstruction.from_mesh import scene_from_mesh
from egotwin_demo.reconstruction.mesh_import import simplification
from egotwin_demo.reconstruction.mesh_import.naming import noun_of
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.raycast import cast_ray

X, Y, Z = np.eye(3)
Z_UP = rot.about("x", np.pi / 2)
# A name, two corners and a parent. The fridge's front faces +Z, and the dresser's -X.
ROOM = [
    ("Floor", (-2, -0.1, -2.5), (2, 0, 2.5), None),
    ("Ceiling", (-2, 2.5, -2.5), (2, 2.6, 2.5), None),
    *((f"Wall_{x}", (x - 0.05, 0, -2.5), (x + 0.05, 2.5, 2.5), None) for x in (-2.05, 2.05)),
    *((f"Wall.{z}", (-2, 0, z - 0.05), (2, 2.5, z + 0.05), None) for z in (-2.55, 2.55)),
    ("Refrigerator_01", (-0.3, 0, -2.5), (0.3, 1.7, -1.9), None),
    ("Door", (-0.3, 0.1, -1.9), (0.3, 1.7, -1.85), "Refrigerator_01"),
    ("DoorHandle", (-0.26, 0.9, -1.85), (-0.24, 1.2, -1.8), "Door"),
    ("SlidingDoor", (-1.5, 0, 2.45), (-0.6, 2, 2.5), None),
    ("dresser", (1.5, 0, -0.5), (2, 0.9, 0.5), None),
    ("dresser_drawer_top", (1.48, 0.65, -0.45), (1.9, 0.85, 0.45), "dresser"),
    ("KitchenTable", (-1.9, 0, 0), (-1.1, 0.75, 1.2), None),
    ("CoffeeMug.001", (-1.3, 0.75, 0.5), (-1.22, 0.85, 0.58), None),
    ("Chair", (0, 0, 1.9), (0.45, 0.45, 2.35), None),
    ("Cube.003", (0, 0.45, 2.3), (0.45, 0.9, 2.35), "Chair"),
]


def furnished(without=()):
    scene = trimesh.Scene()
    for name, low, high, parent in ROOM:
        if name not in without:
            box = trimesh.creation.box(bounds=[low, high])
            scene.add_geometry(box, node_name=name, geom_name=name, parent_node_name=parent)
    return scene


def textured_floor(cells=1):
    """Its texture coordinates are its x and z over four."""
    ground = np.stack(np.meshgrid(*[np.linspace(0, 4, cells + 1)] * 2), -1).reshape(-1, 2)
    first = np.arange(len(ground)).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1, 1)
    faces = (first + [[0, cells + 1, 1], [1, cells + 1, cells + 2]]).reshape(-1, 3)
    picture = Image.fromarray(np.array([[[255, 0, 0]] * 4] * 2 + [[[0, 0, 255]] * 4] * 2, np.uint8))
    visual = trimesh.visual.TextureVisuals(ground / 4 * [1, -1] + [0, 1], image=picture)
    return trimesh.Trimesh(np.insert(ground, 1, 0, axis=1), faces, visual=visual, process=False)


def in_file(scene):
    """Its objects by name, back in the file's frame."""
    return {item.name: item.transformed(np.linalg.inv(scene.T_world_file)) for item in scene.objects}


def edited_glb(path, change):
    content = path.read_bytes()
    size = struct.unpack_from("<I", content, 12)[0]
    file = json.loads(content[20 : 20 + size])
    change(file)
    text = json.dumps(file).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + content[20 + size :]
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


@pytest.fixture
def room_file(tmp_path):
    furnished().export(tmp_path / "room.glb")
    return tmp_path / "room.glb"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    path = tmp_path_factory.mktemp("mesh") / "room.glb"
    furnished().export(path)
    return scene_from_mesh(path)


def test_the_start_is_on_free_floor_with_room_to_walk(room):
    assert_allclose(room.T_world_camera[:3, 3], [0, 1.61, 0])
    assert_allclose(
        -room.T_world_camera[:3, 2], [0, -np.sin(np.radians(12)), np.cos(np.radians(12))], atol=1e-9
    )
    assert (FloorMap.of(room.objects).clearance(np.outer([0, 0.5, 1], Z))[:, 0] > 0.2).all()
    assert cast_ray(room.objects, Y, -Y).point[1] == pytest.approx(0, abs=1e-3)


def test_named_nodes_open_lift_and_seat(room):
    things = in_file(room)
    door, drawer = things["fridge door"], things["drawer"]
    assert room.by_id[door.parent].name == "fridge" and "handle" not in things
    assert_allclose(door.joint.pivot[::2], [0.3, -1.85], atol=0.01)
    assert_allclose(door.handle.centre, [-0.25, 1.05, -1.81], atol=0.03)
    assert door.transformed(door.joint.displacements(1.0)).handle.centre[2] > -1.4
    assert things["door"].joint is None
    assert drawer.joint.kind == "slide" and drawer.joint.axis @ -X > 0.99
    assert things["cup"].joint.kind == "free" and things["table"].joint is None
    assert things["chair"].seat.centre[1] == pytest.approx(0.45, abs=0.01)
    assert things["chair"].seat.facing @ -Z > 0.99


def test_light_is_baked_darker_where_walls_meet_the_floor(room):
    floor = next(item for item in room.objects if (item.name, item.origin) == ("floor", "imported"))
    [mesh] = floor.transformed(np.linalg.inv(room.T_world_file)).meshes
    middle, corner = (np.linalg.norm(mesh.vertices - at, axis=1) < 0.3 for at in ([0, 0, 0], [2, 0, 2.5]))
    assert mesh.colours[corner].min() < 0.9 * mesh.colours[middle].max(0).min()


def test_an_imported_scene_can_be_stored(room, tmp_path):
    write_scene(room, tmp_path)
    assert [item.id for item in read_scene(tmp_path).objects] == [item.id for item in room.objects]


@pytest.mark.parametrize(
    ("name", "R_file_room", "units_per_m"),
    [
        ("a.obj", Z_UP, 100),
        ("a.ply", Z_UP @ rot.about("x", 0.03), 1000),
        ("a.ply", Z_UP @ Z_UP, 1),
        ("a.glb", Z_UP.T, 1 / 0.0254),
    ],
)
def test_the_unit_the_up_axis_and_the_floor_are_found(tmp_path, name, R_file_room, units_per_m):
    T_file_room = rot.rigid(R_file_room * units_per_m, np.array([30.0, -70, 200]))
    furnished().to_mesh().apply_transform(T_file_room).export(tmp_path / name)
    T_world_room = scene_from_mesh(tmp_path / name).T_world_file @ T_file_room
    assert_allclose(T_world_room[1], [0, 1, 0, 0], atol=0.005)


def test_faces_wound_at_random_all_show(tmp_path, rng):
    mesh = furnished().to_mesh().subdivide()
    flipped = rng.random(len(mesh.faces)) < 0.5
    mesh.faces = np.where(flipped[:, None], mesh.faces[:, ::-1], mesh.faces)
    mesh.export(tmp_path / "a.ply")
    scene, eye = scene_from_mesh(tmp_path / "a.ply"), np.array([0.1, 1.5, 0.1])
    got = [item.transformed(np.linalg.inv(scene.T_world_file)) for item in scene.objects]
    rays = rot.unit(rng.normal(size=(25, 3)))
    points, hit, _ = (
        furnished().to_mesh().ray.intersects_location(np.tile(eye, (25, 1)), rays, multiple_hits=False)
    )
    assert_allclose([cast_ray(got, eye, ray).point for ray in rays[hit]], points, atol=1e-3)


def test_furniture_that_stands_on_nothing_is_given_a_floor(tmp_path):
    furnished(without=["Floor"]).export(tmp_path / "a.glb")
    scene = scene_from_mesh(tmp_path / "a.glb")
    assert [item.origin for item in scene.objects if item.name == "floor"] == ["made-up"]
    assert scene.by_id["fridge_1"].bounds[0, 1] == pytest.approx(0, abs=1e-4)


def test_a_mesh_with_no_floor_or_no_faces_is_refused(tmp_path):
    walls = furnished(without=["Floor"]).to_mesh()
    walls.update_faces(walls.triangles_center[:, 1] > 0.01)
    shapes = {
        "ball.obj": trimesh.creation.icosphere(),
        "walls.ply": walls,
        "dots.ply": trimesh.PointCloud(walls.vertices),
    }
    for name, shape in shapes.items():
        shape.export(tmp_path / name)
        with pytest.raises(Refusal, match=f"{name} cannot be used: it (has no floor|holds no triangles)"):
            scene_from_mesh(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: [own.update(count=10**6) for own in file["accessors"]], "the limit is 2,000,000"),
        (lambda file: file["nodes"][-1].update(children=[0]), "do not form a tree"),
        (lambda file: file.update(extensionsRequired=["EXT_meshopt_compression"]), "EXT_meshopt_compression"),
        (lambda file: file["bufferViews"][0].update(byteLength=10**6), "damaged"),
    ],
)
def test_a_glb_that_cannot_be_read_is_refused_with_the_cause(room_file, change, cause):
    edited_glb(room_file, change)
    with pytest.raises(Refusal, match=cause):
        scene_from_mesh(room_file)


def test_too_many_triangles_are_refused_from_the_header_before_any_model_loads(tmp_path):
    (tmp_path / "a.ply").write_text("ply\nformat ascii 1.0\nelement face 2000001\nend_header\n")
    with pytest.raises(Refusal, match="a.ply cannot be used: it has 2,000,001 triangles"):
        read_inputs(Request(scene=tmp_path / "a.ply", prompt="walk", out=tmp_path / "take"))


def test_only_files_in_the_meshs_own_folder_are_read(tmp_path):
    folder = tmp_path / "mesh"
    folder.mkdir()
    textured_floor().export(folder / "a.obj")
    textured_floor().export(folder / "a.gltf")
    for name in ("a.obj", "a.gltf"):
        [part] = read_mesh_file(folder / name)
        assert_allclose(part.mesh.uv, part.mesh.vertices[:, ::2] / 4, atol=1e-6)
        assert part.mesh.texture[0, 0].tolist() == [255, 0, 0]

    [picture], [material] = folder.glob("*.png"), folder.glob("*.mtl")
    picture.rename(tmp_path / "outside.png")
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    for reference in ("../outside.png", tmp_path / "outside.png", "link.png"):
        material.write_text(f"newmtl material_0\nmap_Kd {reference}\n")
        assert read_mesh_file(folder / "a.obj")[0].mesh.texture is WHITE

    file = json.loads((folder / "a.gltf").read_text())
    (folder / file["buffers"][0]["uri"]).rename(tmp_path / "outside.bin")
    file["buffers"][0]["uri"] = "../outside.bin"
    (folder / "a.gltf").write_text(json.dumps(file))
    with pytest.raises(Refusal, match="outside.bin', which is not in its folder"):
        read_mesh_file(folder / "a.gltf")


@pytest.mark.parametrize("library", ["", "mtllib a.mtl\n"])
def test_an_obj_object_keeps_its_own_name_over_several_materials(tmp_path, library):
    (tmp_path / "a.mtl").write_text("newmtl oak_floor\nKd 1 1 0\nnewmtl cloth\nKd 1 0 0\n")
    faces = "o Sofa\nusemtl oak_floor\nf 1 2 3\nusemtl cloth\nf 1 3 4\no Cup\nusemtl cloth\nf 1 2 4\n"
    (tmp_path / "a.obj").write_text(library + "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n" + faces)
    assert sorted(part.nodes for part in read_mesh_file(tmp_path / "a.obj")) == [
        ("Cup",),
        ("Sofa",),
        ("Sofa",),
    ]


def test_draco_is_decoded(tmp_path):
    textured_floor(4).export(tmp_path / "a.glb", extension_draco=True)
    assert b"KHR_draco_mesh_compression" in (tmp_path / "a.glb").read_bytes()
    [part] = read_mesh_file(tmp_path / "a.glb")
    assert_allclose(part.mesh.uv, part.mesh.vertices[:, ::2] / 4, atol=0.005)
    assert np.ptp(part.mesh.vertices[:, 0]) == pytest.approx(4, abs=0.005)


def test_a_dense_scan_is_simplified_with_its_texture_and_its_own_light(tmp_path, monkeypatch):
    monkeypatch.setattr(simplification, "TRIANGLE_BUDGET", 2000)
    textured_floor(80).export(tmp_path / "a.obj")
    scene = scene_from_mesh(tmp_path / "a.obj")
    [floor] = [item for item in scene.objects if item.origin == "imported"]
    [mesh] = floor.transformed(np.linalg.inv(scene.T_world_file)).meshes
    assert len(mesh.faces) == pytest.approx(2000, rel=0.1) and (mesh.colours == 1).all()
    assert_allclose(mesh.uv, mesh.vertices[:, ::2] / 4, atol=1e-5)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).area == pytest.approx(16, rel=0.05)


@pytest.mark.parametrize(
    ("name", "noun"),
    [
        ("SM_CoffeeTable_01", "table"),
        ("coffee_table_drawer", "drawer"),
        ("handle_cab1_top_door", "handle"),
        ("bedside_table", "nightstand"),
        ("Couch_light_grey", "sofa"),
        ("DoorFrame.002", "door frame"),
        ("Object_12", None),
    ],
)
def test_node_names_become_nouns(name, noun):
    assert noun_of(name) == noun
