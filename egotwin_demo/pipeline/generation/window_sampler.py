"""Samples a take's motion one window at a time, each going on from the last poses of the one before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import ConstraintKind, Constraints
from egotwin_demo.body.contacts import detect_contacts, follow_feet
from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_from, eased_into
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.generation.ending import Ending
from egotwin_demo.pipeline.generation.video_branch import decoded_frames, draft_latents
from egotwin_demo.pipeline.generation.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.pipeline.generation.window import Window
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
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
    ) -> None:
        self.models, self.request, self.state, self.on_step = models, request, state, on_step
        self.video_sampler = VideoWindowSampler(models, frames) if frames else None
        self._given_frames = len(frames)
        self.steps, self.generator = request.steps_of(models.config), torch.Generator().manual_seed(seed)
        self.motion = replace(state.animation.motion, fingers=None)
        self.contacts = detect_contacts(self.motion)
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
        given, trial = self._constrained(
            window, noise, window.conditions(text, self.request), constraints, obstacles, ending
        )
        if self.video_sampler:
            sample = self.video_sampler.shoot(
                noise, given, lockstep(self.steps), window.poses // POSES_PER_FRAME + 1, self.on_step
            )
        else:
            sample = self._with_video(window, trial or self._motion_alone(noise, given), given, world)
        motion, contacts = window.decoded(sample)
        motion, contacts = motion[: window.poses], contacts[: window.poses]
        if constraints is None:
            motion = eased_from(carried, follow_feet(motion, contacts))
        else:
            motion = _steered(eased_from(carried, motion), constraints)
        if obstacles is not None:
            heads = motion.positions[:, HEAD]
            motion = motion.shifted(obstacles.fenced(heads) - heads)
        self.motion = self.motion.followed_by(motion[1:])
        self.contacts = np.concatenate([self.contacts, contacts[len(carried) :]])

    def settle(self, pelvis: Float[Array, "3"], poses: int) -> None:
        """Shifts the last poses, a little at a time, so that the pelvis ends at a point."""
        share = rot.ease(1 - np.arange(len(self.motion))[::-1, None] / poses)
        self.motion = self.motion.shifted(share * (pelvis - self.motion.pelvis[-1]))

    def _motion_alone(self, noise: Sample, given: Conditions) -> Sample:
        return denoise_along(self.models.dit, noise, given, motion_leads(self.steps)[0], self.on_step)

    def _constrained(
        self,
        window: Window,
        noise: Sample,
        given: Conditions,
        constraints: Constraints | None,
        obstacles: Obstacles | None,
        ending: tuple[int, Ending] | None,
    ) -> tuple[Conditions, Sample | None]:
        """Adds path and end-pose constraints. Also returns the trial sample if it meets them."""
        trial = None
        if constraints is not None:
            given = replace(given, constraints=window.constrained(constraints))
        if obstacles is not None:
            trial = self._motion_alone(noise, given)
            if (detour := self._detour(obstacles, window, trial)) is not None:
                self.notes.add("The path was shortened or bent to keep clear of walls and furniture.")
                given, trial = replace(given, constraints=window.along(detour)), None
        if ending is None or not 0 < ending[0] <= window.poses - len(window.carried):
            return given, trial
        last = len(window.carried) - 1 + ending[0]
        free = window.decoded(trial or self._motion_alone(noise, given))[0][: last + 1]
        window = replace(window, key=(last, pose := ending[1].placed(free[-1:])))
        if constraints is not None:
            return replace(given, constraints=window.constrained(constraints)), None
        path = eased_into(free, pose).positions[np.minimum(np.arange(window.poses), last), HEAD]
        return replace(given, constraints=window.along(path)), None

    def _detour(self, obstacles: Obstacles, window: Window, sample: Sample) -> Float[Array, "poses 3"] | None:
        path = window.decoded(sample)[0].positions[: window.poses, HEAD]
        safe, new = path.copy(), slice(len(window.carried) - 1, None)
        safe[new] = obstacles.braked(path[new])
        too_far = np.linalg.norm(safe - path, axis=1).max() > _DETOUR_M
        return safe if too_far and not self.models.config.root_centric else None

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


def _steered(motion: Motion, constraints: Constraints) -> Motion:
    """The model follows a dense ground path closely. What it misses by is made up a little at a time."""
    if not constraints.mask[:, ConstraintKind.GROUND_PATH].all():
        return motion
    missed = np.vstack([np.zeros(3), constraints.Ts_world_head[:, :3, 3] - motion.positions[1:, HEAD]])
    return motion.shifted(smoothed_keeping_ends(missed * FLAT, 6))
