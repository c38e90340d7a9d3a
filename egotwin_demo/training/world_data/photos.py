"""One shard of still photos with true depth, for the depth network."""

from pathlib import Path
from random import Random

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.camera import Lens, panorama_uv
from egotwin_demo.scene.depth_net import OUTPUT_PER_PATCH, PATCH
from egotwin_demo.training.shards import Shard
from egotwin_demo.training.world_data.layouts import generate_place, load_props
from egotwin_demo.training.world_data.place import Place
from egotwin_demo.training.world_data.props import picture
from egotwin_demo.training.world_data.render_place import render_place

PHOTOS_PER_SHARD = 100
_PATCHES = 32
_VIEWS_PER_PLACE = 6
_PANORAMA_CROPS = 10


def photo_shard(scenes: Path, held_out: bool, seed: int, number: int) -> Shard:
    """Crops of real panoramas have no depth (zeros), but teach which way is up in real pictures."""
    rng, props = Random(f"photos {held_out} {seed} {number}"), load_props(scenes, held_out)
    side, depth_side = _PATCHES * PATCH, _PATCHES * OUTPUT_PER_PATCH
    rows: list[tuple[Array, Array, Array, Lens]] = []
    while len(rows) < PHOTOS_PER_SHARD - _PANORAMA_CROPS:
        place = generate_place(props, np.zeros((1, 2)), rng)
        cameras = np.array([_camera(place) for _ in range(_VIEWS_PER_PLACE)])
        lenses = [Lens.from_fov(rng.triangular(38, 105, 64)) for _ in cameras]
        pictures, depths = render_place(place, cameras, lenses, 3 * depth_side)
        for pixels, depth, camera, lens in zip(pictures, depths[:, 1::3, 1::3], cameras, lenses, strict=True):
            if np.percentile(depth, 60) > 0.9 and np.percentile(depth, 5) > 0.3:
                pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
                rows.append((pixels, depth / camera[1, 3], camera, lens))
    del rows[PHOTOS_PER_SHARD - _PANORAMA_CROPS :]
    for _ in range(_PANORAMA_CROPS):
        panorama = picture(scenes / rng.choice(props.of("indoor indoor outdoor studio")))
        R_world_camera, lens = _orientation(rng.uniform(0, 7), rng), Lens.from_fov(rng.uniform(55, 105))
        uv = panorama_uv(lens.rays(side, side) @ R_world_camera.T) * panorama.shape[1::-1] - 0.5
        pixels = cv2.remap(panorama, uv.astype(np.float32), None, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
        rows.append((pixels, np.zeros((depth_side, depth_side)), R_world_camera, lens))
    arrays = {
        "photo": np.array([row[0] for row in rows]),
        "depth": np.array([row[1] for row in rows], np.float16),
        "up": np.array([row[2][1, :3] for row in rows], np.float32),
        "tan": np.array([row[3].tan_x for row in rows], np.float32),
    }
    return arrays, []


def _orientation(yaw: float, rng: Random) -> Float[Array, "3 3"]:
    pitch = rng.choices((rng.gauss(0, 2), rng.gauss(-13, 13), rng.uniform(-60, 30)), (25, 60, 15))[0]
    roll = rng.gauss(0, rng.choice((0.5, 2, 5)))
    return rot.about("y", yaw) @ rot.about("x", np.radians(pitch)) @ rot.about("z", np.radians(roll))


def _camera(place: Place) -> Float[Array, "4 4"]:
    rng, at = place.rng, np.zeros(3)
    for _ in range(20):
        spot = place.anywhere(0.35) * (1 if place.indoors else rng.random())
        if not any(((spot[::2] > a - 0.2) & (spot[::2] < b + 0.2)).all() for a, b in place.footprints):
            at = spot
            break
    away = at - (place.low + place.high) / 2
    yaw = np.arctan2(away[0], away[2]) + rng.gauss(0, 0.5) if rng.random() < 0.75 else rng.uniform(0, 7)
    if rng.random() < 0.3:  # photographers line up with the walls
        step = np.pi / 2 if place.indoors else np.pi
        yaw = round(yaw / step) * step + rng.gauss(0, 0.05)
    at[1] = rng.uniform(1.35, 1.75) if rng.random() < 0.7 else rng.uniform(0.8, 1.4)
    return rot.rigid(_orientation(yaw, rng), at)
