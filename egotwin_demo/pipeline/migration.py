"""Opens takes of format 1, which stored a photo's depth where later ones store a scene."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.take import FORMAT_1_SCENE, PHOTO
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.geometry import Geometry

FindInstances = Callable[[Photo], list[Instance]]


def migrated_state(folder: Path, motion: Motion, find_instances: FindInstances | None) -> InitialState:
    """Builds the scene from the stored depth. Without `find_instances`, nothing in it has a name."""
    photo = read_photo(folder / PHOTO)
    with open_npz(folder / FORMAT_1_SCENE) as stored:
        lens = (PanoramaLens if stored.get("panorama") else Lens)(*stored["lens_tangents"].tolist())
        along_wall, T_head_camera = stored["along_wall_in_camera"], stored["T_head_camera"]
        geometry = Geometry(
            stored["depth"],
            stored["floor"],
            stored["up_in_camera"],
            lens,
            along_wall if len(along_wall) else None,
        )
        # The scene was built in a frame of its own, and the earliest takes all open at the photo's camera.
        T_world_scene = stored.get("T_world_stage", np.eye(4))
        T_scene_camera = stored.get("T_world_photo", motion.Ts_world_head[0] @ T_head_camera)
        stretch = float(stored.get("stretch", 1))
    if not (
        np.isfinite(geometry.depth).all()
        and geometry.depth.min() > 0
        and min(lens.tan_x, lens.tan_y, stretch) > 0
    ):
        raise ValueError("no usable depth")
    around = motion.transformed(np.linalg.inv(T_world_scene)).pelvis[::4]
    instances = find_instances(photo) if find_instances else []
    scene = scene_from_photo(photo.pixels, geometry, instances, T_scene_camera, around, stretch).transformed(
        T_world_scene
    )
    return InitialState(Animation.of(motion, lens.central_square.tan_x), scene, T_head_camera)
