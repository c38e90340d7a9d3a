"""What each kind of recording is read into."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.scene.camera import Lens

CLIP_PIXELS = 480


class Recording(NamedTuple):
    """`captions` has the pose at which each starts, and `frames` gives a clip's 41 from such a pose."""

    motion: Motion
    captions: list[tuple[int, str]]
    frames: Callable[[int], list[UInt8[Array, "480 480 3"]]]
    lens: Lens
    T_head_camera: Float[Array, "4 4"]


class Source(NamedTuple):
    name: str
    person: str
    place: str
    read: Callable[[], Recording]


def timed_rows(path: Path) -> Iterator[tuple[float, float, dict[str, str]]]:
    """A table's rows with their start_time and end_time. One that ends before it starts is passed over."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for written in csv.DictReader(file, restval=""):
                row = {key.strip().lower(): " ".join(value.split()) for key, value in written.items() if key}
                start, end = float(row["start_time"]), float(row["end_time"])
                if abs(start) < 1e9 and start < end < 1e9:
                    yield start, end, row
    except (ValueError, KeyError, csv.Error) as error:
        raise Refusal(
            f"{path.name} must be UTF-8 with commas, and have start_time and end_time in seconds."
        ) from error
