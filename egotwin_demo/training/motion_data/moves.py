"""Finds single moves in a clip: a stride, a turn, a jump, a way down to the floor."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Bool
from scipy.signal import find_peaks

from egotwin_demo.arrays import Array, runs
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, LEGS, PELVIS, WRISTS
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.measure import flights, rates
from egotwin_demo.training.motion_data.tracks import HEIGHT, STEP_FORWARD, STEP_LEFT, TURN, Track

STYLED_WALKS: tuple[str, ...] = (
    "sneak",
    "tiptoe",
    "limp",
    "march",
    "zombie",
    "robot",
    "drunk",
    "sad_walk",
    "happy_walk",
)
STYLED_WALKS += ("old_walk", "angry_walk", "strut", "crouch_walk", "carry", "balance")
_Found = Iterator[tuple[str, Track]]


def _straight(track: Track) -> Track:
    track = track.copy()
    track[:, TURN] -= track[:, TURN].mean()
    return track


def _cycle(span: Track, shortest: int, tolerance: float, across: int = STEP_LEFT) -> Track | None:
    """Whole strides that end as they begin, so that they can repeat."""
    mismatch = tracks.leg_distance(span[:-1, None], span[None, :-1])
    mismatch += tracks.leg_distance(span[1:, None], span[None, 1:])
    first, last = np.indices(mismatch.shape)
    mismatch = np.where(last - first >= shortest, mismatch - 0.004 * (last - first), np.inf)
    if mismatch.min() > tolerance:
        return None
    start, stop = np.unravel_index(mismatch.argmin(), mismatch.shape)
    cycle = _straight(span[start:stop])
    cycle[:, :TURN] -= np.outer(np.arange(len(cycle)) / len(cycle), span[stop] - span[start])[:, :TURN]
    cycle[:, across] -= cycle[:, across].mean()
    return cycle


def _gaits(track: Track, motion: Motion) -> _Found:
    left, forward, turn = rates(track)
    steady = (np.abs(turn) < 22) & (track[:, HEIGHT] > 0.8)
    along = steady & (np.abs(left) < 0.1 + 0.2 * np.abs(forward))
    for name, mask, shortest in (
        ("walk", along & (forward > 0.5) & (forward < 1.9), 13),
        ("run", along & (forward > 2.1) & (forward < 4.8), 9),
        ("walk_back", along & (forward < -0.4), 13),
        ("sidestep", steady & (np.abs(left) > 0.25) & (np.abs(forward) < 0.25), 13),
    ):
        across = STEP_FORWARD if name == "sidestep" else STEP_LEFT
        for run in runs(mask, shortest + 2):
            cycle = _cycle(track[run][:64], shortest, 0.75 if name == "run" else 0.3, across)
            if cycle is not None:
                yield name, tracks.mirrored(cycle) if left[run].mean() < 0 else cycle


def _styled_gait(track: Track, motion: Motion) -> _Found:
    left, forward, turn = rates(track)
    for run in runs((np.abs(turn) < 30) & (forward > 0.25) & (np.abs(left) < 0.15 + 0.3 * forward), 22):
        if (cycle := _cycle(track[run][:64], 15, 0.4)) is not None:
            yield "", cycle


def _crawls(track: Track, motion: Motion) -> _Found:
    on_all_fours = (motion.positions[:, HEAD, 1] < 0.9) & (motion.positions[:, WRISTS, 1].min(1) < 0.25)
    for run in runs(on_all_fours, 30):
        if (cycle := _cycle(track[run], 16, 0.8)) is not None:
            yield "crawling", cycle
    yield from (("crawl", move) for move in _descents(track, motion, on_all_fours))


def _jumping_jacks(track: Track, motion: Motion) -> _Found:
    hands = motion.positions[:, WRISTS, 1].min(1)
    stance = np.linalg.norm(np.diff(motion.positions[:, ANKLES], axis=1)[:, 0], axis=-1)
    for start, stop in pairwise(find_peaks(-hands, prominence=0.4)[0]):
        if 12 < stop - start < 26 and hands[start:stop].max() > 1.55 and np.ptp(stance[start:stop]) > 0.3:
            cycle = track[start:stop].copy()
            cycle[:, tracks.STEPS] -= cycle[:, tracks.STEPS].mean(0)
            yield "jumping_jacks", cycle


def _strikes(track: Track, motion: Motion) -> _Found:
    """Punches and throws, turned so that they go straight ahead."""
    wrists = motion.positions[:, WRISTS] - motion.pelvis[:, None]
    velocity = np.gradient(wrists, axis=0) * MOTION_FPS
    outwards = (velocity * rot.unit(wrists * [1, 0, 1])).sum(-1) * (wrists[..., 1] > 0.15)
    heading = rot.heading(motion.Rs_world_joint[:, PELVIS])
    for hand in range(2):
        for peak in find_peaks(outwards[:, hand], height=1.5, distance=14)[0]:
            span = track[max(peak - 16, 0) : peak + 15]
            end = peak + np.linalg.norm(wrists[peak : peak + 4, hand, ::2], axis=1).argmax()
            aim = rot.about("y", -heading[peak]) @ wrists[end, hand]
            settled = span[:, HEIGHT].min() > 0.68 and abs(span[:, TURN].sum()) < 2
            if len(span) > 28 and settled and aim[2] > 0.2 and np.hypot(aim[0], aim[2]) > 0.45:
                move = _straight(tracks.turned(span, -0.7 * np.arctan2(aim[0], aim[2])))
                yield "", tracks.mirrored(move) if hand else move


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


def _descents(track: Track, motion: Motion, arrived: Bool[Array, " frames"]) -> Iterator[Track]:
    """From standing to where `arrived` holds, also from getting up played backwards."""
    upright = motion.positions[:, HEAD, 1] > 1.47
    for either, order in ((track, 1), (tracks.backwards(track), -1)):
        for run in runs(arrived[::order], 4):
            before = np.flatnonzero(upright[::order][: run.start])
            if (
                len(before)
                and run.start - before[-1] < 70
                and not arrived[::order][before[-1] : run.start].any()
            ):
                yield either[max(before[-1] - 7, 0) : min(run.start + 7, run.stop)]


def _low_postures(track: Track, motion: Motion) -> _Found:
    head, hips = motion.positions[:, HEAD, 1], track[:, HEIGHT]
    knees = motion.positions[:, [leg[1] for leg in LEGS.values()], 1].min(1)
    over_feet = np.linalg.norm((motion.positions[:, ANKLES] - motion.pelvis[:, None])[..., ::2], axis=-1).max(
        1
    )
    for name, arrived in (
        ("lie", (head < 0.28) & (hips < 0.25)),
        ("sit_floor", (hips < 0.19) & (head > 0.6)),
        ("kneel", (knees < 0.12) & (head > 0.85) & (hips > 0.3)),
        ("crouch", (hips < 0.52) & (knees > 0.25) & (head > 0.8) & (over_feet < 0.36)),
    ):
        for move in _descents(track, motion, arrived):
            if name == "kneel":  # the one captured kneel has a hand on someone's shoulder
                move = move.copy()
                move[:, tracks.ARM_COLUMNS] = tracks.preset("sit")[:, tracks.ARM_COLUMNS]
            if name != "crouch" or len(move) < 34:
                yield name, _straight(move)


def _hand_to_face(track: Track, motion: Motion) -> _Found:
    mouth = motion.positions[:, HEAD] + motion.Rs_world_joint[:, HEAD] @ [0, -0.04, 0.14]
    for hand, wrist in enumerate(WRISTS):
        for run in runs(np.linalg.norm(motion.positions[:, wrist] - mouth, axis=1) < 0.22, 10):
            if run.start > 14 and run.stop - run.start < 56:
                span = track[run.start - 14 : run.stop + 14]
                yield "", tracks.mirrored(span) if hand else span


_FINDERS = {
    **dict.fromkeys(STYLED_WALKS, (_styled_gait,)),
    **dict.fromkeys(("mixed", "search", "stand"), (_idles,)),
    **dict.fromkeys(("punch", "throw"), (_strikes,)),
    **dict.fromkeys(("get_up", "kneel", "squats"), (_low_postures,)),
    **dict.fromkeys(("pick_up", "bow"), (_dips,)),
    **dict.fromkeys(("drink", "eat", "phone"), (_hand_to_face,)),
    "walk": (_gaits, _idles, _turns),
    "run": (_gaits,),
    "jump": (_jumps,),
    "kick": (_kicks,),
    "sit": (_sits, _idles),
    "crawl": (_crawls,),
    "jumping_jacks": (_jumping_jacks,),
    "exercise": (_jumping_jacks, _low_postures),
}


def find_moves(label: str, track: Track, motion: Motion) -> _Found:
    for find in _FINDERS.get(label, ()):
        yield from ((name or label, move) for name, move in find(track, motion))
