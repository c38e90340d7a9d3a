"""A given motion never takes the camera through a wall."""

from itertools import pairwise

import numpy as np
from conftest import box_room

from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.scene_estimate import SceneEstimate
from egotwin_demo.pipeline.scenes import scene_around
from egotwin_demo.scene.raycast import cast_ray


def test_a_walk_of_50_metres_stays_inside_a_small_room():
    pixels, geometry = box_room(3)
    walk = preset_pose("stand")[np.zeros(201, int)].shifted(np.outer(np.linspace(0, 50, 201), [0, 0, 1]))
    scene, _ = scene_around(Photo(pixels, None), SceneEstimate(geometry, []), walk)
    for start, end in pairwise(walk.positions[::40, HEAD]):
        assert cast_ray(scene.objects, start, np.array([0, 0, 1.0])).point[2] > end[2]
        assert cast_ray(scene.objects, end, np.array([0, -1.0, 0])).item.name == "floor"
