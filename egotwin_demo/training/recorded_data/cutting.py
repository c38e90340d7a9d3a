"""Cuts recordings into the cache: a shard of windows for each, and an MP4 for each window."""

import hashlib
import json
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts, floor_gaps
from egotwin_demo.body.head_centric import from_features, to_features
from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES
from egotwin_demo.errors import Refusal
from egotwin_demo.formats.footage import Footage
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS, WINDOW_FRAMES
from egotwin_demo.training.recorded_data.recording import CLIP_PIXELS, Source
from egotwin_demo.training.recorded_data.split import HeldOut, choose_held_out
from egotwin_demo.training.shards import (
    captions_of,
    in_workers,
    read_shard,
    shard_path,
    shard_paths,
    stacked,
    write_shard,
)
from egotwin_demo.training.world_data.clips import TRIAL_PIXELS


def _video_path(shard: Path, row: int) -> Path:
    return shard.parents[1] / "videos" / shard.stem / f"{row:05}.mp4"


def clip_frames(shard: Path, row: int, size: int) -> UInt8[Array, "41 size size 3"]:
    try:
        return np.array(
            list(islice(Footage.at(_video_path(shard, row)).squares(size, VIDEO_FPS), WINDOW_FRAMES))
        )
    except (OSError, RuntimeError) as error:
        raise Refusal(
            f"{_video_path(shard, row)} is missing or damaged; delete {shard} and run `egotwin data` again."
        ) from error


def _shard_of(source: Source, cache: Path) -> Path:
    return (
        cache
        / "windows"
        / f"{hashlib.sha256(source.name.encode(errors='replace')).hexdigest()[:16]}.safetensors"
    )


def _cut(source: Source, shard: Path) -> None:
    recording = source.read()
    rows: list[dict[str, Array]] = []
    captions, starts = [], [-MOTION_FPS]
    for first, caption in recording.captions:
        motion = recording.motion[first : first + WINDOW_POSES]
        # Two narrations of one moment would give the same clip twice.
        if first < 0 or len(motion) < WINDOW_POSES or np.abs(np.subtract(starts, first)).min() < MOTION_FPS:
            continue
        if len(frames := recording.frames(first)) < WINDOW_FRAMES:
            continue
        video = _video_path(shard, len(rows))
        video.parent.mkdir(parents=True, exist_ok=True)
        with mp4_writer(video, CLIP_PIXELS, CLIP_PIXELS, VIDEO_FPS) as write:
            for frame in frames:
                write(frame)
        motion = motion.shifted(np.array([[0, -floor_gaps(motion).min(), 0]]))  # it may be upstairs
        rows.append(
            {
                "features": to_features(motion, detect_contacts(motion)).astype(np.float16),
                "poses": np.array(WINDOW_POSES),
                "blocked": np.array(False),
                "carried": np.array(len(rows) % 3 == 2),
                "T_head_camera": recording.T_head_camera,
                "lens_tangent": np.array(recording.lens.central_square.tan_x),
            }
        )
        captions.append([caption])
        starts.append(first)
    if not rows:
        raise Refusal("It has no 5 s with video, motion and text together.")
    write_shard(shard, (stacked(rows), captions))


def _cut_or_skip(cache: Path, held_out: HeldOut, source: Source) -> None:
    shard = _shard_of(source, cache / "held_out" if held_out.side(source) else cache)
    try:
        if not shard.exists():
            _cut(source, shard)
    except Refusal as refusal:
        print(f"{source.name} was left out. {refusal}", file=sys.stderr, flush=True)


def _write_trials(held_out: Path, count: int) -> None:
    """Evenly spread over the held-out windows."""
    rows = [
        (path, row) for path in shard_paths(held_out / "windows") for row in range(len(captions_of(path)))
    ]
    trials, spoken = [], []
    for window in np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int):
        (path, row), (arrays, captions) = rows[window], read_shard(rows[window][0])
        filmed = from_features(arrays["features"][row].astype(float))[0][::POSES_PER_FRAME]
        trials.append(
            {
                "video": clip_frames(path, row, TRIAL_PIXELS),
                "window": np.array(window),
                "Ts_world_camera": filmed.Ts_world_head @ arrays["T_head_camera"][row],
                "lens_tangent": arrays["lens_tangent"][row],
            }
        )
        spoken.append(captions[row])
    write_shard(shard_path(held_out / "trials", 0), (stacked(trials), spoken))


def cut_recordings(sources: list[Source], cache: Path, seed: int, trials: int, workers: int) -> Iterator[str]:
    """Yields what was made. The split is kept in the cache, so recordings can be added later."""
    split = cache / "split.json"
    if not split.exists():
        if (cache / "windows").exists():
            raise Refusal(f"{cache} holds generated data; give recordings a --cache of their own.")
        cache.mkdir(parents=True, exist_ok=True)
        split.write_text(json.dumps(choose_held_out(sources, seed)._asdict(), indent=1), "utf-8")
    held_out = HeldOut(**json.loads(split.read_bytes()))
    usable = [source for source in sources if held_out.side(source) is not None]
    in_workers(partial(_cut_or_skip, cache, held_out), usable, workers, "recordings")
    made = {
        side: sum(len(captions_of(path)) for path in (folder / "windows").glob("*.safetensors"))
        for side, folder in (("train", cache), ("held out", cache / "held_out"))
    }
    if not made["train"]:
        raise Refusal("No recording gave a clip to train on.")
    if made["held out"] and trials:
        _write_trials(cache / "held_out", trials)
    yield f"{made['train']} clips to train on and {made['held out']} held out are in {cache}."
    if tied := len(sources) - len(usable):
        yield f"{tied} recordings were left out, since they share a person or a place with both sides."
