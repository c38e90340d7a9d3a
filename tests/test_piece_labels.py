"""The boxes and numbers that the scene network is trained on."""

import numpy as np
import torch

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.rooms.floor_plan import Slot
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.scene.labels import Label
from egotwin_demo.training.piece_loss import levelled
from egotwin_demo.training.world_data.pieces import Piece, with_runs_joined


def test_the_loss_levels_points_as_the_data_does():
    rng = np.random.default_rng(0)
    ups, points = rot.unit(UP + rng.normal(0, 0.4, (5, 3))), rng.normal(size=(5, 9, 3))
    expected = [own @ rot.between(up, UP).T for up, own in zip(ups, points, strict=True)]
    assert np.allclose(levelled(torch.tensor(points), torch.tensor(ups)), expected, atol=1e-6)


def test_flush_kitchen_units_are_one_piece_and_dressers_are_not():
    def unit(label, x):
        return Piece(label, Slot(pose(yaw=0.7) @ pose((x, 0, 0)), np.array([0.6, 0.9, 0.6])))

    row = [unit(Label.COUNTER, x) for x in (0, 0.6, 1.2, 2.4)] + [unit(Label.CHEST, x) for x in (3, 3.6)]
    pieces, numbers = with_runs_joined(row)
    assert numbers.tolist() == [0, 0, 0, 1, 2, 3]
    assert np.allclose(pieces[0].slot.size, (1.8, 0.9, 0.6))
    assert np.allclose(pieces[0].slot.T_world_piece, row[1].slot.T_world_piece)
