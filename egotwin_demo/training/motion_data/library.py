"""Cleaned clips by label, and the single moves found in them that windows are spliced from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import find_peaks

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, follow_feet, plant_feet
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, PELVIS, WRISTS
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import label_of
from egotwin_demo.training.motion_data.cmu import Clip
from egotwin_demo.training.motion_data.measure import flights, rates, runs
from egotwin_demo.training.motion_data.tracks import HEIGHT, STEP_FORWARD, STEP_LEFT, TURN, Track

_Found = Iterator[tuple[str, Track]]


@dataclass
class Library:
    """Moves with a side are stored as their left version."""

    clips: dict[str, list[tuple[str, Track]]] = field(default_factory=lambda: defaultdict(list))
    moves: dict[str, list[Track]] = field(default_factory=lambda: defaultdict(list))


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
        for find in _FINDERS.get(label, ()):
            for name, move in find(track, motion):
                library.moves[name or label].append(move)
    return library


def _straight(track: Track) -> Track:
    track = track.copy()
    track[:, TURN] -= track[:, TURN].mean()
    return track


def _gaits(track: Track, motion: Motion) -> _Found:
    """Whole strides that end as they begin, so that they can repeat."""
    left, forward, turn = rates(track)
    steady = (np.abs(turn) < 22) & (track[:, HEIGHT] > 0.8)
    along = steady & (np.abs(left) < 0.1 + 0.2 * np.abs(forward))
    for name, mask, shortest in (
        ("walk", along & (forward > 0.5) & (forward < 1.9), 13),
        ("run", along & (forward > 2.1) & (forward < 4.2), 9),
        ("walk_back", along & (forward < -0.4), 13),
        ("sidestep", steady & (np.abs(left) > 0.25) & (np.abs(forward) < 0.25), 13),
    ):
        for run in runs(mask, shortest + 2):
            span = track[run][:64]
            mismatch = tracks.leg_distance(span[:-1, None], span[None, :-1])
            mismatch += tracks.leg_distance(span[1:, None], span[None, 1:])
            first, last = np.indices(mismatch.shape)
            mismatch = np.where(last - first >= shortest, mismatch - 0.004 * (last - first), np.inf)
            start, stop = np.unravel_index(mismatch.argmin(), mismatch.shape)
            if mismatch.min() > (0.75 if name == "run" else 0.3):
                continue
            cycle = _straight(span[start:stop])
            closing = np.outer(np.arange(len(cycle)) / len(cycle), span[stop] - span[start])
            cycle[:, :TURN] -= closing[:, :TURN]
            across = STEP_FORWARD if name == "sidestep" else STEP_LEFT
            cycle[:, across] -= cycle[:, across].mean()
            yield name, tracks.mirrored(cycle) if left[run].mean() < 0 else cycle


def _idles(track: Track, motion: Motion) -> _Found:
    speed = np.linalg.norm(np.gradient(motion.positions, axis=0), axis=-1).max(1)
    wrists = motion.positions[:, WRISTS, 1].max(1)
    calm = (speed < 0.02) & (wrists < 0.97) & (motion.positions[:, HEAD, 1] > 1.52)
    Rs_world_heading = rot.about("y", rot.heading(motion.Rs_world_joint[:, PELVIS]))
    feet = (motion.positions[:, ANKLES] - motion.pelvis[:, None]) @ Rs_world_heading
    square = np.abs(feet[..., ::2] - [[0.12, -0.03], [-0.12, -0.03]]).max((1, 2)) < 0.085
    for run in runs(calm & square & (track[:, tracks.CONTACTS].min(1) > 0.5), 16):
        yield "idle", _straight(track[run])


def _turns(track: Track, motion: Motion) -> _Found:
    left, forward, turn = rates(track)
    on_the_spot = (np.hypot(left, forward) < 0.35) & (motion.positions[:, HEAD, 1] > 1.48)
    for sign in (1, -1):
        for run in runs(on_the_spot & (sign * turn > 25), 12):
            if sign * np.degrees(track[run, TURN].sum()) > 80:
                yield "turn", track[run] if sign > 0 else tracks.mirrored(track[run])


def _jumps(track: Track, motion: Motion) -> _Found:
    for run in flights(track):
        span = track[max(run.start - 14, 0) : run.stop + 13]
        ends = span[[0, -1]]
        from_rest = np.abs(ends[:, [STEP_LEFT, STEP_FORWARD]]).max() < 0.04 and ends[:, HEIGHT].min() > 0.7
        left, forward, turn = span[:, tracks.STEPS].sum(0)
        if run.start > 8 and from_rest and abs(turn) < 0.5 and abs(left) < 0.35 and forward > -0.25:
            yield "jump_forward" if forward > 0.45 else "jump", _straight(span)


def _kicks(track: Track, motion: Motion) -> _Found:
    facing = rot.about("y", rot.heading(motion.Rs_world_joint[:, PELVIS]))[..., 2]
    ankles = motion.positions[:, ANKLES]
    ahead = ((ankles - motion.pelvis[:, None]) * facing[:, None]).sum(-1)
    for foot in range(2):
        for peak in find_peaks(ankles[:, foot, 1], height=0.42, distance=16)[0]:
            span = track[max(peak - 15, 0) : peak + 16]
            grounded = ankles[peak, 1 - foot, 1] < 0.2 and span[:, HEIGHT].min() > 0.62
            forwards = ahead[max(peak - 2, 0) : peak + 3, foot].max() > 0.45
            if len(span) > 26 and grounded and forwards and abs(span[:, TURN].sum()) < 1:
                yield "kick", _straight(tracks.mirrored(span) if foot else span)


def _sits(track: Track, motion: Motion) -> _Found:
    """Sitting down, also from getting up played backwards."""
    for either in (track, tracks.backwards(track)):
        height = either[:, HEIGHT]
        for middle in np.flatnonzero((height[:-1] >= 0.75) & (height[1:] < 0.75)):
            span = either[max(middle - 13, 0) : middle + 18]
            seated = 0.4 < span[-1, HEIGHT] < 0.68 and abs(span[:, TURN].sum()) < 0.6
            if len(span) > 26 and span[0, HEIGHT] > 0.84 and seated:
                yield "sit", _straight(span)


def _dips(track: Track, motion: Motion) -> _Found:
    head = motion.positions[:, HEAD, 1]
    for run in runs(head < 1.46, 10):
        inside = run.start >= 6 and run.stop + 6 <= len(track)
        if inside and run.stop - run.start < 52 and head[run].min() < 1.25:
            yield "", _straight(track[run.start - 6 : run.stop + 6])


_FINDERS = {
    "walk": (_gaits, _idles, _turns),
    "run": (_gaits,),
    "stand": (_idles,),
    "jump": (_jumps,),
    "kick": (_kicks,),
    "mixed": (_idles,),
    "search": (_idles,),
    "sit": (_sits, _idles),
    "pick_up": (_dips,),
    "bow": (_dips,),
}
