"""Scenes from photos of rooms: the heights of what has a usual one, and pictures of a walk and a turn.

Run as `egotwin eval --only homes PHOTO... --out OUT`. OUT gets a sheet for each photo: two views on
a walk of 2 m, or as far as the floor is free, and then a full turn.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.formats.scene_folder import read_scene
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.render.scene import render_views
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.routes import Routes
from egotwin_demo.scene.scene import Scene

USUAL_M = {"door": 2.03, "counter": 0.9, "fridge": 1.75, "chair": 0.45, "armchair": 0.45, "sofa": 0.45}


def heights(scene: Scene) -> Iterator[tuple[str, float]]:
    """Of the surest of each kind in the photo. A seat's is that of the place to sit."""
    for name in USUAL_M:
        if items := [item for item in scene.objects if item.name == name and item.origin == "photo"]:
            item = max(items, key=lambda item: item.score)
            yield name, float(item.seat.centre[1] if item.seat else item.bounds[1, 1])


def walk_and_turn(scene: Scene) -> np.ndarray:
    start = scene.T_world_camera[:3, 3] * FLAT
    routes = Routes(FloorMap.of(scene.objects), start)
    end = routes.spots[(routes.distances_m(start + [0, 0, 2]) + 0.15 * routes.costs).argmin()]
    views = [(start, 0), ((start + end) / 2, 0), *((end, yaw) for yaw in range(0, 360, 60))]
    cameras = [
        rot.rigid(rot.about("y", np.radians(180 + yaw)) @ rot.about("x", -0.2), place + 1.6 * UP)
        for place, yaw in views
    ]
    frames = render_views(scene, np.array(cameras), Lens.from_fov(65), 720).reshape(8, 360, 2, 360, 2, 3)
    return np.vstack(
        [np.hstack(row) for row in frames.mean((2, 4)).astype(np.uint8).reshape(2, 4, 360, 360, 3)]
    )


def run(options: EvalOptions) -> None:
    assert options.out is not None
    out, photos = options.out, options.inputs
    right = []
    for photo in map(Path, photos):
        started = time.perf_counter()
        scene = read_scene(prepare_scene(SceneRequest(source=photo, out=Path(out, photo.stem))))
        seconds, found = time.perf_counter() - started, dict(heights(scene))
        iio.imwrite(Path(out, f"{photo.stem}.png"), walk_and_turn(scene))
        errors = [abs(found[name] / USUAL_M[name] - 1) for name in found if name != "fridge"]
        right += [max(errors) < 0.15] if errors else []
        print(photo.stem, f"{seconds:.1f} s", {name: round(found[name], 2) for name in found}, flush=True)
    print(f"doors, counters and seats all within 15%: {sum(right)} of the {len(right)} photos that have any")
