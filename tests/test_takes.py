"""Whole takes with the shipped weights."""

import json

import imageio.v3 as iio
import numpy as np
import pytest
from conftest import ROOM_PHOTO, STREET_PHOTO
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from egotwin_demo import Request, Take, generate
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.generation.motion_generator import generate_motion
from egotwin_demo.pipeline.generation.refinement import straightening
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.stored_state import reopened

ACTIONS = ["walk", "run", "turn left", "turn right", "jump", "sit", "kick", "wave", "lie down", "look up"]
ACTIONS += ["open a door", "walk backwards", "raise left hand", "wave while walking"]
STANDING = InitialState.without_scene(preset_pose("stand"))


def frames(take, name="ego.mp4"):
    return iio.imread(take.folder / name, plugin="FFMPEG")


def again(take, out, **changes):
    options = take.record["request"] | {"image": take.folder / take.record["request"]["image"]}
    return generate(Request(out=out, **options | changes))


@pytest.mark.parametrize(("name", "width"), [("ego.mp4", 480), ("body.mp4", 480), ("side_by_side.mp4", 960)])
def test_videos_are_what_browsers_play(take, name, width):
    meta, content = iio.immeta(take.folder / name, plugin="FFMPEG"), (take.folder / name).read_bytes()
    assert (meta["codec"], meta["pix_fmt"][:7], meta["fps"]) == ("h264", "yuv420p", 8)
    assert frames(take, name).shape == (41, 480, width, 3)
    assert content.index(b"moov") < content.index(b"mdat")


def test_the_motion_file_explains_itself_and_starts_in_the_pose(take):
    with np.load(take.folder / "motion.npz") as stored:
        assert stored["positions"].shape == (81, 23, 3) and stored["rotations"].shape == (81, 23, 3, 3)
        assert stored["fps"] == 16 and stored["joint_names"][6] == "Head"
        # A standing take opens with the eyes at the height of the photo's camera.
        scene = reopened(take).scene
        state = InitialState.in_scene(scene, preset_pose("stand"))
        bent = straightening(state.animation.motion, state.crouch_m)
        assert_allclose(stored["positions"][0], bent.positions[0], atol=1e-4)
    assert Take.open(take.folder) == take


def test_frame_0_is_the_photo_and_the_view_follows_a_camera_rigid_on_the_head(take):
    video, (cameras, lens) = frames(take), read_transforms(take.folder / "transforms.json")
    assert np.abs(video[0] - read_photo(ROOM_PHOTO).central_square(480).astype(float)).mean() < 3
    assert np.ptp(np.linalg.inv(take.motion.Ts_world_head[::2]) @ cameras, axis=0).max() < 1e-5
    assert np.median(disagreement_degrees(video, cameras, lens)) < 0.25
    assert (video.max(-1) < 4).mean() < 0.001


def test_most_seeds_do_the_main_job_in_order(take, tmp_path):
    motions = [again(take, tmp_path / str(seed), seed=seed, motion_only=True).motion for seed in range(5)]
    assert sum(does("walk, turn left, wave", motion) for motion in motions) >= 3
    assert not any(does("turn left", motion[:18]) or does("wave", motion[:36]) for motion in motions)


def test_a_take_is_made_again_from_its_own_folder_and_the_seed_and_each_slider_change_it(take, tmp_path):
    usual = again(take, tmp_path / "usual", size=240, seconds=1.5, steps=6, prompt="walk forward")
    repeated = again(usual, tmp_path / "again")
    for name in ("ego.mp4", "body.mp4", "transforms.json"):
        assert (repeated.folder / name).read_bytes() == (usual.folder / name).read_bytes()
    for option in ("seed", "text_scale", "video_scale", "motion_scale"):
        changed = frames(again(usual, tmp_path / option, **{option: 5}))
        assert np.abs(changed - frames(usual).astype(float)).mean() > 1, option


@pytest.mark.parametrize("action", ACTIONS)
def test_most_seeds_do_the_action(tmp_path, action):
    def made(seed):
        request = Request(prompt=f"I think I will {action}", out=tmp_path, motion_only=True)
        return generate_motion(load_models("compact"), request, seed, STANDING).motion

    motions = [made(0), made(1)]
    if not all(does(action, motion) for motion in motions):
        motions.append(made(2))
    assert sum(does(action, motion) for motion in motions) >= 2
    unrelated = "sit" if action != "sit" else "jump"
    assert not any(does(unrelated, motion) for motion in motions)


def test_a_walk_stops_in_a_room_and_goes_on_down_a_street(tmp_path):
    room, street = (
        generate(
            Request(
                image=photo,
                prompt="walk straight ahead",
                out=tmp_path / photo.stem,
                seed=0,
                seconds=9,
                motion_only=True,
            )
        ).motion
        for photo in (ROOM_PHOTO, STREET_PHOTO)
    )
    assert 0.5 < room.pelvis[-1, 2] < 5 and np.linalg.norm(room.pelvis[-1] - room.pelvis[-9]) < 0.1
    assert street.pelvis[-1, 2] > 6 and np.linalg.norm(street.pelvis[-1] - street.pelvis[-9]) > 0.3
    assert len(street) == 145 and np.abs(np.diff(street.pelvis, 2, axis=0)).max() < 0.05


def test_no_gps_tag_or_path_reaches_a_take(tmp_path, no_things):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    Image.open(ROOM_PHOTO).save(tmp_path / "private name.jpg", exif=exif)
    take = generate(
        Request(image=tmp_path / "private name.jpg", prompt="nod", seconds=1, size=240, out=tmp_path / "take")
    )
    assert not Image.open(take.folder / "source/photo.png").getexif()
    assert "private name" not in json.dumps(take.record)
    assert len(frames(take)) == 9


def test_stopping_midway_leaves_nothing(tmp_path):
    def stop_while_filming(fraction, stage):
        if stage == "Filming":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(
            Request(image=ROOM_PHOTO, prompt="jump", steps=4, seconds=1, out=tmp_path / "a/b"),
            stop_while_filming,
        )
    assert not list(tmp_path.iterdir())


def test_standing_up_starts_exactly_in_the_seat(tmp_path):
    motion = generate(Request(prompt="stand up", pose="sit", seed=0, motion_only=True, out=tmp_path)).motion
    assert_allclose(motion.positions[0], preset_pose("sit").positions[0], atol=1e-6)
    assert does("stand up", motion)


def test_a_portrait_photo_gives_the_same_take_however_it_was_saved(tmp_path, no_things):
    portrait, exif = Image.open(ROOM_PHOTO).resize((600, 400)).crop((150, 0, 450, 400)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    portrait.save(tmp_path / "clean.png")
    portrait.rotate(90, expand=True).convert("RGBA").save(tmp_path / "odd.WEBP", exif=exif, lossless=True)
    options = {"prompt": "step forward", "seed": 2, "seconds": 1, "steps": 4, "size": 300}
    clean, odd = (
        generate(Request(image=tmp_path / name, out=tmp_path / name[0], **options)).folder / "ego.mp4"
        for name in ("clean.png", "odd.WEBP")
    )
    assert clean.read_bytes() == odd.read_bytes()
    assert np.abs(iio.imread(clean, index=0) - np.asarray(portrait, float)[50:350]).mean() < 4


def test_feet_can_be_left_free_and_a_long_action_gets_a_note(tmp_path):
    options = {"prompt": "walk forward", "seed": 1, "motion_only": True}
    locked, free = (
        generate(Request(**options, free_feet=own, out=tmp_path / str(own))) for own in (False, True)
    )
    assert foot_slide_cm_s(locked.motion) < foot_slide_cm_s(free.motion)
    wordy = Request(
        **options | {"prompt": "walk " + "very " * 40 + "calmly", "seconds": 1}, out=tmp_path / "a"
    )
    assert any("too long" in note for note in generate(wordy).notes)
