"""Reads and registers photos, a video or a wide panorama from one spot, before any model loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from egotwin_demo.errors import Refusal
from egotwin_demo.folders import temporary_folder
from egotwin_demo.formats.footage import Footage, import_footage
from egotwin_demo.formats.mesh_limits import MESH_SUFFIXES
from egotwin_demo.formats.photo import MAX_ASPECT, Photo, is_photo, read_photo
from egotwin_demo.reconstruction.stitching.compositing import PartialPanorama
from egotwin_demo.reconstruction.stitching.keyframes import keyframes
from egotwin_demo.reconstruction.stitching.registration import registered
from egotwin_demo.reconstruction.stitching.views import View, covering
from egotwin_demo.reconstruction.stitching.wide_panorama import Strip, unrolled, views_along
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.panorama import Picture

MOST_PHOTOS = 40
WIDEST_LENS_DEGREES = 130
_WIDEST_PHOTO, _WIDEST_STRIP = 2.4, 12  # width over height
_WHOLE_SPHERE = 0.75  # of its picture: only the poles are missing
_VIDEO_SHORT_SIDE = 720
_LEAST_JOINED_KEYFRAMES = 0.75


class Sweep(NamedTuple):
    """Views that are not yet level, or else level ones with the `panorama` that they were cut from."""

    views: list[View]
    panorama: PartialPanorama | None = None


def _lens(picture: Picture, fov_degrees: float | None) -> Lens | None:
    return Lens.from_fov(fov_degrees, *picture.shape[1::-1]) if fov_degrees else None


def _photos_sweep(paths: Sequence[Path], fov_degrees: float | None) -> Sweep:
    if len(paths) > MOST_PHOTOS:
        raise Refusal(f"There are {len(paths)} photos, and the limit is {MOST_PHOTOS}.")
    photos = [_read(path) for path in paths]
    for path, photo in zip(paths, photos, strict=True):
        if photo.is_panorama or _strip_of(photo):
            raise Refusal(f"{path.name} is a panorama already; give it alone.")
    lenses = [_lens(photo.pixels, fov_degrees or photo.fov_degrees) for photo in photos]
    views, camera_moved = registered([photo.pixels for photo in photos], lenses)
    if len(views) == len(photos):
        return Sweep(covering(list(views.values())))
    apart = [path.name for index, path in enumerate(paths) if index not in views]
    names = ", ".join(apart[:3]) + f" and {len(apart) - 3} more" * (len(apart) > 3)
    others = paths[min(views)].name if len(views) == 1 else "the other photos"
    if camera_moved:
        raise Refusal(
            f"{names} cannot be joined to {others}: the camera moved or zoomed between them, "
            "where it should only turn on one spot."
        )
    raise Refusal(
        f"{names} cannot be joined to {others}: they don't overlap, or only on a bare surface. "
        "Let each photo share a third of its view with the next."
    )


def _video_sweep(video: Path, fov_degrees: float | None) -> Sweep:
    try:
        Footage.at(video)
    except (OSError, RuntimeError) as error:
        raise Refusal(
            f"{video.name} is not a whole photo or video, or a mesh ending in {', '.join(MESH_SUFFIXES)}."
        ) from error
    with temporary_folder() as folder:
        frames = keyframes(import_footage(video, folder / "sweep.mp4", None, _VIDEO_SHORT_SIDE).frames())
    if len(frames) < 2:
        raise Refusal(f"The camera hardly turns in {video.name}; turn further, or give a photo.")
    views, camera_moved = registered(frames, [_lens(frame, fov_degrees) for frame in frames], in_order=True)
    if len(views) < _LEAST_JOINED_KEYFRAMES * len(frames):
        cause = (
            "the camera moves about, where it should only turn on one spot"
            if camera_moved
            else "they stop overlapping, as when the camera turns fast, walks or passes a bare wall"
        )
        raise Refusal(f"The frames of {video.name} cannot be joined: {cause}.")
    return Sweep(covering(list(views.values())))


def _strip_of(photo: Photo, fov_degrees: float | None = None) -> Strip | None:
    """None for a flat photo or a whole sphere. `fov_degrees` is the angle from one side to the other."""
    height, width, _ = photo.pixels.shape
    if photo.shot_part and (part := photo.pixels[photo.shot_part]).size < _WHOLE_SPHERE * photo.pixels.size:
        horizon = (height / 2 - photo.shot_part[0].start) / len(part)
        return Strip(part, 2 * np.pi * part.shape[1] / width, horizon, is_spherical=True)
    is_beyond_a_lens = (fov_degrees or 0) > WIDEST_LENS_DEGREES and width > height
    if photo.is_panorama or not (width > _WIDEST_PHOTO * height or is_beyond_a_lens):
        return None
    return (
        Strip(photo.pixels, np.radians(fov_degrees)) if fov_degrees else Strip.of_usual_height(photo.pixels)
    )


def _read(path: Path) -> Photo:
    photo = read_photo(path, _WIDEST_STRIP)
    if len(photo.pixels) > MAX_ASPECT * photo.pixels.shape[1]:
        raise Refusal(f"{path.name} is an upright strip; a panorama must run from side to side.")
    return photo


def read_pictures(paths: Sequence[Path], fov_degrees: float | None) -> Photo | Sweep:
    """A flat photo or a whole panorama needs no stitching, and stays a `Photo`."""
    photo = _read(paths[0]) if len(paths) == 1 and is_photo(paths[0]) else None
    if photo and (strip := _strip_of(photo, fov_degrees)):
        panorama = unrolled(strip)
        return Sweep(views_along(strip, panorama), panorama)
    if (fov_degrees or 0) > WIDEST_LENS_DEGREES:
        raise Refusal(f"Only a wide panorama can have a fov of more than {WIDEST_LENS_DEGREES} degrees.")
    if len(paths) > 1:
        return _photos_sweep(paths, fov_degrees)
    return photo or _video_sweep(paths[0], fov_degrees)
