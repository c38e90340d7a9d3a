"""Windows spliced from single moves.

The capture rarely starts from rest or does two named things in five seconds, and users ask for both.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
from jaxtyping import Bool
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import follow_feet, plant_feet
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.body.skeleton import CHEST, HEAD, NECK
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import Event, has_wording
from egotwin_demo.training.motion_data.gestures import GESTURES, ONE_ARM, with_arms_of, with_gesture
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.measure import pace
from egotwin_demo.training.motion_data.moves import STYLED_WALKS
from egotwin_demo.training.motion_data.plans import ARM_WORK, fewest_poses
from egotwin_demo.training.motion_data.reaching import looking_level
from egotwin_demo.training.motion_data.tracks import HEIGHT, STEP_FORWARD, TURN, Track

FADE = 8
_SEAT_CHANGES_M = (-0.13, 0.14)  # from the preset's seat: a low sofa to a stool
_GAITS = dict.fromkeys(("walk", "steps", "walk_to", "veer", "circle"), "walk")
_GAITS |= {name: name for name in ("run", "walk_back", "sidestep", "jumping_jacks", *STYLED_WALKS)}
_TURN_DEGREES = {"turn": 90, "turn_around": 180, "spin": 360}
_SINGLE_MOVES = ("jump", "jump_forward", "kick", "pick_up", "bow", "punch", "throw")
_MOSTLY_RIGHT = (*ONE_ARM, *ARM_WORK, "kick", "punch", "throw", "turn_around", "spin", "circle")
_HELD: tuple[str, ...] = (
    "look",
    "look_up",
    "look_down",
    "wave",
    "wave_both",
    "clap",
    "look_around",
    "cross_arms",
)
_HELD += ("hands_on_hips", "spread_arms", "raise_hand", "raise_both", "look_at_phone", "look_at_hands")
_WHILE_WALKING = (*GESTURES, *ARM_WORK, *["wave"] * 16, *["look_around", "look", "look_down"] * 3)
_COMMON_ACTIVITIES = ("dance", "dance", "dance", "sweep", "sweep", "stretch", "boxing")


def _steadied(motion: Motion, heading: Array, strength: Array) -> Motion:
    """Pieces come from different people looking at different things; upright, this wearer looks ahead."""
    world = motion.Rs_world_joint.copy()
    ahead = rot.about("y", heading - heading[0])
    strength = strength * rot.ease((world[:, CHEST, 1, 1] - 0.4) / 0.5)
    world[:, HEAD] = rot.slerp(world[:, HEAD], ahead, strength)
    world[:, NECK] = rot.slerp(world[:, NECK], ahead, strength / 3)
    return Motion.from_world(motion.pelvis, world)


class Splicer:
    """Builds one track action by action. `track` always ends with `FADE` poses to fade out of."""

    def __init__(self, library: Library, posture: str, rng: Random, ad_libs: bool = True) -> None:
        """With `ad_libs`, a walk may get a gesture that was not asked for."""
        self.library, self.posture, self.rng, self.ad_libs = library, posture, rng, ad_libs
        self.seated = tracks.preset("sit")
        if rng.random() < 0.5:
            self.seated = tracks.lifted(self.seated, np.array([rng.uniform(*_SEAT_CHANGES_M)]))
        start = self.seated if posture == "sit" else tracks.preset(posture)
        self.track = tracks.held(start, FADE + rng.choice((0, 0, 1, 2)))
        self.gait: Track | None = None
        self.way_down: Track | None = None
        self.resting = True
        self.events: list[Event] = []
        self.overlays: list[Callable[[Motion], Motion]] = []
        self.own_gaze: list[slice] = []  # where the head's motion is part of the action
        self.level_gaze: list[slice] = []  # on the way to and from a seat

    @property
    def now(self) -> int:
        return len(self.track) - FADE

    def perform(self, plan: list[str], until: int, blocked: bool = False, goes_on: bool = False) -> None:
        """With `blocked`, travel ends early and unannounced, as it does before a wall.

        With `goes_on`, another plan takes over from whatever the body is doing.
        """
        needs = fewest_poses(plan, self.posture)
        for index, action in enumerate(plan):
            spare, more = until - self.now - sum(needs[index:]), len(plan) - index - 1
            share = self.rng.uniform(0.6, 1.2) / (more + 1) if more else 1
            self._act(action, max(needs[index] + int(spare * share), 14), not more and not goes_on, blocked)
        if not goes_on:
            self._rest(max(until - self.now, FADE))

    def do(self, action: str, poses: int, last: bool) -> None:
        """One action of a set length. "activity" may be followed by the labels to draw it from."""
        if action.startswith("activity "):
            self.own_gaze.append(slice(self.now, self.now + poses))
            self._activity(poses, action.split()[1:])
        else:
            self._act(action, poses, last, False)

    def wait(self, poses: int) -> None:
        self._rest(poses)

    def step(self, gait: str, side: str, poses: int, size: float, turn_degrees: float) -> None:
        """Steps of `size` times their captured length. `side` is a sidestep's direction."""
        cycle = self._move(gait if self.library.moves[gait] else "walk", side if gait == "sidestep" else None)
        self._stride(tracks.shortened(cycle, size), poses, turn_degrees, evenly=True)

    def finished(self, poses: int) -> tuple[Motion, Bool[Array, "poses 4"]]:
        if len(self.track) < poses:
            self._rest(poses - self.now)
        track = self.track[:poses]
        motion, contacts = tracks.to_motion(track)
        steadiness = np.full(len(track), self.rng.uniform(0.45, 0.75))
        for span in self.own_gaze:
            steadiness[span] = 0.15
        motion = _steadied(motion, np.cumsum(track[:, TURN]), ndimage.gaussian_filter1d(steadiness, 3))
        weight = np.zeros(len(track))
        for span in self.level_gaze:
            weight[span] = 1
        motion = looking_level(motion, ndimage.gaussian_filter1d(weight, 1.5, mode="nearest"))
        for overlay in self.overlays:
            motion = overlay(motion)
        return plant_feet(follow_feet(motion, contacts), contacts), contacts

    def _act(self, action: str, poses: int, last: bool, blocked: bool) -> None:
        rng = self.rng
        if action == "styled":
            action = rng.choice(
                [name for name in (*STYLED_WALKS, "march", "sneak") if self.library.moves[name]]
            )
        event = Event(
            action, "Left" if rng.random() < (0.35 if action in _MOSTLY_RIGHT else 0.5) else "Right"
        )
        start = self.now
        if action in _GAITS:
            event = self._travel(event, poses, last, blocked)
        elif action in _TURN_DEGREES:
            self._turn(event, poses, last)
        elif action in _SINGLE_MOVES:
            event = self._single(event, poses)
        elif action in (*GESTURES, *ARM_WORK):
            stays = last and (action in ARM_WORK or action in _HELD and rng.random() < 0.65)
            length = poses if stays else min(poses, rng.randint(40, 66))
            self._rest(length)
            self._overlay(event, slice(start, start + length + (16 if stays else 4)))
        elif action == "activity":
            event = self._activity(poses)
        elif action == "squats":
            down = self._move("crouch")
            while self.now < start + poses - 20:
                self._append(np.concatenate([down, tracks.backwards(down)]))
        elif action == "stand":
            event = Event("stand" if self.gait is None else "stop")
            self._rest(poses)
        else:
            event = self._change_posture(action, poses)
        if action in STYLED_WALKS or action == "activity":
            self.own_gaze.append(slice(start, self.now + FADE))
        if action != "stand_up" or last or rng.random() < 0.75:
            self.events.append(event)

    def _overlay(self, event: Event, span: slice) -> None:
        if event.action in ARM_WORK:
            poses = span.stop - span.start
            if self.library.moves[event.action]:
                work = self._fitted(self._move(event.action, event.side), poses - 2 * FADE, 1.5)
            else:
                work = self.library.piece(event.action, poses, self.rng, 3)[1]
            source = tracks.to_motion(work)[0]
            self.overlays.append(partial(with_arms_of, source=source, span=span, rng=self.rng))
        else:
            self.overlays.append(
                partial(with_gesture, action=event.action, side=event.side, span=span, rng=self.rng)
            )

    def _move(self, name: str, side: str | None = None) -> Track:
        move = self.rng.choice(self.library.moves[name])
        right = self.rng.random() < 0.5 if side is None else side == "Right"
        return tracks.mirrored(move) if right else move

    def _append(self, piece: Track) -> None:
        self.track = tracks.joined(self.track, piece, FADE)
        self.gait, self.resting = None, False

    def _stride(self, cycle: Track, poses: int, turn_degrees: float = 0, evenly: bool = False) -> None:
        looped = np.tile(cycle, ((poses + FADE) // len(cycle) + 3, 1))
        windows = looped[np.arange(len(cycle))[:, None] + np.arange(FADE)]
        phase = int(tracks.leg_distance(windows, self.track[-FADE:])[:, 2:6].sum(1).argmin())
        piece = looped[phase : phase + poses + FADE].copy()
        bell = np.hanning(poses + 6)[1:-1] ** (0.15 if evenly else 1)
        piece[: len(bell), TURN] += np.radians(turn_degrees) * bell / bell.sum()
        self._append(piece)
        self.gait = cycle

    def _travel(self, event: Event, poses: int, last: bool, blocked: bool) -> Event:
        rng, sign = self.rng, 1 if event.side == "Left" else -1
        gait = _GAITS[event.action]
        cycle = self._move(gait, event.side if gait == "sidestep" else None)
        if event.action == "walk" and rng.random() < 0.2:  # few captured walks are brisk
            cycle = max(cycle, *(self._move(gait) for _ in range(8)), key=lambda c: c[:, STEP_FORWARD].mean())
            cycle = tracks.retimed(np.concatenate([cycle, cycle[:1]]), len(cycle) / round(len(cycle) / 1.1))
        speed = cycle[:, STEP_FORWARD].mean() * MOTION_FPS
        if event.action == "walk":
            event = Event("walk", manner=pace(speed))
        elif event.action == "run" and rng.random() < 0.5:
            event = Event("jog" if speed < 2.9 else "sprint" if speed > 3.4 else "run")
        start = self.now
        moving = min(poses, rng.randint(16, 30)) if event.action == "steps" else poses
        if blocked:
            moving = max(int(moving * rng.uniform(0.15, 0.9)), 8)
        if event.action == "walk_to":
            self._stride(cycle, 15, sign * rng.uniform(70, 95))
            moving = max(moving - 15, 8)
        curve = {"veer": rng.uniform(35, 60), "circle": 4.9 * moving}.get(event.action, 0)
        self._stride(cycle, moving + FADE * (last and moving == poses), sign * curve, evenly=True)
        if self.now < start + poses - 6:
            self._rest(start + poses - self.now)
        if event.action in ("walk", "run") and poses > 36 and self.ad_libs and rng.random() < 0.4:
            event = Event(rng.choice(_WHILE_WALKING), rng.choice(("Left", "Right")), during=event)
            self._overlay(event, slice(start + rng.randint(2, 10), start + poses + 8 * last))
        return event

    def _turn(self, event: Event, room: int, last: bool) -> None:
        rng, sign = self.rng, 1 if event.side == "Left" else -1
        degrees = _TURN_DEGREES[event.action] * rng.uniform(0.94, 1.06)
        poses = min(int(7 + degrees / 8 + rng.randint(0, 4)), room + 2)
        running = self.gait is not None and self.gait[:, STEP_FORWARD].mean() > 0.12
        if self.gait is not None and degrees < 200 and (running or rng.random() < 0.45):
            cycle = self.gait
            self._stride(cycle, poses, sign * degrees)
            if last and room > 30:
                self._stride(cycle, 64)
            return
        if self.resting and last and room > 30:
            poses += rng.randint(2, 10)
        self.turn("Left" if sign > 0 else "Right", degrees, poses)

    def turn(self, side: str, degrees: float, poses: int) -> None:
        """On the spot, in about that many poses."""
        turn = self._move("turn", "Left")
        while np.degrees(turn[:, TURN].sum()) < degrees:
            turn = tracks.joined(turn, self._move("turn", "Left"), 4)
        turn = turn[: np.searchsorted(np.degrees(np.cumsum(turn[:, TURN])), degrees) + 5]
        turn = tracks.retimed(turn, float(np.clip(len(turn) / (poses + FADE), 0.7, 1.9)))
        taper = np.hanning(len(turn) + 2)[1:-1] ** 0.7 * (np.abs(turn[:, TURN]) + 0.02)
        turn[:, TURN] = np.radians(degrees) * taper / taper.sum()
        self._append(turn if side == "Left" else tracks.mirrored(turn))

    def _fitted(self, move: Track, poses: int, fastest: float) -> Track:
        return tracks.retimed(
            move, min(max(self.rng.uniform(0.92, 1.08), len(move) / (poses + FADE)), fastest)
        )

    def _single(self, event: Event, poses: int) -> Event:
        move = self._move(event.action, event.side)
        repeats = event.action not in ("pick_up", "bow", "throw") and poses > 54 and self.rng.random() < 0.35
        times = poses // 26 if repeats else 1
        for _ in range(times):
            self._append(self._fitted(move, poses // times, 1.1 if event.action.startswith("jump") else 1.5))
        return replace(event, manner="repeatedly") if repeats else event

    def _activity(self, poses: int, among: list[str] | None = None) -> Event:
        labels = [
            label for label in self.library.clips if has_wording(label) and not self.library.moves[label]
        ]
        labels += [label for label in _COMMON_ACTIVITIES if label in labels] * 2
        labels = [label for label in among or () if label in self.library.clips] or labels
        for _ in range(50):
            label = self.rng.choice(labels)
            piece = self.library.piece(label, poses + 2 * FADE, self.rng, 3)[1]
            if len(piece) > min(poses, 48) and piece[0, HEIGHT] > 0.75:
                self._append(tracks.mirrored(piece) if self.rng.random() < 0.25 else piece)
                return Event(label)
        self._rest(poses)
        return Event("stand")

    def _change_posture(self, action: str, poses: int) -> Event:
        before, start = self.posture, self.now
        self.posture = "stand" if action == "stand_up" else action
        if action == "stand_up":
            down = self._nearest_way_down(before) if self.way_down is None else self.way_down
            down = self._onto_seat(down) if before == "sit" else down
            self._append(self._fitted(tracks.backwards(down), poses, 1.6))
        elif before != action:
            self.way_down = self._onto_seat(self._move(action)) if action == "sit" else self._move(action)
            self._append(
                np.concatenate([self._fitted(self.way_down, poses - 4, 1.6), tracks.held(self.way_down, 5)])
            )
            self.resting = action != "sit"  # seats differ, so sitting settles into the preset
        if "sit" in (before, action):
            self.level_gaze.append(slice(max(start - 2, 0), self.now + FADE))
        if action == "crawl":
            self._stride(self._move("crawling"), max(start + poses - self.now, FADE) + FADE)
        elif before == action:
            self._rest(16)
            return Event("stay_seated" if action == "sit" else "stand" if self.rng.random() < 0.4 else action)
        return Event("get_up" if action == "stand_up" and before in ("lie", "sit_floor") else action)

    def _onto_seat(self, way_down: Track) -> Track:
        """Ends at this seat's height, and never dips under it."""
        heights = way_down[:, HEIGHT]
        wanted = np.interp(heights, (heights[-1], heights.max()), (self.seated[0, HEIGHT], heights.max()))
        return tracks.lifted(way_down, wanted - heights)

    def _nearest_way_down(self, posture: str) -> Track:
        moves = [self._move(posture) for _ in range(4)]
        return min(moves, key=lambda move: float(tracks.leg_distance(move[-1], self.track[-1])))

    def _rest(self, poses: int) -> None:
        """Settles into the present posture, with a real person's sway."""
        idle = self._move("idle")
        idle = np.concatenate([idle, tracks.backwards(idle)] * (poses // len(idle) + 2))[: poses + FADE]
        if self.resting or self.posture != "stand":
            pose = self.seated if self.posture == "sit" and not self.resting else self.track[-1:]
            sway = (idle - idle[0]) * (1 if self.posture == "stand" else 0.3)
            idle = tracks.held(pose, len(idle))
            idle[:, :HEIGHT] += sway[:, :HEIGHT]
        self._append(idle)
        self.resting = True
