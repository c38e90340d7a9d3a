"""Capture, on video of our own body whose true motion is known."""

import subprocess

import imageio.v3 as iio
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from conftest import ROOM_PHOTO, random_rotations
from numpy.testing import assert_allclose
from PIL import Image

from egotwin_demo import CaptureRequest, Refusal, Request, capture_motion, generate
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ANKLES, NECK
from egotwin_demo.capture.gravity_view import headings, levelled
from egotwin_demo.capture.network import REACH_FRAMES
from egotwin_demo.capture.observation import INPUT_WIDTHS
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.world_errors import aligned
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.render.studio import View, render_studio
from egotwin_demo.scene.camera import Lens, aimed

LENS = Lens.from_fov(60, 16, 10)


def test_the_gravity_view_frame_is_level_and_keeps_the_heading(rng):
    Rs_world_view = random_rotations(rng, 30)
    Rs_world_gravity = Rs_world_view @ levelled(Rs_world_view[:, 1]).mT
    assert_allclose(Rs_world_gravity[:, 1], np.tile([0, 1, 0], (30, 1)), atol=1e-9)
    assert_allclose(
        headings(Rs_world_view[:, 1], Rs_world_view[0].T @ Rs_world_view),
        Rs_world_gravity[0].T @ Rs_world_gravity,
        atol=1e-9,
    )
    assert_allclose(np.linalg.det(levelled(np.array([0, 0, 1.0]))), 1)


def test_a_frame_depends_on_its_neighbours_and_not_on_where_it_falls_in_a_long_clip():
    network, generator = load_models("compact").capture_network, torch.Generator().manual_seed(0)
    inputs = {
        name: torch.randn(1, 1000, width, generator=generator).to(network.proj_out.weight.device)
        for name, width in INPUT_WIDTHS.items()
    }
    reach = 6 * REACH_FRAMES
    with torch.no_grad():
        whole, part = (
            network({name: x[:, frames] for name, x in inputs.items()}).view_pose[0].cpu()
            for frames in (slice(None), slice(555, 995))
        )
    assert_allclose(part[reach:-reach], whole[555 + reach : 995 - reach], atol=2e-3)


def filmed(cast, cameras):
    return np.array(list(render_studio(cast, View(cameras, LENS, 640, 400))))


def saved(frames, path):
    with mp4_writer(path, 640, 400, 16) as write:
        for frame in frames:
            write(frame)
    return path


def captured(video, out, **options):
    return capture_motion(CaptureRequest(video=video, out=out, **{"fov": 60, "motion_only": True} | options))


def error_m(motion, true):
    positions = true.positions[: len(motion)]
    return np.linalg.norm(
        aligned(motion.positions[: len(true)], positions, scaled=False) - positions, axis=-1
    ).mean()


def lean_degrees(motion):
    return np.degrees(
        np.arccos(rot.unit(motion.positions[:, NECK] - motion.positions[:, ANKLES].mean(1))[:, 1])
    ).mean()


@pytest.fixture(scope="module")
def walk(take):
    return take.motion[:49]


@pytest.fixture(scope="module")
def from_a_tripod(walk):
    return filmed([walk], aimed(np.tile([4.2, 1.4, 3.0], (len(walk), 1)), walk.pelvis.mean(0)))


def test_a_walk_is_recovered_from_a_tripod_with_all_its_files(walk, from_a_tripod, tmp_path):
    take = captured(saved(from_a_tripod, tmp_path / "walk.mp4"), tmp_path / "out", motion_only=False)
    assert len(take.motion) == len(walk) and error_m(take.motion, walk) < 0.12
    assert take.motion.positions[..., 1].min() > -0.01 and foot_slide_cm_s(take.motion) < 10
    assert {"motion.bvh", "motion.glb", "motion_smplx.npz", "body.mp4"} <= {path.name for path in take.files}
    assert iio.imread(take.folder / "side_by_side.mp4", plugin="FFMPEG").shape == (len(walk), 480, 960, 3)


def test_a_camera_that_pans_does_not_hold_the_walker_in_place(walk, tmp_path):
    cameras = aimed(
        np.tile([3.4, 1.6, 1.5], (len(walk), 1)), np.linspace(walk.pelvis[0], walk.pelvis[-1], len(walk))
    )
    assert (
        error_m(captured(saved(filmed([walk], cameras), tmp_path / "pan.mp4"), tmp_path / "out").motion, walk)
        < 0.2
    )


def test_phone_video_of_someone_who_is_hidden_for_a_moment(walk, from_a_tripod, tmp_path):
    frames = from_a_tripod.copy()
    frames[22:28] = 90
    sideways, phone = tmp_path / "sideways.mp4", tmp_path / "IMG 1.MOV"
    uneven = "transpose=1,fps=60,select='mod(n,7)'"
    transcode(
        saved(frames, tmp_path / "walk.mp4"),
        sideways,
        ["-vf", uneven, "-fps_mode", "vfr", "-preset", "ultrafast"],
    )
    tagging = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        "-v",
        "error",
        "-display_rotation",
        "90",
        "-i",
        sideways,
        "-c",
        "copy",
        phone,
    ]
    subprocess.run(tagging, check=True)
    motion = captured(phone, tmp_path / "out", at=2).motion
    assert abs(len(motion) - len(walk)) <= 1 and error_m(motion, walk) < 0.17


@pytest.mark.parametrize(("height_m", "roll"), [(0.4, 0), (3.2, 0), (1.5, 0.5)])
def test_a_photo_gives_an_upright_pose_however_the_camera_is_tilted(tmp_path, height_m, roll):
    pose = preset_pose("stand")
    camera = aimed(np.array([[2.0, height_m, 2.6]]), pose.pelvis) @ rot.rigid(
        rot.about("z", roll), np.zeros(3)
    )
    Image.fromarray(filmed([pose], camera)[0]).save(tmp_path / "me.png")
    take = captured(tmp_path / "me.png", tmp_path / "pose", motion_only=False)
    assert (
        len(take.motion) == 1
        and lean_degrees(take.motion) < 6
        and (take.folder / "side_by_side.png").exists()
    )
    started = generate(
        Request(prompt="wave", pose=take.folder, motion_only=True, seconds=1, out=tmp_path / "take")
    )
    assert_allclose(started.motion.positions[0], take.motion.positions[0], atol=0.02)


def test_one_of_two_people_is_chosen_from_the_left(tmp_path):
    cast = [
        preset_pose(name).shifted(np.array([[x, 0, 0]])) for name, x in (("crouch", -0.8), ("stand", 0.8))
    ]
    Image.fromarray(filmed(cast, aimed(np.array([[0.5, 1.3, 4]]), np.array([0, 0.9, 0])))[0]).save(
        tmp_path / "two.png"
    )
    largest, first = (
        captured(tmp_path / "two.png", tmp_path / "a"),
        captured(tmp_path / "two.png", tmp_path / "b", person=1),
    )
    assert (
        largest.motion.pelvis[0, 1] > 0.8 > 0.65 > first.motion.pelvis[0, 1]
        and "number 2 from the left" in largest.notes[0]
    )
    with pytest.raises(Refusal, match="no person 3"):
        captured(tmp_path / "two.png", tmp_path / "c", person=3)


def test_nobody_or_no_video_is_said_and_leaves_nothing(tmp_path):
    empty = saved([np.asarray(Image.open(ROOM_PHOTO).resize((640, 400)))] * 17, tmp_path / "empty.mp4")
    (tmp_path / "notes.mp4").write_text("not a video")
    for source, cause in (
        (empty, "Nobody"),
        (ROOM_PHOTO, "Nobody"),
        (tmp_path / "notes.mp4", "could not be read"),
        (tmp_path / "gone.mp4", "no video"),
    ):
        with pytest.raises(Refusal, match=cause):
            captured(source, tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"empty.mp4", "notes.mp4"}
