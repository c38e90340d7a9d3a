"""Cleaned clips by label, and the single moves found in them that windows are spliced from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

import numpy as np

from egotwin_demo.body.contacts import detect_contacts, follow_feet, plant_feet
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.archive import Clip
from egotwin_demo.training.motion_data.captions import label_of
from egotwin_demo.training.motion_data.moves import find_moves
from egotwin_demo.training.motion_data.tracks import Track


@dataclass
class Library:
    """Moves with a side are stored as their left version."""

    clips: dict[str, list[tuple[str, Track]]] = field(default_factory=lambda: defaultdict(list))
    moves: dict[str, list[Track]] = field(default_factory=lambda: defaultdict(list))

    def piece(self, label: str, poses: int, rng: Random, tries: int) -> tuple[str, Track]:
        """The liveliest of a few stretches, since clips open and close with standing about."""

        def stretch() -> tuple[str, Track]:
            own = self.clips[label]
            description, track = rng.choices(own, [len(track) for _, track in own])[0]
            start = rng.randint(0, max(len(track) - poses, 0))
            return description, track[start : start + poses]

        def liveliness(found: tuple[str, Track]) -> float:
            return float(
                np.abs(found[1][:, : tracks.STEP_LEFT] - tracks.preset("stand")[:, : tracks.STEP_LEFT]).sum()
            )

        return max((stretch() for _ in range(tries)), key=liveliness)


def build_library(clips: Iterable[Clip]) -> Library:
    library = Library()
    for clip in clips:
        label = label_of(clip.description)
        if label == "skip":
            continue
        contacts = detect_contacts(clip.motion)
        motion = plant_feet(follow_feet(clip.motion, contacts), contacts)
        track = tracks.to_track(motion, contacts)
        library.clips[label].append((clip.description, track))
        for name, move in find_moves(label, track, motion):
            library.moves[name].append(move)
    return library
