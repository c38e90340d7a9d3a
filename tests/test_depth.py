"""The depth network's outputs, and a panorama's geometry joined from them."""

import numpy as np
import pytest
import torch

from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.model.checkpoint import save_network
from egotwin_demo.resources import ASSETS, WEIGHTS
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import DepthHead
from egotwin_demo.scene.estimate import GeometryEstimator
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.panorama import panorama_geometry, views_round
from egotwin_demo.scene.parsed import Parsed, divided, mirrored, turned
from egotwin_demo.training.piece_loss import box_targets

LOW, HIGH = np.array([-1.5, -1, -2]), np.array([2.5, 0.7, 1.6])  # a room, in camera heights
SURFACES = np.array([Label.WALL, Label.FLOOR, Label.CEILING])  # by the rise of their normals


def room_along(rays):
    """How far each ray goes, and the normal where it ends."""
    reach = np.where(rays > 0, HIGH, -LOW) / np.abs(rays).clip(1e-9)
    return reach.min(-1), -np.sign(rays) * np.eye(3)[reach.argmin(-1)]


def test_a_panorama_keeps_its_views_normals_classes_and_height():
    views = views_round(np.zeros((32, 64, 3), np.uint8))
    rotations = iter(R for R, _ in views)

    def estimate(_, lens, up):
        R_panorama_view = next(rotations)
        depth, normals = room_along(lens.rays(96, 96) @ R_panorama_view.T)
        labels = SURFACES[normals[..., 1].astype(int)]
        parsed = Parsed(labels, 0 * labels, np.zeros((96, 96, 11)), normals @ R_panorama_view, 1.4)
        return Geometry(depth, 1.0 * (labels == Label.FLOOR), up, lens, parsed=parsed)

    geometry = panorama_geometry(views, None, estimate)
    distance, normals = room_along(geometry.lens.rays(*geometry.depth.shape[::-1]))
    assert np.abs(geometry.depth / distance - 1).mean() < 0.02
    assert ((geometry.parsed.normals * normals).sum(-1) > 0.95).mean() > 0.97
    assert (geometry.parsed.labels == SURFACES[normals[..., 1].astype(int)]).mean() > 0.97
    assert geometry.parsed.camera_height_m == pytest.approx(1.4)


def test_votes_turn_and_mirror_with_their_boxes():
    rng = np.random.default_rng(0)
    boxes, points, R = rng.uniform(0.2, 2, (20, 7)), rng.normal(size=(20, 3)), rot.about("y", 0.7)

    def votes(boxes, points):
        return box_targets(torch.tensor(boxes), torch.tensor(points)).numpy()

    moved = np.hstack([boxes[:, :3] @ R.T, boxes[:, 3:6], boxes[:, 6:] + 0.7])
    assert np.allclose(turned(votes(boxes, points), 0.7), votes(moved, points @ R.T))
    flipped = votes(boxes * [-1, 1, 1, 1, 1, 1, -1], points * [-1, 1, 1])
    assert np.allclose(mirrored(votes(boxes, points)), flipped)


def test_two_chairs_are_two_pieces_and_each_has_one_label():
    rng, thirds = np.random.default_rng(0), np.arange(60)[None].repeat(40, 0) // 20
    chances = np.eye(len(Label))[np.where(thirds == 1, Label.WALL, Label.CHAIR)]
    chances[:3, :3] = np.eye(len(Label))[Label.STOOL]
    labels, pieces = divided(chances, thirds[..., None] + rng.normal(0, 0.05, (40, 60, 8)))
    assert (labels == np.where(thirds == 1, Label.WALL, Label.CHAIR))[3:].all()
    assert [len(np.unique(pieces[3:][thirds[3:] == n])) for n in range(3)] == [1, 1, 1]
    assert pieces[9, 30] == 0 < pieces[9, 0] != pieces[9, 59] > 0


def test_a_folder_with_its_own_depth_head_and_no_parser_is_parsed_by_the_shipped_pair(tmp_path):
    save_network(DepthHead(), own := tmp_path / "depth.safetensors")
    photo, lens = read_photo(ASSETS / "examples/kitchen.jpg").pixels, Lens.from_fov(70, 4, 3)
    mixed = GeometryEstimator(own, WEIGHTS / "parser.safetensors", torch.device("cpu"))
    geometry = mixed.with_known_camera(photo, lens, np.array([0, 1.0, 0]))
    assert {Label.FLOOR, Label.WALL, Label.COUNTER, Label.FRIDGE, Label.TABLE} < set(
        geometry.parsed.labels.flat
    )
