"""Photos and videos with the traits that phones give them, built here from a known picture."""

import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from egotwin_demo.formats.footage import import_footage
from egotwin_demo.formats.photo import read_photo

TAG = ExifTags.Base


@pytest.mark.parametrize("curve", ["arib-std-b67", "smpte2084"])
def test_hdr_video_keeps_its_colours(tmp_path, curve):
    colour = (170, 90, 60)
    Image.new("RGB", (64, 64), colour).save(tmp_path / "a.png")
    to_hdr = f"zscale=tin=bt709:pin=bt709:t={curve}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-loop", "1", "-i", "a.png", "-t", "1.5"]
    subprocess.run([*command, "-vf", to_hdr, "-c:v", "ffv1", "hdr.mkv"], cwd=tmp_path, check=True)
    frame = next(import_footage(tmp_path / "hdr.mkv", tmp_path / "copy.mp4", None).frames())
    assert_allclose(frame[32, 32], colour, atol=6)


@pytest.mark.parametrize(
    ("size", "tags", "make", "degrees"),
    [
        ((400, 300), {}, "", 67.3),
        ((200, 150), {}, "", 67.3),
        ((300, 400), {}, "", 53.1),
        ((300, 300), {}, "", 53.1),
        ((108, 108), {}, "", 53.1),
        ((400, 225), {}, "", 67.3),
        ((225, 300), {}, "", 41.1),
        ((400, 300), {TAG.DigitalZoomRatio: 2.0}, "", 36.8),
        ((400, 300), {TAG.DigitalZoomRatio: 2.0, TAG.FocalLengthIn35mmFilm: 52}, "", 36.8),
        ((400, 300), {TAG.DigitalZoomRatio: 1.9}, "Apple", 67.3),
    ],
)
def test_the_lens_follows_a_crop_or_a_zoom_and_not_a_resize_or_a_turn(tmp_path, size, tags, make, degrees):
    exif, shot = (
        Image.Exif(),
        {TAG.FocalLengthIn35mmFilm: 26, TAG.ExifImageWidth: 400, TAG.ExifImageHeight: 300},
    )
    exif[TAG.Make] = make
    exif.get_ifd(ExifTags.IFD.Exif).update(shot | tags)
    Image.new("RGB", size).save(tmp_path / "a.jpg", exif=exif)
    read_photo(tmp_path / "a.jpg").save_png(tmp_path / "kept.png")
    assert read_photo(tmp_path / "kept.png").fov_degrees == pytest.approx(degrees, abs=0.1)


@pytest.mark.parametrize(("width", "height", "top"), [(720, 240, 60), (720, 130, 100), (400, 200, 80)])
def test_part_of_a_photo_sphere_is_put_in_its_place(tmp_path, width, height, top):
    part = np.random.default_rng(0).integers(0, 255, (height, width, 3), np.uint8)
    sizes = {"FullPanoWidth": 720, "CroppedAreaImageWidth": width, "CroppedAreaImageHeight": height}
    xmp = '<x GPano:ProjectionType="equirectangular">' + "".join(
        f"<GPano:{name}Pixels>{2 * value}</GPano:{name}Pixels>"
        for name, value in (sizes | {"CroppedAreaTop": top}).items()
    )
    Image.fromarray(part).save(tmp_path / "a.webp", xmp=xmp.encode(), lossless=True)
    read_photo(tmp_path / "a.webp").save_png(tmp_path / "kept.png")
    sphere = read_photo(tmp_path / "kept.png")
    assert sphere.is_panorama and sphere.pixels.shape == (360, 720, 3)
    assert (sphere.pixels[top : top + height, 360 - width // 2 : 360 + width // 2] == part).all()
