"""Samples a take window by window: the motion, and what the video branch paints on the scene."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import follow_feet, plant_feet
from egotwin_demo.body.features import FEATURE_COUNT, PARTS, from_features, start_frame, to_features
from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES, Motion
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.model.known import Known, known_tokens
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.painting import paint_window
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.pipeline.timeline import CARRIED_POSES, Beat, plan_beats
from egotwin_demo.sampling.guidance import Scales
from egotwin_demo.sampling.paths import motion_leads
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.paint import Paint

_DETOUR_M = 0.12  # smaller corrections of the path are not worth sampling again
_STILL_M_S = 0.25


class Performer:
    """Without a `setting` the floor is endless. `on_step` is called at every denoising step."""

    def __init__(
        self,
        models: Models,
        request: Request,
        seed: int,
        start: Motion,
        setting: Setting | None,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self.models, self.request, self.setting, self.on_step = models, request, setting, on_step
        self.generator = torch.Generator().manual_seed(seed)
        self.motion, self.contacts = start, np.ones((len(start), 4), bool)
        self.paint = Paint()
        self.notes: set[str] = set()

    @torch.no_grad()
    def perform(self, poses: int) -> Motion:
        start = self.motion[:1]
        for beat in plan_beats(self.request.prompt, poses):
            # An action that is over, such as one turn, is not begun again to fill the time.
            self._add(beat._replace(text="stay still") if beat.repeats and self._at_rest() else beat)
        return eased_from(start, plant_feet(self.motion[:poses], self.contacts[:poses]))

    def _at_rest(self) -> bool:
        steps = np.linalg.norm(np.diff(self.motion[-CARRIED_POSES:].positions, axis=0), axis=-1)
        return bool(steps.mean(0).max() * MOTION_FPS < _STILL_M_S)

    def _add(self, beat: Beat) -> None:
        models, request, setting = self.models, self.request, self.setting
        if not models.text_encoder.fits(beat.text):
            self.notes.add("Only the gist of the action was read past about 25 words; keep it short.")
        alone, together = motion_leads(request.steps)
        scales = Scales(request.text_scale, request.video_scale, request.motion_scale)
        noise = Sample.noise(models.config.dit, self.generator, models.device)
        given = Conditions(models.text_encoder([beat.text]), self._known(beat.poses, None), scales)
        sample = denoise_along(models.dit, noise, given, alone, self.on_step)

        if setting is not None:
            path = self._decoded(sample)[0].positions[: beat.poses, HEAD]
            safe = setting.obstacles.braked(path)
            if np.linalg.norm(safe - path, axis=1).max() > _DETOUR_M:
                self.notes.add("The path was shortened or bent to keep clear of what the photo shows.")
                given = replace(given, known=self._known(beat.poses, safe))
                sample = denoise_along(models.dit, noise, given, alone, self.on_step)
        if setting is None or request.motion_only:
            sample = denoise_along(models.dit, sample, given, together, self.on_step)
        else:
            filmed, frames = self._decoded(sample)[0][::2], beat.poses // 2 + 1
            sample = paint_window(
                models, setting, filmed, sample, given, together, self.paint, frames, self.on_step
            )

        motion, contacts = self._decoded(sample)
        new = slice(len(self._carried()) - 1, beat.poses)
        motion = follow_feet(eased_from(self.motion[-1:], motion[new]), contacts[new])
        if setting is not None:
            eyes = setting.cameras(motion)[:, :3, 3]
            motion = motion.shifted(setting.obstacles.fenced(eyes) - eyes)
        self.motion = self.motion.followed_by(motion[1:])
        self.contacts = np.concatenate([self.contacts, contacts[new][1:]])

    def _carried(self) -> Motion:
        return self.motion[-CARRIED_POSES:]

    def _known(self, poses: int, head_path: Float[Array, "poses 3"] | None) -> torch.Tensor:
        carried = self._carried()
        features = np.zeros((WINDOW_POSES, FEATURE_COUNT), np.float32)
        mask = np.zeros((WINDOW_POSES, len(Known)), bool)
        if head_path is not None:
            T_world_start = start_frame(carried)
            from_start = head_path - T_world_start[:3, 3]
            features[:poses, PARTS["head_position"]] = from_start @ T_world_start[:3, :3]
            mask[:poses, Known.GROUND_PATH] = True
        features[: len(carried)] = to_features(carried, self.contacts[-len(carried) :])
        mask[: len(carried)] = mask[:poses, Known.ACTING] = True
        values, flags = (torch.from_numpy(array)[None].to(self.models.device) for array in (features, mask))
        return known_tokens(self.models.motion_vae, values, flags)

    def _decoded(self, sample: Sample) -> tuple[Motion, Bool[Array, "81 4"]]:
        features = self.models.motion_vae.decode(sample.clean_motion)[0].cpu().numpy()
        motion, contacts = from_features(features.astype(float))
        return motion.transformed(start_frame(self._carried())), contacts
