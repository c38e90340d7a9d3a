"""How the body answers the scene: collisions, targets and named things.

Collisions are judged against measured depth in the head-worn recording, and against the scene in photos.
Run as `egotwin eval --only scene-response HEADCAM PHOTO...`.
"""

from collections import defaultdict
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy.spatial import cKDTree

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import CHEST, HEAD, LEGS, PELVIS, SIDES
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.physics import foot_slide_cm_s
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.pipeline.generation.motion_generator import generate_motion
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_estimate import estimate_scene
from egotwin_demo.pipeline.scenes import reconstruct
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.raycast import cast_ray
from egotwin_demo.scene.scene import Scene
from egotwin_demo.scene.surfels import surfels_of

WALKS = ("walk forward", "stroll straight ahead", "walk forward, then turn left", "walk quickly")
CORE = [PELVIS, CHEST, HEAD, *(LEGS[side][1] for side in SIDES)]
TOUCH_M = 0.08
SURFACE_POINTS, FARTHEST_M = 300_000, 12
SEATS = ("chair", "armchair", "sofa", "bed")
GOALS = (*SEATS, "table", "fridge", "plant", "sink", "tv", "person")
FLOOR_Y_M = -1.53  # in the recording's world
START = preset_pose("stand")


def scene_of(photo: Photo) -> Scene:
    return reconstruct(photo, estimate_scene(load_models("compact"), photo), START)


def perform(scene: Scene, prompt: str, seed: int, **options: object) -> Motion:
    request = Request(prompt=prompt, out=".", image=".", motion_only=True, **options)
    state = InitialState.in_scene(scene, START)
    return generate_motion(load_models("compact"), request, seed, state).motion


def collides(motion: Motion, points: np.ndarray) -> bool:
    """Whether the trunk, head or a knee comes within 8 cm of a surface."""
    gaps = cKDTree(points[points[:, 1] > 0.2]).query(motion.positions[:, CORE], distance_upper_bound=1)[0]
    return bool(gaps.min() < TOUCH_M)


def walks(scene: Scene, points: np.ndarray, prompts: tuple, seed: int, found: dict, where: str) -> None:
    for number, prompt in enumerate(prompts):
        for switch in (False, True):
            motion = perform(scene, prompt, seed + number, ignore_obstacles=switch)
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
        scene = scene_of(photo)
        R_stage_world = rot.about("y", np.pi - rot.heading(camera[:3, :3]))
        points = (rays * depth[..., None])[depth > 0][::7] @ (R_stage_world @ camera[:3, :3]).T
        points += scene.T_world_camera[:3, 3] * [1, 0, 1] + [0, camera[1, 3] - FLOOR_Y_M, 0]
        walks(scene, points, WALKS[number % len(WALKS) :][:1], index, found, "measured depth")


def targets(scene: Scene, points: np.ndarray, rng: np.random.Generator, found: dict) -> None:
    R_world_camera, eye = scene.T_world_camera[:3, :3], scene.T_world_camera[:3, 3]
    clicks = [
        (tuple(uv), hit.point)
        for uv in rng.uniform([0.05, 0.4], [0.95, 0.98], (40, 2))
        if (hit := cast_ray(scene.objects, eye, R_world_camera @ scene.lens.rays_at(uv)))
        and hit.distance_m < FARTHEST_M
    ]
    for kind, near_m in (("floor", 0.4), ("object", 1.2)):
        for uv, point in [click for click in clicks if (click[1][1] < 0.15) == (kind == "floor")][:3]:
            motion = perform(scene, "walk over there", int(rng.integers(1000)), target=uv)
            gap_m = np.linalg.norm((motion.pelvis[-1] - point)[::2])
            found[f"{kind} targets: metres from it"].append(gap_m)
            found[f"{kind} targets: within {near_m} m"].append(gap_m < near_m)
            found["walks to a target that collide"].append(collides(motion, points))
            if (slide := foot_slide_cm_s(motion)) is not None:
                found["walks to a target: foot slide, cm/s"].append(slide)


def named_things(scene: Scene, found: dict) -> None:
    shown = [item for item in scene.objects if item.box and np.linalg.norm(item.centre) < FARTHEST_M]

    def gap_m(name: str, point: np.ndarray) -> float:
        """Over the floor, to the bounds of the nearest thing of that name."""
        own = (item.bounds for item in shown if item.name == name)
        return min(np.linalg.norm((point - point.clip(*bounds))[::2]) for bounds in own)

    for name in sorted({item.name for item in shown} & set(GOALS)):
        end = perform(scene, f"go to the {name}", 0).pelvis[-1]
        found["go to a named thing: within 1 m"].append(gap_m(name, end) < 1)
        for seed in range(2 * (name in SEATS)):
            end = perform(scene, f"sit on the {name}", seed).pelvis[-1]
            found["sit on a named seat: pelvis over it, 0.4 to 0.75 m up"].append(
                gap_m(name, end) < 0.2 and 0.4 < end[1] < 0.75
            )


def run(options: EvalOptions) -> None:
    headcam, *photos = map(str, options.inputs)
    found, rng = defaultdict(list), np.random.default_rng(0)
    if headcam != "-":
        recording(Path(headcam), found)
    for path in photos:
        scene = scene_of(read_photo(Path(path)))
        points = surfels_of(scene, SURFACE_POINTS).points
        walks(scene, points, WALKS, 0, found, "reconstructed scene")
        targets(scene, points, rng, found)
        named_things(scene, found)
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
