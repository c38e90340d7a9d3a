"""Samples a take window by window: the motion, and what the video branch paints on the scene."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import detect_contacts, follow_feet, kept_above_floor, landed, plant_feet
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_from, eased_into
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.ending import Ending, with_time_to_end
from egotwin_demo.pipeline.errands import read_agenda
from egotwin_demo.pipeline.itinerary import Itinerary
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.opening import Opening
from egotwin_demo.pipeline.painting import Painter, shows_more
from egotwin_demo.pipeline.reel import Reel
from egotwin_demo.pipeline.request import LIMITS, Request, poses_in
from egotwin_demo.pipeline.script import Part, action_of, read_script
from egotwin_demo.pipeline.survey import things_in
from egotwin_demo.pipeline.timeline import Beat, Guide, has_time_for, plan_beats
from egotwin_demo.pipeline.window import Window
from egotwin_demo.sampling.asynchronous import lockstep, motion_leads
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.obstacles import Obstacles

_DETOUR_M = 0.12  # smaller corrections of the path are not worth sampling again


class Performer:
    """`progress` is called at every denoising step, with the share that is done.

    Given a `reel`, the model draws the video itself, in lockstep with the motion, as in the paper.
    """

    def __init__(
        self,
        models: Models,
        request: Request,
        seed: int,
        opening: Opening,
        progress: Callable[[float], None] = lambda share: None,
        reel: Reel | None = None,
        ending: Ending | None = None,
    ) -> None:
        self.models, self.request, self.opening, self.progress = models, request, opening, progress
        self.reel, self.ending, self.steps = reel, ending, request.steps_of(models.config)
        self.generator = torch.Generator().manual_seed(seed)
        self.motion, self.contacts = opening.motion, detect_contacts(opening.motion)
        self.notes: set[str] = set()
        self._done, self._step = 0.0, 0.0
        self._Ts_world_painted = np.zeros((0, 4, 4))  # the cameras that the video branch has seen through

    @torch.no_grad()
    def perform(self) -> Motion:
        """Opens with the last pose of the opening."""
        before = self.opening.motion
        poses, beats = self._plan()
        for beat in beats:
            self._done = (len(self.motion) - len(before)) / poses
            steps = self.steps if self.reel else 2 * self.steps  # a detour is sampled again
            self._step = (beat.poses - min(len(self.motion), CARRIED_POSES)) / (steps * (poses + 16))
            self._add(beat, len(before) - 1 + poses)
        if self.ending is None:
            return self._grounded(self.motion)[:poses]
        motion = self.motion[: len(before) - 1 + poses]
        last = self.ending.placed(motion[-1:])
        if self.ending.loops and not np.allclose(last.positions, self.ending.pose.positions, atol=1e-3):
            self.notes.add("The body ends in another place or heading, so the pose loops but not the view.")
        # Planting the feet moves the legs, so the little that it undoes is made up again.
        return eased_into(self._grounded(eased_into(motion, last)), last)

    def _grounded(self, motion: Motion) -> Motion:
        motion = motion if self.request.free_feet else plant_feet(motion, self.contacts[: len(motion)])
        return kept_above_floor(eased_from(self.opening.motion, landed(motion)))

    def _plan(self) -> tuple[int, Iterable[Beat]]:
        request, before, setting = self.request, self.opening.motion, self.opening.setting
        script = read_script(request.prompt, self.models)
        longest = request.poses if request.seconds else poses_in(LIMITS["seconds"][1])
        poses = min(max(request.poses, poses_in(script.least_seconds)), longest)
        if setting is not None and not self.models.config.root_centric:
            things = partial(things_in, self.models, setting.photo)
            agenda = read_agenda(script, setting, things, request.target, partial(action_of, self.models))
            if agenda.has_errands:
                itinerary = Itinerary(agenda, setting.obstacles, before, poses, longest)
                self.notes.update(
                    itinerary.notes, *(item.notes for item in agenda.items if isinstance(item, Part))
                )
                return itinerary.poses, itinerary.beats(
                    lambda: self.motion, lambda: len(self.motion) - len(before) + 1
                )
            self.notes.update(agenda.notes)
        self.notes.update(script.notes)
        if not has_time_for(script, poses):
            self.notes.add("There is too little time for every part of the action; make the take longer.")
        beats = plan_beats(script, poses, len(before))
        return poses, with_time_to_end(beats) if self.ending else beats

    def _on_step(self) -> None:
        self._done += self._step
        self.progress(min(self._done, 1))

    def _add(self, beat: Beat, whole_poses: int) -> None:
        models, setting = self.models, self.opening.setting
        if not models.text_encoder.fits(beat.text):
            self.notes.add("The action is too long for the model to read every word; keep it short.")
        carried = self.motion[-CARRIED_POSES:]
        window = Window(models, carried, self.contacts[-CARRIED_POSES:], beat.poses)
        noise = Sample.noise(models.config.dit, self.generator, models.device)
        given = window.conditions(beat.text, self.request)
        # A model that draws its own video sees the room there, and a fence would part the two.
        obstacles = None if beat.guide is not None or self.reel else self._obstacles(carried)
        last = whole_poses - 1 - (len(self.motion) - len(carried))
        given, led = self._led(window, noise, given, beat.guide, obstacles, last)
        if self.reel:
            frames = beat.poses // POSES_PER_FRAME + 1
            sample = self.reel.shoot(noise, given, lockstep(self.steps), frames, self._on_step)
        else:
            sample = self._finished(window, led or self._alone(noise, given), given)
        motion, contacts = window.decoded(sample)
        motion, contacts = motion[: beat.poses], contacts[: beat.poses]
        if beat.guide is not None:
            motion = _steered(eased_from(carried, motion), beat.guide)
        else:
            motion = eased_from(carried, follow_feet(motion, contacts))
        if setting is not None and obstacles is not None:
            eyes = setting.cameras(motion)[:, :3, 3]
            motion = motion.shifted(obstacles.fenced(eyes) - eyes)
        self.motion = self.motion.followed_by(motion[1:])
        self.contacts = np.concatenate([self.contacts, contacts[len(carried) :]])

    def _alone(self, noise: Sample, given: Conditions) -> Sample:
        return denoise_along(self.models.dit, noise, given, motion_leads(self.steps)[0], self._on_step)

    def _led(
        self,
        window: Window,
        noise: Sample,
        given: Conditions,
        guide: Guide | None,
        obstacles: Obstacles | None,
        last: int,
    ) -> tuple[Conditions, Sample | None]:
        """With all that is known of the way and of the take's `last` pose, and a trial if it still holds."""
        trial = None
        if guide is not None:
            given = replace(given, constraints=window.known_guide(guide))
        if obstacles is not None:
            trial = self._alone(noise, given)
            if (detour := self._detour(obstacles, window, trial)) is not None:
                self.notes.add("The path was shortened or bent to keep clear of what the photo shows.")
                given, trial = replace(given, constraints=window.known(detour)), None
        if self.ending is None or not len(window.carried) <= last < window.poses:
            return given, trial
        free = window.decoded(trial or self._alone(noise, given))[0][: last + 1]
        pose = self.ending.placed(free[-1:])
        window = replace(window, key=(last, pose))
        if guide is not None:
            return replace(given, constraints=window.known_guide(guide)), None
        path = eased_into(free, pose).positions[np.minimum(np.arange(window.poses), last), HEAD]
        return replace(given, constraints=window.known(path)), None

    def _finished(self, window: Window, sample: Sample, given: Conditions) -> Sample:
        """From where the motion alone has got to, with the video."""
        dit, setting, together = self.models.dit, self.opening.setting, motion_leads(self.steps)[1]
        if setting is None or self.request.motion_only:
            return denoise_along(dit, sample, given, together, self._on_step)
        filmed, frames = window.decoded(sample)[0][::POSES_PER_FRAME], window.poses // POSES_PER_FRAME + 1
        cameras = setting.cameras(filmed[:frames])
        if not shows_more(cameras, self._Ts_world_painted):
            return denoise_along(dit, sample, given, together, self._on_step)
        self._Ts_world_painted = np.concatenate([self._Ts_world_painted, cameras])
        painter = Painter(self.models, setting, filmed)
        sample = denoise_along(dit, sample, replace(given, draft=painter.draft), together, self._on_step)
        painter.add_to(self.opening.paint, sample.video, frames)
        return sample

    def _obstacles(self, carried: Motion) -> Obstacles | None:
        if self.opening.setting is None or self.request.ignore_obstacles:
            return None
        return self.opening.setting.obstacles.leaving(carried.positions[-1, HEAD])

    def _detour(self, obstacles: Obstacles, window: Window, sample: Sample) -> Float[Array, "poses 3"] | None:
        path = window.decoded(sample)[0].positions[: window.poses, HEAD]
        safe, new = path.copy(), slice(len(window.carried) - 1, None)
        safe[new] = obstacles.braked(path[new])
        too_far = np.linalg.norm(safe - path, axis=1).max() > _DETOUR_M
        return safe if too_far and not self.models.config.root_centric else None


def _steered(motion: Motion, guide: Guide) -> Motion:
    """The model follows a guide closely. What it misses by is made up a little at a time."""
    if guide.seat is not None:
        return motion.shifted(
            rot.ease(np.linspace(0, 1, len(motion)))[:, None] * (guide.seat - motion.pelvis[-1])
        )
    missed = (guide.Ts_world_head[:, :3, 3] - motion.positions[1:, HEAD]) * [1, 0, 1]
    return motion.shifted(smoothed_keeping_ends(np.vstack([np.zeros(3), missed]), 8))
