"""Takes from before scenes were stored.

`format_1_take` is what release 0.1.0 made of a small copy of the example room, less the files and arrays
that nothing reads.
"""

import shutil
import zipfile
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from egotwin_demo import Conversion, Lifting, Refusal, Request, Take, convert, generate, lift
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.integrity import answers
from egotwin_demo.pipeline.stored_state import reopened

OLD = Path(__file__).with_name("format_1_take")


def test_it_opens_and_converts(tmp_path):
    take = Take.open(OLD)
    assert (take.record["format_version"], take.seed, len(take.motion)) == (1, 1, 17)
    for name in ("a.bvh", "a.glb"):
        assert not convert(Conversion(source=OLD, target=tmp_path / name))
        assert_allclose(read_motion(tmp_path / name).motion.positions, take.motion.positions, atol=2e-3)
    convert(Conversion(source=OLD, target=tmp_path / "a.zip"))
    assert {"take.json", "source/scene.npz"} <= set(zipfile.ZipFile(tmp_path / "a.zip").namelist())


def test_it_lifts_to_a_room_round_its_cameras(tmp_path):
    assert not lift(Lifting(take=OLD, out=tmp_path))
    low, high = trimesh.load(tmp_path / "points.ply").bounds
    eyes = read_transforms(tmp_path / "transforms.json")[0][:, :3, 3]
    assert len(list(tmp_path.glob("frames/*.png"))) == 9 and (low < eyes).all() and (eyes < high).all()


def test_it_continues_from_its_last_view_and_its_things_have_names(tmp_path):
    options = {"prompt": "look at the sofa", "seconds": 3, "size": 240, "steps": 4, "seed": 0}
    later = generate(Request(continue_from=OLD, out=tmp_path, **options))
    assert_allclose(later.motion.positions[0], Take.open(OLD).motion.positions[-1], atol=1e-5)
    before, after = (read_transforms(folder / "transforms.json")[0] for folder in (OLD, tmp_path))
    assert_allclose(after[0], before[-1], atol=1e-5)
    last, first = (iio.imread(folder / "ego.mp4", plugin="FFMPEG") for folder in (OLD, tmp_path))
    assert np.abs(first[0] - last[-1].astype(float)).mean() < 12  # the same depth, in other geometry
    [segment] = later.record["plan"]["segments"]
    assert segment["done"] and segment["object"].startswith("sofa")
    assert (later.record["format_version"], later.record["parent"]["format_version"]) == (2, 1)


def test_it_answers_its_job_unless_that_sets_an_option_which_came_later():
    take = Take(
        OLD, Take.open(OLD).record | {"fingerprint": "3f64980a1a5ead05"}
    )  # as that release hashed this job
    job = {"prompt": "wave", "motion_only": True, "out": OLD}
    assert answers(take, Request(**job))
    assert not any(answers(take, Request(**job, **more)) for more in ({"fast": True}, {"lens": 70}))


def test_the_earliest_takes_do_not_store_the_photos_camera(tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "take")
    with np.load(OLD / "source/scene.npz") as stored:
        np.savez(folder / "source/scene.npz", **{k: v for k, v in stored.items() if k != "T_world_photo"})
        assert_allclose(reopened(Take.open(folder)).scene.T_world_camera, stored["T_world_photo"], atol=1e-5)


@pytest.mark.parametrize("lost", ["scene.npz", "photo.png"])
def test_damage_is_refused_by_name(tmp_path, lost):
    damaged = shutil.copytree(OLD, tmp_path / "take") / "source" / lost
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.raises(Refusal, match=lost):
        generate(Request(continue_from=tmp_path / "take", prompt="nod", out=tmp_path / "later"))
