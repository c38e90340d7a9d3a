"""Runs the ffmpeg that imageio-ffmpeg ships."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import imageio_ffmpeg

# A playlist could make ffmpeg read other files or the network.
ONLY_VIDEO_FILES = "-protocol_whitelist file -format_whitelist mov,matroska,avi,mpegts,asf,flv,ogg,gif"


def transcode(
    source: Path,
    target: Path,
    options: list[str],
    on_wait: Callable[[], None] = lambda: None,
    start_s: float = 0,
) -> subprocess.CompletedProcess[str]:
    """An exception from `on_wait`, which is called five times a second, stops ffmpeg."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-v", "error", *ONLY_VIDEO_FILES.split()]
    command += ["-ss", f"{start_s:f}"] if start_s else []
    command += ["-i", f"file:{source.absolute()}", *options, f"file:{target.absolute()}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as ffmpeg:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    complaints = ffmpeg.communicate(timeout=0.2)[1]
                    return subprocess.CompletedProcess(command, ffmpeg.returncode, None, complaints)
                on_wait()
        finally:
            ffmpeg.kill()


def header_of(video: Path) -> dict[str, Any]:
    """With the keys `size`, `fps` and `duration`."""
    with closing(
        imageio_ffmpeg.read_frames(str(video.absolute()), input_params=ONLY_VIDEO_FILES.split())
    ) as reader:
        return next(reader)


def stream_description(video: Path) -> str:
    """ffmpeg's line about the first video stream, which names its pixel format and its colours."""
    done = transcode(
        video, Path(os.devnull), ["-v", "info", "-map", "0:v:0", "-c", "copy", "-t", "0", "-f", "null"]
    )
    return next(iter(re.findall(r"Stream #0:.*Video: .*", done.stderr)), "")


def decoded_frame_count(video: Path) -> int:
    """Decodes the whole video. Raises `OSError` if any of it is damaged."""
    done = transcode(video, Path(os.devnull), ["-xerror", "-progress", "pipe:2", "-an", "-f", "null"])
    counts = re.findall(r"^frame=(\d+)$", done.stderr, re.MULTILINE)
    if done.returncode or not counts:
        raise OSError(f"{video.name} could not be decoded")
    return int(counts[-1])


def letterbox(width: int, height: int) -> str:
    """The filters that fit a whole picture into this size."""
    fitted = f"scale={width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2:flags=area"
    return f"{fitted},pad={width}:{height}:-1:-1"


def write_gif(video: Path, path: Path) -> None:
    """With a palette for each frame: one for all would keep every frame in memory until the last."""
    palettes = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
    if transcode(video, path, ["-vf", palettes, "-f", "gif"]).returncode:
        raise OSError(f"{video.name} could not be made into a GIF")
