"""Scenes that are built from exact depth: what they look like, and how a path keeps clear of them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from conftest import box_room, hit_at
from numpy.testing import assert_allclose
from scipy import ndimage

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.body.ik import reach
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import ARMS, HEAD, NECK
from egotwin_demo.evaluation.hands import hand_points
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.initial_state import InitialState, photo_camera
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import USUAL_LENS, facing_forward
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.hub_depth import in_our_units
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.obstacles import Obstacles
from egotwin_demo.scene.raycast import cast_ray
from egotwin_demo.scene.routes import Routes


def state_in(pixels, geometry, pose="stand", instances=()):
    start = preset_pose(pose)
    scene = scene_from_photo(pixels, geometry, instances, photo_camera(start, geometry.up_in_camera))
    return InitialState.in_scene(scene, start)


@cache
def in_box_room(ahead_m, pose="stand", side_m=2.0):
    return state_in(*box_room(ahead_m, side_m), pose)


def ceiling_m(scene):
    ceilings = [item for item in scene.objects if item.name == "ceiling"]
    return cast_ray(ceilings, scene.T_world_camera[:3, 3], UP).point[1]


def obstacles_in(state):
    return Obstacles(FloorMap.of(state.scene.objects), np.zeros(3), ceiling_m(state.scene))


def moving(forward_m, turn_degrees):
    poses = [
        preset_pose("stand").transformed(rot.rigid(rot.about("y", np.radians(turn)), np.array([0, 0, z])))
        for z, turn in zip(forward_m, turn_degrees, strict=True)
    ]
    return Motion(
        np.concatenate([p.pelvis for p in poses]), np.concatenate([p.Rs_parent_joint for p in poses])
    )


def draft(state, body, size=160, cameras=None):
    cameras = state.cameras(body) if cameras is None else cameras
    return render_draft(state.scene, Animation.of(body, state.scene.lens.central_square.tan_x), cameras, size)


def line(speed, degrees=0):
    return np.outer(np.arange(81) * speed / 16, rot.about("y", np.radians(degrees))[:, 2]) + [0, 1.56, 0]


def test_scale_comes_from_the_floor_not_from_the_estimate():
    pixels, geometry = box_room(5)
    scene = state_in(pixels, replace(geometry, depth=geometry.depth * 1.3)).scene
    floor, ahead, aside = (hit_at(scene, *uv).point for uv in ((0.5, 0.95), (0.5, 0.4), (0.02, 0.4)))
    assert_allclose([floor[1], ahead[2], aside[0], ceiling_m(scene)], [0, 5.1, 2, 2.6], atol=0.15)


def test_a_room_entered_crouching_is_still_high_enough_to_stand_in():
    assert ceiling_m(in_box_room(4, "crouch").scene) > 2.1


@pytest.mark.parametrize("pose", ["stand", "crouch"])
def test_the_first_view_is_the_photo(pose):
    state = in_box_room(4, pose)
    [frame] = draft(state, preset_pose(pose), size=240)
    assert (
        np.abs(frame[..., :3] - Photo(state.scene.photo, None).central_square(240).astype(float)).mean() < 2
    )
    assert (frame[..., 3] == 255).all()


def test_the_view_moves_as_the_cameras_do_and_not_as_others():
    state, motion = in_box_room(4), moving(np.linspace(0, 1, 9), np.linspace(0, 20, 9))
    frames, lens = draft(state, motion, size=320)[..., :3].copy(), state.scene.lens.central_square
    assert np.median(disagreement_degrees(frames, state.cameras(motion), lens)) < 0.1
    assert np.median(disagreement_degrees(frames, state.cameras(motion.mirrored()), lens)) > 1


def test_turning_round_shows_no_holes_and_knows_what_is_made_up():
    frames = draft(in_box_room(4), moving(np.zeros(8), np.arange(8) * 45))
    assert frames[..., :3].max(-1).min() > 10
    assert (frames[4, ..., 3] == 0).all() and frames[4, ..., :3].std() > 10


def test_any_thread_can_render():
    state, motion = in_box_room(4), moving([0.5], [30])
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda _: draft(state, motion), range(8)))
    assert all((frame == frames[0]).all() for frame in frames)


@pytest.mark.parametrize("speed", [1.2, 3.5])
def test_a_path_slows_and_stops_before_a_wall(speed):
    safe = obstacles_in(in_box_room(4)).braked(line(speed))
    steps = np.diff(safe[:, 2])
    assert 2.6 < safe[-1, 2] < 3.3 and steps[-1] < 1e-3
    assert np.abs(np.diff(steps)).max() < 0.04


def test_a_path_that_was_stopped_can_come_back():
    there = line(2.0)
    safe = obstacles_in(in_box_room(4)).braked(np.concatenate([there, there[-2:60:-1]]))
    assert safe[80, 2] - safe[-1, 2] > 2.2


def test_a_path_goes_on_down_a_corridor_even_when_aimed_askew():
    obstacles = obstacles_in(in_box_room(30, side_m=1.3))
    assert_allclose(obstacles.braked(line(1.2)), line(1.2), atol=1e-9)
    askew = obstacles.braked(line(1.2, degrees=12))
    assert askew[-1, 2] > 5.5 and askew[:, 0].max() < 0.9


def test_no_path_gets_through_the_fence(rng):
    obstacles = obstacles_in(in_box_room(4))
    wild = np.cumsum(rng.normal([0, 0, 0.1], 0.3, (81, 3)), axis=0)
    fenced = obstacles.fenced(wild - wild[0] + [0, 1.6, 0])
    assert (fenced.max(0) < [1.8, 2.5, 3.9]).all() and fenced[:, 0].min() > -1.8
    assert obstacles.floor.clearance(fenced).min() > 0.18


def with_pillar():
    """A magenta one of a person's size, 2.7 m ahead in a room of 7 m, and its mask."""
    pixels, geometry = box_room(7, side_m=2.5)
    mask = np.zeros(geometry.depth.shape, bool)
    mask[65:190, 135:185] = True
    upright = 1.7 / (geometry.lens.rays(320, 240) @ facing_forward(geometry.up_in_camera).T)[..., 2]
    depth = np.where(mask, np.minimum(geometry.depth, upright), geometry.depth)
    pixels = np.where(mask[..., None], np.uint8([255, 0, 255]), pixels // 2)
    return pixels, replace(geometry, depth=depth, floor=geometry.floor * ~mask), mask


def test_a_route_goes_round_a_pillar_and_stops_short_of_a_wall():
    floor = FloorMap.of(state_in(*with_pillar()[:2]).scene.objects)
    routes = Routes(floor, np.zeros(3))
    way = routes.path_to(np.array([0, 0, 5.0]))
    assert np.linalg.norm(way[-1] - [0, 0, 5]) < 0.1
    assert 5.1 < np.linalg.norm(np.diff(way, axis=0), axis=1).sum() < 6.5
    assert floor.clearance(way[5:]).min() > 0.3
    assert 6 < routes.path_to(np.array([1.5, 0, 30]))[-1, 2] < 7


def test_a_person_in_the_photo_is_not_copied_round_the_room():
    pixels, geometry, mask = with_pillar()
    state = state_in(pixels, geometry, instances=[Instance("person", 1, (0.42, 0.27, 0.58, 0.79), mask)])
    frames = draft(state, moving(np.zeros(4), [0, 100, 180, 260])).astype(int)
    ahead, *around = (frames[..., 0] - frames[..., 1] > 150).mean((1, 2))
    assert ahead > 0.1 and max(around) < 0.03  # a curtain may take their colour


def looking_down(degrees):
    pose = preset_pose("stand")
    local = pose.Rs_parent_joint.copy()
    local[:, [NECK, HEAD]] = rot.about("x", np.radians(degrees / 2))
    return Motion(pose.pelvis, local)


def test_the_wearer_shades_the_floor_and_is_hidden_by_what_is_nearer():
    state, stooped = in_box_room(4), looking_down(75)
    away = np.array([[0, -9, 0]])
    [with_body], [without] = (
        draft(state, body, cameras=state.cameras(stooped))
        for body in (stooped, stooped.shifted(away + [30, 0, 0]))
    )
    floor = (with_body[..., 3] == 0) & (without[..., 3] == 0)
    shade = with_body[floor, :3].sum(-1) / without[floor, :3].sum(-1)
    assert (with_body[..., 3] == 255).mean() > 0.03 and shade.min() < 0.8 and shade.max() <= 1

    eyes = state.cameras(preset_pose("stand"))
    nobody, before, behind = (draft(state, moving([z], [0]), cameras=eyes)[..., :3] for z in (-9, 2.5, 6))
    assert (before != nobody).mean() > 0.02 and (behind == nobody).all()


def test_the_inside_of_the_head_never_shows(rng):
    state, pose = in_box_room(4), preset_pose("stand")
    local = np.repeat(pose.Rs_parent_joint, 24, axis=0)
    local[:, [NECK, HEAD]] = rot.from_rotvec(rng.normal(0, 0.12, (24, 2, 3)))
    nodding = Motion(np.repeat(pose.pelvis, 24, axis=0), local)
    frames = draft(state, nodding)[..., :3]
    empty = draft(state, moving([-9] * 24, [0] * 24), cameras=state.cameras(nodding))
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
    state, pose = in_box_room(4), preset_pose("stand")
    raised = reach(pose, list(ARMS.values()), np.array([[[0.1, 1.52, 0.46], [-0.08, 1.56, 0.46]]]))
    cameras = state.cameras(raised)
    [drawn], [empty] = (draft(state, body, 240, cameras) for body in (raised, moving([-9], [0])))
    column, row = (240 * hand_points(raised, cameras, state.scene.lens.central_square)).astype(int).T
    assert ndimage.binary_dilation((drawn != empty).any(-1), iterations=2)[row, column].mean() > 0.95
