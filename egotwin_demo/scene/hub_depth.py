"""A depth model of the user's choice, in place of the shape that ours estimates."""

import inspect
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8
from scipy.stats import siegelslopes

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub
from egotwin_demo.scene.geometry import Geometry

_FARTHEST = 50  # camera heights
_SAMPLES = 400


def in_our_units(theirs: Float[Array, "rows columns"], ours: Float[Array, "rows columns"]) -> Array:
    """Models give depth up to a scale, or its inverse up to a scale and a shift. Ours tells which."""
    picked = np.random.default_rng(0).choice(ours.size, _SAMPLES)
    slope, shift = siegelslopes(1 / ours.flat[picked], theirs.flat[picked])
    if slope > 0:
        return 1 / np.maximum(slope * theirs + shift, 1 / _FARTHEST)
    theirs = np.maximum(theirs, 1e-3 * np.abs(theirs).mean())
    return np.minimum(theirs * np.median(ours / theirs), _FARTHEST)


class HubDepth:
    """Any model that transformers' `AutoModelForDepthEstimation` loads from safetensors."""

    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import MODEL_FOR_DEPTH_ESTIMATION_MAPPING, AutoConfig, AutoModelForDepthEstimation
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        config = from_hub(AutoConfig, name, trust_remote_code=False)
        if type(config) not in MODEL_FOR_DEPTH_ESTIMATION_MAPPING:
            raise Refusal(f"{name} is not a depth model that transformers can run here.")
        self.model: Any = from_hub(
            AutoModelForDepthEstimation, name, trust_remote_code=False, **WEIGHT_OPTIONS
        ).to(device)
        self.processor = from_hub(AutoImageProcessor, name, backend="pil", trust_remote_code=False)
        self.name, self.device = name, device

    @torch.no_grad()
    def predict(self, photo: UInt8[Array, "height width 3"]) -> Float[Array, "height width"]:
        """The model's own values over exactly the photo, without any padding that its processor added."""
        pixels = self.processor(images=photo, return_tensors="pt").pixel_values.to(self.device)
        depth = self.model(pixel_values=pixels).predicted_depth[0].float().cpu().numpy()
        # ZoeDepth mirrors the photo outwards. Its processor undoes that only where torchvision is installed.
        pads = "source_sizes" in inspect.signature(self.processor.post_process_depth_estimation).parameters
        height, width = photo.shape[:2]
        top, left = (
            int(3 * np.sqrt(side / 2)) * (pads and self.processor.do_pad) for side in (height, width)
        )
        return cv2.resize(depth, (width + 2 * left, height + 2 * top))[
            top : top + height, left : left + width
        ]

    def __call__(self, photo: UInt8[Array, "height width 3"], ours: Geometry) -> Geometry:
        """The floor, the lens and the scale stay ours."""
        theirs = self.predict(photo)
        if not (np.isfinite(theirs).all() and np.ptp(theirs) > 0):
            raise Refusal(f"{self.name} gave no usable depth for this photo.")
        theirs = cv2.resize(theirs, ours.depth.shape[::-1], interpolation=cv2.INTER_AREA)
        return replace(ours, depth=in_our_units(theirs, ours.depth).astype(np.float32))
