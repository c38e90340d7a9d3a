"""One window of the model: from the poses that open it to conditions, and from latents back to poses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.body.features import FEATURE_COUNT, PARTS, start_frame
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.model.config import Scales
from egotwin_demo.model.known import Known, known_tokens
from egotwin_demo.pipeline.models import Models
from egotwin_demo.sampling.sampler import Conditions, Sample


@dataclass(frozen=True)
class Window:
    """`carried` holds 4n + 1 poses. The action has `poses` poses to happen in, counting those."""

    models: Models
    carried: Motion
    contacts: Bool[Array, "carried 4"]
    poses: int = WINDOW_POSES

    @cached_property
    def _features(self) -> Float[Array, "carried 286"]:
        return self.models.config.representation.to_features(self.carried, self.contacts).astype(np.float32)

    def _batched(self, array: Array) -> Tensor:
        return torch.from_numpy(array)[None].to(self.models.device)

    def conditions(self, text: str, scales: Scales) -> Conditions:
        # The VAE is causal, so the first latents depend on the carried poses alone.
        first_latents = self.models.motion_vae.encode(self._batched(self._features))
        return Conditions(self.models.text_encoder([text]), self.known(None), scales, first_latents)

    def known(self, head_path: Float[Array, "poses 3"] | None) -> Float[Tensor, "1 tokens known"]:
        features = np.zeros((WINDOW_POSES, FEATURE_COUNT), np.float32)
        mask = np.zeros((WINDOW_POSES, len(Known)), bool)
        if head_path is not None:
            T_world_start = start_frame(self.carried)
            from_start = (head_path - T_world_start[:3, 3]) @ T_world_start[:3, :3]
            features[: self.poses, PARTS["head_position"]] = from_start
            mask[: self.poses, Known.GROUND_PATH] = True
        features[: len(self.carried)] = self._features
        mask[: len(self.carried)] = mask[: self.poses, Known.ACTING] = True
        return known_tokens(self.models.motion_vae, self._batched(features), self._batched(mask))

    def decoded(self, sample: Sample) -> tuple[Motion, Bool[Array, "81 4"]]:
        features = self.models.motion_vae.decode(sample.clean_motion)[0].cpu().numpy()
        motion, contacts = self.models.config.representation.from_features(features.astype(float))
        return motion.transformed(start_frame(self.carried)), contacts
