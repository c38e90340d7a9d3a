"""All that the networks can tell of a photo or a panorama: depth, floor, lens and the things in it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from cachetools import LRUCache, cached
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.photo import Photo
from egotwin_demo.pipeline.loading import load_depth_model
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.setting import Setting, build_setting
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.panorama import Picture, panorama_geometry, panorama_things, views_round
from egotwin_demo.scene.things import Thing

_GLANCE_PIXELS = 240 * 320


def survey(
    models: Models,
    photo: Photo,
    fov_degrees: float | None = None,
    depth_model: str | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> Geometry:
    """Its things are from a quick look, which finds the people who must be kept off the walls."""

    def refined(picture: Picture, geometry: Geometry) -> Geometry:
        on_step()
        return geometry if depth_model is None else load_depth_model(depth_model)(picture, geometry)

    def of_view(picture: Picture, lens: Lens, up: Float[Array, "3"]) -> Geometry:
        return refined(picture, models.estimate_geometry.with_known_camera(picture, lens, up))

    glance = partial(models.find_things, pixels=_GLANCE_PIXELS)
    if photo.is_panorama:
        views = views_round(photo.pixels)
        return replace(
            panorama_geometry(views, fov_degrees, of_view), things=tuple(panorama_things(views, glance))
        )
    geometry = refined(photo.pixels, models.estimate_geometry(photo.pixels, fov_degrees or photo.fov_degrees))
    return replace(geometry, things=tuple(glance(photo.pixels)))


@cached(LRUCache(3), key=lambda models, photo: (models, photo.digest), lock=threading.Lock())
def things_in(models: Models, photo: Photo) -> list[Thing]:
    """A close look, at three times the cost, for an action that names a thing."""
    if photo.is_panorama:
        return panorama_things(views_round(photo.pixels), models.find_things)
    return models.find_things(photo.pixels)


@dataclass
class Survey:
    photo: Photo
    geometry: Geometry
    _last: tuple[bytes, Setting] | None = None

    def setting(self, start: Motion) -> Setting:
        """Built again only for another start pose."""
        key, last = start.Ts_world_head.tobytes(), self._last
        if last is None or last[0] != key:
            last = self._last = key, build_setting(self.photo, self.geometry, start)
        return last[1]


def _by_content(
    models: Models, photo: Photo, fov_degrees: float | None, depth_model: str | None, on_step: object
) -> tuple:
    return models, photo.digest, photo.focal_mm, fov_degrees, depth_model


@cached(LRUCache(3), key=_by_content, lock=threading.Lock())
def remembered_survey(
    models: Models,
    photo: Photo,
    fov_degrees: float | None,
    depth_model: str | None,
    on_step: Callable[[], None],
) -> Survey:
    """So that another seed, action or scale on the same photo does not redo the scene."""
    return Survey(photo, survey(models, photo, fov_degrees, depth_model, on_step))
