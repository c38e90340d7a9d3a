"""H.264 video that browsers play."""

import errno
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import imageio_ffmpeg
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.formats.ffmpeg import header_of

# As sharp as the preset superfast at the same size, in half its time.
_OPTIONS = (
    "-preset ultrafast -crf 19 -x264-params deblock=0,0:8x8dct=1:subme=1 -threads 1 "
    "-movflags +faststart -colorspace smpte170m"
)


@contextmanager
def mp4_writer(
    path: Path, width: int, height: int, fps: float
) -> Iterator[Callable[[UInt8[Array, "height width 3"]], None]]:
    """Frames are encoded in another process while the caller makes the next."""
    encoder = imageio_ffmpeg.write_frames(
        str(path.absolute()),
        (width, height),
        pix_fmt_in="yuv420p",
        fps=fps,
        codec="libx264",
        quality=None,
        macro_block_size=2,
        output_params=_OPTIONS.split(),
    )
    with closing(encoder):
        encoder.send(None)
        yield lambda frame: encoder.send(cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420))
    # The encoder's exit status is not passed on, so a full disk would go unnoticed.
    try:
        header_of(path)
    except (OSError, RuntimeError) as error:
        raise OSError(errno.EIO, f"{path.name} came out incomplete, as it does on a full disk") from error
