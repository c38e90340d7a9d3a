"""Synthetic timelines of handling things: fetching, carrying, drinking, doors, drawers and switches.

Captured steps and turns move the body, and keyframes move the hand. All is made for the left hand, and
mirrored for the right.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.body.motion import Motion
from egotwin_demo.training.motion_data.captions import Event
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.reaching import (
    Hold,
    Keyframe,
    bent,
    body_frames,
    gaze_at,
    gazing,
    interpolated,
    posture_for,
    with_left_hand,
)
from egotwin_demo.training.motion_data.splicing import FADE, Splicer

# Ranges of a wrist's height and of its distance from the pelvis, in metres, with how often each is drawn.
_FLOOR, _LOW, _TABLE = ((0.08, 0.4), (0.25, 0.6)), ((0.4, 0.75), (0.3, 0.7)), ((0.72, 1.2), (0.3, 0.8))
_SHELF, _OVERHEAD = ((1.15, 1.55), (0.3, 0.75)), ((1.55, 1.88), (0.2, 0.5))
_PLACES = {_FLOOR: 20, _LOW: 15, _TABLE: 40, _SHELF: 14, _OVERHEAD: 11}
_SEATED_DROP_M = 0.4
_MIRROR = np.array([-1, 1, 1])
Range = tuple[float, float]


@dataclass(frozen=True)
class Timeline:
    """`holding` and `keyed` are for the left wrist and the right."""

    motion: Motion
    contacts: Bool[Array, "poses 4"]
    events: list[tuple[slice, Event]]
    holding: Bool[Array, "poses 2"]
    keyed: Bool[Array, "poses 2"]
    stepping: Bool[Array, " poses"]


class _Builder:
    """Each task appends to the body's track, and to the keyframes of hand, posture and gaze."""

    def __init__(self, library: Library, rng: Random) -> None:
        self.rng, self.seated = rng, rng.random() < 0.08
        self.side = "Right" if rng.random() < 0.6 else "Left"
        self.splicer = Splicer(library, "sit" if self.seated else "stand", rng, ad_libs=False)
        self.holds: tuple[list[Hold], list[Hold]] = [], []
        self.postures, self.gazes = {0: np.zeros(3)}, {0: np.zeros(2)}
        self.events: list[tuple[slice, Event]] = []
        self.steps: list[slice] = []
        self.keyframes: list[Keyframe] = []
        self.reach_start, self.half_width_m = 0, 0.0
        self.pace = rng.uniform(0.75, 1.3)

    @property
    def now(self) -> int:
        return self.splicer.now

    def _poses(self, usual: float) -> int:
        return round(usual * self.pace * self.rng.uniform(0.85, 1.15))

    def _within(self, *ranges: Range) -> Float[Array, " ranges"]:
        return np.array([self.rng.uniform(*limits) for limits in ranges])

    def _say(self, action: str, start: int, leftwards: bool = True) -> None:
        other = "Left" if self.side == "Right" else "Right"
        self.events.append((slice(start, self.now), Event(action, self.side if leftwards else other)))

    def _look(self, pose: int) -> None:
        degrees = (
            self.rng.gauss(0, self.rng.choice((4, 12, 25))),
            self.rng.choice((self.rng.gauss(5, 5), self.rng.uniform(10, 55))),
        )
        self.gazes[max(pose, max(self.gazes) + 8)] = np.radians(degrees)

    def _step(self, gait: str, poses: int, size: float, degrees: float = 0, leftwards: bool = True) -> None:
        start = self.now
        self.splicer.step(gait, "Left" if leftwards else "Right", max(poses, FADE), size, degrees)
        self.steps.append(slice(start, self.now + FADE))

    def _key(self, wrist: Array, hand_radians: Array, watched: bool = True, late: int = 0) -> None:
        """A keyframe at the present pose, or `late` poses after it."""
        pose = max(self.now + late, self.keyframes[-1].pose + 2 if self.keyframes else self.reach_start + 8)
        if self.half_width_m:
            wrist, hand_radians = (
                np.append(self.half_width_m, wrist[1:]),
                hand_radians * [0, 1, 0] + [0, 0, 1.5],
            )
        posture, head = posture_for(wrist, self.splicer.posture, bool(self.half_width_m), self.rng)
        if self.keyframes and np.allclose(wrist, self.keyframes[-1].wrist):
            self.postures[pose] = self.postures[self.keyframes[-1].pose]
            self.gazes[max(pose, max(self.gazes) + 1)] = self.gazes[max(self.gazes)]
        elif watched:
            thing = wrist * [not self.half_width_m, 1, 1] + [0, 0, 0.1]
            self.postures[pose] = posture
            self.gazes[max(pose - 4, max(self.gazes) + 6)] = gaze_at(thing, head, self.rng)
        else:
            self.postures[pose] = posture
            self._look(pose)
        self.keyframes.append(Keyframe(pose, wrist, hand_radians))

    def _move_hand(self, wrist: Array, hand_radians: Array, watched: bool = True) -> None:
        """Standing still, for as long as the distance needs."""
        before = self.keyframes[-1].wrist if self.keyframes else np.array([0.2, 0.85, 0.05])
        crouching_m = abs(min(wrist[1], 0.8) - min(before[1], 0.8))
        self.splicer.wait(self._poses(8 + 10 * np.linalg.norm(wrist - before) + 10 * crouching_m))
        self._key(wrist, hand_radians, watched)

    def _pause(self, usual: float) -> None:
        self.splicer.wait(self._poses(usual))
        self._key(*self.keyframes[-1][1:])

    def _begin(self) -> int:
        self.reach_start = self.now
        self.postures[max(self.now, max(self.postures))] = np.zeros(3)
        return self.now

    def _release(self, walking: bool = False) -> None:
        poses = self._poses(13 + 18 * max(0.8 - self.keyframes[-1].wrist[1], 0))
        if walking:
            self._step("walk", poses, self.rng.uniform(0.5, 1))
        else:
            self.splicer.wait(poses)
        span = slice(self.reach_start, max(self.now, self.keyframes[-1].pose + 8))
        for holds in self.holds[: 1 + bool(self.half_width_m)]:
            holds.append(Hold(span, self.keyframes))
        self.postures[span.stop] = np.zeros(3)
        self._look(span.stop)
        self.keyframes, self.half_width_m = [], 0.0

    def _place(self, among: dict[tuple[Range, Range], int] = _PLACES) -> tuple[Array, Array]:
        """A wrist's place, with a hand that points roughly the way that the arm comes from."""
        [(heights, distances)] = self.rng.choices(list(among), list(among.values()))
        height, distance = self._within(
            *(((0.55, 1.25), (0.3, 0.7)) if self.seated else (heights, distances))
        )
        wrist = rot.about("y", self.rng.gauss(0.2, 0.4)) @ [0, height, distance]
        yaw = bearing(wrist - [0.2, 0, 0]) + self.rng.gauss(-0.1, 0.4)
        pitch = np.interp(height, (0.1, 0.8, 1.2, 1.9), (-0.9, -0.25, 0.1, 0.7)) + self.rng.gauss(0, 0.4)
        return wrist, np.array([yaw, pitch, self.rng.choice((0, 0.7, 1.57, 1.57)) + self.rng.gauss(0, 0.25)])

    def _carried(self) -> tuple[Array, Array]:
        wrist = self._within((0, 0.28), (0.98, 1.42), (0.24, 0.5)) - [0, _SEATED_DROP_M * self.seated, 0]
        grip = self.keyframes[-1].hand_radians if self.keyframes else np.array([0, 0, 1.5])
        return wrist, grip * [0, self.rng.choice((0.3, 1)), 1] + self._within((-0.7, 0.3), (0, 0.2), (0, 0))

    def travel(self) -> None:
        """A turn or some steps, with whatever is in the hand."""
        rng, start, leftwards = self.rng, self.now, self.rng.random() < 0.5
        [action] = rng.choices(("walk", "turn", "walk_back", "sidestep"), (50, 32, 10, 8))
        if self.seated:
            action = "stay_seated"
            self.splicer.wait(rng.randint(8, 20))
        elif action == "turn":
            degrees = rng.uniform(30, 185)
            self.splicer.turn("Left" if leftwards else "Right", degrees, round(7 + degrees / 9 * self.pace))
            self.steps.append(slice(start, self.now + FADE))
            action = "turn_around" if degrees > 135 else action
        else:
            poses = rng.randint(10, 56 if action == "walk" else 24)
            size = min(rng.uniform(0.35, 1.2) + poses / 200, 1)
            self._step(action, poses, size, rng.gauss(0, 1.2) * poses * (action == "walk"), leftwards)
        self._say(action, start, leftwards)
        if self.keyframes:
            wrist, hand_radians = self.keyframes[-1][1:]
            self._key(wrist + self._within(*[(-0.03, 0.03)] * 3), hand_radians, watched=False)
        else:
            self._look(self.now)

    def fetch(self) -> None:
        rng, start = self.rng, self._begin()
        self.half_width_m = rng.uniform(0.1, 0.28) * (rng.random() < 0.16)
        wrist, hand_radians = self._place()
        self._move_hand(wrist, hand_radians)
        self._pause(5)
        self._move_hand(*self._carried(), watched=rng.random() < 0.5)
        self._say("pick_up" if wrist[1] < 0.5 else "take", start)
        for _ in range(rng.choice((0, 1, 2, 2, 3))):
            if rng.random() < 0.2 and not self.half_width_m:
                self._drink()
            elif rng.random() < 0.15:
                start = self.now
                self._pause(20)
                self._say("hold", start)
            else:
                self.travel()
        self.put_down()

    def put_down(self) -> None:
        start = self.now
        if not self.keyframes:
            self._begin()
            self._move_hand(*self._carried(), watched=False)
        self._move_hand(*self._place())
        self._pause(5)
        self._release()
        self._say("put_down", start)

    def _drink(self) -> None:
        start, carried = self.now, self.keyframes[-1]
        wrist = self._within((0.03, 0.16), (1.38, 1.6), (0.17, 0.36)) - [0, _SEATED_DROP_M * self.seated, 0]
        self._move_hand(wrist, self._within((-1.4, -0.4), (0, 0.9), (1.3, 2.5)), watched=False)
        self.gazes[max(self.gazes)] = np.radians([0, self.rng.uniform(-22, 5)])
        self._pause(16)
        self._move_hand(*carried[1:], watched=False)
        self._say("drink", start)

    def touch(self) -> None:
        start, switch = self._begin(), self.rng.random() < 0.4
        wrist, hand_radians = self._place({_SHELF: 1} if switch else _PLACES)
        self._move_hand(wrist, hand_radians + [0, self.rng.uniform(0, 0.9), 0])
        self._pause(self.rng.choice((5, 12, 30)))
        self._release()
        self._say("press_switch" if switch else "touch", start)

    def drawer(self) -> None:
        start, pulls = self._begin(), self.rng.random() < 0.65
        wrist, hand_radians = self._place({_FLOOR: 1, _LOW: 3, _TABLE: 4})
        wrist[2] = max(wrist[2], 0.5)
        ends = [wrist, wrist - [0, 0, self.rng.uniform(0.15, 0.3)]][:: 1 if pulls else -1]
        self._move_hand(ends[0], hand_radians)
        self._pause(4)
        self.splicer.wait(self._poses(15))
        self._key(ends[1], hand_radians)
        self._release()
        self._say("open_drawer" if pulls else "close_drawer", start)

    def door(self) -> None:
        """The hand swings to one side and turns with the leaf, while the body steps back or through."""
        rng, start, pulls = self.rng, self._begin(), self.rng.random() < 0.6
        wrist = self._within((-0.2, 0.4), rng.choice(((0.9, 1.2), (0.9, 1.2), (0.6, 1.6))), (0.34, 0.6))
        hand_radians = self._within(
            (-0.4, 0.3), (-0.2, 0.4 if pulls else 1.3), rng.choice(((0, 0.3), (1.2, 1.7)))
        )
        self._move_hand(wrist, hand_radians)
        self._pause(4)
        swing, moves = rng.choice((1, 1, -1)) * rng.uniform(0.3, 1), rng.random() < 0.75
        for share in (0.3, 1):
            poses, size = self._poses(13), rng.uniform(0.3, 0.8)
            if not moves:
                self.splicer.wait(poses)
            elif pulls and share == 1 and rng.random() < 0.35:
                self._step("sidestep", poses, size + 0.2, 0, rng.random() < 0.5)
            else:
                self._step("walk_back" if pulls else "walk", poses, size, rng.gauss(0, 14))
            nearer = rng.uniform(0.05, 0.3) * share**0.5 * (1 if pulls or moves else -0.5)
            turn = [swing * share * (-1 if pulls else 1), 0, 0]
            self._key(
                wrist + [(0.35 * swing - 0.5 * (wrist[0] - 0.15)) * share, 0, -nearer],
                hand_radians + turn,
                rng.random() < 0.6,
                3,
            )
        through = moves and not pulls and rng.random() < 0.6
        self._release(walking=through)
        closes = not through and rng.random() < (0.15 if pulls else 0.7)
        self._say("close_door" if closes else "open_door" if pulls else "push_door", start)

    def wander(self) -> None:
        """The hand goes from place to place, so that paths that no task has are still followed."""
        start = self._begin()
        for _ in range(self.rng.randint(2, 4)):
            wrist, hand_radians = self._place()
            self._move_hand(wrist, hand_radians + self._within(*[(-0.7, 0.7)] * 3), self.rng.random() < 0.6)
        self._release()
        self._say("touch", start)

    def _other_hand_carries(self, poses: int) -> None:
        wrist, hand_radians = self._carried()
        keyframes = [Keyframe(pose, wrist * [1, 0.9, 0.8], hand_radians) for pose in (16, poses)]
        self.holds[1].append(Hold(slice(2, poses + 16), keyframes))

    def finished(self) -> Timeline:
        rng, poses = self.rng, self.now
        if not self.holds[1] and rng.random() < 0.1 and all(p[0] < 0.5 for p in self.postures.values()):
            self._other_hand_carries(poses)
        motion, contacts = self.splicer.finished(poses)
        Ts_world_body, (yaw, pitch) = body_frames(motion), interpolated(self.gazes, poses).T
        motion = bent(motion, interpolated(self.postures, poses))
        leading = np.minimum(np.arange(poses) + rng.randint(0, 3), poses - 1)  # the head turns first
        Rs_world_head = Ts_world_body[leading, :3, :3] @ rot.about("y", yaw) @ rot.about("x", pitch)
        motion = gazing(motion, Rs_world_head, rng.uniform(0.85, 1) * rot.ease(np.arange(poses) / 4))

        holding, keyed, stepping = (
            np.zeros((poses, 2), bool),
            np.zeros((poses, 2), bool),
            np.zeros(poses, bool),
        )
        for hand, holds in enumerate(self.holds):
            for hold in holds:
                motion = with_left_hand(motion, Ts_world_body, hold, rng)
                # A planner may leave the way out and the way back to the model.
                first, last = hold.keyframes[0].pose, hold.keyframes[-1].pose
                start = rng.choice((hold.span.start, hold.span.start, rng.randint(hold.span.start, first)))
                holding[start : rng.randint(last + 1, hold.span.stop), hand] = True
                keyed[[key.pose for key in hold.keyframes if key.pose < poses], hand] = True
            # On to the other hand, and then back, unless the right hand is to do the work.
            if hand == 0 or self.side == "Left":
                flip = np.append(_MIRROR, 1)
                motion, Ts_world_body = motion.mirrored(), Ts_world_body * np.outer(flip, flip)
        for span in self.steps:
            stepping[span] = True
        if self.side == "Right":
            contacts, holding, keyed = contacts[:, [2, 3, 0, 1]], holding[:, ::-1], keyed[:, ::-1]
        return Timeline(motion, contacts, self.events, holding, keyed, stepping)


def draw_timeline(library: Library, poses: int, rng: Random) -> Timeline:
    """At least `poses` long, from rest."""
    builder = _Builder(library, rng)
    tasks = {builder.fetch: 38, builder.touch: 12, builder.drawer: 9, builder.wander: 7, builder.put_down: 5}
    tasks[builder.door] = 0 if builder.seated else 29
    while builder.now < poses:
        for _ in range(rng.choice((0, 0, 1, 2) if builder.now else (0, 0, 0, 1))):
            builder.travel()
        rng.choices(list(tasks), list(tasks.values()))[0]()
        if rng.random() < 0.3:
            start = builder.now
            builder.splicer.wait(rng.randint(10, 36))
            builder.events.append((slice(start, builder.now), Event("stand")))
    return builder.finished()
