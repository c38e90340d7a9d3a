"""Several videos as one, so that they play in step."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain, repeat
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np

from egotwin_demo.arrays import Array
from egotwin_demo.formats.ffmpeg import header_of, letterbox
from egotwin_demo.formats.mp4 import mp4_writer

_WIDTH, _HEIGHT = 720, 360


def _tiles(video: Path, label: str, fps: float) -> Iterator[Array]:
    fitted = f"fps={fps},{letterbox(_WIDTH, _HEIGHT)}"
    with closing(imageio_ffmpeg.read_frames(str(video.absolute()), output_params=["-vf", fitted])) as reader:
        next(reader)
        for frame in reader:
            tile = np.frombuffer(frame, np.uint8).reshape(_HEIGHT, _WIDTH, 3).copy()
            width = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)[0][0]
            tile[:34, : width + 20] = 30
            yield cv2.putText(
                tile, label, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA
            )


def write_contact_video(
    videos: Sequence[Path], labels: Sequence[str], path: Path, on_frame: Callable[[], None]
) -> None:
    """Two go one above the other, and more go two abreast. One that ends early holds its last frame."""
    fps, columns = max(header_of(video)["fps"] for video in videos), 1 + (len(videos) > 2)
    streams = [
        chain(_tiles(video, label, fps), repeat(None)) for video, label in zip(videos, labels, strict=True)
    ]
    sheet = np.zeros((-(-len(videos) // columns), _HEIGHT, columns, _WIDTH, 3), np.uint8)
    with mp4_writer(path, columns * _WIDTH, len(sheet) * _HEIGHT, fps) as write:
        for tiles in zip(*streams, strict=False):
            if all(tile is None for tile in tiles):
                break
            for index, tile in enumerate(tiles):
                if tile is not None:
                    sheet[index // columns, :, index % columns] = tile
            write(sheet.reshape(len(sheet) * _HEIGHT, -1, 3))
            on_frame()
