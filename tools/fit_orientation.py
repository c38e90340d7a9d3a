"""Fits `assets/orientation.safetensors` on views of level panoramas.

Run as `python tools/fit_orientation.py DATA/scenes/panoramas`.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.depth_net import Backbone
from egotwin_demo.scene.orientation import PROBE_FILE, orientation_probe, turned_features
from egotwin_demo.scene.panorama import view_of

VIEWS = {"indoor": 6, "studio": 3, "outdoor": 2}
WEIGHT_DECAY = 0.01


def views(folder):
    rng = np.random.default_rng(0)
    with (folder / "SOURCES.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            panorama = np.array(Image.open(folder / row["file"]).convert("RGB"))
            for _ in range(VIEWS[row["kind"]]):
                yaw, pitch, roll = np.radians(rng.uniform([0, -35, -6], [360, 15, 6]))
                R_panorama_view = rot.about("y", yaw) @ rot.about("x", pitch) @ rot.about("z", roll)
                size = rng.permutation([320, 240]).tolist()
                yield view_of(panorama, R_panorama_view, Lens.from_fov(rng.uniform(50, 85), *size), *size)


def fitted(features):
    """`features` are (views, 4, width), with the upright turn first."""
    probe = orientation_probe()
    torch.nn.init.zeros_(probe.weight)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = WEIGHT_DECAY * probe.weight.square().sum() - probe(features).log_softmax(1)[:, 0].mean()
        value.backward()
        return value

    optimiser.step(loss)
    return probe


if __name__ == "__main__":
    backbone = Backbone().eval()
    features = torch.stack([turned_features(backbone, view) for view in views(Path(sys.argv[1]))])
    save_file(fitted(features).state_dict(), PROBE_FILE)
