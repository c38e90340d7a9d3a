"""One shard of motion windows."""

from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from egotwin_demo.body.head_centric import to_features
from egotwin_demo.errors import Refusal
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.library import Library, build_library
from egotwin_demo.training.motion_data.windows import Window, draw_manipulation_windows, draw_window
from egotwin_demo.training.shards import Shard

WINDOWS_PER_SHARD = 500
MANIPULATION_SHARE = 0.32
SPLICED_SHARE = 0.78  # of the rest


@cache
def _library(mocap: Path, held_out: bool) -> Library:
    return build_library(clip for clip in load_clips(mocap) if clip.held_out == held_out)


def window_shard(mocap: Path, held_out: bool, seed: int, number: int) -> Shard:
    """Held-out windows are all captured, never spliced."""
    rng = Random(f"windows {seed} {number}")
    library = _library(mocap, held_out)
    try:
        windows: list[Window] = []
        while not held_out and len(windows) < int(MANIPULATION_SHARE * WINDOWS_PER_SHARD):
            windows += draw_manipulation_windows(library, rng)
        while len(windows) < WINDOWS_PER_SHARD:
            windows.append(draw_window(library, rng, 0 if held_out else SPLICED_SHARE))
    except IndexError as error:
        raise Refusal("The motion capture holds too few kinds of move to make windows from.") from error
    rng.shuffle(windows)
    arrays = {
        "features": np.array([to_features(w.motion, w.contacts) for w in windows], np.float16),
        "poses": np.array([window.poses for window in windows]),
        "blocked": np.array([window.blocked for window in windows]),
        "carried": np.array([window.carried for window in windows]),
        "constrained": np.array([window.constrained for window in windows]),
    }
    return arrays, [window.captions for window in windows]
