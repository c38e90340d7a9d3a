"""Samples a take window by window: the motion, and what the video branch paints on the scene."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts, follow_feet, kept_above_floor, landed, plant_feet
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.opening import Opening
from egotwin_demo.pipeline.painting import Painter
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.pipeline.timeline import Beat, has_time_for, plan_beats
from egotwin_demo.pipeline.window import Window
from egotwin_demo.sampling.paths import motion_leads
from egotwin_demo.sampling.sampler import Sample, denoise_along

_DETOUR_M = 0.12  # smaller corrections of the path are not worth sampling again


class Performer:
    """`progress` is called at every denoising step, with the share that is done."""

    def __init__(
        self,
        models: Models,
        request: Request,
        seed: int,
        opening: Opening,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self.models, self.request, self.opening, self.progress = models, request, opening, progress
        self.scales = request.scales(models.config.scales)
        self.generator = torch.Generator().manual_seed(seed)
        self.motion, self.contacts = opening.motion, detect_contacts(opening.motion)
        self.notes: set[str] = set()
        self._done, self._step = 0.0, 0.0

    @torch.no_grad()
    def perform(self) -> Motion:
        """Opens with the last pose of the opening."""
        poses, before = self.request.poses, self.opening.motion
        script = read_script(self.request.prompt, self.models)
        self.notes.update(script.notes)
        if not has_time_for(script, poses):
            self.notes.add("There is too little time for every part of the action; make the take longer.")
        beats = plan_beats(script, poses, len(before))
        self._step = 1 / (2 * self.request.steps * len(beats))  # a window may be sampled twice
        for index, beat in enumerate(beats):
            self._done = index / len(beats)
            self._add(beat)
        return kept_above_floor(eased_from(before, landed(plant_feet(self.motion, self.contacts))))[:poses]

    def _on_step(self) -> None:
        self._done += self._step
        self.progress(self._done)

    def _add(self, beat: Beat) -> None:
        models, setting = self.models, self.opening.setting
        if not models.text_encoder.fits(beat.text):
            self.notes.add("Only the gist of the action was read past about 25 words; keep it short.")
        carried = self.motion[-CARRIED_POSES:]
        window = Window(models, carried, self.contacts[-CARRIED_POSES:], beat.poses)
        alone, together = motion_leads(self.request.steps)
        noise = Sample.noise(models.config.dit, self.generator, models.device)
        given = window.conditions(beat.text, self.scales)
        sample = denoise_along(models.dit, noise, given, alone, self._on_step)

        if setting is not None and (detour := self._detour(window, sample)) is not None:
            self.notes.add("The path was shortened or bent to keep clear of what the photo shows.")
            given = replace(given, known=window.known(detour))
            sample = denoise_along(models.dit, noise, given, alone, self._on_step)
        if setting is None or self.request.motion_only:
            sample = denoise_along(models.dit, sample, given, together, self._on_step)
        else:
            painter = Painter(models, setting, window.decoded(sample)[0][::POSES_PER_FRAME])
            sample = denoise_along(
                models.dit, sample, replace(given, draft=painter.draft), together, self._on_step
            )
            painter.add_to(self.opening.paint, sample.video, beat.poses // POSES_PER_FRAME + 1)
        motion, contacts = window.decoded(sample)
        self._append(carried, motion[: beat.poses], contacts[: beat.poses])

    def _detour(self, window: Window, sample: Sample) -> Float[Array, "poses 3"] | None:
        assert self.opening.setting is not None
        path = window.decoded(sample)[0].positions[: window.poses, HEAD]
        safe, new = path.copy(), slice(len(window.carried) - 1, None)
        safe[new] = self.opening.setting.obstacles.braked(path[new])
        too_far = np.linalg.norm(safe - path, axis=1).max() > _DETOUR_M
        return safe if too_far and not self.models.config.root_centric else None

    def _append(self, carried: Motion, motion: Motion, contacts: Bool[Array, "poses 4"]) -> None:
        motion = eased_from(carried, follow_feet(motion, contacts))
        if (setting := self.opening.setting) is not None:
            eyes = setting.cameras(motion)[:, :3, 3]
            motion = motion.shifted(setting.obstacles.fenced(eyes) - eyes)
        self.motion = self.motion.followed_by(motion[1:])
        self.contacts = np.concatenate([self.contacts, contacts[len(carried) :]])
