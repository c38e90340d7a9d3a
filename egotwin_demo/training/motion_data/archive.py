"""Captured clips with their descriptions, and the cache's file of them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion

_STEPS_PER_RADIAN, _STEPS_PER_METRE = 400, 1000


@dataclass(frozen=True)
class Clip:
    name: str
    description: str
    held_out: bool
    motion: Motion


def save_clips(clips: list[Clip], path: Path) -> None:
    """Frame-to-frame differences of 0.14° and 1 mm steps, which deflate to about 20 MB."""
    pelvis = np.concatenate([clip.motion.pelvis for clip in clips]) * _STEPS_PER_METRE
    rotvecs = np.concatenate([rot.to_rotvec(clip.motion.Rs_parent_joint) for clip in clips])
    steps = np.concatenate([pelvis, rotvecs.reshape(len(pelvis), -1) * _STEPS_PER_RADIAN], axis=1)
    changes = np.diff(steps.round().astype(np.int16), axis=0, prepend=np.int16(0))
    index = [(clip.name, clip.description, clip.held_out, len(clip.motion)) for clip in clips]
    np.savez_compressed(path, changes=np.ascontiguousarray(changes.T), index=json.dumps(index))


def load_clips(path: Path) -> list[Clip]:
    with np.load(path) as stored:
        steps = np.cumsum(stored["changes"], axis=1, dtype=np.int16).T
        index = json.loads(stored["index"].item())
    clips = []
    for (name, description, held_out, _), own in zip(
        index, np.split(steps, np.cumsum([entry[3] for entry in index])[:-1]), strict=True
    ):
        local = rot.from_rotvec(own[:, 3:].reshape(len(own), -1, 3) / _STEPS_PER_RADIAN)
        clips.append(Clip(name, description, held_out, Motion(own[:, :3] / _STEPS_PER_METRE, local)))
    return clips
