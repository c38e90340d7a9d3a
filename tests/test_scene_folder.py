"""A scene's folder, its moving objects, and both in a take's GLB."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from conftest import random_motion
from numpy.testing import assert_allclose, assert_array_equal
from pygltflib import GLTF2
from scipy.spatial.transform import Rotation

from egotwin_demo import Refusal
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.objects_npz import read_objects_npz, write_objects_npz
from egotwin_demo.formats.scene_folder import read_scene, write_scene
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS, PanoramaLens
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint, SceneObject, Seat
from egotwin_demo.scene.scene import Scene

X, Y, Z = np.eye(3)


@pytest.fixture
def scene(rng):
    shared = np.dstack(np.meshgrid(np.arange(64) * 4, np.arange(32) * 8, 90)).astype(np.uint8)

    def box(centre, texture=shared):
        shape = trimesh.creation.box()
        return Mesh(
            shape.vertices + centre, shape.faces, rng.normal(size=(8, 2)), rng.random((8, 3)), texture
        )

    hinge, handle = Joint("hinge", 3 * X + Z, -Y, 1.9), Handle(2 * X, Z, Y, 0.02)
    objects = (
        SceneObject("chair", "made-up", (box(Z), box(Y, 255 - shared)), seat=Seat(Y, Z), id="chair_1"),
        SceneObject(
            "door", "photo", (box(3 * X),), hinge, handle, box=(0, 0.1, 0.5, 1), score=0.3, id="door_1"
        ),
        SceneObject("bottle", "imported", (box(2 * X),), Joint("free"), parent="door_1", id="bottle_1"),
    )
    light = Lighting(*rng.random((4, 3)))
    return Scene(objects, light, LEVEL_MOUNT, PanoramaLens(0.6, 0.7), shared[::-1], np.diag([2, 2, 2, 1.0]))


@pytest.fixture
def folder(scene, tmp_path):
    write_scene(scene, tmp_path / "scene")
    return tmp_path / "scene"


def test_a_scene_round_trips(scene, folder):
    read = read_scene(folder)
    assert read.lens == scene.lens and np.abs(read.photo - scene.photo.astype(int)).mean() < 1.5
    for name in ("lighting", "T_world_camera", "T_world_file"):
        assert_array_equal(getattr(read, name), getattr(scene, name))
    for theirs, ours in zip(read.objects, scene.objects, strict=True):
        for name in ("id", "name", "origin", "joint", "handle", "seat", "parent", "box", "score"):
            np.testing.assert_equal(getattr(theirs, name), getattr(ours, name))
        for a, b in zip(theirs.meshes, ours.meshes, strict=True):
            for name in ("vertices", "faces", "uv", "colours"):
                assert_allclose(getattr(a, name), getattr(b, name), atol=1e-6)
            assert np.abs(a.texture - b.texture.astype(int)).mean() < 1.5
    assert len({id(mesh.texture) for item in read.objects for mesh in item.meshes}) == 2


def test_writing_a_read_scene_loses_nothing_more(folder, tmp_path):
    first = read_scene(folder)
    write_scene(first, tmp_path / "again")
    second = read_scene(tmp_path / "again")
    assert_array_equal(second.photo, first.photo)
    assert_array_equal(second.objects[0].meshes[0].texture, first.objects[0].meshes[0].texture)


def test_a_scene_needs_no_photo(scene, folder):
    write_scene(replace(scene, photo=None, T_world_file=None, lens=USUAL_LENS), folder)
    read = read_scene(folder)
    assert (read.photo, read.T_world_file, read.lens) == (None, None, USUAL_LENS)


def test_another_reader_finds_each_object_at_its_bounds(folder):
    loaded = trimesh.load_scene(folder / "scene.glb")
    _, door, _ = json.loads((folder / "scene.json").read_text())["objects"]
    T, geometry = loaded.graph[door["id"]]
    assert_allclose(loaded.geometry[geometry].apply_transform(T).bounds, door["bounds"], atol=1e-4)
    assert (door["joint"], door["box"]) == ("hinge", [0, 0.1, 0.5, 1])


@pytest.mark.parametrize("name", ["scene.json", "scene.glb", "photo.jpg"])
def test_a_cut_or_missing_file_is_named(folder, name):
    content = (folder / name).read_bytes()
    for length in (len(content) - 9, len(content) // 2, 7, 0):
        (folder / name).write_bytes(content[:length])
        with pytest.raises(Refusal, match=name):
            read_scene(folder)
    (folder / name).unlink()
    with pytest.raises(Refusal, match=f"{name} is missing"):
        read_scene(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"parent": "bottle_1"}, "its own ancestor"),
        ({"id": "chair_1"}, "same id"),
        ({"articulation": None}, "no articulation"),
        ({"score": float("nan")}, "objects.1.score"),
    ],
)
def test_objects_that_make_no_sense_are_refused(folder, change, cause):
    record = json.loads((folder / "scene.json").read_text())
    record["objects"][1] |= change
    (folder / "scene.json").write_text(json.dumps(record))
    with pytest.raises(Refusal, match=f"scene.json.*{cause}"):
        read_scene(folder)


def test_any_changed_digit_of_the_glbs_json_is_read_or_refused(folder, rng):
    content, refused = (folder / "scene.glb").read_bytes(), 0
    digits = [at for at in range(20, 20 + struct.unpack_from("<I", content, 12)[0]) if 47 < content[at] < 58]
    for at in rng.choice(digits, 100):
        (folder / "scene.glb").write_bytes(content[:at] + b"%d" % rng.integers(10) + content[at + 1 :])
        try:
            assert all(np.isfinite(item.triangles).all() for item in read_scene(folder).objects)
        except Refusal as error:
            refused += "scene.glb" in str(error)
    assert refused > 20


def test_displacements_round_trip(scene, tmp_path):
    path, swing = tmp_path / "objects.npz", scene.by_id["door_1"].joint.displacements(np.linspace(0, 1, 5))
    write_objects_npz({"door_1": swing}, path)
    assert_allclose(read_objects_npz(path)["door_1"], swing, atol=1e-6)
    write_objects_npz({}, path)
    assert read_objects_npz(path) == {}
    write_objects_npz({"door_1": 2 * swing}, path)
    with pytest.raises(Refusal, match="objects.npz.*rigid"):
        read_objects_npz(path)


def test_a_glbs_door_swings_and_carries_what_is_in_it(scene, rng, tmp_path):
    motion = random_motion(rng)
    swing = scene.by_id["door_1"].joint.displacements(np.linspace(0, 1.5, len(motion)))
    write_glb(motion, LEVEL_MOUNT, USUAL_LENS, tmp_path / "a.glb", 16, scene, {"door_1": swing})
    file = GLTF2.load_binary(tmp_path / "a.glb")

    def values(index):
        view, accessor = file.bufferViews[file.accessors[index].bufferView], file.accessors[index]
        flat = np.frombuffer(file.binary_blob(), "<f4", view.byteLength // 4, view.byteOffset)
        return flat.reshape(accessor.count, -1).astype(float)

    nodes, [take] = {node.name: node for node in file.nodes}, file.animations
    last = {
        (file.nodes[channel.target.node].name, channel.target.path): values(sampler.output)[-1]
        for channel, sampler in zip(take.channels, take.samplers, strict=True)
    }
    for name in ("door_1", "bottle_1"):
        local = values(file.meshes[nodes[name].mesh].primitives[0].attributes.POSITION)
        shown = Rotation.from_quat(last[name, "rotation"]).apply(local) + last[name, "translation"]
        assert_allclose(shown, scene.by_id[name].transformed(swing[-1]).vertices, atol=1e-5)
    assert ("chair_1", "rotation") not in last and not any(own.doubleSided for own in file.materials)


def test_a_body_in_a_scene_needs_no_lamp_and_one_alone_takes_the_viewers(scene, rng, tmp_path):
    for given in (scene, None):
        write_glb(random_motion(rng), LEVEL_MOUNT, USUAL_LENS, tmp_path / "a.glb", scene=given)
        materials = GLTF2.load_binary(tmp_path / "a.glb").materials
        assert {"KHR_materials_unlit" in own.extensions for own in materials} == {given is not None}
