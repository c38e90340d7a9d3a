"""The step from a sweep to a Scene. A sweep is photos, a video or a wide panorama, taken from one spot."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.scene_estimate import SceneEstimate, settled
from egotwin_demo.pipeline.scenes import reconstruct
from egotwin_demo.pipeline.sweep_inputs import Sweep
from egotwin_demo.reconstruction.instances import Instance, panorama_instances
from egotwin_demo.reconstruction.point_map import Mask, resized_mask
from egotwin_demo.reconstruction.stitching.compositing import PartialPanorama, composited
from egotwin_demo.reconstruction.stitching.views import View, levelled
from egotwin_demo.render.panorama import render_panorama
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.panorama import joined_geometry
from egotwin_demo.scene.scene import Scene

_FEATHER = 0.004  # of a panorama's width


def estimate_sweep(models: Models, sweep: Sweep) -> tuple[PartialPanorama, SceneEstimate]:
    parts = [models.estimate_geometry(view.picture, view.lens.fov_degrees) for view in sweep.views]
    views = sweep.views if sweep.panorama else levelled(sweep.views, [part.up_in_camera for part in parts])
    panorama = sweep.panorama or composited(views)
    geometry = joined_geometry([view.R_panorama_view for view in views], parts, is_partial=True)
    assert geometry.seen is not None
    geometry = replace(
        geometry,
        seen=geometry.seen & resized_mask(panorama.seen, geometry.seen.shape),
        along_wall_in_camera=_along_wall(views, parts),
    )
    instances = panorama_instances(panorama.pixels, models.segment_instances)
    return panorama, settled(panorama.pixels, geometry, _within(panorama.seen, instances))


def _along_wall(views: Sequence[View], parts: Sequence[Geometry]) -> Float[Array, "3"] | None:
    """The walls' direction that the most views agree on, but for right angles."""
    found = [
        view.R_panorama_view @ part.along_wall_in_camera
        for view, part in zip(views, parts, strict=True)
        if part.along_wall_in_camera is not None
    ]
    if not found:
        return None
    turns = np.exp(4j * bearing(np.array(found)))
    agree = np.abs(turns[:, None] - turns) < 0.35
    return rot.about("y", np.angle(turns[agree[agree.sum(1).argmax()]].sum()) / 4)[:, 2]


def _within(seen: Mask, instances: Sequence[Instance]) -> list[Instance]:
    """Without what the detector made of the blur outside."""
    seen = resized_mask(seen, instances[0].mask.shape) if instances else seen
    return [one._replace(mask=one.mask & seen) for one in instances if seen[one.mask].mean() > 0.6]


def scene_from_sweep(panorama: PartialPanorama, estimate: SceneEstimate) -> Scene:
    """A scene's photo is laid over it near the start, so the made-up parts are drawn into the panorama."""
    scene = reconstruct(Photo(panorama.pixels, None), estimate, preset_pose("stand"))
    columns = panorama.pixels.shape[1]
    inside = cv2.distanceTransform(panorama.seen.astype(np.uint8), cv2.DIST_L2, 3)
    weight = np.minimum(inside / np.float32(_FEATHER * columns), 1)
    made_up = render_panorama(scene, scene.T_world_camera, columns)
    return replace(scene, photo=cv2.blendLinear(panorama.pixels, made_up, weight, 1 - weight))
