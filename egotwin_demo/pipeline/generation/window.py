"""One window of the model: from the poses that open it to conditions, and from latents back to poses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import HEAD_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.head_centric import FEATURE_COUNT, PARTS, start_frame
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.body.tremor import without_tremor
from egotwin_demo.model.constraints import constraint_tokens
from egotwin_demo.pipeline.models import Models, embedded
from egotwin_demo.pipeline.request import Request
from egotwin_demo.sampling.guidance import TextEmbeddings
from egotwin_demo.sampling.keyframe_guidance import KeyframeGuide
from egotwin_demo.sampling.sampler import Conditions, Sample
from egotwin_demo.sampling.shortcuts import EXACT, FAST, Shortcuts


def shortcuts_of(request: Request) -> Shortcuts:
    return FAST if request.fast else EXACT


def window_rows(first: int, available: int, length: int = WINDOW_POSES) -> Int[Array, " length"]:
    """The numbers of a window's poses or frames. The last that there is fills the rest."""
    return np.minimum(first + np.arange(length), available - 1)


@dataclass(frozen=True)
class Window:
    """`carried` holds 4n + 1 poses. The action has `poses` poses to happen in, counting those."""

    models: Models
    carried: Motion
    contacts: Bool[Array, "carried 4"]
    poses: int = WINDOW_POSES
    keyframes: tuple[Keyframe, ...] = ()  # numbered from the first carried pose, and none floating

    @cached_property
    def _features(self) -> Float[Array, "carried 286"]:
        return self.models.config.representation.to_features(self.carried, self.contacts).astype(np.float32)

    def _batched(self, array: Array) -> Tensor:
        return torch.from_numpy(array)[None].to(self.models.device)

    @torch.no_grad()
    def conditions(self, text: str, request: Request) -> Conditions:
        # The VAE is causal, so the first latents depend on the carried poses alone.
        first_latents = self.models.motion_vae.encode(self._batched(self._features))
        words = TextEmbeddings(embedded(self.models, text), self.models.text_encoder.no_text)
        scales = request.scales(self.models.config.scales)
        return Conditions(
            words,
            self.constrained(Constraints.none(0)),
            scales,
            first_latents,
            shortcuts=shortcuts_of(request),
        )

    def as_given(self, request: Request, generator: torch.Generator) -> tuple[Sample, Conditions]:
        """For a window whose poses are all carried: only its video is noise."""
        given = self.conditions(request.prompt, request)
        assert given.first_latents is not None
        noise = Sample.noise(self.models.config.dit, generator, self.models.device)
        return replace(noise, motion=given.first_latents), replace(given, first_latents=None)

    def under(
        self, Ts_world_head: Float[Array, "poses 4 4"], kinds: list[ConstraintKind]
    ) -> Float[Tensor, "1 tokens channels"]:
        """Tokens for these kinds of a head's path, from the first carried pose on."""
        given = replace(Constraints.none(self.poses), Ts_world_head=Ts_world_head)
        given.mask[:, kinds] = True
        return self.constrained(given[len(self.carried) :])

    def constrained(self, constraints: Constraints) -> Float[Tensor, "1 tokens channels"]:
        """Tokens for the carried poses, the keyframes' whole poses, and `constraints` on the new poses.

        The window fills in the columns `POSE` and `ACTING` itself.
        """
        new = slice(len(self.carried), len(self.carried) + len(constraints))
        T_start_world = np.linalg.inv(start_frame(self.carried))
        Ts_start_head = T_start_world @ constraints.Ts_world_head
        features = np.zeros((WINDOW_POSES, FEATURE_COUNT), np.float32)
        features[: new.start] = self._features
        features[new, PARTS["head_position"]] = Ts_start_head[:, :3, 3]
        features[new, PARTS["head_rotation"]] = rot.to_6d(Ts_start_head[:, :3, :3])
        wrists = np.zeros((WINDOW_POSES, 2, 3, 4), np.float32)
        wrists[new] = (T_start_world @ constraints.Ts_world_wrist)[..., :3, :]

        mask = np.zeros((WINDOW_POSES, len(ConstraintKind)), bool)
        mask[new] = constraints.mask
        mask[:, ConstraintKind.POSE] = False
        mask[:, ConstraintKind.ACTING] = np.arange(WINDOW_POSES) < self.poses
        whole = [*HEAD_KINDS, ConstraintKind.POSE, ConstraintKind.ACTING]
        mask[: new.start, whole] = True
        for number, pose in ((key.index, key.pose) for key in self.keyframes if key.pose is not None):
            to_features = self.models.config.representation.to_features
            features[number] = to_features(self.carried[:1].followed_by(pose), np.zeros((2, 4), bool))[1]
            mask[number, whole] = True
        return constraint_tokens(self.models.motion_vae, *map(self._batched, (features, mask, wrists)))

    def guide(self, trial: Motion, T_head_camera: Float[Array, "4 4"]) -> KeyframeGuide | None:
        """Towards the keyframes. A gaze is aimed from where the head is in the `trial`."""
        if not self.keyframes or self.models.config.root_centric:
            return None
        T_start_world = np.linalg.inv(start_frame(self.carried))
        positions = np.array([key.positions() for key in self.keyframes])
        # The start frame is level, so a free height leaves the place on the floor given.
        in_start = np.nan_to_num(positions) @ T_start_world[:3, :3].T + T_start_world[:3, 3] + 0 * positions
        Rs_world_head = np.full((len(positions), 3, 3), np.nan)
        for row, key in enumerate(self.keyframes):
            if key.pose is not None:
                Rs_world_head[row] = key.pose.Rs_world_joint[0, HEAD]
            elif key.look_at is not None:
                Rs_world_head[row] = key.gaze(trial, T_head_camera)
        goals = (own.astype(np.float32) for own in (in_start, T_start_world[:3, :3] @ Rs_world_head))
        indices = np.array([key.index for key in self.keyframes])
        return KeyframeGuide(self.models.motion_vae, *(self._batched(own)[0] for own in (indices, *goals)))

    def decoded(self, sample: Sample, raw: bool = False) -> tuple[Motion, Bool[Array, "81 4"]]:
        features = self.models.motion_vae.decode(sample.clean_motion)[0].cpu().numpy()
        motion, contacts = self.models.config.representation.from_features(features.astype(float))
        if not raw:
            motion = without_tremor(motion[: self.poses]).followed_by(motion[self.poses :])
        return motion.transformed(start_frame(self.carried)), contacts
