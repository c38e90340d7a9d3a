"""Makes a scene shot by shot: the characters go on through each cut, and the camera keeps to its side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import kept_above_floor, landed, plant_feet
from egotwin_demo.body.motion import CARRIED_POSES, MOTION_FPS, Motion, resampled
from egotwin_demo.body.seams import eased_from
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.text_encoder import TextReader
from egotwin_demo.stage.blocking import character_of, character_tokens, kept_apart
from egotwin_demo.stage.camera_path import Cameras, film_cameras, side_of
from egotwin_demo.stage.network import TEXT_TOKENS, Direction, StageNetwork
from egotwin_demo.stage.representation import SHOT_POSES, STAGE_FPS, Cast, stage_frame, subjects_of
from egotwin_demo.stage.sampler import sample_shot
from egotwin_demo.stage.screenplay import ShotText

_RETAKES = 6


class Staging(NamedTuple):
    """At 20 poses a second, with a camera for each. `cuts` are the first poses of later shots."""

    cast: Cast
    Ts_world_camera: Cameras
    cuts: list[int]


class Shot(NamedTuple):
    """At the model's 16 poses a second. A later shot opens with the last pose of the one before."""

    cast: Cast
    cameras: Cameras
    camera_tokens: Float[Array, "tokens 12"]


def _moved(cast: Cast, T_new_old: Float[Array, "4 4"]) -> Cast:
    return cast[0].transformed(T_new_old), cast[1].transformed(T_new_old)


def _part(cast: Cast, poses: slice | Array) -> Cast:
    return cast[0][poses], cast[1][poses]


@dataclass
class Director:
    network: StageNetwork
    vae: MotionVae
    encoder: TextReader
    generator: torch.Generator
    text_scale: float = 2.0
    on_step: Callable[[], None] = lambda: None
    shots: list[Shot] = field(default_factory=list)

    def _direction(self, words: ShotText, side: int) -> Direction:
        texts = self.encoder(list(words))[:, :TEXT_TOKENS]
        said = texts.new_tensor([bool(text) for text in words])
        return Direction((texts * said[:, None, None])[None], texts.new_tensor([side]))

    def _performed(self, tokens: Sequence[Tensor], carried: Cast | None) -> Cast:
        (a, a_down), (b, b_down) = (character_of(self.vae, own[0]) for own in tokens)
        skipped = 0 if carried is None else CARRIED_POSES - 1
        if carried is not None:
            a, b = eased_from(carried[0], a), eased_from(carried[1], b)
        cleaned = [
            kept_above_floor(landed(plant_feet(motion, down[skipped:])))
            for motion, down in zip(kept_apart((a, b)), (a_down, b_down), strict=True)
        ]
        if carried is None:
            return cleaned[0], cleaned[1]
        a, b = (
            before[:-1].followed_by(eased_from(before[-1:], motion))
            for before, motion in zip(carried, cleaned, strict=True)
        )
        return a, b

    def shoot(self, words: ShotText, given: Cast | None = None) -> Shot:
        """`given` holds a whole shot's poses, and then only the camera is made."""
        last = self.shots[-1] if self.shots else None
        known = given or (_part(last.cast, slice(-CARRIED_POSES, None)) if last else None)
        T_world_stage = np.eye(4) if known is None else stage_frame(known)
        known = known and _moved(known, np.linalg.inv(T_world_stage))
        direction = self._direction(
            words, side_of(last.cameras[-1], subjects_of(last.cast)[-1]) if last else 0
        )
        first = direction.texts.new_zeros(2, 0, self.network.widths[0])
        first = (
            first if known is None else torch.stack([character_tokens(self.vae, motion) for motion in known])
        )
        opening = slice(CARRIED_POSES - 1 if known and not given else 0, None)
        for _ in range(_RETAKES):
            *people, camera = sample_shot(
                self.network, direction, first, self.text_scale, self.generator, self.on_step
            )
            cast, tokens = (
                known if known and given else self._performed(people, known),
                camera[0].cpu().double().numpy(),
            )
            shot = Shot(
                _part(_moved(cast, T_world_stage), opening),
                (T_world_stage @ film_cameras(tokens, cast))[opening],
                tokens,
            )
            if last is None or side_of(shot.cameras[0], subjects_of(last.cast)[-1]) == direction.side:
                break
        self.shots.append(shot)
        return shot

    def film(self, screenplay: Sequence[ShotText], given: Cast) -> None:
        """A shot for every six seconds. The last words serve any shots beyond the screenplay."""
        poses = len(given[0])
        for number, first in enumerate(range(0, max(poses - MOTION_FPS // 2, 1), SHOT_POSES - 1)):
            held = np.minimum(first + np.arange(SHOT_POSES), poses - 1)
            self.shoot(screenplay[min(number, len(screenplay) - 1)], _part(given, held))

    def staging(self) -> Staging:
        def joined(who: int) -> Motion:
            parts = [resampled(shot.cast[who], MOTION_FPS, STAGE_FPS)[:-1] for shot in self.shots]
            return reduce(Motion.followed_by, parts)

        cameras = []
        for shot in self.shots:
            seconds = np.arange(len(shot.cameras)) / MOTION_FPS
            cameras.append(
                rot.rigid_between(
                    seconds, shot.cameras, np.arange(round(seconds[-1] * STAGE_FPS)) / STAGE_FPS
                )
            )
        return Staging(
            (joined(0), joined(1)),
            np.concatenate(cameras),
            np.cumsum([len(part) for part in cameras])[:-1].tolist(),
        )
