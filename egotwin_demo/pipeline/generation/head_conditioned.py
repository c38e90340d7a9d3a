"""Samples the body under a head whose path is known, from its video and the words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from jaxtyping import Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import HEAD_KINDS
from egotwin_demo.body.contacts import detect_contacts, landed, plant_feet
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.body.seams import eased_from
from egotwin_demo.body.skeleton import HEAD, NECK
from egotwin_demo.formats.footage import Footage
from egotwin_demo.model.config import POSES_PER_FRAME, VIDEO_FPS, WINDOW_FRAMES
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.video_vae import video_condition
from egotwin_demo.pipeline.generation.timeline import Segment, plan_segments
from egotwin_demo.pipeline.generation.window import Window, window_rows
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.script import Part, Script
from egotwin_demo.sampling.asynchronous import video_given
from egotwin_demo.sampling.sampler import Sample, denoise_along


def _under(heads: Float[Array, "poses 4 4"], motion: Motion) -> Motion:
    """The head turns exactly as tracked. Its place is matched loosely, so the stride keeps its sway."""
    world = motion.Rs_world_joint.copy()
    world[:, NECK] = rot.slerp(world[:, NECK], heads[:, :3, :3] @ world[:, HEAD].mT @ world[:, NECK], 0.4)
    world[:, HEAD] = heads[:, :3, :3]
    motion = Motion.from_world(motion.pelvis, world)
    misses = (heads[:, :3, 3] - motion.positions[:, HEAD]) * [1, 0, 1]
    return motion.shifted(ndimage.gaussian_filter1d(misses, 3, axis=0, mode="nearest"))


class HeadConditionedGenerator:
    def __init__(
        self, models: Models, request: Request, seed: int, start: Motion, heads: Float[Array, "poses 4 4"]
    ) -> None:
        self.models, self.request, self.heads = models, request, heads
        self.generator = torch.Generator().manual_seed(seed)
        self.motion, self.contacts = _under(heads[:1], start), detect_contacts(start)

    @torch.no_grad()
    def follow(self, script: Script, footage: Footage, progress: Callable[[float], None]) -> Motion:
        poses = len(self.heads)
        # The video says when things end, so no part of the action gives way to standing still.
        segments = plan_segments(
            script._replace(parts=[Part(part.text, None) for part in script.parts]), poses, 1
        )
        frames = np.array(
            list(islice(footage.squares(self.models.config.dit.video_pixels, VIDEO_FPS), poses))
        )
        for index, segment in enumerate(segments):
            self._add(segment, frames, partial(progress, index / len(segments)))
        motion = _under(self.heads, self.motion[:poses])
        return landed(motion if self.request.free_feet else plant_feet(motion, self.contacts[:poses]))

    def _add(self, segment: Segment, frames: Array, on_step: Callable[[], None]) -> None:
        models, carried = self.models, self.motion[-CARRIED_POSES:]
        first = len(self.motion) - len(carried)
        heads = self.heads[window_rows(first, len(self.heads))][: segment.poses]
        seen = frames[window_rows(first // POSES_PER_FRAME, len(frames), WINDOW_FRAMES)]
        config, pixels = models.config, torch.from_numpy(seen)[None].to(models.device)
        with fast_precision(models.device):
            condition = video_condition(config.dit, models.video_vae, pixels)
            video = condition[:, :-1] if config.dit.anchor else models.video_vae.encode(pixels)

        window = Window(models, carried, self.contacts[-CARRIED_POSES:], segment.poses)
        given = window.conditions(segment.text, self.request)
        given = replace(given, constraints=window.under(heads, HEAD_KINDS), draft=condition)
        noise = replace(Sample.noise(config.dit, self.generator, models.device), video=video)
        path = video_given(self.request.steps_of(config))
        motion, contacts = window.decoded(denoise_along(models.dit, noise, given, path, on_step))
        self.motion = self.motion.followed_by(eased_from(carried, _under(heads, motion[: segment.poses]))[1:])
        self.contacts = np.concatenate([self.contacts, contacts[len(carried) : segment.poses]])
