"""Two performances on one floor: captured together, or composed from single ones."""

import tomllib
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, follow_feet, plant_feet
from egotwin_demo.body.motion import Motion
from egotwin_demo.errors import Refusal
from egotwin_demo.stage.representation import SHOT_POSES, Cast
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.archive import Clip
from egotwin_demo.training.motion_data.captions import caption
from egotwin_demo.training.motion_data.cmu import SECOND_PARTNERS
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.plans import draw_plan
from egotwin_demo.training.motion_data.splicing import FADE, Splicer
from egotwin_demo.training.stage_data.touching import with_hands_meeting

SCENES: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_name("scenes.toml").read_text("utf-8"))
_WHO = (
    "",
    "",
    "they ",
    "two people ",
    "two people ",
    "two friends ",
    "a man and a woman ",
    "two strangers ",
    "the two ",
    "both ",
    "two characters ",
    "a couple ",
    "two women ",
)
_LEAD_POSES = 16  # some shots open in the midst of the action, as one after a cut does
_NEAREST_M = 0.33


class Pair(NamedTuple):
    cast: Cast
    texts: tuple[str, str]


def captured_pairs(clips: list[Clip]) -> dict[str, list[Cast]]:
    by_name, found = {clip.name: clip for clip in clips}, {name: list[Cast]() for name in SCENES}
    for second in clips:
        subject, _, take = second.name.partition("_")
        if int(subject) in SECOND_PARTNERS and (first := by_name.get(f"{int(subject) - 1}_{take}")):
            poses = min(len(first.motion), len(second.motion))
            for name, scene in SCENES.items():
                if any(words in first.description for words in scene.get("captured", ())):
                    found[name].append((first.motion[:poses], second.motion[:poses]))
    return found


@cache
def _stillness() -> tracks.Track:
    return tracks.held(tracks.preset("stand"), SHOT_POSES)


def _spot(motion: Motion, pose: int) -> np.ndarray:
    """T_world_body on the floor, with the sway of a stride averaged out."""
    near = slice(max(pose - 6, 0), pose + 7)
    return rot.rigid(
        rot.about("y", rot.heading(motion.Rs_parent_joint[near, 0].sum(0))), motion.pelvis[pose] * [1, 0, 1]
    )


def _from_capture(cast: Cast, rng: Random) -> Cast:
    """A short take gets standing still before and after it."""
    first = rng.randint(0, max(len(cast[0]) - SHOT_POSES, 0))
    a, b = cast[0][first : first + SHOT_POSES], cast[1][first : first + SHOT_POSES]
    before, middle = rng.randint(0, min(SHOT_POSES - len(a), 24)), len(a) // 2

    def filled(motion: Motion) -> Motion:
        track = tracks.to_track(motion, detect_contacts(motion))
        if len(track) < SHOT_POSES:
            track = tracks.joined(
                tracks.joined(_stillness()[: before + FADE], track, FADE), _stillness(), FADE
            )
        longer, contacts = tracks.to_motion(track[:SHOT_POSES])
        longer = plant_feet(follow_feet(longer, contacts), contacts)
        return longer.transformed(_spot(motion, middle) @ np.linalg.inv(_spot(longer, before + middle)))

    return filled(a), filled(b)


def _performed(library: Library, steps: list[list[Any]], stretch: float, rng: Random) -> Motion:
    splicer, poses = Splicer(library, "stand", rng, ad_libs=False), SHOT_POSES + _LEAD_POSES
    for action, length in steps:
        splicer.do(
            action,
            round(length * stretch) + rng.randint(-2, 2) if length else max(poses - splicer.now, 14),
            not length,
        )
    return splicer.finished(poses)[0]


def _beside(
    a: Motion, b: Motion, pose: int, ahead: list[float], left: list[float], facing: float, rng: Random
) -> Motion:
    offset = np.array([rng.uniform(*left), 0, rng.uniform(*ahead)])
    T_a_b = rot.rigid(rot.about("y", np.radians(facing + rng.gauss(0, 4 if facing else 0.7))), offset)
    return b.transformed(_spot(a, pose) @ T_a_b @ np.linalg.inv(_spot(b, pose)))


def _composed(library: Library, scene: dict[str, Any], rng: Random) -> Cast:
    stretch, lead = rng.uniform(0.8, 1.2), rng.choice((0, 0, _LEAD_POSES))
    a = _performed(library, scene["a"], stretch, rng)
    b = a.mirrored() if scene.get("twin") else _performed(library, scene.get("b", scene["a"]), stretch, rng)
    arrival = round(scene["a"][0][1] * stretch) + 4
    pose = scene["at"] + lead if "at" in scene else arrival + 10
    b = _beside(
        a,
        b,
        30 if scene.get("twin") else pose,
        scene["ahead"],
        scene.get("left", [-0.05, 0.05]),
        scene.get("facing", 180),
        rng,
    )
    if "hands" in scene:
        a, b = with_hands_meeting((a, b), scene["hands"], arrival, rng)
    return a[lead:][:SHOT_POSES], b[lead:][:SHOT_POSES]


def _each_their_own(library: Library, rng: Random) -> Pair:
    """Any of the actions that single takes know, with a caption for each character."""
    plans, motions, texts = [draw_plan("stand", 60, rng)[:2]], [], []
    for plan in (plans[0], rng.choice((plans[0], draw_plan("stand", 60, rng)[:1], ["stand"]))):
        splicer = Splicer(library, "stand", rng)
        splicer.perform(plan, SHOT_POSES)
        motions.append(splicer.finished(SHOT_POSES)[0])
        texts.append(caption(splicer.events, rng, "English"))
    ahead, left, facing = rng.choice(
        (([1.6, 3], [-0.3, 0.3], 180), ([1.6, 3], [-0.3, 0.3], 180), ([-0.2, 0.2], [1.3, 2], 0))
    )
    return Pair(
        (motions[0], _beside(motions[0], motions[1], 0, ahead, left, facing, rng)), (texts[0], texts[1])
    )


def _scene(library: Library, captured: dict[str, list[Cast]], rng: Random) -> Pair | None:
    name = rng.choices(list(SCENES), [scene.get("weight", 1) for scene in SCENES.values()])[0]
    scene, words = SCENES[name], rng.choice(SCENES[name]["words"])
    if captured[name] and ("a" not in scene or rng.random() < 0.3):
        cast = _from_capture(rng.choices(captured[name], [len(a) for a, _ in captured[name]])[0], rng)
    elif "a" in scene:
        cast = _composed(library, scene, rng)
    else:
        return None
    if "hands" not in scene and rng.random() < 0.5:  # people shake their right hands
        cast = cast[0].mirrored(), cast[1].mirrored()
    text = words[1:] if words.startswith("=") else rng.choice(_WHO) + words
    return Pair(cast, (text, text))


def draw_pair(library: Library, captured: dict[str, list[Cast]], rng: Random) -> Pair:
    for _ in range(1000):
        try:
            pair = _each_their_own(library, rng) if rng.random() < 0.25 else _scene(library, captured, rng)
        except IndexError:  # a small library lacks some moves
            continue
        if (
            pair
            and np.linalg.norm((pair.cast[0].pelvis - pair.cast[1].pelvis)[:, ::2], axis=1).min() > _NEAREST_M
        ):
            return Pair(pair.cast[::-1], pair.texts[::-1]) if rng.random() < 0.5 else pair
    raise Refusal("The motion capture holds too few moves to compose pairs from.")
