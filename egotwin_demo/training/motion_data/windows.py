"""Training windows: 81 poses with their captions, captured as they are or spliced."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np
from jaxtyping import Bool

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import follow_feet, plant_feet
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, NECK, WRISTS
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import Event, caption, has_wording, tidy
from egotwin_demo.training.motion_data.gestures import with_gesture
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.measure import measured_events
from egotwin_demo.training.motion_data.splicing import Splicer, draw_plan, preset_track

CAPTIONS_PER_WINDOW = 3


@dataclass(frozen=True)
class Window:
    """The action takes `poses` poses; after that the body is frozen."""

    motion: Motion
    contacts: Bool[Array, "81 4"]
    poses: int
    captions: list[str]
    blocked: bool = False  # stops unannounced, so it is only ever shown with its path


def draw_window(library: Library, rng: Random, spliced_share: float) -> Window:
    poses = WINDOW_POSES if rng.random() < 0.75 else 4 * rng.randint(4, 19) + 1
    return (_spliced if rng.random() < spliced_share else _captured)(library, poses, rng)


def _spliced(library: Library, poses: int, rng: Random) -> Window:
    posture = rng.choices(("stand", "sit", "crouch"), (82, 11, 7))[0]
    splicer = Splicer(library, posture, rng)
    if posture == "stand" and rng.random() < 0.2:
        splicer.start_midway()
    plan = draw_plan(posture, poses - splicer.now, rng)
    blocked = rng.random() < 0.25 and bool({"walk", "run", "walk_back", "walk_to"} & set(plan))
    splicer.perform(plan, poses, blocked)
    motion, contacts = tracks.to_motion(splicer.track[:poses])
    motion = _steadied(motion, np.cumsum(splicer.track[:poses, tracks.TURN]), rng.uniform(0.45, 0.75))
    for event, span in splicer.gestures:
        motion = with_gesture(motion, event.action, event.side, span, rng)
    motion = plant_feet(follow_feet(motion, contacts), contacts)
    return replace(_window(motion, contacts, splicer.events, rng), blocked=blocked)


def _steadied(motion: Motion, heading: Array, strength: float) -> Motion:
    """Pieces come from different people looking at different things; this wearer looks ahead."""
    world = motion.Rs_world_joint.copy()
    ahead = rot.about("y", heading - heading[0])
    world[:, HEAD] = rot.slerp(world[:, HEAD], ahead, strength)
    world[:, NECK] = rot.slerp(world[:, NECK], ahead, strength / 3)
    return Motion.from_world(motion.pelvis, world)


def _captured(library: Library, poses: int, rng: Random) -> Window:
    # The square root gives rare actions more than their share.
    lengths = {label: [len(track) for _, track in own] for label, own in library.clips.items()}
    label = rng.choices(list(lengths), [sum(own) ** 0.5 for own in lengths.values()])[0]
    description, track = rng.choices(library.clips[label], lengths[label])[0]
    track = tracks.retimed(track, rng.uniform(0.9, 1.1))
    start = rng.randint(0, max(len(track) - poses, 0))
    track = track[start : start + poses]
    mirror = rng.random() < 0.5
    if mirror:
        track = tracks.mirrored(track)
    if track[:8, tracks.HEIGHT].min() > 0.75 and rng.random() < 0.6:
        track = tracks.joined(tracks.held(preset_track("stand"), 10), track, 10)
    track = track[: (len(track) - 1) // 4 * 4 + 1]
    motion, contacts = tracks.to_motion(track)
    motion = plant_feet(follow_feet(motion, contacts), contacts)

    events = measured_events(track, seated=label == "sit")
    if has_wording(label):
        named = Event(label)
        events = [named, events[-1]] if events[-1].action == "turn" and rng.random() < 0.5 else [named]
    elif label in ("kick", "wave") and _does(label, motion):
        events = [Event(label)]
    window = _window(motion, contacts, events[:5], rng)
    sided = "left" in description.lower() or "right" in description.lower()
    if (has_wording(label) or label == "other") and not (mirror and sided) and tidy(description):
        window.captions[0] = tidy(description)
        if label == "other":
            window.captions[:] = window.captions[:1] * CAPTIONS_PER_WINDOW
    return window


def _does(label: str, motion: Motion) -> bool:
    """Whether this part of a clip holds the kick or wave that its description names."""
    joints, height = (ANKLES, 0.35) if label == "kick" else (WRISTS, 1.35)
    return bool(motion.positions[:, joints, 1].max() > height)


def _window(motion: Motion, contacts: Array, events: list[Event], rng: Random) -> Window:
    frames = np.minimum(np.arange(WINDOW_POSES), len(motion) - 1)
    padded = Motion(motion.pelvis[frames], motion.Rs_parent_joint[frames])
    captions = [caption(events, rng) for _ in range(CAPTIONS_PER_WINDOW)]
    return Window(padded, contacts[frames], len(motion), captions)
