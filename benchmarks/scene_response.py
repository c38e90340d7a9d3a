"""How the body answers the scene: collisions, targets and named things.

Collisions are judged against measured depth in the head-worn recording, and against the estimate in photos.
Run as `python -m benchmarks.scene_response HEADCAM PHOTO...`.
"""

import sys
from collections import defaultdict
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy.spatial import cKDTree

from egotwin_demo import Request
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import CHEST, HEAD, LEGS, PELVIS, SIDES
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.opening import Opening
from egotwin_demo.pipeline.performer import Performer
from egotwin_demo.pipeline.setting import Setting, build_setting
from egotwin_demo.pipeline.survey import survey, things_in
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.places import SEATS, place_at

WALKS = ("walk forward", "stroll straight ahead", "walk forward, then turn left", "walk quickly")
CORE = [PELVIS, CHEST, HEAD, *(LEGS[side][1] for side in SIDES)]
TOUCH_M = 0.08
GOALS = (*SEATS, "dining table", "refrigerator", "potted plant", "sink", "tv", "person")
FLOOR_Y_M = -1.53  # in the recording's world
START = preset_pose("stand")


def perform(setting: Setting, prompt: str, seed: int, **options: object) -> Motion:
    request = Request(prompt=prompt, out=".", image=".", motion_only=True, **options)
    return Performer(load_models("compact"), request, seed, Opening(START, setting)).perform()


def collides(motion: Motion, points: np.ndarray) -> bool:
    """Whether the trunk, head or a knee comes within 8 cm of a surface."""
    gaps = cKDTree(points[points[:, 1] > 0.2]).query(motion.positions[:, CORE], distance_upper_bound=1)[0]
    return bool(gaps.min() < TOUCH_M)


def walks(setting: Setting, points: np.ndarray, prompts: tuple, seed: int, found: dict, where: str) -> None:
    for number, prompt in enumerate(prompts):
        for switch in (False, True):
            motion = perform(setting, prompt, seed + number, ignore_obstacles=switch)
            found[f"walks that collide, {where}, avoidance {'off' if switch else 'on'}"].append(
                collides(motion, points)
            )


def recording(folder: Path, found: dict) -> None:
    frames = iio.imread(folder / "walk.mp4", plugin="FFMPEG")
    cameras = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4) @ np.diag([1, -1, -1, 1])
    focal = np.loadtxt(folder / "K.txt")[0, 0]
    height, width = frames.shape[1:3]
    rays = Lens(width / 2 / focal, height / 2 / focal).rays(width, height)
    for number, path in enumerate(sorted((folder / "depth").glob("*.png"))[1::2]):
        index, depth = int(path.stem), iio.imread(path) / 1000
        photo, camera = Photo(frames[index], None), cameras[index]
        setting = build_setting(photo, survey(load_models("compact"), photo), START)
        R_stage_world = rot.about("y", np.pi - rot.heading(camera[:3, :3]))
        points = (rays * depth[..., None])[depth > 0][::7] @ (R_stage_world @ camera[:3, :3]).T
        points += setting.scene.surface.eye * [1, 0, 1] + [0, camera[1, 3] - FLOOR_Y_M, 0]
        walks(setting, points, WALKS[number % len(WALKS) :][:1], index, found, "measured depth")


def errands(setting: Setting, rng: np.random.Generator, found: dict) -> None:
    scene = setting.scene
    points = scene.surface.points[~scene.surface.at_edge]
    clicks = [
        (uv, place_at(scene, *uv)) for uv in map(tuple, rng.uniform([0.05, 0.4], [0.95, 0.98], (40, 2)))
    ]
    for on_floor in (True, False):
        near = [
            (uv, place)
            for uv, place in clicks
            if place.on_floor == on_floor and np.linalg.norm(place.point) < 12
        ]
        for uv, place in near[:3]:
            motion = perform(setting, "walk over there", int(rng.integers(1000)), target=uv)
            gap_m = np.linalg.norm((motion.pelvis[-1] - place.point)[::2])
            kind = "floor" if on_floor else "object"
            found[f"{kind} targets: metres from it"].append(gap_m)
            found[f"{kind} targets: within {0.4 if on_floor else 1.2} m"].append(
                gap_m < (0.4 if on_floor else 1.2)
            )
            found["errands that collide"].append(collides(motion, points))
            if (slide := foot_slide_cm_s(motion)) is not None:
                found["errands: foot slide, cm/s"].append(slide)
    things = things_in(load_models("compact"), setting.photo)
    for name in sorted({thing.name for thing in things} & set(GOALS)):
        boxes = np.any([t.covers(*scene.surface.depth_m.shape) for t in things if t.name == name], axis=0)
        own = scene.surface.points[boxes & (scene.surface.points[..., 1] > 0.2)]
        if len(own) and np.linalg.norm(own, axis=1).min() < 12:
            end = perform(setting, f"go to the {name}", 0).pelvis[-1]
            found["go to a named thing: within 1 m"].append(
                np.linalg.norm((own - end)[:, ::2], axis=1).min() < 1
            )
            for seed in range(2 * (name in SEATS)):
                end = perform(setting, f"sit on the {name}", seed).pelvis[-1]
                over = np.linalg.norm((own - end)[:, ::2], axis=1).min() < 0.2
                found["sit on a named seat: pelvis over it, 0.4 to 0.75 m up"].append(
                    over and 0.4 < end[1] < 0.75
                )


def main(headcam: str, *photos: str) -> None:
    found, rng = defaultdict(list), np.random.default_rng(0)
    if headcam != "-":
        recording(Path(headcam), found)
    for path in photos:
        photo = read_photo(Path(path))
        geometry = survey(load_models("compact"), photo)
        setting = build_setting(photo, geometry, START)
        surface = setting.scene.surface
        walks(setting, surface.points[~surface.at_edge], WALKS, 0, found, "estimated depth")
        errands(setting, rng, found)
    for name, values in found.items():
        counted = isinstance(values[0], bool | np.bool_)
        print(
            f"{name}: "
            + (
                f"{sum(values)}/{len(values)}"
                if counted
                else f"median {np.median(values):.2f}, worst {max(values):.2f}"
            )
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
