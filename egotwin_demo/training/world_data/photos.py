"""One shard of still photos with true depth, for the depth network."""

from pathlib import Path
from random import Random

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.rooms.floor_plan import FloorPlan, Slot
from egotwin_demo.rooms.shapes import pose
from egotwin_demo.scene.camera import Lens, panorama_uv
from egotwin_demo.scene.depth_net import OUTPUT_PER_PATCH, PATCH
from egotwin_demo.scene.labels import SHELL
from egotwin_demo.training.shards import Shard, stacked
from egotwin_demo.training.world_data.homes import generate_home
from egotwin_demo.training.world_data.layouts import generate_place, load_props
from egotwin_demo.training.world_data.pieces import Piece, pieces_in_view, with_runs_joined
from egotwin_demo.training.world_data.place import Place
from egotwin_demo.training.world_data.props import picture
from egotwin_demo.training.world_data.render_place import Photo, render_photos

PHOTOS_PER_SHARD = 100
_SIDE, _MAP_SIDE = 32 * PATCH, 32 * OUTPUT_PER_PATCH
_PANORAMA_CROPS = 4
_HOME_SHARE = 0.74
_Row = dict[str, Array]


def photo_shard(scenes: Path, held_out: bool, seed: int, number: int) -> Shard:
    """Crops of real panoramas have no depth or height (zeros), but teach which way is up in real pictures.

    `surface` holds the normal in the camera's frame, times 127, and the `Label`. `pieces_in_view` makes
    `pieces` and `boxes`.
    """
    rng, props = Random(f"photos {held_out} {seed} {number}"), load_props(scenes, held_out)
    rows: list[_Row] = []
    while len(rows) < PHOTOS_PER_SHARD - _PANORAMA_CROPS:
        if rng.random() < _HOME_SHARE:
            place, plans = generate_home(props, rng)
            rows += _photos(place, [_camera_in(rng.choice(plans[:1] * 4 + plans)) for _ in range(20)], 12)
        else:
            place = generate_place(props, np.zeros((1, 2)), rng)
            rows += _photos(place, [_camera(place) for _ in range(8)], 3 if place.indoors else 7)
    del rows[PHOTOS_PER_SHARD - _PANORAMA_CROPS :]
    for _ in range(_PANORAMA_CROPS):
        panorama = picture(scenes / rng.choice(props.of("indoor indoor outdoor studio")))
        R_world_camera, lens = _orientation(rng.uniform(0, 7), rng), Lens.from_fov(rng.uniform(55, 105))
        uv = panorama_uv(lens.rays(_SIDE, _SIDE) @ R_world_camera.T) * panorama.shape[1::-1] - 0.5
        pixels = cv2.remap(panorama, uv.astype(np.float32), None, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
        blank = np.zeros((_MAP_SIDE, _MAP_SIDE, 4), np.uint8)
        photo = Photo(0, pixels, blank[..., 0], blank[..., 0], blank, blank[..., 0])
        rows.append(_row(photo, place.pieces, rot.rigid(R_world_camera, np.zeros(3)), lens))
    return stacked(rows), []


def _photos(place: Place, cameras: list[Float[Array, "4 4"]], most: int) -> list[_Row]:
    rng = place.rng
    place.reflected = rng.choice(place.props.of("indoor" if place.indoors else "outdoor"))
    lenses = [Lens.from_fov(rng.triangular(42, 112, 70)) for _ in cameras]

    def choose(depths: Array, labels: Array) -> list[int]:
        """Views that nothing blocks, and that show more than a wall."""
        near, middle = np.percentile(depths[:, ::8, ::8], (5, 60), axis=(1, 2))
        furnished = (~np.isin(labels[:, ::4, ::4], SHELL)).mean((1, 2)) > [
            0.25 * rng.random() * place.indoors for _ in cameras
        ]
        return np.flatnonzero((near > 0.3) & (middle > 0.85) & furnished)[:most].tolist()

    pieces, numbers = with_runs_joined(place.pieces)
    return [
        _row(photo._replace(pieces=numbers[photo.pieces]), pieces, cameras[photo.view], lenses[photo.view])
        for photo in render_photos(place, np.array(cameras), lenses, (3 * _SIDE // 2, _MAP_SIDE), choose)
    ]


def _row(photo: Photo, pieces: list[Piece], T_world_camera: Array, lens: Lens) -> _Row:
    surface, unit_m = photo.surface, T_world_camera[1, 3] or 1
    normals = (surface[..., :3] / np.float32(127.5) - 1) @ T_world_camera[:3, :3].astype(np.float32)
    numbers, boxes = pieces_in_view(pieces, photo.pieces, T_world_camera)
    return {
        "photo": cv2.resize(photo.picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA),
        "depth": (photo.depth_m / unit_m).astype(np.float16),
        "shell": (photo.shell_m / unit_m).astype(np.float16),
        "pieces": numbers,
        "boxes": boxes,
        "surface": np.dstack([(127 * normals.clip(-1, 1)).round(), surface[..., 3]]).astype(np.int8),
        "up": T_world_camera[1, :3].astype(np.float32),
        "tan": np.array(lens.tan_x, np.float32),
        "height": np.array(T_world_camera[1, 3], np.float32),
    }


def _camera_in(plan: FloorPlan) -> Float[Array, "4 4"]:
    """A camera on free floor that looks across the room, or at a piece of furniture."""
    rng, corners = plan.rng, np.array([wall.start for wall in plan.walls])
    low, high = corners.min(0), corners.max(0)
    for _ in range(30):
        at = low + 0.2 + (high - low - 0.4) * [rng.betavariate(0.7, 0.7) for _ in range(3)]
        if not Slot(pose((at[0], 0.3, at[2])), np.array([0.25, 1.5, 0.25])).overlaps(plan.filled):
            break
    at[1] = rng.uniform(1.3, 1.75) if rng.random() < 0.7 else rng.uniform(0.7, 1.35)
    large = [slot for slot in plan.filled if slot.size.min() > 0.25]
    if large and rng.random() < 0.45:
        T_world_piece, size = rng.choices(large, [slot.size[0] * slot.size[2] for slot in large])[0]
        away = at - T_world_piece[:3, 3] - [0, min(0.8 * size[1], 1.2), 0]
        pitch = -np.arctan2(away[1], np.hypot(away[0], away[2])) * rng.uniform(0.5, 1.1)
        R = rot.about("y", np.arctan2(away[0], away[2]) + rng.gauss(0, 0.25)) @ rot.about("x", pitch)
        return rot.rigid(R @ rot.about("z", rng.gauss(0, 0.03)), at)
    away = at - (low + high) / 2
    yaw = np.arctan2(away[0], away[2]) + rng.gauss(0, 0.4)
    if rng.random() < 0.25:
        yaw = round(2 * yaw / np.pi) * np.pi / 2 + rng.gauss(0, 0.06)
    return rot.rigid(_orientation(yaw, rng), at)


def _orientation(yaw: float, rng: Random) -> Float[Array, "3 3"]:
    pitch = rng.choices((rng.gauss(0, 2), rng.gauss(-11, 11), rng.uniform(-70, 50)), (25, 60, 15))[0]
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
