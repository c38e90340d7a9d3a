"""What a photo's EXIF and XMP say about its lens, and about the part of a sphere that it covers."""

import math
import re
from numbers import Real
from typing import NamedTuple

from PIL import ExifTags, Image

_TAG = ExifTags.Base
_WIDEST_MAIN_LENS_MM = 20
_LEAST_PANORAMA_SHARE = 0.45  # of a full turn; a narrower strip is nearer to a flat photo


class SphereCrop(NamedTuple):
    """In fractions of the whole equirectangular picture."""

    width: float
    top: float


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, Real) and 0 < float(value) < math.inf else None


def focal_35mm(image: Image.Image) -> float | None:
    """The 35 mm equivalent focal length of the picture as it is now, after any crop or digital zoom."""
    exif = image.getexif()
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    if (focal_mm := _number(tags.get(_TAG.FocalLengthIn35mmFilm))) is None:
        return None
    zoom = max(_number(tags.get(_TAG.DigitalZoomRatio)) or 1, 1)
    # Apple counts the zoom in the figure. So does any phone whose lens would otherwise be no main lens.
    is_counted = str(exif.get(_TAG.Make)).startswith("Apple") or focal_mm / zoom >= _WIDEST_MAIN_LENS_MM
    width, height = (_number(tags.get(tag)) for tag in (_TAG.ExifImageWidth, _TAG.ExifImageHeight))
    focal_mm *= (1 if is_counted else zoom) * (
        _crop_factor(image.size, width, height) if width and height else 1
    )
    return focal_mm if 10 <= focal_mm <= 200 else None


def _crop_factor(size: tuple[int, int], shot_width: float, shot_height: float) -> float:
    """The shot's diagonal over that of the largest crop of this shape. The picture may also be turned."""
    width, height = size
    scale, turned = (
        min(shot_width / width, shot_height / height),
        min(shot_height / width, shot_width / height),
    )
    was_turned = turned == 1 or math.isclose(width / height, shot_height / shot_width, rel_tol=0.01)
    scale = turned if was_turned and scale != 1 else scale
    factor = math.hypot(shot_width, shot_height) / (scale * math.hypot(width, height))
    return factor if factor > 1.01 else 1


def sphere_crop(image: Image.Image) -> SphereCrop | None:
    """From a Photo Sphere's GPano tags, if they still fit the picture's shape."""
    xmp = image.info.get("xmp") or b""
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
    tags = dict(re.findall(r"""GPano:(\w+)\s*(?:=\s*["']|>)\s*([\w.]+)""", text))
    names = ("FullPanoWidth", "CroppedAreaImageWidth", "CroppedAreaImageHeight", "CroppedAreaTop")
    try:
        full, width, height, top = (float(tags[f"{name}Pixels"]) for name in names)
        fits = math.isclose(width / height, image.width / image.height, rel_tol=0.02)
        crop, bottom = SphereCrop(min(width / full, 1), 2 * top / full), 2 * (top + height) / full
    except (KeyError, ValueError, ZeroDivisionError):
        return None
    is_sphere = tags.get("ProjectionType") == "equirectangular" and crop.width >= _LEAST_PANORAMA_SHARE
    return crop if is_sphere and fits and crop.top < 0.5 < bottom < 1.02 else None
