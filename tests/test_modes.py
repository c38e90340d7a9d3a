"""Takes from the user's own pose, motion and video."""

import subprocess

import imageio.v3 as iio
import imageio_ffmpeg
import numpy as np
import pytest
from conftest import ROOM_PHOTO, STREET_PHOTO
from numpy.testing import assert_allclose

from egotwin_demo import Conversion, Refusal, Request, convert, generate
from egotwin_demo.body import rotations as rot
from egotwin_demo.body import smpl
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD, JOINT, PARENTS, REST_POSITIONS
from egotwin_demo.evaluation.kinematics import Kinematics, reversals
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.footage import import_footage
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.smplx_model import read_smplx_model
from egotwin_demo.formats.transforms_json import read_transforms

ELSEWHERE = rot.rigid(rot.about("y", 2.0), np.array([4.0, 0, -7]))


def ego(take):
    return iio.imread(take.folder / "ego.mp4", plugin="FFMPEG")


def ffmpeg(*arguments):
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    out = tmp_path_factory.mktemp("walk") / "take"
    return generate(
        Request(image=STREET_PHOTO, prompt="walk forward slowly", seconds=3, fov=70, seed=2, out=out)
    )


def test_a_take_starts_in_the_chosen_frame_of_a_file(take, tmp_path):
    options = {"prompt": "jump", "seconds": 1, "motion_only": True, "pose": take.folder / "motion.bvh"}
    made = generate(Request(pose_frame=-9, out=tmp_path / "a", **options))
    assert_allclose(made.motion.Rs_parent_joint[0, 1:], take.motion.Rs_parent_joint[-9, 1:], atol=1e-4)
    assert_allclose(made.motion.positions[0, HEAD], [0, take.motion.positions[-9, HEAD, 1], 0], atol=1e-4)
    kept = made.record["request"]
    again = generate(Request(**kept | {"pose": made.folder / kept["pose"]}, out=tmp_path / "b"))
    assert_allclose(again.motion.positions, made.motion.positions, atol=0.02)
    with pytest.raises(Refusal, match="frames 0 to 80"):
        generate(Request(pose_frame=81, out=tmp_path / "c", **options))


def test_a_bowed_start_does_not_leave_the_camera_facing_the_ceiling(tmp_path):
    bowed = preset_pose("stand").Rs_parent_joint.copy()
    bowed[0, HEAD] = rot.about("x", 1.0)
    write_motion_npz(Motion(preset_pose("stand").pelvis, bowed), tmp_path / "bowed.npz")
    made = generate(
        Request(
            image=ROOM_PHOTO,
            prompt="nod",
            seconds=1,
            size=240,
            pose=tmp_path / "bowed.npz",
            out=tmp_path / "take",
        )
    )
    cameras = read_transforms(made.folder / "transforms.json")[0]
    assert (-cameras[0, :3, 2]) @ made.motion.Rs_world_joint[
        0, HEAD, :, 2
    ] > 0.9 and "far from level" in made.notes[0]


def test_a_given_motion_is_kept_filmed_in_a_room_that_holds_it_and_continued(walk, tmp_path):
    motion = walk.motion[:48].transformed(ELSEWHERE)
    write_motion_npz(motion, tmp_path / "mine.npz")
    made = generate(
        Request(image=ROOM_PHOTO, motion=tmp_path / "mine.npz", prompt="walk", out=tmp_path / "a")
    )
    video, (cameras, lens) = ego(made), read_transforms(made.folder / "transforms.json")
    assert_allclose(made.motion.positions, motion.positions, atol=1e-4)
    assert (
        len(video) == 24
        and np.abs(video[0] - read_photo(ROOM_PHOTO).central_square(480).astype(float)).mean() < 3
    )
    assert np.ptp(np.linalg.inv(motion.Ts_world_head[::2]) @ cameras, axis=0).max() < 1e-4
    assert np.median(disagreement_degrees(video, cameras, lens)) < 0.25 and video[-1].std() > 10

    later = generate(Request(continue_from=made.folder, prompt="stop", seconds=1, out=tmp_path / "b"))
    assert_allclose(later.motion.positions[0], motion.positions[-1], atol=1e-4)
    assert np.abs(ego(later)[0] - video[-1].astype(float)).mean() < 20  # a sixteenth of a second on


def test_a_video_gives_its_heads_path_and_legs_that_step(walk, tmp_path):
    true, lens = read_transforms(walk.folder / "transforms.json")
    made = generate(
        Request(video=walk.folder / "ego.mp4", prompt="walk", fov=lens.fov_degrees, seed=0, out=tmp_path)
    )
    tracked = read_transforms(tmp_path / "transforms.json")[0]
    assert len(tracked) == len(ego(made)) == 25 and len(made.motion) == 49
    travelled = [cameras[-1, ::2, 3] - cameras[0, ::2, 3] for cameras in (tracked, true)]
    assert np.linalg.norm(travelled[0] - travelled[1]) < 0.4 * np.linalg.norm(travelled[1])
    assert (
        np.degrees(np.linalg.norm(rot.to_rotvec(tracked[:, :3, :3].mT @ true[:, :3, :3]), axis=1)).max() < 6
    )
    assert np.linalg.norm(made.motion.positions[::2, HEAD] - tracked[:, :3, 3], axis=1).max() < 0.25
    feet = Kinematics(made.motion).feet
    assert reversals(feet[:, 0, 2] - feet[:, 1, 2], 0.2) >= 2 and foot_slide_cm_s(made.motion) < 15


def test_a_phones_video_reads_upright_on_time_and_without_its_place(walk, tmp_path):
    portrait = "crop=270:480,fps=60,select='gt(t,1)+not(mod(n,3))',transpose=1"
    ffmpeg(
        "-i",
        walk.folder / "ego.mp4",
        "-vf",
        portrait,
        "-fps_mode",
        "vfr",
        "-c:v",
        "libx265",
        "-preset",
        "ultrafast",
        "-x265-params",
        "log-level=none",
        tmp_path / "sideways.mov",
    )
    ffmpeg(
        "-display_rotation",
        90,
        "-i",
        tmp_path / "sideways.mov",
        "-c",
        "copy",
        "-metadata",
        "location=+48.85+002.29/",
        tmp_path / "IMG 1.MOV",
    )
    assert b"+48.85" in (tmp_path / "IMG 1.MOV").read_bytes()
    footage = import_footage(tmp_path / "IMG 1.MOV", tmp_path / "copy.mp4", None)
    frames = np.array(list(footage.frames()))
    assert frames.shape[1:] == (480, 270, 3) and abs(len(frames) - 50) <= 1
    assert np.abs(frames[32] - ego(walk)[16, :, 105:375].astype(float)).mean() < 8
    assert not any(tag in footage.path.read_bytes() for tag in (b"48.85", b"loci"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("color=gray:s=160x120:d=3", "could not be tracked at 0.0 s"),
        ("color=gray:s=160x120:d=3,noise=alls=100:allf=t", "could not be tracked"),
        ("color=gray:s=160x120:d=0.3", "shorter than a second"),
        ("color=gray:s=64x64:d=200:r=2", "limit of 180 s"),
        (None, "could not be read as a video"),
    ],
)
def test_a_video_that_cannot_be_used_says_why(tmp_path, source, cause):
    if source:
        ffmpeg("-f", "lavfi", "-i", source, tmp_path / "bad.mp4")
    else:
        (tmp_path / "bad.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(Refusal, match=cause):
        generate(Request(video=tmp_path / "bad.mp4", prompt="walk", out=tmp_path / "take"))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.mp4"]


def test_a_model_file_in_smplxs_layout_draws_the_body(take, tmp_path):
    """The real file is licensed, so our own mesh stands in, with pickled extras as the real one has."""
    mesh, ours = body_mesh(), [JOINT[name] for name in smpl.NAMES]
    weights = mesh.skin_weights[:, ours].astype(float)
    weights[:, ours.index(PARENTS[JOINT["L3"]])] += mesh.skin_weights[:, JOINT["L3"]]
    count = len(weights) + 22  # a loose vertex at each joint makes the regressor exact
    np.savez(
        tmp_path / "SMPLX_NEUTRAL.npz",
        v_template=np.vstack([mesh.vertices, REST_POSITIONS[ours]]),
        weights=np.vstack([np.pad(weights, ((0, 0), (0, 33))), np.eye(22, 55)]),
        J_regressor=np.eye(55, count, count - 22),
        posedirs=np.zeros((count, 3, 486), np.float16),
        kintree_table=np.array([[2**32 - 1, *smpl.PARENTS[1:], *[15] * 33], range(55)]),
        f=mesh.faces,
        joint2num=np.array([{"Global": 0}]),
    )
    vertices = read_smplx_model(tmp_path / "SMPLX_NEUTRAL.npz").posed(take.motion, 70)[0][:-22]
    assert np.linalg.norm(vertices - mesh.posed(take.motion, 70)[0], axis=1).mean() < 0.02
    write_motion_npz(take.motion[70:72], tmp_path / "short.npz")
    for name, model in (("theirs.mp4", tmp_path / "SMPLX_NEUTRAL.npz"), ("ours.mp4", None)):
        convert(Conversion(source=tmp_path / "short.npz", target=tmp_path / name, smplx=model))
    theirs, built_in = (
        iio.imread(tmp_path / name, plugin="FFMPEG").astype(float) for name in ("theirs.mp4", "ours.mp4")
    )
    assert 0 < np.abs(theirs - built_in).mean() < 2
