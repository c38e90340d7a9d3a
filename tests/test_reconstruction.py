"""A photo of a known room, with a bent depth map, becomes that room."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import hit_at

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.planning.grounding import Grounding
from egotwin_demo.planning.intents import Intent
from egotwin_demo.planning.mentions import Mention
from egotwin_demo.planning.navigation import Gait
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.scale import camera_height_m
from egotwin_demo.render.scene import render_views
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.fill import detail_tile
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.raycast import cast_ray

EYE = np.array([0, 1.4, 0])
UP_IN_CAMERA = np.array([0, np.cos(0.15), np.sin(0.15)])
T_WORLD_CAMERA = rot.rigid(facing_forward(UP_IN_CAMERA), EYE)
RED, GREEN, BLUE, TOP = (220, 20, 20), (20, 200, 20), (20, 20, 220), (150, 110, 70)
PARTS = {
    "floor": ((-9, -1, -9), (9, 0, 9), (120, 110, 100)),
    "ceiling": ((-9, 2.5, -9), (9, 3, 9), (230, 230, 230)),
    "wall": ((-9, 0, 4), (9, 3, 5), (200, 195, 180)),
    "door": ((-1.5, 0, 3.99), (-0.7, 2.03, 4), (240, 240, 240)),
    "fridge": ((0.9, 0, 3.3), (1.6, 1.72, 4), BLUE),
    "counter": ((-0.4, 0, 2.6), (0.5, 0.9, 3.2), TOP),
    "bottle": ((0, 0.9, 2.8), (0.08, 1.15, 2.88), RED),
    "picture": ((2.9, 1.3, 3.99), (3.8, 1.9, 4), GREEN),  # the photo's edge cuts it
}


@pytest.fixture(scope="module")
def estimate():
    lens = Lens.from_fov(78, 4, 3)
    rays = lens.rays(640, 480) @ T_WORLD_CAMERA[:3, :3].T
    boxes = [Box(0.0, np.array(low, float), np.array(high, float)) for low, high, _ in PARTS.values()]
    depths, quads = map(
        np.array, zip(*(box.cast(EYE, np.moveaxis(rays, -1, 0)) for box in boxes), strict=True)
    )
    owners, depth = depths.argmin(0), depths.min(0)
    masks = {name: owners == index for index, name in enumerate(PARTS)}
    photo = np.array([colour for *_, colour in PARTS.values()], np.uint8)[owners]
    normals = np.array([quad.normal for quad in boxes[0].quads])[
        np.take_along_axis(quads, owners[None], 0)[0]
    ]
    bent = depth * (1 + 0.025 * np.sin(np.arange(640) / 50) * np.cos(np.arange(480) / 70)[:, None])
    geometry = Geometry(
        bent / EYE[1],
        masks["floor"] * 1.0,
        UP_IN_CAMERA,
        lens,
        normals=normals @ T_WORLD_CAMERA[:3, :3],
        wall=(masks["wall"] | masks["door"] | masks["picture"]) * 1.0,
        ceiling=masks["ceiling"] * 1.0,
    )
    instances = []
    for name in list(PARTS)[3:]:
        rows, columns = np.nonzero(masks[name])
        box = (columns.min() / 640, rows.min() / 480, columns.max() / 640, rows.max() / 480)
        instances.append(Instance(name, 0.5, box, masks[name]))
    return photo, geometry, instances


@pytest.fixture(scope="module")
def scene(estimate):
    return scene_from_photo(*estimate, T_WORLD_CAMERA)


def shown(scene, name):
    return next(item for item in scene.objects if item.name == name and item.origin == "photo")


def looks(scene, eye, yaws, pitch=0.0):
    Ts = [rot.rigid(rot.about("y", yaw + np.pi) @ rot.about("x", pitch), np.array(eye)) for yaw in yaws]
    return render_views(scene, np.array(Ts), Lens.from_fov(90), 128).astype(int)


def share_of(views, colour):
    return (np.abs(views - colour).max(-1) < 30).mean()


def test_things_of_known_size_give_the_cameras_height(estimate):
    assert camera_height_m(*estimate[1:]) == pytest.approx(EYE[1], abs=0.06)


def test_a_fridge_is_one_box_with_a_door_and_something_inside(scene):
    fridge, door = shown(scene, "fridge"), shown(scene, "fridge door")
    np.testing.assert_allclose(fridge.bounds, PARTS["fridge"][:2], atol=0.12)
    assert door.joint.kind == "hinge" and door.handle.outwards[2] < -0.99
    inside = [item for item in scene.objects if (item.centre == item.centre.clip(*fridge.bounds)).all()]
    assert any(item.joint and item.joint.kind == "free" for item in inside)


def test_a_bottle_stands_on_its_counter_and_leaves_no_trace(scene):
    bottle = shown(scene, "bottle")
    assert bottle.joint.kind == "free" and bottle.bounds[0, 1] == pytest.approx(0.9, abs=0.04)
    np.testing.assert_allclose(bottle.centre, np.mean(PARTS["bottle"][:2], axis=0), atol=0.12)
    gone = replace(
        scene, objects=tuple(item for item in scene.objects if item.name not in ("bottle", "apple"))
    )
    close_ups = [looks(own, (0, 1.4, 2.2), [0], -0.6) for own in (scene, gone)]
    assert share_of(close_ups[0], RED) > 0.005 and share_of(close_ups[1], RED) == 0


def test_a_turn_shows_furniture_but_no_hole_and_no_copy(scene):
    for pitch in (-0.9, 0, 0.9):
        assert (looks(scene, (0.3, 1.6, 1.5), np.arange(4) * np.pi / 2, pitch).max(-1) == 0).mean() < 1e-3
    behind = looks(scene, EYE, [2.2, np.pi, -2.2])
    assert share_of(behind, BLUE) < 0.002 and share_of(behind, GREEN) < 0.002
    assert {"door", "window", "ceiling light", "table"} <= {
        one.name for one in scene.objects if one.origin == "made-up"
    }


def test_a_picture_that_the_frame_cuts_is_completed(scene):
    assert shown(scene, "picture").bounds[1, 0] > hit_at(scene, 1, 0.35).point[0] + 0.05


def test_behind_a_door_is_a_room_with_a_floor(scene):
    door = shown(scene, "door")
    assert np.ptp(door.bounds[:, 1]) == pytest.approx(2.03, abs=0.1)
    others = [item for item in scene.objects if item is not door]
    assert cast_ray(others, door.centre - [0, 0, 0.5], np.array([0, 0, 1.0])).distance_m > 1.5
    assert cast_ray(others, door.centre + [0, 0, 0.6], np.array([0, -1.0, 0])).point[1] < 0.02


def test_what_is_asked_for_can_be_carried_whatever_its_name(estimate):
    photo, geometry, instances = estimate
    asked = [one._replace(name="stapler", use="carry") if one.name == "bottle" else one for one in instances]
    assert shown(scene_from_photo(photo, geometry, asked, T_WORLD_CAMERA), "stapler").joint.kind == "free"


def test_a_pattern_is_repeated_but_a_single_mark_is_not():
    stripes = np.tile(np.repeat([100, 140], 4), (120, 15))[..., None].repeat(3, -1).astype(np.uint8)
    marked = np.full_like(stripes, 120)
    marked[50:70, 50:70:3] = 20
    stripy, plain = (
        detail_tile(own, own[::3, ::3] / np.float32(255), np.ones((40, 40), bool), np.full(3, 0.47))
        for own in (stripes, marked)
    )
    assert stripy.std() > 0.1 and plain is None


def grounded(scene, *nouns, last=None):
    around = Surroundings(scene, Targets.of(InitialState.in_scene(scene, preset_pose("stand")).animation))
    return Grounding(around, Intent("pick_up", tuple(map(Mention, nouns))), Gait(), last=last).grounded()


def test_the_photos_own_bottle_is_meant_and_none_is_taken_through_a_shut_door(scene):
    assert grounded(scene, "bottle", last=shown(scene, "fridge").id).item is shown(scene, "bottle")
    bare = replace(scene, objects=tuple(item for item in scene.objects if item is not shown(scene, "bottle")))
    with pytest.raises(Infeasible, match="shut"):
        grounded(bare, "bottle", "fridge")


def test_a_thing_on_the_floor_is_within_reach(scene):
    bottle = shown(scene, "bottle")
    dropped = bottle.transformed(rot.rigid(np.eye(3), np.array([0.3, -bottle.bounds[0, 1], -1.3])))
    scene = replace(scene, objects=tuple(dropped if item is bottle else item for item in scene.objects))
    assert grounded(scene, "bottle").item is dropped
