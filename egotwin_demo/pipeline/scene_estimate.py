"""All that the networks can tell of a photo or a panorama: its geometry, and the things in it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache, cached
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.loading import load_depth_model
from egotwin_demo.pipeline.models import Models
from egotwin_demo.reconstruction.instances import Instance, mask_size, panorama_instances
from egotwin_demo.reconstruction.piece_masks import Cut, with_pieces
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.panorama import Picture, panorama_geometry, views_round


class SceneEstimate(NamedTuple):
    geometry: Geometry
    instances: list[Instance]


def settled(
    picture: Picture, geometry: Geometry, detections: list[Instance], cut: Cut | None = None
) -> SceneEstimate:
    """With the furniture that the parser and the detector make of it together."""
    if geometry.parsed is None:
        return SceneEstimate(geometry, detections)
    parsed, instances = with_pieces(geometry.parsed, detections, mask_size(picture), cut)
    return SceneEstimate(replace(geometry, parsed=parsed), instances)


def _by_content(
    models: Models,
    photo: Photo,
    fov_degrees: float | None = None,
    depth_model: str | None = None,
    on_step: object = None,
) -> tuple:
    return models, photo.digest, fov_degrees or photo.fov_degrees, depth_model


def find_instances(
    models: Models, photo: Photo, on_step: Callable[[], None] = lambda: None
) -> list[Instance]:
    def in_picture(picture: Picture) -> list[Instance]:
        return models.segment_instances(picture, on_step)

    return panorama_instances(photo.pixels, in_picture) if photo.is_panorama else in_picture(photo.pixels)


@cached(LRUCache(2), key=_by_content, lock=threading.Lock())
def estimate_scene(
    models: Models,
    photo: Photo,
    fov_degrees: float | None = None,
    depth_model: str | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> SceneEstimate:
    """`on_step` is called between the networks, and may raise to stop the work."""

    def refined(picture: Picture, geometry: Geometry) -> Geometry:
        on_step()
        return geometry if depth_model is None else load_depth_model(depth_model)(picture, geometry)

    def of_view(picture: Picture, lens: Lens, up: Float[Array, "3"]) -> Geometry:
        return refined(picture, models.estimate_geometry.with_known_camera(picture, lens, up))

    if photo.is_panorama:
        geometry = panorama_geometry(views_round(photo.pixels), fov_degrees, of_view)
    else:
        geometry = refined(
            photo.pixels, models.estimate_geometry(photo.pixels, fov_degrees or photo.fov_degrees)
        )
    cut = None if photo.is_panorama else partial(models.segment_instances.masks_in, photo.pixels)
    return settled(photo.pixels, geometry, find_instances(models, photo, on_step), cut)
