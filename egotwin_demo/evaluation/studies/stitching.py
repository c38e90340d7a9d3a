"""How often photos from one spot are joined, and how truly: `egotwin eval --only stitching PANORAMA...`.

Each set has five 800x600 photos, 66° wide and about 40° apart, with uneven tilt and exposure, noise and no
EXIF. They are cut from the given 360° panoramas, and rendered in the middle of generated rooms, with the
camera held out from the axis of the turn, as a phone is.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.reconstruction.stitching.registration import registered
from egotwin_demo.render.scene import render_views
from egotwin_demo.rooms.generated import generated_room
from egotwin_demo.rooms.layout import KINDS
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.panorama import view_of

PHOTOS, FOV = 5, 66


def cut_from(path: Path, Rs: np.ndarray) -> list[np.ndarray]:
    panorama = read_photo(path).pixels
    return [view_of(panorama, R, Lens.from_fov(FOV, 800, 600), 800, 600) for R in Rs]


def rendered_in(kind: str, seed: int, arm_m: float, Rs: np.ndarray) -> list[np.ndarray]:
    room = generated_room(kind, seed)
    floor = FloorMap.of(room.objects)
    spots = floor.points[floor.clearances_m[0] > 0.3]
    middle = spots[np.linalg.norm(spots - room.by_id["floor_1"].centre, axis=1).argmin()]
    Ts = rot.rigid(Rs, middle + [0, 1.5, 0] - arm_m * Rs[..., 2])
    return list(render_views(room, Ts, Lens.from_fov(FOV), 800)[:, 100:700])


def errors(shoot: Callable, seed: int) -> tuple[float, float] | None:
    """In degrees: the worst turn between neighbours, and the lens. None if the set would be refused."""
    rng = np.random.default_rng(seed)
    yaws, pitches, rolls = np.radians(rng.normal([[0], [-10], [0]], [[2], [3], [2]], (3, PHOTOS)))
    yaws += rng.uniform(0, 2 * np.pi) - np.radians(40) * np.arange(PHOTOS)
    Rs = rot.about("y", yaws) @ rot.about("x", pitches) @ rot.about("z", rolls)
    photos = [photo * rng.uniform(0.8, 1.15) + rng.normal(0, 2, photo.shape) for photo in shoot(Rs)]
    views, _ = registered([photo.clip(0, 255).astype(np.uint8) for photo in photos], [None] * PHOTOS)
    if len(views) < PHOTOS:
        return None
    found = np.array([view.R_panorama_view for view in views.values()])
    misses = rot.to_rotvec((found[:-1].mT @ found[1:]).mT @ Rs[:-1].mT @ Rs[1:])
    return np.degrees(np.linalg.norm(misses, axis=1).max()), abs(views[0].lens.fov_degrees - FOV)


def run(options: EvalOptions) -> None:
    groups = {"cut from panoramas": [partial(cut_from, path) for path in options.inputs]}
    for arm_m in (0, 0.3):
        rooms = [partial(rendered_in, kind, seed, arm_m) for kind in KINDS for seed in (0, 1)]
        groups[f"generated rooms, {arm_m} m from the axis"] = rooms
    print("| Photos | Joined | Turn error, median and worst | Lens error, median |\n|---|---|---|---|")
    for name, sets in groups.items():
        if joined := [own for seed, shoot in enumerate(sets) if (own := errors(shoot, seed))]:
            turn, lens = np.array(joined).T
            figures = f"{np.median(turn):.1f}°, {turn.max():.1f}° | {np.median(lens):.1f}°"
            print(f"| {name} | {len(joined)} of {len(sets)} | {figures} |", flush=True)
        elif sets:
            print(f"| {name} | 0 of {len(sets)} | | |")
