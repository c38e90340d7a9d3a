"""Training windows: 81 poses with their captions, captured, spliced, or cut from a manipulation timeline."""

from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
from jaxtyping import Bool

from egotwin_demo.arrays import Array
from egotwin_demo.body.constraints import HAND_ROTATION_KINDS, WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.contacts import follow_feet, plant_feet
from egotwin_demo.body.motion import CARRIED_POSES, WINDOW_POSES, Motion
from egotwin_demo.body.skeleton import ANKLES, SIDES, WRISTS
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import Event, caption, draw_language, has_wording, lasts, tidy
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.manipulation import Timeline, draw_timeline
from egotwin_demo.training.motion_data.measure import measured_events
from egotwin_demo.training.motion_data.plans import draw_action, draw_plan
from egotwin_demo.training.motion_data.reaching import looking_level
from egotwin_demo.training.motion_data.splicing import FADE, Splicer

_PLANNERS_ACTIONS = ["walk", "turn", "stand", "reach", "pick_up", "put_down", "open_door", "drink", "carry"]
_PLANNERS_ACTIONS += ["point", "knock", "push_door", "close_door", "turn_around"]


@dataclass(frozen=True)
class Window:
    """The action takes `poses` poses; after that the body is frozen. The last caption is English."""

    motion: Motion
    contacts: Bool[Array, "81 4"]
    poses: int
    captions: list[str]
    blocked: bool = False  # stops unannounced, so it is only ever shown with its path
    carried: bool = False  # opens in motion, so it is mostly shown with its first poses
    # The constraints that it is always shown with.
    constrained: Bool[Array, "81 kinds"] = field(default_factory=lambda: Constraints.none(WINDOW_POSES).mask)


def _draw_length(rng: Random) -> int:
    return WINDOW_POSES if rng.random() < 0.72 else 4 * rng.randint(5, 19) + 1


def draw_window(library: Library, rng: Random, spliced_share: float) -> Window:
    return (_spliced if rng.random() < spliced_share else _captured)(library, _draw_length(rng), rng)


def draw_manipulation_windows(library: Library, rng: Random) -> list[Window]:
    """One from the start of a timeline, and three cut anywhere in it, as a planner's windows are."""
    timeline = draw_timeline(library, 2 * WINDOW_POSES, rng)
    starts = [0, *(rng.randint(1, len(timeline.motion) - WINDOW_POSES) for _ in range(3))]
    return [_cut(timeline, slice(start, start + _draw_length(rng)), rng) for start in starts]


def _cut(timeline: Timeline, span: slice, rng: Random) -> Window:
    new = span.start + CARRIED_POSES * (span.start > 0)
    events = [
        event for during, event in timeline.events if min(during.stop, span.stop) - max(during.start, new) > 8
    ]
    motion, contacts = timeline.motion[span], timeline.contacts[span]
    if span.start == 0 and events and timeline.holding[:12].any(0).sum() == 1 and rng.random() < 0.5:
        return _window(motion, contacts, events[:3], rng)  # the words alone say what happens
    # A planner's one phrase fits only part of a window, or none of it.
    [event] = rng.choices(
        [*events, Event(rng.choice(_PLANNERS_ACTIONS), rng.choice(SIDES))], [4] * len(events) + [1]
    )
    event = Event("pick_up") if event.action == "take" and rng.random() < 0.5 else event
    window = replace(_window(motion, contacts, [event], rng), carried=span.start > 0)
    window.constrained[: len(motion)] = _planners_mask(timeline, span, rng)
    return window


def _planners_mask(timeline: Timeline, span: slice, rng: Random) -> Bool[Array, "poses kinds"]:
    holding, stepping = timeline.holding[span], timeline.stepping[span]
    mask, busy = Constraints.none(len(holding)).mask, holding.any(1)
    sparse = rng.random() < 0.15
    mask[:, WRIST_KINDS] = timeline.keyed[span] if sparse else holding
    mask[:, HAND_ROTATION_KINDS] = mask[:, WRIST_KINDS] & (rng.random() < (0.5 if sparse else 0.9))
    mask[:, ConstraintKind.GROUND_PATH] = rng.choices((True, stepping | ~busy, stepping), (6, 3, 1))[0]
    mask[:, ConstraintKind.HEAD_HEIGHT] = mask[:, ConstraintKind.GROUND_PATH] & rng.choice((~stepping, False))
    # With empty hands nothing else explains a lowered gaze, which a plain walk would then learn.
    mask[:, ConstraintKind.HEAD_ROTATION] = rng.choices((True, busy, ~stepping, False), (11, 3, 3, 3))[0]
    mask[:, ConstraintKind.HEAD_ROTATION] |= not mask[:, WRIST_KINDS].any()
    return mask


def _spliced(library: Library, poses: int, rng: Random) -> Window:
    splicer = Splicer(library, rng.choices(("stand", "sit", "crouch"), (88, 9, 3))[0], rng)
    # Later windows of a take open in the midst of their own action, or at the end of another.
    opening = rng.choices(("rest", "midst", "after"), (66, 10, 24))[0]
    first = 0
    if opening == "after":
        splicer.perform(draw_plan(splicer.posture, 56, rng)[:2], rng.randint(30, 60), goes_on=True)
        splicer.events.clear()
        first = splicer.now - FADE + rng.randint(0, 2)
    plan = draw_plan(splicer.posture, poses - (splicer.now - first), rng)
    if opening == "midst" and splicer.posture == "stand":
        plan, first = [draw_action(rng)], rng.randint(24, 48)
        while not lasts(plan[0]) and plan[0] not in ("styled", "activity"):
            plan = [draw_action(rng)]
    blocked = rng.random() < 0.22 and bool({"walk", "run", "walk_back", "walk_to", "styled"} & set(plan))
    splicer.perform(plan, first + poses, blocked and opening != "midst")

    motion, contacts = splicer.finished(first + poses)
    window = _window(motion[first:], contacts[first:], splicer.events, rng)
    return replace(window, blocked=blocked and opening != "midst", carried=first > 0)


def _captured(library: Library, poses: int, rng: Random) -> Window:
    # The root gives rare actions more than their share.
    weights = [sum(len(track) for _, track in own) ** 0.35 for own in library.clips.values()]
    label = rng.choices(list(library.clips), weights)[0]
    speed = rng.uniform(0.9, 1.1)
    description, track = library.piece(label, int(poses * speed) + 3, rng, 2 if has_wording(label) else 1)
    track = tracks.retimed(track, speed)[:poses]
    mirror = rng.random() < 0.5
    if mirror:
        track = tracks.mirrored(track)
    from_rest = track[:8, tracks.HEIGHT].min() > 0.75 and rng.random() < 0.6
    if from_rest:
        track = tracks.joined(tracks.held(tracks.preset("stand"), 10), track, 10)
    track = track[: (len(track) - 1) // 4 * 4 + 1]
    motion, contacts = tracks.to_motion(track)
    motion = plant_feet(follow_feet(motion, contacts), contacts)
    if label == "sit":
        motion = looking_level(motion, np.ones(len(motion)))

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
            window.captions[1] = window.captions[0]
    return replace(window, carried=not from_rest and rng.random() < 0.5)


def _does(label: str, motion: Motion) -> bool:
    """Whether this part of a clip holds the kick or wave that its description names."""
    joints, height = (ANKLES, 0.35) if label == "kick" else (WRISTS, 1.35)
    return bool(motion.positions[:, joints, 1].max() > height)


def _window(motion: Motion, contacts: Array, events: list[Event], rng: Random) -> Window:
    frames = np.minimum(np.arange(WINDOW_POSES), len(motion) - 1)
    captions = [caption(events, rng, language) for language in (draw_language(rng), "English")]
    return Window(motion[frames], contacts[frames], len(motion), captions)
