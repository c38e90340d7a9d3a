"""H.264 video that browsers play."""

import errno
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.formats.ffmpeg import header_of

_OPTIONS = "-crf 18 -preset superfast -movflags +faststart -colorspace smpte170m -threads 2"


@contextmanager
def mp4_writer(
    path: Path, width: int, height: int, fps: float
) -> Iterator[Callable[[UInt8[Array, "height width 3"]], None]]:
    """Frames are encoded in another process while the caller makes the next."""
    encoder = imageio_ffmpeg.write_frames(
        str(path.absolute()),
        (width, height),
        fps=fps,
        codec="libx264",
        quality=None,
        macro_block_size=2,
        output_params=_OPTIONS.split(),
    )
    with closing(encoder):
        encoder.send(None)
        yield lambda frame: encoder.send(np.ascontiguousarray(frame))
    # The encoder's exit status is not passed on, so a full disk would go unnoticed.
    try:
        header_of(path)
    except (OSError, RuntimeError) as error:
        raise OSError(errno.EIO, f"{path.name} came out incomplete, as it does on a full disk") from error
