"""Windows spliced from single moves.

The capture rarely starts from rest or does two named things in five seconds, and users ask for both.
"""

from functools import cache
from random import Random

import numpy as np

from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.training.motion_data import tracks
from egotwin_demo.training.motion_data.captions import Event, has_wording
from egotwin_demo.training.motion_data.gestures import BOTH_ARMS, GAZES, ONE_ARM
from egotwin_demo.training.motion_data.library import Library
from egotwin_demo.training.motion_data.measure import pace
from egotwin_demo.training.motion_data.tracks import HEIGHT, STEP_FORWARD, TURN, Track

_FADE = 8
_GESTURES = (*ONE_ARM, *BOTH_ARMS, *GAZES)
_GAITS = {"walk": "walk", "steps": "walk", "walk_to": "walk", "veer": "walk", "circle": "walk"}
_GAITS |= {"run": "run", "walk_back": "walk_back", "sidestep": "sidestep"}
_TURN_DEGREES = {"turn": 90, "turn_around": 180, "spin": 360}
_SINGLE_MOVES = ("jump", "jump_forward", "kick", "pick_up", "bow")
# How often each action is drawn, and the fewest poses that it can be done in.
ACTIONS = {
    **dict.fromkeys(_GESTURES, (1.0, 24)),
    **{"walk": (17, 20), "run": (6, 22), "steps": (2, 20), "walk_back": (3, 22), "stand": (1.5, 12)},
    **{"sidestep": (2, 24), "walk_to": (3, 36), "veer": (1, 32), "circle": (0.8, 68)},
    **{"turn": (14, 19), "turn_around": (3.5, 30), "spin": (0.8, 52), "activity": (9, 36)},
    **{"jump": (5, 25), "jump_forward": (2, 26), "kick": (5, 24), "pick_up": (2, 36), "bow": (0.6, 34)},
    **{"sit": (6, 26), "crouch": (3.5, 20), "stand_up": (0, 24)},
    **{"wave": (9, 24), "look": (4, 22), "look_around": (3, 40), "look_down": (2, 22), "reach": (2, 24)},
}


@cache
def preset_track(name: str) -> Track:
    return tracks.to_track(preset_pose(name), np.ones((1, 4), bool))


def draw_plan(posture: str, poses: int, rng: Random) -> list[str]:
    """Up to four actions that fit in the time, with standing up put in where it is needed."""
    wanted = rng.choices((1, 2, 3, 4), (44, 30, 22, 4))[0]
    for attempt in range(200):
        plan: list[str] = []
        now = posture
        for _ in range(max(1, wanted - attempt // 30)):
            action = rng.choices(list(ACTIONS), [weight for weight, _ in ACTIONS.values()])[0]
            if now != "stand" and rng.random() < 0.3:
                action = "stand_up"
            if now != "stand" and action not in (*_GESTURES, now, "stand_up"):
                plan.append("stand_up")
            plan.append(action)
            now = action if action in ("sit", "crouch") else now if action in _GESTURES else "stand"
        if sum(ACTIONS[action][1] for action in plan) <= poses + 4:
            return plan
    return ["stand_up" if posture != "stand" else rng.choice(("walk", "turn", "run", "wave", "look"))]


class Splicer:
    """Builds one track action by action. `track` always ends with `_FADE` poses to fade out of."""

    def __init__(self, library: Library, posture: str, rng: Random) -> None:
        self.library, self.posture, self.rng = library, posture, rng
        self.track = tracks.held(preset_track(posture), _FADE + rng.choice((0, 0, 1, 2)))
        self.gait: Track | None = None
        self.resting = True
        self.events: list[Event] = []
        self.gestures: list[tuple[Event, slice]] = []

    @property
    def now(self) -> int:
        return len(self.track) - _FADE

    def start_midway(self) -> None:
        """Opens in mid-stride, as a continued take does."""
        self._stride(self._move(self.rng.choice(("walk", "walk", "walk", "run"))), 40)
        self.track = self.track[-_FADE - self.rng.randint(6, 10) :]

    def perform(self, plan: list[str], poses: int, blocked: bool) -> None:
        """With `blocked`, travel ends early and unannounced, as it does before a wall."""
        for index, action in enumerate(plan):
            later = [ACTIONS[name][1] for name in plan[index + 1 :]]
            spare = poses - self.now - ACTIONS[action][1] - sum(later)
            share = self.rng.uniform(0.3, 0.8) if later else 1
            self._act(action, max(ACTIONS[action][1] + int(spare * share), 14), not later, blocked)
        self._rest(max(poses - self.now, _FADE))

    def _act(self, action: str, poses: int, last: bool, blocked: bool) -> None:
        rng = self.rng
        side = "Left" if rng.random() < (0.3 if action in (*ONE_ARM, "kick") else 0.5) else "Right"
        event = Event(action, side)
        if action in _GAITS:
            event = self._travel(event, poses, last, blocked)
        elif action in _TURN_DEGREES:
            self._turn(_TURN_DEGREES[action], side, keep_going=last and poses > 30)
        elif action in _SINGLE_MOVES:
            end = self.now + poses
            self._single(action, side, poses)
            while last and action in ("jump", "kick") and end - self.now > 30 and rng.random() < 0.5:
                self._single(action, side, 28)
        elif action in _GESTURES:
            start, length = self.now, min(poses, rng.randint(36, 70))
            stays = last and action in ("look", "look_up", "look_down", "wave") and rng.random() < 0.6
            self._rest(length)
            self.gestures.append((event, slice(start, start + (poses + 16 if stays else length + 3))))
        elif action == "activity":
            event = self._activity(poses)
        elif action == "stand":
            event = Event("stand" if self.gait is None else "stop")
            self._rest(poses)
        else:
            event = self._change_posture(action)
        if action != "stand_up" or last or rng.random() < 0.65:
            self.events.append(event)

    def _move(self, name: str, side: str | None = None) -> Track:
        move = self.rng.choice(self.library.moves[name])
        right = self.rng.random() < 0.5 if side is None else side == "Right"
        return tracks.mirrored(move) if right else move

    def _append(self, piece: Track) -> None:
        self.track = tracks.joined(self.track, piece, _FADE)
        self.gait, self.resting = None, False

    def _stride(self, cycle: Track, poses: int, turn_degrees: float = 0) -> None:
        looped = np.tile(cycle, ((poses + _FADE) // len(cycle) + 3, 1))
        windows = looped[np.arange(len(cycle))[:, None] + np.arange(_FADE)]
        phase = int(tracks.leg_distance(windows, self.track[-_FADE:])[:, 2:6].sum(1).argmin())
        piece = looped[phase : phase + poses + _FADE].copy()
        bell = np.hanning(poses + 6)[1:-1] ** (0.3 if poses > 30 else 1)
        piece[: len(bell), TURN] += np.radians(turn_degrees) * bell / bell.sum()
        self._append(piece)
        self.gait = cycle

    def _travel(self, event: Event, poses: int, last: bool, blocked: bool) -> Event:
        rng, sign = self.rng, 1 if event.side == "Left" else -1
        gait = _GAITS[event.action]
        cycle = self._move(gait, event.side if gait == "sidestep" else None)
        if event.action == "walk":
            event = Event("walk", manner=pace(cycle[:, STEP_FORWARD].mean() * MOTION_FPS))
        start = self.now
        moving = min(poses, rng.randint(14, 26)) if event.action == "steps" else poses
        if blocked:
            moving = max(int(moving * rng.uniform(0.15, 0.9)), 8)
        if event.action == "walk_to":
            self._stride(cycle, 16, sign * rng.uniform(60, 95))
            moving = max(moving - 16, 8)
        curve = {"veer": rng.uniform(35, 60), "circle": 4.4 * moving}.get(event.action, 0)
        self._stride(cycle, moving + _FADE * (last and moving == poses), sign * curve)
        if self.now < start + poses - 6:
            self._rest(start + poses - self.now)
        if event.action in ("walk", "run") and poses > 36 and rng.random() < 0.22:
            action = rng.choice((*_GESTURES, "wave", "wave", "wave", "look_around", "look", "look_down"))
            event = Event(action, rng.choice(("Left", "Right")), during=event)
            self.gestures.append((event, slice(start + rng.randint(2, 12), start + poses)))
        return event

    def _turn(self, degrees: float, side: str, keep_going: bool) -> None:
        rng, sign = self.rng, 1 if side == "Left" else -1
        degrees *= rng.uniform(0.92, 1.08)
        poses = int(7 + degrees / 8 + rng.randint(0, 4))
        running = self.gait is not None and self.gait[:, STEP_FORWARD].mean() > 0.12
        if self.gait is not None and degrees < 200 and (running or rng.random() < 0.45):
            cycle = self.gait
            self._stride(cycle, poses, sign * degrees)
            if keep_going:
                self._stride(cycle, 64)
            return
        if self.resting and keep_going:
            poses += rng.randint(2, 10)
        turn = self._move("turn", "Left")
        while np.degrees(turn[:, TURN].sum()) < degrees:
            turn = tracks.joined(turn, self._move("turn", "Left"), 4)
        turn = turn[: np.searchsorted(np.degrees(np.cumsum(turn[:, TURN])), degrees) + 5]
        turn = tracks.retimed(turn, float(np.clip(len(turn) / (poses + _FADE), 0.7, 1.7)))
        taper = np.hanning(len(turn) + 2)[1:-1] ** 0.7 * (np.abs(turn[:, TURN]) + 0.02)
        turn[:, TURN] = np.radians(degrees) * taper / taper.sum()
        self._append(turn if sign > 0 else tracks.mirrored(turn))

    def _single(self, name: str, side: str | None, poses: int) -> None:
        move = self._move(name, side)
        speed = max(self.rng.uniform(0.92, 1.08), len(move) / (poses + _FADE))
        self._append(tracks.retimed(move, min(speed, 1.1 if name.startswith("jump") else 1.4)))

    def _activity(self, poses: int) -> Event:
        labels = [label for label in self.library.clips if has_wording(label)]
        for _ in range(50):
            label = self.rng.choice(labels)
            _, track = self.rng.choice(self.library.clips[label])
            start = self.rng.randint(0, max(len(track) - poses - _FADE, 0))
            piece = track[start : start + poses + _FADE]
            if len(piece) > 32 and piece[[0, -1], HEIGHT].min() > 0.78 and label not in _SINGLE_MOVES:
                self._append(piece if self.rng.random() < 0.5 else tracks.mirrored(piece))
                return Event(label)
        self._rest(poses)
        return Event("stand")

    def _change_posture(self, action: str) -> Event:
        before, self.posture = self.posture, "stand" if action == "stand_up" else action
        if before == self.posture:
            self._rest(16)
            return Event("stay_seated" if action == "sit" else action)
        if "sit" in (before, self.posture):
            sitting = tracks.retimed(self._move("sit"), self.rng.uniform(0.95, 1.2))
            self._append(sitting if action == "sit" else tracks.backwards(sitting))
        else:
            poses = self.rng.randint(14, 20)
            if not self.resting:
                self.posture = before
                self._rest(4)
                self.posture = "stand" if action == "stand_up" else action
            extended = np.concatenate([self.track, tracks.held(self.track, poses - _FADE)])
            arrived = tracks.held(preset_track(self.posture), poses + _FADE // 2)
            self.track = tracks.joined(extended, arrived, poses)
        return Event(action)

    def _rest(self, poses: int) -> None:
        """Settles into the present posture, with a real person's sway."""
        idle = self._move("idle")
        idle = np.concatenate([idle, tracks.backwards(idle)] * (poses // len(idle) + 2))[: poses + _FADE]
        if self.resting or self.posture != "stand":
            pose = self.track[-1:] if self.resting else preset_track(self.posture)
            sway = (idle - idle[0]) * (1 if self.posture == "stand" else 0.3)
            idle = tracks.held(pose, len(idle))
            idle[:, :HEIGHT] += sway[:, :HEIGHT]
        self._append(idle)
        self.resting = True
