"""Reads a photo as people have them: any common format, colour mode and orientation."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import ExifTags, Image, ImageCms, ImageOps
from pillow_heif import register_heif_opener
from scipy.ndimage import uniform_filter1d

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.photo_tags import SphereCrop, focal_35mm, sphere_crop

MAX_MEGAPIXELS = 120
MIN_SIDE = 64
MAX_ASPECT = 4
WORKING_SIDE = 3072
_PANORAMA_SIDE = 4096
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
_WHOLE_SPHERE = "EgoTwin: equirectangular, 360 by 180 degrees"
_FULL_FRAME_DIAGONAL_MM = 43.27

register_heif_opener()
Image.MAX_IMAGE_PIXELS = 2 * MAX_MEGAPIXELS * 10**6  # or Pillow warns about photos that we accept


@dataclass(frozen=True)
class Photo:
    """Upright pixels, the lens and nothing else of the file, so no GPS tag can reach a take."""

    pixels: UInt8[Array, "height width 3"]
    focal_mm: float | None  # the 35 mm equivalent, when the file names it
    is_tagged_sphere: bool = False
    shot_part: tuple[slice, slice] | None = None  # the rows and columns of a sphere that are not made up

    @property
    def fov_degrees(self) -> float | None:
        """Horizontal."""
        height, width, _ = self.pixels.shape
        half_width_mm = _FULL_FRAME_DIAGONAL_MM / 2 * width / np.hypot(width, height)
        return float(np.degrees(2 * np.arctan(half_width_mm / self.focal_mm))) if self.focal_mm else None

    @cached_property
    def is_panorama(self) -> bool:
        """Some phones take ordinary photos at 2:1, but their sides don't meet, nor are their ends poles."""
        height, width, _ = self.pixels.shape
        if self.is_tagged_sphere or not _is_two_to_one(width, height):
            return self.is_tagged_sphere
        small = np.asarray(Image.fromarray(self.pixels).resize((512, 256), Image.Resampling.BOX), np.float32)
        steps = np.abs(small - np.roll(small, 1, axis=1)).mean(-1)
        sides_meet = steps[:, 0].mean() < 1 + 1.5 * np.percentile(steps.mean(0), 95)
        return bool(sides_meet and steps[[0, -1]].mean(1).max() < 0.6 * steps[64:192].mean())

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(str(self.pixels.shape).encode() + self.pixels.tobytes()).digest()

    def save_png(self, path: Path) -> None:
        """Reads back as the same photo."""
        exif = Image.Exif()
        if self.focal_mm:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = self.focal_mm
        if self.is_tagged_sphere:
            exif[ExifTags.Base.ImageDescription] = _WHOLE_SPHERE
        tags = [np.frombuffer(exif.tobytes().removeprefix(b"Exif\0\0"), np.uint8)]
        # OpenCV's encoder is three times as fast as Pillow's.
        bgr = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR)
        path.write_bytes(cv2.imencodeWithMetadata(".png", bgr, [cv2.IMAGE_METADATA_EXIF], tags)[1].data)

    def central_square(self, size: int) -> UInt8[Array, "size size 3"]:
        return np.asarray(ImageOps.fit(Image.fromarray(self.pixels), (size, size), Image.Resampling.LANCZOS))


def is_photo(path: Path) -> bool:
    """By its content. An animated GIF is a video."""
    try:
        with Image.open(path, formats=_FORMATS) as stored:
            return not (stored.format == "GIF" and getattr(stored, "is_animated", False))
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        return False


def read_photo(path: Path, max_aspect: int = MAX_ASPECT) -> Photo:
    too_large = f"{path.name} is larger than the limit of {MAX_MEGAPIXELS} megapixels."
    try:
        with Image.open(path, formats=_FORMATS) as stored:
            width, height = stored.size
            if width * height > MAX_MEGAPIXELS * 10**6:
                raise Refusal(too_large)
            crop = sphere_crop(stored)
            too_long = not crop and max(width, height) > max_aspect * min(width, height)
            if min(width, height) < MIN_SIDE or too_long:
                raise Refusal(
                    f"{path.name} is {width}x{height} pixels; each side needs at least {MIN_SIDE}, "
                    f"and at most {max_aspect} times the other."
                )
            focal_mm = focal_35mm(stored)
            was_sphere = stored.getexif().get(ExifTags.Base.ImageDescription) == _WHOLE_SPHERE
            side = _PANORAMA_SIDE if _is_two_to_one(max(stored.size), min(stored.size)) else WORKING_SIDE
            side = round(_PANORAMA_SIDE * crop.width) if crop else side
            if stored.format in ("JPEG", "MPO"):  # which decode faster at a half or a quarter of their size
                stored.draft(None, (side * width // max(stored.size), side * height // max(stored.size)))
            ImageOps.exif_transpose(stored, in_place=True)
            image = _as_srgb(stored, side if crop or _is_two_to_one(*stored.size) else WORKING_SIDE)
    except FileNotFoundError as error:
        raise Refusal(f"There is no photo at {path}.") from error
    except Image.DecompressionBombError as error:
        raise Refusal(too_large) from error
    except Refusal:
        raise
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise Refusal(
            f"{path.name} could not be read as a photo; use a complete JPEG, PNG, WebP, HEIC, AVIF or TIFF."
        ) from error
    if crop:
        sphere = _whole_sphere(image, crop)
        top, left = round(crop.top * len(sphere)), (sphere.shape[1] - image.shape[1]) // 2
        return Photo(sphere, None, True, np.s_[top : top + len(image), left : left + image.shape[1]])
    return Photo(image, focal_mm, was_sphere and _is_two_to_one(*image.shape[1::-1]))


def _whole_sphere(part: UInt8[Array, "rows columns 3"], crop: SphereCrop) -> UInt8[Array, "height width 3"]:
    """The part faces ahead. It is mirrored round to the back, and blurs into one colour at each pole."""
    height = max(round(part.shape[1] / crop.width / 2), (part.shape[1] + 1) // 2)
    missing, top = 2 * height - part.shape[1], round(crop.top * height)
    band = np.pad(part[: height - top], ((0, 0), (missing // 2, missing - missing // 2), (0, 0)), "symmetric")

    def towards_pole(edge: Array, rows: int) -> Array:
        widths = np.linspace(0, 1, rows) ** 2 * (2 * height - 1) + 1
        blurred = [uniform_filter1d(edge.mean(0), round(width), axis=0, mode="wrap") for width in widths]
        return np.array(blurred).reshape(rows, 2 * height, 3).round().astype(np.uint8)

    return np.vstack(
        [towards_pole(band[:4], top)[::-1], band, towards_pole(band[-4:], height - top - len(band))]
    )


def _is_two_to_one(width: int, height: int) -> bool:
    return abs(width / height - 2) < 0.02


def _as_srgb(image: Image.Image, longest: int) -> UInt8[Array, "height width 3"]:
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip deep grey to black or white
        scale = 255 if image.mode == "F" else 1 / 257
        image = Image.fromarray(cv2.convertScaleAbs(np.asarray(image, np.float32).clip(0), None, scale))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    mode = "CMYK" if image.mode == "CMYK" else "RGB"
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    if (shrink := longest / max(image.size)) < 1:
        size = round(image.width * shrink), round(image.height * shrink)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels)
    with suppress(OSError, ImageCms.PyCMSError):  # a broken profile, or one for grey, is passed over
        own = profile and ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if own and "srgb" not in ImageCms.getProfileDescription(own).lower():
            image = (
                ImageCms.profileToProfile(image, own, ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return np.asarray(image.convert("RGB"))
