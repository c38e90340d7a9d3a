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
from egotwin_demo.reconstruction.instances import instance_of
from egotwin_demo.reconstruction.piece_masks import with_pieces
from egotwin_demo.reconstruction.scale import camera_height_m
from egotwin_demo.render.scene import render_views
from egotwin_demo.scene.camera import Lens, PanoramaLens, facing_forward
from egotwin_demo.scene.fill import detail_tile
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.parsed import Parsed
from egotwin_demo.scene.raycast import cast_ray

EYE = np.array([0, 1.4, 0])
UP_IN_CAMERA = np.array([0, np.cos(0.15), np.sin(0.15)])
T_WORLD_CAMERA = rot.rigid(facing_forward(UP_IN_CAMERA), EYE)
LENS = Lens.from_fov(78, 4, 3)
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


def estimate_of(parts, lens=LENS, **more):
    """`more` gives a part further boxes, as their corners one after another."""
    rays = lens.rays(640, 480) @ T_WORLD_CAMERA[:3, :3].T
    corners = [np.reshape([*parts[name][:2], *more.get(name, ())], (-1, 2, 3)) * 1.0 for name in parts]
    boxes = [Box(0.0, low, high) for low, high in np.concatenate(corners)]
    depths, quads = map(
        np.array, zip(*(box.cast(EYE, np.moveaxis(rays, -1, 0)) for box in boxes), strict=True)
    )
    nearest, depth = depths.argmin(0), depths.min(0)
    owners = np.repeat(np.arange(len(parts)), list(map(len, corners)))[nearest]
    masks = {name: owners == index for index, name in enumerate(parts)}
    photo = np.array([colour for *_, colour in parts.values()], np.uint8)[owners]
    normals = np.array([quad.normal for quad in boxes[0].quads])[
        np.take_along_axis(quads, nearest[None], 0)[0]
    ]
    bent = depth * (1 + 0.025 * np.sin(np.arange(640) / 50) * np.cos(np.arange(480) / 70)[:, None])
    labels = np.array([Label.__members__.get(name.upper(), Label.OTHER) for name in parts])[owners]
    parsed = Parsed(labels, owners, np.zeros((480, 640, 11)), normals @ T_WORLD_CAMERA[:3, :3], 1.5)
    geometry = Geometry(bent / EYE[1], masks["floor"] * 1.0, UP_IN_CAMERA, lens, parsed=parsed)
    return photo, geometry, [instance_of(name, 0.5, masks[name]) for name in list(parts)[3:]]


@pytest.fixture(scope="module")
def estimate():
    return estimate_of(PARTS)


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


def test_a_bed_has_its_headboard_at_the_wall_and_a_table_has_room_under_it():
    parts = PARTS | {
        "bed": ((-2.2, 0, 2.0), (-0.8, 0.55, 4), BLUE),
        "table": ((0.5, 0.71, 1.9), (1.5, 0.75, 2.7), TOP),
    }
    parts = {name: parts[name] for name in ("floor", "ceiling", "wall", "bed", "table")}
    scene = scene_from_photo(*estimate_of(parts, bed=((-2.2, 0, 3.93), (-0.8, 1.1, 4))), T_WORLD_CAMERA)
    bed, table = shown(scene, "bed"), shown(scene, "table")
    assert bed.vertices[bed.vertices[:, 1] > 0.8, 2].min() > 3.7
    assert bed.seat.centre[1] == pytest.approx(0.55, abs=0.06)
    np.testing.assert_allclose(table.bounds[:, ::2], [[0.5, 1.9], [1.5, 2.7]], atol=0.15)
    assert cast_ray([table], np.array([1.0, 0.3, 0]), np.array([0, 0, 1.0])) is None


def test_a_panorama_has_furniture_too():
    behind = (-9, 0, -3), (9, 3, -2), (3, 0, -9), (4, 3, 9), (-4, 0, -9), (-3, 3, 9)
    parts = {name: PARTS[name] for name in ("floor", "ceiling", "wall", "fridge")}
    scene = scene_from_photo(*estimate_of(parts, PanoramaLens(1, 1), wall=behind), T_WORLD_CAMERA)
    np.testing.assert_allclose(shown(scene, "fridge").bounds, PARTS["fridge"][:2], atol=0.2)


def test_a_doorway_in_a_wall_can_be_walked_through_and_has_a_lintel():
    left, right, lintel = (
        ((0.45, 0, 2.5), (9, 3, 2.6)),
        ((-9, 0, 2.5), (-0.45, 3, 2.6)),
        ((-1, 2.03, 2.5), (1, 3, 2.6)),
    )
    parts = {name: PARTS[name] for name in ("floor", "ceiling", "wall")}
    scene = scene_from_photo(*estimate_of(parts, wall=(*left, *right, *lintel)), T_WORLD_CAMERA)
    ahead = [
        cast_ray(scene.objects, np.array(at), np.array([0, 0, 1.0])).point[2]
        for at in [(0.3, 1, 1), (0.7, 1, 2), (0, 2.3, 1)]
    ]
    np.testing.assert_allclose(ahead, [4, 2.5, 2.5], atol=0.2)


def test_a_detection_that_the_parser_does_not_see_is_dropped_and_a_piece_that_it_alone_sees_is_added(
    estimate,
):
    _, geometry, instances = estimate
    on_wall = np.zeros((480, 640), bool)
    on_wall[100:160, 300:400] = True
    detections = [instance_of("sofa", 0.3, on_wall), *(one for one in instances if one.name != "fridge")]
    names = {one.name for one in with_pieces(geometry.parsed, detections, (640, 480), None)[1]}
    assert "sofa" not in names and {"fridge", "counter", "door", "bottle"} <= names
