"""Samples a take's motion one window at a time, each going on from the last poses of the one before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import ConstraintKind, Constraints
from egotwin_demo.body.contacts import detect_contacts, follow_feet, on_the_spot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.keyframes import Keyframe, placed_along
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import HEAD, PELVIS
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.generation.ending import Ending
from egotwin_demo.pipeline.generation.keyframe_hints import keyframe_hints
from egotwin_demo.pipeline.generation.video_branch import decoded_frames, draft_latents
from egotwin_demo.pipeline.generation.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.pipeline.generation.window import Window, window_rows
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.planning.targets import turn_between
from egotwin_demo.sampling.asynchronous import lockstep, motion_leads
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.animation import Animation, WorldTrack
from egotwin_demo.scene.obstacles import Obstacles

_DETOUR_M = 0.12  # smaller corrections of the path are not worth sampling again


class WindowSampler:
    """`motion` and `contacts` grow with each window, and start with the initial poses.

    Given the first `frames`, the model draws the video itself, in lockstep with the motion, as in the paper.
    Otherwise its video follows a draft, and is collected in `generated`.
    """

    def __init__(
        self,
        models: Models,
        request: Request,
        seed: int,
        state: InitialState,
        on_step: Callable[[], None],
        frames: Sequence[Frame] = (),
        keyframes: Sequence[Keyframe] = (),
    ) -> None:
        self.models, self.request, self.state, self.on_step = models, request, state, on_step
        self.video_sampler = VideoWindowSampler(models, frames) if frames else None
        self._given_frames = len(frames)
        self.steps, self.generator = request.steps_of(models.config), torch.Generator().manual_seed(seed)
        self.motion = replace(state.animation.motion, fingers=None)
        self.contacts = detect_contacts(self.motion)
        self.keyframes = [key.later(len(self.motion) - 1) for key in keyframes]
        self.generated: list[Frame] = []
        self.notes: set[str] = set()

    @property
    def carried(self) -> int:
        return min(len(self.motion), CARRIED_POSES)

    @property
    def drawn(self) -> list[Frame]:
        return self.video_sampler.frames[self._given_frames :] if self.video_sampler else []

    @torch.no_grad()
    def add(
        self,
        text: str,
        world: WorldTrack,
        constraints: Constraints | None = None,
        obstacles: Obstacles | None = None,
        ending: tuple[int, Ending] | None = None,
    ) -> None:
        """As many poses as `world` has. `ending` counts the poses from now to the one that it is for."""
        models, carried = self.models, self.motion[-CARRIED_POSES:]
        if not models.text_encoder.fits(text):
            self.notes.add("The action is too long for the model to read every word; keep it short.")
        window = Window(models, carried, self.contacts[-CARRIED_POSES:], len(carried) + len(world))
        noise = Sample.noise(models.config.dit, self.generator, models.device)
        obstacles = None if self.video_sampler else obstacles  # such a model sees the room in its own video
        keys = [
            key.later(len(carried) - len(self.motion))
            for key in self.keyframes
            if key.index >= len(self.motion)
        ]
        keys = [key for key in keys if key.index < window.poses or key.is_placed]
        given, trial = self._constrained(
            window, noise, window.conditions(text, self.request), constraints, keys, obstacles, ending
        )
        if self.video_sampler:
            sample = self.video_sampler.shoot(
                noise, given, lockstep(self.steps), window.poses // POSES_PER_FRAME + 1, self.on_step
            )
        else:
            sample = self._with_video(window, trial or self._motion_alone(noise, given), given, world)
        motion, contacts = (own[: window.poses] for own in window.decoded(sample, self.request.raw))
        if self.request.raw:
            motion = motion[len(carried) - 1 :]
        elif constraints is not None:
            motion = _steered(eased_from(carried, motion), constraints)
        else:
            # Following the feet would take the body off the path to its keyframes.
            motion = eased_from(carried, motion if keys or given.guide else follow_feet(motion, contacts))
        if obstacles is not None and not self.request.raw:
            heads, free = motion.positions[:, HEAD], _last_placed(keys, len(carried) - 1) - len(carried) + 1
            fenced = np.vstack([heads[:free], obstacles.fenced(heads[free:])]) if free < len(heads) else heads
            motion = motion.shifted(fenced - heads)
        self.motion = self.motion.followed_by(motion[1:])
        self.contacts = np.concatenate([self.contacts, contacts[len(carried) :]])

    def settle(self, pelvis: Float[Array, "3"], poses: int) -> None:
        """Shifts the last poses, a little at a time, so that the pelvis ends at a point."""
        if self.request.raw:
            return
        share = rot.ease(1 - np.arange(len(self.motion))[::-1, None] / poses)
        self.motion = self.motion.shifted(share * (pelvis - self.motion.pelvis[-1]))

    def complete_turn(self, radians: float, poses: int) -> None:
        """Turns the last poses about the head, a little at a time, until the hips have turned this much."""
        if self.request.raw:
            return
        motion = self.motion
        headings = np.unwrap(rot.heading(motion.Rs_parent_joint[-poses - 1 :, PELVIS]))
        missed = turn_between(headings[-1] - headings[0], radians)
        Rs = rot.about("y", missed * rot.ease(1 - np.arange(len(motion))[::-1] / poses))
        local, heads = motion.Rs_parent_joint.copy(), motion.positions[:, HEAD]
        local[:, PELVIS] = Rs @ local[:, PELVIS]
        self.motion = Motion(heads + rot.apply(Rs, motion.pelvis - heads), local)

    def hold_back(self, poses: int) -> None:
        """Turns the last poses, which are a walk, into steps on the spot."""
        if not self.request.raw:
            self.motion = self.motion[:-poses].followed_by(on_the_spot(self.motion[-poses - 1 :])[1:])

    def rewind(self, poses: int) -> None:
        """Drops the last poses, which are a whole number of frames."""
        self.motion, self.contacts = self.motion[:-poses], self.contacts[:-poses]
        for frames in (self.generated, self.video_sampler.frames if self.video_sampler else []):
            del frames[max(len(frames) - poses // POSES_PER_FRAME, 0) :]

    def _motion_alone(self, noise: Sample, given: Conditions) -> Sample:
        return denoise_along(self.models.dit, noise, given, motion_leads(self.steps)[0], self.on_step)

    def _constrained(
        self,
        window: Window,
        noise: Sample,
        given: Conditions,
        constraints: Constraints | None,
        keys: list[Keyframe],
        obstacles: Obstacles | None,
        ending: tuple[int, Ending] | None,
    ) -> tuple[Conditions, Sample | None]:
        """Adds keyframes, a detour and the end pose. Also returns the trial sample if it needs none."""
        now, is_planned, T_head_camera = (
            len(window.carried) - 1,
            constraints is not None,
            self.state.T_head_camera,
        )
        ends = ending is not None and 0 < ending[0] < window.poses - now
        if constraints is not None:
            given = replace(given, constraints=window.constrained(constraints))
        if not (keys or obstacles or ends):
            return given, None
        sample = self._motion_alone(noise, given)
        trial, is_changed = window.decoded(sample)[0][: window.poses], bool(keys or ends)
        if keys and not is_planned:
            constraints, trial = keyframe_hints(keys, trial, now, T_head_camera)
        if obstacles and (detour := self._detour(obstacles, trial, _last_placed(keys, now))) is not None:
            self.notes.add("The path was shortened or bent to keep clear of walls and furniture.")
            trial, is_changed = trial.shifted(detour - trial.positions[:, HEAD]), True
            constraints = _with_path(constraints, detour[now + 1 :])
        keys = [
            key for key in placed_along(trial, keys) if key.index < window.poses and key.may_be_reached(trial)
        ]
        if ending and ends:
            last = now + ending[0]
            approach, last_keys = ending[1].approached(trial[: last + 1], _last_placed(keys, now))
            keys += last_keys
            path = approach.positions[window_rows(now + 1, last + 1, window.poses - now - 1), HEAD]
            constraints = constraints if is_planned else _with_path(constraints, path)
        if not is_changed:
            return given, sample
        window = replace(window, keyframes=tuple(keys))
        assert constraints is not None
        return replace(
            given, constraints=window.constrained(constraints), guide=window.guide(trial, T_head_camera)
        ), None

    def _detour(self, obstacles: Obstacles, trial: Motion, first: int) -> Float[Array, "poses 3"] | None:
        """The head's path, kept clear from the pose `first` on, if that changes it much."""
        path = trial.positions[:, HEAD]
        if first >= len(path) - 1 or self.models.config.root_centric:
            return None
        safe = np.vstack([path[:first], obstacles.braked(path[first:])])
        return safe if np.linalg.norm(safe - path, axis=1).max() > _DETOUR_M else None

    def _with_video(self, window: Window, sample: Sample, given: Conditions, world: WorldTrack) -> Sample:
        """The last steps, from where the motion alone has got to."""
        dit, together = self.models.dit, motion_leads(self.steps)[1]
        if self.state.scene is None or self.request.motion_only:
            return denoise_along(dit, sample, given, together, self.on_step)
        rough = window.decoded(sample)[0][: window.poses]
        from_the_start = world[(np.arange(window.poses) - len(window.carried)).clip(0)]
        animation = Animation(
            rough, from_the_start, np.full(window.poses, self.state.animation.lens_tangents[-1])
        )
        given = replace(given, draft=draft_latents(self.models, self.state, animation))
        sample = denoise_along(dit, sample, given, together, self.on_step)
        frames = decoded_frames(self.models, sample.video, window.poses // POSES_PER_FRAME + 1)
        self.generated += list(frames[len(window.carried) // POSES_PER_FRAME + bool(self.generated) :])
        return sample


def _last_placed(keys: Sequence[Keyframe], now: int) -> int:
    """The pose up to which keyframes decide the path, whatever is in the way."""
    return max([now, *(key.index for key in keys if key.is_placed)])


def _with_path(constraints: Constraints | None, heads: Float[Array, "poses 3"]) -> Constraints:
    """With the head over these points of the floor."""
    constraints = constraints or Constraints.none(len(heads))
    Ts_world_head, mask = constraints.Ts_world_head.copy(), constraints.mask.copy()
    Ts_world_head[:, :3:2, 3], mask[:, ConstraintKind.GROUND_PATH] = heads[:, ::2], True
    return Constraints(Ts_world_head, constraints.Ts_world_wrist, mask)


def _steered(motion: Motion, constraints: Constraints) -> Motion:
    """The model follows a dense ground path closely. What it misses by is made up a little at a time."""
    if not constraints.mask[:, ConstraintKind.GROUND_PATH].all():
        return motion
    missed = np.vstack([np.zeros(3), constraints.Ts_world_head[:, :3, 3] - motion.positions[1:, HEAD]])
    return motion.shifted(smoothed_keeping_ends(missed * FLAT, 6))
