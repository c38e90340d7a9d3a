"""Our exports in real Blender and in Khronos's validator, and Blender's exports in our readers."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_NAMES, BONE_POSITIONS, skinning_transforms
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.stored_state import reopened

HERE = Path(__file__).parent
T_OURS_BLENDER = rot.rigid(rot.about("x", -np.pi / 2), np.zeros(3))
VALIDATE = """const bytes = new Uint8Array(require("fs").readFileSync(process.argv[1]));
require("gltf-validator").validateBytes(bytes).then(report => console.log(JSON.stringify(report.issues)))"""


@pytest.fixture(scope="module")
def blender(take, staged_scene, lifted, tmp_path_factory):
    program, out = shutil.which("blender"), tmp_path_factory.mktemp("blender")
    assert program, "these tests need Blender on the PATH"
    command = [
        program,
        "-b",
        "--python-exit-code",
        "1",
        "--python",
        HERE / "in_blender.py",
        "--",
        staged_scene.folder,
        lifted,
        take.folder,
        out,
    ]
    # Debian's Blender takes the first Python on the PATH for its own.
    subprocess.run(command, check=True, env={"PATH": "/usr/bin:/bin", "HOME": str(out)})
    return out


@pytest.mark.parametrize("kind", ["bvh", "glb"])
def test_blender_finds_every_joint_on_every_frame_at_the_right_speed(take, blender, kind):
    frames = json.loads((blender / "found.json").read_text())[kind]["joints"]
    joints = (
        np.array([[frame[name] for name in BONE_NAMES[:53]] for frame in frames]) @ T_OURS_BLENDER[:3, :3].T
    )
    assert_allclose(joints[:, :23], take.motion.positions, atol=0.001)
    fingers = rot.apply(skinning_transforms(take.motion), np.insert(BONE_POSITIONS, 3, 1, axis=1))[:, 23:53]
    assert_allclose(joints[:, 23:], fingers, atol=0.001)


def test_blender_finds_the_skinned_body_and_the_takes_camera(take, blender):
    found = json.loads((blender / "found.json").read_text())["glb"]
    assert found["skinned"] == 1
    assert_allclose(
        T_OURS_BLENDER @ found["cameras"][::2],
        read_transforms(take.folder / "transforms.json")[0],
        atol=0.001,
    )


@pytest.mark.parametrize("name", ["blender.bvh", "blender.glb"])
def test_what_blender_exports_reads_back(take, blender, name):
    read = read_motion(blender / name)
    assert read.fps == 48
    assert_allclose(read.motion.positions[::3], take.motion.positions, atol=0.01)


def test_blender_frames_a_staged_scene_as_the_shot_does(staged_scene, blender):
    found = json.loads((blender / "found.json").read_text())["staged"]
    cameras, lens = read_transforms(staged_scene.folder / "transforms.json")
    for who in "ab":
        heads = np.load(staged_scene.folder / f"motion_{who}.npz")["positions"][:, HEAD]
        ours = lens.project(rot.apply(cameras[:, :3, :3].mT, heads - cameras[:, :3, 3]))
        assert_allclose(found[who], ours, atol=0.002)


def test_blender_opens_a_lifted_room_with_its_pictures_and_its_body(blender, take):
    found = json.loads((blender / "found.json").read_text())["lifted"]
    scene = reopened(take).scene
    assert {*scene.by_id, "Body", "HeadCamera"} <= set(found["objects"])
    assert found["pictures"] == len({id(mesh.texture) for item in scene.objects for mesh in item.meshes}) + 1


@pytest.mark.parametrize("which", range(3))
def test_each_glb_passes_khronoss_validator(take, staged_scene, lifted, which):
    path = (take.folder / "motion.glb", staged_scene.folder / "scene.glb", lifted / "scene.glb")[which]
    checked = subprocess.run(["node", "-e", VALIDATE, path], cwd=HERE, capture_output=True, text=True)
    assert checked.stdout, "this test needs Node.js, and `npm install` run in tests/: " + checked.stderr
    issues = json.loads(checked.stdout)
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues
