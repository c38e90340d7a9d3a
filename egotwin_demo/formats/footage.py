"""Reads a video as phones save it: rotated, HEVC, of any size, at a variable rate."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.ffmpeg import ONLY_VIDEO_FILES, header_of, letterbox, stream_description, transcode
from egotwin_demo.formats.photo import MAX_ASPECT, MIN_SIDE

MAX_FOOTAGE_SECONDS = 180
MAX_FRAME_MEGAPIXELS = 40  # 8K has 33
_GROUP_FRAMES = 2 * MOTION_FPS
_UNREADABLE = "{} could not be read as a video; use a complete MP4, MOV, MKV, WebM or AVI."
# HDR's reference white is 203 nits (BT.2408), and only what is near or above it is compressed.
_TO_SDR = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.7:desat=0:peak=5,"
    "zscale=t=bt709:m=bt709:r=tv"
)
_Frame = UInt8[Array, "height width 3"]

logging.getLogger("imageio_ffmpeg").setLevel(logging.ERROR)  # it warns whenever a filter resizes


@dataclass(frozen=True)
class Footage:
    """A working copy: upright, of limited size, at a constant 16 fps, with no tags."""

    path: Path
    width: int
    height: int
    seconds: float

    @classmethod
    def at(cls, path: Path) -> "Footage":
        header = header_of(path)
        width, height = header["size"]
        return cls(path.absolute(), width, height, header["duration"])

    def frames(self, filters: str = "null", first: int = 0) -> Iterator[_Frame]:
        seek = ["-ss", str(first / MOTION_FPS), *ONLY_VIDEO_FILES.split()]
        with closing(
            imageio_ffmpeg.read_frames(str(self.path), input_params=seek, output_params=["-vf", filters])
        ) as reader:
            width, height = next(reader)["size"]
            yield from (np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader)

    def backwards(self, before: int) -> Iterator[tuple[int, _Frame]]:
        """With their numbers. Only two seconds are in memory at a time."""
        for end in range(before, 0, -_GROUP_FRAMES):
            first = max(end - _GROUP_FRAMES, 0)
            yield from reversed(list(enumerate(islice(self.frames(first=first), end - first), first)))

    def letterboxed(self, size: int, first: int) -> Iterator[_Frame]:
        return self.frames(letterbox(size, size), first)

    def squares(self, size: int, fps: int, first: int = 0) -> Iterator[_Frame]:
        """The central square. Above 16 a second, frames repeat."""
        side = min(self.width, self.height)
        return self.frames(
            f"tpad=stop=1:stop_mode=clone,fps={fps}:round=up,crop={side}:{side},scale={size}:{size}:flags=area",
            first,
        )


def _refuse_past_limits(name: str, footage: Footage, seconds: float | None) -> None:
    if footage.width * footage.height > MAX_FRAME_MEGAPIXELS * 10**6:
        raise Refusal(f"{name} has frames larger than the limit of {MAX_FRAME_MEGAPIXELS} megapixels.")
    if min(footage.seconds, seconds or math.inf) > MAX_FOOTAGE_SECONDS + 0.5:
        raise Refusal(
            f"{name} is longer than the limit of {MAX_FOOTAGE_SECONDS} s; cut it, or set fewer seconds."
        )


def check_footage(video: Path, seconds: float | None) -> None:
    """From its header, before minutes go into decoding it."""
    if not os.path.isfile(video):  # noqa: PTH113 (Path.is_file raises on long names)
        raise Refusal(f"There is no video at {video}.")
    try:
        _refuse_past_limits(video.name, Footage.at(video), seconds)
    except (OSError, RuntimeError) as error:
        raise Refusal(_UNREADABLE.format(video.name)) from error


def _is_hdr(video: Path) -> bool:
    """HLG, as phones record, or PQ."""
    stream = stream_description(video)
    return any(curve in stream for curve in ("arib-std-b67", "smpte2084"))


def import_footage(
    video: Path,
    copy: Path,
    seconds: float | None,
    short_side: int = 480,
    on_wait: Callable[[], None] = lambda: None,
    start_s: float = 0,
) -> Footage:
    """Decodes the user's file once, from `start_s` on. With `seconds`, only that much of it."""
    check_footage(video, seconds)
    shrink = f"min(1,{short_side}/min(iw*sar,ih))"
    size = f"scale='2*round(iw*sar*{shrink}/2)':'2*round(ih*{shrink}/2)':flags=area,setsar=1"
    size += f",{_TO_SDR}" * _is_hdr(video)
    frames = round(MOTION_FPS * min(seconds or math.inf, MAX_FOOTAGE_SECONDS + 1)) + 1
    options = (
        f"-map 0:v:0 -map_metadata -1 -map_chapters -1 -vf setpts=PTS-STARTPTS,fps={MOTION_FPS},{size} "
        f"-frames:v {frames} -c:v libx264 -crf 14 -preset superfast -pix_fmt yuv420p -g {_GROUP_FRAMES}"
    ).split()
    copy.parent.mkdir(exist_ok=True)
    try:
        done = transcode(video, copy, options, on_wait, start_s)
        if "No space left" in done.stderr:
            raise Refusal(f"There is no room on the disk for a working copy of {video.name}.")
        if done.returncode:
            raise OSError(done.stderr)
        footage = Footage.at(copy)
    except (OSError, RuntimeError) as error:
        raise Refusal(_UNREADABLE.format(video.name)) from error
    if "partial file" in done.stderr or "ended prematurely" in done.stderr:
        raise Refusal(f"{video.name} is cut short; copy it again.")
    width, height = footage.width, footage.height
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_ASPECT * min(width, height):
        raise Refusal(
            f"{video.name} needs at least {MIN_SIDE} pixels a side, and sides within {MAX_ASPECT} to 1."
        )
    _refuse_past_limits(video.name, footage, None)  # some files do not state their length
    if footage.seconds < 0.9:
        raise Refusal(f"{video.name} is shorter than a second.")
    return footage
