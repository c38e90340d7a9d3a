"""The depth network's outputs, and a panorama's geometry joined from them."""

import numpy as np
import pytest
import torch

from egotwin_demo.model.checkpoint import load_network, save_network
from egotwin_demo.scene.depth_net import BASE, OUTPUT_PER_PATCH, PATCH, SMALL, DepthHead, stored_sizes
from egotwin_demo.scene.estimate import with_sharp_edges
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.panorama import panorama_geometry, views_round

LOW, HIGH = np.array([-1.5, -1, -2]), np.array([2.5, 0.7, 1.6])  # a room, in camera heights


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
        ceiling, wall, floor = (1.0 * (normals[..., 1] == rise) for rise in (-1, 0, 1))
        return Geometry(depth, floor, up, lens, None, normals @ R_panorama_view, wall, ceiling, 1.4)

    geometry = panorama_geometry(views, None, estimate)
    distance, normals = room_along(geometry.lens.rays(*geometry.depth.shape[::-1]))
    assert np.abs(geometry.depth / distance - 1).mean() < 0.02
    assert ((geometry.normals * normals).sum(-1) > 0.95).mean() > 0.97
    for rise, mask in ((-1, geometry.ceiling), (0, geometry.wall), (1, geometry.floor)):
        assert ((mask > 0.5) == (normals[..., 1] == rise)).mean() > 0.98
    assert geometry.camera_height_m == pytest.approx(1.4)


@pytest.mark.parametrize("sizes", [SMALL, BASE], ids=["older", "present"])
def test_a_head_of_either_size_is_told_from_its_file(sizes, tmp_path):
    save_network(DepthHead(sizes), path := tmp_path / "depth.safetensors")
    head = load_network(DepthHead(stored_sizes(path)), path)
    predicted = head(
        torch.rand(1, 3, 2 * PATCH, 3 * PATCH), torch.randn(1, 7, sizes.features), torch.zeros(1)
    )
    assert predicted.log_depth.shape == (1, 2 * OUTPUT_PER_PATCH, 3 * OUTPUT_PER_PATCH)
    assert (predicted.normals is None) == (sizes == SMALL)


def test_a_blurred_step_is_sharpened_and_a_steep_plane_is_kept():
    step = np.tile(np.interp(np.arange(30), (13, 16), (1, 2)), (12, 1))
    assert set(with_sharp_edges(step).round(6).flat) == {1, 2}
    plane = np.tile(1 / np.linspace(0.05, 2, 40), (12, 1))
    assert np.array_equal(with_sharp_edges(plane)[:, 5:-5], plane[:, 5:-5])
