"""The step from a request's photo, panorama, mesh or scene folder to a stored Scene."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.initial_state import is_standing, photo_camera
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.scene_cache import cached_scene, copy_scene, load_scene
from egotwin_demo.pipeline.scene_estimate import SceneEstimate, estimate_scene
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.plausibility import blank_note, implausibility_note
from egotwin_demo.reconstruction.point_map import point_map
from egotwin_demo.reconstruction.queries import Query
from egotwin_demo.reconstruction.scale import camera_height_m
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.scene import Scene

_LOWEST_STANDING_EYE_M = 0.85
_NEARLY_UPRIGHT_M = 0.07
_STRETCHES = (1.0, 1.2, 1.5, 1.8, 2.2, 2.7, 3.5, 5.0, 8.0)
_HEAD_CLEARANCE_M = 0.5


def reconstruct(
    photo: Photo, estimate: SceneEstimate, pose: Motion, answers: Sequence[Instance] = ()
) -> Scene:
    """A standing body is bent to the height of the camera. Any other pose sets that height."""
    T_world_camera = photo_camera(pose, estimate.geometry.up_in_camera)
    if (
        is_standing(pose)
        and (height_m := camera_height_m(*estimate)) < T_world_camera[1, 3] - _NEARLY_UPRIGHT_M
    ):
        T_world_camera[1, 3] = max(height_m, _LOWEST_STANDING_EYE_M)
    return scene_from_photo(photo.pixels, estimate.geometry, [*answers, *estimate.instances], T_world_camera)


def picture_notes(models: Models, photo: Photo, geometry: Geometry) -> tuple[str, ...]:
    """What to tell the user if the picture shows no room or ground."""
    if photo.is_panorama:
        note = blank_note(photo.pixels)
    else:
        note = implausibility_note(photo.pixels, geometry, models.estimate_orientation(photo.pixels))
    return (note,) if note else ()


def photo_scene(
    models: Models,
    photo: Photo,
    pose: Motion,
    fov_degrees: float | None,
    depth_model: str | None,
    folder: Path,
    on_step: Callable[[], None],
    queries: tuple[Query, ...] = (),
) -> Scene:
    """Written to `folder`, and built only if the cache lacks it. It has what is found of the `queries`."""
    weights = (models.own_or_shipped(f"{name}.safetensors").read_bytes() for name in ("depth", "parser"))
    depth_weights = hashlib.sha256(b"".join(weights)).digest()
    eye = np.round(photo_camera(pose, np.eye(3)[1])[:3, 3], 6).tolist()
    inputs = (
        photo.digest,
        fov_degrees,
        photo.fov_degrees,
        depth_model,
        depth_weights,
        eye,
        is_standing(pose),
        queries,
    )

    def build() -> Scene:
        estimate = estimate_scene(models, photo, fov_degrees, depth_model, on_step)
        answers = models.segment_instances.answers(photo.pixels, queries, on_step) if queries else []
        notes = picture_notes(models, photo, estimate.geometry)
        return replace(reconstruct(photo, estimate, pose, answers), notes=notes)

    return cached_scene(inputs, build, folder)


def scene_around(photo: Photo, estimate: SceneEstimate, motion: Motion) -> tuple[Scene, float]:
    """A given motion cannot stop for a wall, so the room gives way. Also returns its stretch in depth."""
    T_world_start = start_frame(motion)
    own = motion.transformed(np.linalg.inv(T_world_start))
    T_start_camera, path = photo_camera(own, estimate.geometry.up_in_camera), own.positions[::4, HEAD]
    path = path[np.linalg.norm(path * FLAT, axis=1) > _HEAD_CLEARANCE_M]

    def fits(stretch: float) -> bool:
        points = point_map(estimate.geometry, T_start_camera, stretch).points[::3, ::3]
        tall = points[(points[..., 1] > 1.1) & (points[..., 1] < 2)]
        return all((np.linalg.norm((tall - head) * FLAT, axis=1) > _HEAD_CLEARANCE_M).all() for head in path)

    stretch = next(filter(fits, _STRETCHES), _STRETCHES[-1])
    scene = scene_from_photo(photo.pixels, *estimate, T_start_camera, own.positions[::4, HEAD], stretch)
    return scene.transformed(T_world_start), stretch


def given_scene(source: Path, folder: Path) -> Scene:
    """A scene folder or a mesh, written to `folder`."""
    if source.is_dir():
        scene = load_scene(source)
        copy_scene(source, folder)
        return scene
    from egotwin_demo.formats.scene_folder import write_scene
    from egotwin_demo.reconstruction.from_mesh import scene_from_mesh

    write_scene(scene_from_mesh(source), folder)
    return load_scene(folder)
