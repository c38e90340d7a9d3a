"""Parametric furniture, layouts and generated rooms."""

from functools import cache
from itertools import combinations
from random import Random

import numpy as np
import pytest

from egotwin_demo.errors import Refusal
from egotwin_demo.rooms.floor_plan import Slot, box_walls, walls_round
from egotwin_demo.rooms.generated import generated_room
from egotwin_demo.rooms.interiors import interior, next_room
from egotwin_demo.rooms.layout import KINDS, furnish
from egotwin_demo.rooms.palette import random_palette
from egotwin_demo.rooms.seating import chair, stool
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.rooms.tables import table
from egotwin_demo.scene.objects import STRUCTURE, numbered

PALETTE = random_palette(Random(0))
ROOM = np.array([4.2, 2.5, 4.8])
DOWN = np.array([0.0, -1.0, 0.0])
every_room = pytest.mark.parametrize("kind, seed", [(kind, seed) for kind in KINDS for seed in (0, 1)])


@cache
def furnished(kind, seed):
    """The groups, and every box that `is_free` allowed."""
    asked = []

    def is_free(T_world_piece, size):
        asked.append(Slot(T_world_piece, size))
        return True

    return furnish(kind, box_walls(np.zeros(3), ROOM), ROOM[1], is_free, PALETTE, Random(seed)), asked


def bounds_of(objects):
    corners = np.concatenate([item.bounds for item in objects])
    return np.array([corners.min(0), corners.max(0)])


def overlap_m(first, second):
    return (np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])).min()


def distance_m(objects, origin, direction):
    """To the first front face that a ray meets."""
    a, b, c = np.concatenate([item.triangles for item in objects]).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    facing = normals @ direction < -1e-12
    a, b, c, normals = a[facing], b[facing], c[facing], normals[facing]
    along = ((a - origin) * normals).sum(1) / (normals @ direction)
    points = origin + along[:, None] * direction
    inside = [(np.cross(q - p, points - p) * normals).sum(1) > -1e-14 for p, q in ((a, b), (b, c), (c, a))]
    return along[np.all(inside, 0) & (along > 0)].min(initial=np.inf)


@every_room
def test_pieces_stay_in_the_room_and_out_of_each_other(kind, seed):
    boxes = [bounds_of(group[:1]) for group in furnished(kind, seed)[0]]
    assert all((low > -0.005).all() and (high < ROOM + 0.005).all() for low, high in boxes)
    assert max(overlap_m(*pair) for pair in combinations(boxes, 2)) < 0.005


@every_room
def test_pieces_fill_only_what_was_said_to_be_free(kind, seed):
    groups, asked = furnished(kind, seed)
    for piece, *_ in groups:
        allowed = np.zeros(len(piece.vertices), bool)
        for T_world_box, size in asked:
            local = (piece.vertices - T_world_box[:3, 3]) @ T_world_box[:3, :3] - [0, size[1] / 2, 0]
            allowed |= (np.abs(local) < size / 2 + 0.02).all(1)
        assert allowed.all(), piece.name


@every_room
def test_meshes_are_light_enough_and_fit_an_atlas(kind, seed):
    objects = numbered(furnished(kind, seed)[0])
    assert sum(len(item.triangles) for item in objects) < 13_000
    for mesh in (mesh for item in objects for mesh in item.meshes):
        assert np.isfinite(mesh.vertices).all() and max(mesh.texture.shape) <= 128
        assert all(values.min() > -1e-6 and values.max() < 1 + 1e-6 for values in (mesh.uv, mesh.colours))


@every_room
def test_fronts_open_towards_the_room_and_its_door_away_from_it(kind, seed):
    groups = furnished(kind, seed)[0]
    fronts = [item for item in numbered(groups) if item.handle]
    assert "door" in {item.name for item in fronts}
    for item in fronts:
        centre, outwards = item.handle.centre, item.handle.outwards
        moved = item.joint.displacements(np.array(item.joint.travel / 2)) @ [*centre, 1]
        assert item.parent and (moved[:3] - centre) @ outwards * (-1 if item.name == "door" else 1) > 0.08
        assert distance_m([group[0] for group in groups], centre, outwards) > 0.6


@every_room
def test_loose_things_rest_on_their_parents(kind, seed):
    objects = numbered(furnished(kind, seed)[0])
    by_id = {item.id: item for item in objects}
    for item in objects:
        if item.joint and item.joint.kind == "free" and item.name != "pillow":
            above = np.array([item.centre[0], item.bounds[0, 1] + 0.02, item.centre[2]])
            assert distance_m([by_id[item.parent]], above, DOWN) == pytest.approx(0.02, abs=0.004), item.id


@every_room
def test_a_seat_is_on_top_of_its_piece(kind, seed):
    for item in numbered(furnished(kind, seed)[0]):
        if item.seat:
            assert distance_m([item], item.seat.centre - 0.1 * DOWN, DOWN) == pytest.approx(0.1, abs=0.025)


def test_nothing_is_put_where_it_is_refused_or_when_the_photo_has_it():
    corners = [(0, 0), (5, 0), (5, 3), (3, 3), (3, 6), (0, 6)]
    walkway = Slot(pose((1.5, 0, 3)), np.array([0.8, 2, 6]))

    def is_free(T_world_piece, size):
        return not Slot(T_world_piece, size).overlaps([walkway])

    groups = furnish("bedroom", walls_round(corners), 2.5, is_free, PALETTE, Random(0), ("bed", "lamp"))
    names = {group[0].name for group in groups}
    assert "wardrobe" in names and not names & {"bed", "lamp"}
    for forbidden in ([[1.1, 0, 0], [1.9, 2, 6]], [[3, 0, 3], [5, 2.5, 6]]):
        assert all(overlap_m(group[0].bounds, np.array(forbidden)) < 0.02 for group in groups)
    assert furnish("kitchen", walls_round(corners), 2.5, lambda *_: False, PALETTE, Random(0)) == []
    assert furnish("kitchen", [], 2.5, is_free, PALETTE, Random(0)) == []


@pytest.mark.parametrize("build", [chair, stool, table])
def test_fitted_pieces_have_the_size_asked_for(build):
    assert np.allclose(
        build((0.45, 0.8, 0.45), PALETTE.wood).bounds, [[-0.225, 0, -0.225], [0.225, 0.8, 0.225]], atol=0.015
    )


@pytest.mark.parametrize("kind", ["fridge", "cabinet", "wardrobe", "drawer"])
@pytest.mark.parametrize("size", [(0.6, 1.5, 0.55), (0.4, 0.15, 0.35), (0.1, 0.08, 0.1)])
def test_an_interior_stays_behind_its_opening_and_has_a_back(kind, size):
    objects, (width, height, depth) = interior(kind, size, PALETTE, Random(0)), size
    low, high = bounds_of(objects)
    assert (low > np.array([-width / 2, 0, -depth]) - 1e-6).all()
    assert (high < np.array([width / 2, height, 0]) + 1e-6).all()
    assert distance_m(objects[:1], np.array([0.01, 0.05, 0]), np.array([0, 0, -1.0])) <= depth + 1e-6


def test_the_next_room_is_closed_and_can_be_walked_into():
    groups = next_room((0.8, 2.0), (-1, 0, -3.5), (2.2, 2.5, -0.1), PALETTE, Random(0))
    objects = numbered(groups)
    for height in (0.2, 1, 1.9):
        assert distance_m(objects, np.array([0, height, 0.5]), np.array([0, 0, -1.0])) > 2
    rays = np.random.default_rng(0).normal(size=(40, 3))
    shell = [item for item in objects if item.name in STRUCTURE]
    assert all(np.isfinite(distance_m(shell, np.array([1.8, 2.2, -3]), ray)) for ray in rays)


@pytest.mark.parametrize("kind", KINDS)
def test_a_generated_room_starts_on_free_floor_and_its_door_leads_on(kind):
    scene = generated_room(kind, 3)
    assert np.allclose(scene.T_world_camera[:3, 3], [0, 1.61, 0]) and -scene.T_world_camera[2, 2] > 0.95
    for turn in np.linspace(0, 6, 8):
        foot = np.array([0.3 * np.sin(turn), 1.8, 0.3 * np.cos(turn)])
        assert distance_m(scene.objects, foot, DOWN) > 1.78
    walls = [item for item in scene.objects if item.name == "wall"]
    assert distance_m(walls, np.array([0, 2.3, 0]), np.array([0, 0, -1.0])) > 0.75
    door = scene.by_id["door_1"]
    rest = [item for item in scene.objects if item is not door]
    assert distance_m(scene.objects, door.centre + 0.5 * door.handle.outwards, -door.handle.outwards) < 0.52
    assert 1.5 < distance_m(rest, door.centre, -door.handle.outwards) < 5


def test_a_seed_gives_one_room():
    first, again, other = (generated_room("hallway", seed).objects for seed in (0, 0, 1))
    assert all(np.array_equal(a.vertices, b.vertices) for a, b in zip(first, again, strict=True))
    assert not np.array_equal(first[0].bounds, other[0].bounds)
    with pytest.raises(Refusal, match="kitchen"):
        generated_room("garage", 0)
