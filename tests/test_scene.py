from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from conftest import box_room
from numpy.testing import assert_allclose

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.setting import build_setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.paint import Paint


def setting_of(ahead_m, pose="stand", **options):
    pixels, geometry = box_room(ahead_m, **options)
    return build_setting(Photo(pixels, None), geometry, preset_pose(pose))


def moving(forward_m, turn_degrees):
    poses = [
        preset_pose("stand").transformed(rot.rigid(rot.about("y", np.radians(turn)), np.array([0, 0, z])))
        for z, turn in zip(forward_m, turn_degrees, strict=True)
    ]
    return Motion(
        np.concatenate([p.pelvis for p in poses]), np.concatenate([p.Rs_parent_joint for p in poses])
    )


def draft(setting, motion, paint=None, size=160):
    return render_draft(setting.scene, paint or Paint(), motion, setting.cameras(motion), size)


def line(speed, degrees=0):
    return np.outer(np.arange(81) * speed / 16, rot.about("y", np.radians(degrees))[:, 2]) + [0, 1.56, 0]


def test_scale_comes_from_the_floor_not_from_the_estimate():
    pixels, geometry = box_room(5)
    scene = build_setting(
        Photo(pixels, None), replace(geometry, depth=geometry.depth * 1.3), preset_pose("stand")
    ).scene
    assert np.abs(scene.surface.points[scene.surface.on_floor, 1]).max() < 0.05
    assert_allclose(scene.room.high, [2, 2.6, 5.1], atol=0.15)


def test_a_room_entered_crouching_is_still_high_enough_to_stand_in():
    assert setting_of(5, "crouch").scene.room.high[1] > 2.2


@pytest.mark.parametrize("pose", ["stand", "crouch"])
def test_the_first_view_is_the_photo(pose):
    setting = setting_of(4, pose)
    [frame] = draft(setting, preset_pose(pose), size=240)
    assert np.abs(frame[..., :3] - setting.photo.central_square(240).astype(float)).mean() < 2
    assert (frame[..., 3] == 255).all()


def test_the_view_moves_as_the_cameras_do_and_not_as_others():
    setting, motion = setting_of(5), moving(np.linspace(0, 1, 9), np.linspace(0, 20, 9))
    frames, lens = draft(setting, motion, size=320)[..., :3].copy(), setting.geometry.lens.central_square
    assert np.median(disagreement_degrees(frames, setting.cameras(motion), lens)) < 0.1
    assert np.median(disagreement_degrees(frames, setting.cameras(motion.mirrored()), lens)) > 1


def test_turning_round_shows_no_holes_and_knows_what_is_made_up():
    frames = draft(setting_of(4), moving(np.zeros(8), np.arange(8) * 45))
    assert frames[..., :3].max(-1).min() > 10
    assert (frames[4, ..., 3] == 0).all() and frames[4, ..., :3].std() > 10


def test_paint_lands_where_it_was_seen_and_spares_the_photo():
    setting, motion, paint = setting_of(4), moving([0, 0, 0], [0, 100, -100]), Paint()
    paint.add(setting.scene, setting.cameras(motion)[1], np.full((128, 128, 3), -0.25), np.ones((128, 128)))
    change = (draft(setting, motion, paint) - draft(setting, motion).astype(float))[..., :3].mean((1, 2, 3))
    assert change[0] == change[2] == 0 and change[1] < -15


def test_any_thread_can_render():
    setting, motion = setting_of(4), moving([0.5], [30])
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda _: draft(setting, motion), range(8)))
    assert all((frame == frames[0]).all() for frame in frames)


@pytest.mark.parametrize("speed", [1.2, 3.5])
def test_a_path_slows_and_stops_before_a_wall(speed):
    safe = setting_of(4).obstacles.braked(line(speed))
    steps = np.diff(safe[:, 2])
    assert 2.6 < safe[-1, 2] < 3.2 and steps[-1] < 1e-3
    assert np.abs(np.diff(steps)).max() < 0.04


def test_a_path_that_was_stopped_can_come_back():
    there = line(2.0)
    safe = setting_of(4).obstacles.braked(np.concatenate([there, there[-2:60:-1]]))
    assert safe[80, 2] - safe[-1, 2] > 2.2


def test_a_path_goes_on_down_a_corridor_even_when_aimed_askew():
    obstacles = setting_of(30, side_m=1.3).obstacles
    assert_allclose(obstacles.braked(line(1.2)), line(1.2), atol=1e-9)
    askew = obstacles.braked(line(1.2, degrees=12))
    assert askew[-1, 2] > 5.5 and askew[:, 0].max() < 0.8


def test_no_path_gets_through_the_fence(rng):
    setting = setting_of(3)
    wild = np.cumsum(rng.normal([0, 0, 0.1], 0.3, (81, 3)), axis=0)
    fenced = setting.obstacles.fenced(wild - wild[0] + [0, 1.6, 0])
    assert setting.scene.room.distance_to_walls(fenced).min() > 0.3 and fenced[:, 1].max() < 2.5
