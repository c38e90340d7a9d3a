"""H.264 video that browsers play."""

import errno
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import imageio_ffmpeg
from jaxtyping import UInt8

from egotwin_demo.arrays import Array

# Within 1 dB of the preset superfast at about its size, in half its time.
_H264 = (
    "-c:v libx264 -preset ultrafast -crf 19 -x264-params deblock=0,0:8x8dct=1:subme=1 -threads 1 "
    "-movflags +faststart -f mp4"
)


@contextmanager
def mp4_writer(
    path: Path, width: int, height: int, fps: float, halves: Sequence[Path | None] = ()
) -> Iterator[Callable[[UInt8[Array, "height width 3"]], None]]:
    """Frames are encoded in another process while the caller makes the next.

    It also writes the left and the right half to the `halves` that are given.
    """
    source = (
        f"-f rawvideo -pix_fmt yuv420p -colorspace smpte170m -s {width}x{height} -framerate {fps} -i pipe:"
    )
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "quiet", "-xerror", *source.split()]
    crops = {half: f"crop=iw/2:ih:{side}*iw/2:0" for side, half in enumerate(halves) if half}
    for file, crop in ({path: "null"} | crops).items():
        command += ["-vf", crop, *_H264.split(), f"file:{file.absolute()}"]
    stopped = OSError(
        errno.EIO, f"the encoder stopped before {path.name} was whole, as it does on a full disk"
    )
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:

            def write(frame: UInt8[Array, "height width 3"]) -> None:
                assert encoder.stdin is not None
                encoder.stdin.write(cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).data)

            yield write
    except BrokenPipeError as error:
        raise stopped from error
    if encoder.returncode:
        raise stopped
