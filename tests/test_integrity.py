"""What batch, convert and lift do with a take that has changed since it was made."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from egotwin_demo import Conversion, Lifting, Refusal, Request, Take, convert, lift
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.cli import main
from egotwin_demo.formats.glb_reader import read_head_camera
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.formats.transforms_json import write_transforms
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.integrity import damaged_files, fingerprint, input_hashes
from egotwin_demo.pipeline.take import write_record
from egotwin_demo.scene.camera import LEVEL_MOUNT, Lens

LENS, TILTED = Lens.from_fov(38), LEVEL_MOUNT @ rot.rigid(rot.about("x", -0.3), np.zeros(3))


def write_video(path, frames):
    with mp4_writer(path, 64, 64, 8) as write:
        for frame in np.random.default_rng(0).integers(0, 255, (frames, 64, 64, 3), np.uint8):
            write(frame)


@pytest.fixture(params=["listed", "older"])
def made(request, tmp_path):
    """A small take with its job file. An older take lists neither its files nor its inputs."""
    job = {"prompt": "wave", "image": str(tmp_path / "room.png"), "out": str(tmp_path / "take")}
    (tmp_path / "jobs").write_text(json.dumps(job))
    asked, motion, folder = Request(**job), preset_pose("stand")[np.zeros(17, int)], tmp_path / "take"
    (folder / "source").mkdir(parents=True)
    for path in (asked.image, folder / "source/photo.png"):
        Image.new("RGB", (200, 200), "red").save(path)
    write_motion_files(motion, TILTED, LENS, folder)
    write_transforms(motion.Ts_world_head[::2] @ TILTED, LENS, (64, 64), 8, folder / "transforms.json")
    write_video(folder / "ego.mp4", 9)
    record = write_record(
        folder,
        asked.model_dump(mode="json"),
        1,
        "",
        [],
        fingerprint=fingerprint(asked),
        inputs=input_hashes(asked),
    )
    if request.param == "older":
        del record["files"], record["inputs"]
        (folder / "take.json").write_text(json.dumps(record))
    return Take.open(folder)


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_a_batch_skips_only_a_whole_take_of_the_same_contents(made, tmp_path, capsys):
    batch, photo = ["batch", str(tmp_path / "jobs")], tmp_path / "room.png"
    photo.touch()
    assert main(batch) == 0 and "line 1: skipped" in capsys.readouterr().out
    Image.new("RGB", (200, 200), "blue").save(photo)
    assert main(batch) == 1 and "contents of its image changed" in capsys.readouterr().err
    (made.folder / "ego.mp4").unlink()
    assert main(batch) == 1 and "ego.mp4 is missing" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["ego.mp4", "motion.npz", "motion.glb", "transforms.json"])
def test_a_file_that_is_cut_short_is_named(made, tmp_path, name):
    halve(made.folder / name)
    assert list(damaged_files(made)) == [name]
    with pytest.raises(Refusal, match=f"{name} is cut short"):
        convert(Conversion(source=made.folder, target=tmp_path / "a.zip"))


def test_damage_stops_only_what_needs_the_file(made, tmp_path):
    write_video(made.folder / "ego.mp4", 4)
    with pytest.raises(Refusal, match="ego.mp4 is cut short"):
        lift(Lifting(take=made.folder, out=tmp_path / "lifted"))
    [note] = convert(Conversion(source=made.folder, target=tmp_path / "a.bvh"))
    assert "ego.mp4" in note
    (made.folder / "motion.npz").unlink()
    with pytest.raises(Refusal, match="motion.npz is missing"):
        convert(Conversion(source=made.folder, target=tmp_path / "a.glb"))


@pytest.mark.parametrize("source", ["", "motion.glb"])
def test_a_glb_at_another_rate_keeps_the_takes_camera(made, tmp_path, source):
    convert(Conversion(source=made.folder / source, target=tmp_path / "a.glb", fps=30))
    T_head_camera, lens = read_head_camera(tmp_path / "a.glb")
    assert_allclose(T_head_camera, TILTED, atol=1e-6)
    assert lens.fov_degrees == pytest.approx(38)


def test_a_record_keeps_only_the_name_of_a_models_folder(tmp_path):
    (tmp_path / "run").mkdir()
    record = write_record(tmp_path, {"model": str(tmp_path / "run"), "depth_model": "org/depth"}, 1, "", [])
    assert record["request"] == {"model": "run", "depth_model": "org/depth"}
