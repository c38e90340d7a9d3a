from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from conftest import box_room
from numpy.testing import assert_allclose
from scipy import ndimage

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ik import reach
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ARMS, HEAD, NECK
from egotwin_demo.evaluation.hands import hand_points
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.setting import build_setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.camera import USUAL_LENS
from egotwin_demo.scene.hub_depth import in_our_units
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.planes import with_flat_faces
from egotwin_demo.scene.quilt import quilted
from egotwin_demo.scene.things import Thing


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
    paint.add(setting.scene, setting.cameras(motion)[1], np.tile([-0.25, -0.25, -0.25, 1], (128, 128, 1)))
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


def test_a_hole_in_stripes_is_filled_with_stripes():
    stripes = np.tile((np.arange(256) // 8 % 2 * 0.5 + 0.2)[None, :, None], (160, 1, 3)).astype(np.float32)
    known = np.ones((160, 256), bool)
    known[100:, 60:200] = False
    filled = quilted(np.where(known[..., None], stripes, 0), known)
    assert np.abs(filled - stripes)[~known].mean() < 0.06 and np.allclose(
        filled[:90], stripes[:90], atol=1e-5
    )


def test_a_person_in_the_photo_is_not_copied_round_the_room():
    pixels, geometry = box_room(4)
    pixels = pixels // 2
    pixels[60:150, 130:190] = (255, 0, 255)

    def twins(things):
        setting = build_setting(Photo(pixels, None), replace(geometry, things=things), preset_pose("stand"))
        frames = draft(setting, moving(np.zeros(3), [100, 180, 260])).astype(int)
        return (frames[..., 0] - frames[..., 1] > 150).mean()

    assert twins(()) > 0.01 and twins((Thing("person", 1, 0.4, 0.24, 0.6, 0.63),)) == 0


def test_a_wavy_table_top_is_made_level():
    surface = setting_of(5, pitch_degrees=40).scene.surface
    waves = 0.45 + 0.012 * np.sin(np.arange(surface.depth_m.shape[1]) / 9)
    table = replace(surface, depth_m=surface.depth_m * waves, on_floor=np.zeros_like(surface.on_floor))
    near = np.s_[-50:-8, 40:-40, 1]
    assert with_flat_faces(table, np.eye(3)).points[near].std() < 0.1 * table.points[near].std()


def looking_down(degrees):
    pose = preset_pose("stand")
    local = pose.Rs_parent_joint.copy()
    local[:, [NECK, HEAD]] = rot.about("x", np.radians(degrees / 2))
    return Motion(pose.pelvis, local)


def test_the_wearer_shades_the_floor_and_is_hidden_by_what_is_nearer():
    setting, stooped = setting_of(4), looking_down(75)
    away = np.array([[0, -9, 0]])
    [with_body], [without] = (
        render_draft(setting.scene, Paint(), body, setting.cameras(stooped), 160)
        for body in (stooped, stooped.shifted(away + [30, 0, 0]))
    )
    floor = (with_body[..., 3] == 0) & (without[..., 3] == 0)
    shade = with_body[floor, :3].sum(-1) / without[floor, :3].sum(-1)
    assert (with_body[..., 3] == 255).mean() > 0.03 and shade.min() < 0.8 and shade.max() <= 1

    eyes = setting.cameras(preset_pose("stand"))
    nobody, before, behind = (
        render_draft(setting.scene, Paint(), moving([z], [0]), eyes, 160)[..., :3] for z in (-9, 2.5, 6)
    )
    assert (before != nobody).mean() > 0.02 and (behind == nobody).all()


def test_the_inside_of_the_head_never_shows(rng):
    setting, pose = setting_of(4), preset_pose("stand")
    local = np.repeat(pose.Rs_parent_joint, 24, axis=0)
    local[:, [NECK, HEAD]] = rot.from_rotvec(rng.normal(0, 0.12, (24, 2, 3)))
    frames = draft(setting, Motion(np.repeat(pose.pelvis, 24, axis=0), local))[..., :3]
    empty = render_draft(
        setting.scene,
        Paint(),
        moving([-9] * 24, [0] * 24),
        setting.cameras(Motion(np.repeat(pose.pelvis, 24, axis=0), local)),
        160,
    )
    assert np.abs(frames[:, :110] - empty[:, :110, :, :3].astype(int)).max() < 25


def test_the_wearer_takes_on_the_photos_light():
    dim, bright, warm = (
        lighting_of(np.full((96, 128, 3), colour, np.uint8), USUAL_LENS, np.eye(3)).from_above
        for colour in (30, 200, (200, 140, 70))
    )
    assert (dim < 0.5 * bright).all() and warm[0] > 1.4 * warm[2]


@pytest.mark.parametrize("as_given", [lambda depth: 7 * depth, lambda depth: 40 / depth - 3])
def test_another_models_depth_or_disparity_comes_into_our_units(as_given, rng):
    true = box_room(6)[1].depth
    converted = in_our_units(as_given(true), true * np.exp(rng.normal(0, 0.1, true.shape)))
    assert np.abs(converted / true - 1).mean() < 0.03


def test_hands_are_drawn_where_the_skeleton_says():
    setting, pose = setting_of(4), preset_pose("stand")
    raised = reach(pose, list(ARMS.values()), np.array([[[0.1, 1.52, 0.46], [-0.08, 1.56, 0.46]]]))
    cameras = setting.cameras(raised)
    [drawn], [empty] = (
        render_draft(setting.scene, Paint(), body, cameras, 240) for body in (raised, moving([-9], [0]))
    )
    column, row = (240 * hand_points(raised, cameras, setting.geometry.lens.central_square)).astype(int).T
    assert ndimage.binary_dilation((drawn != empty).any(-1), iterations=2)[row, column].all()
