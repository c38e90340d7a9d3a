"""How high the camera was, from the network's guess and from things of known size."""

from collections.abc import Sequence

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.point_map import PointMap, eroded, point_map, resized_mask
from egotwin_demo.scene.camera import facing_forward
from egotwin_demo.scene.geometry import Geometry

_USUAL_HEIGHT_M = 1.5
_PLAUSIBLE_M = (0.7, 2.1)
_WORKTOPS_M = {"counter": 0.91, "stove": 0.91, "sink": 0.9, "desk": 0.75, "bed": 0.58}


def _measured_height(view: PointMap, instance: Instance) -> tuple[float, float] | None:
    """The height that this kind of thing usually has, and the one that it has here."""
    own = eroded(resized_mask(instance.mask, view.depth_m.shape), 1) & ~view.at_edge
    level = own & (view.normals[..., 1] > 0.85) & ~view.floor
    if (top_m := instance.noun.top_m) and instance.box[1] > 0.02 and own.sum() > 50:
        return top_m, float(np.percentile(view.points[own, 1], 99.5))
    if instance.name in _WORKTOPS_M and level.sum() > 40:
        return _WORKTOPS_M[instance.name], float(np.median(view.points[level, 1]))
    return None


def camera_height_m(geometry: Geometry, instances: Sequence[Instance]) -> float:
    """A weighted mean of the logarithms, in which a guess far from the others counts for little."""
    unit_view = point_map(geometry, rot.rigid(facing_forward(geometry.up_in_camera), np.array([0, 1.0, 0])))
    guesses = [(_USUAL_HEIGHT_M, 0.3), *([(geometry.parsed.camera_height_m, 0.7)] if geometry.parsed else [])]
    for instance in instances:
        if heights := _measured_height(unit_view, instance):
            guess_m = heights[0] / max(heights[1], 1e-3)
            if _PLAUSIBLE_M[0] < guess_m < _PLAUSIBLE_M[1]:
                guesses.append((guess_m, min(instance.score / 0.15, 1.2)))
    heights_m, weights = np.array(guesses).T
    logs = np.log(heights_m)
    mean = np.average(logs, weights=weights)
    for _ in range(3):
        mean = np.average(logs, weights=weights / (1 + ((logs - mean) / 0.12) ** 2))
    return float(np.exp(mean))
