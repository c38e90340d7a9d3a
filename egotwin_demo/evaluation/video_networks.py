"""The feature networks behind I-FID, FVD and CLIP-SIM, or named stand-ins where they are not given."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation.evaluators import Evaluators, Video
from egotwin_demo.evaluation.inception import INCEPTION, Inception
from egotwin_demo.model.device import best_device, fast_precision
from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, tokenizer_from_hub
from egotwin_demo.scene.depth_net import Backbone
from egotwin_demo.scene.pictures import resized

VideoFeatures = Callable[[Video], Float[Array, "... width"]]
Similarity = Callable[[list[Video], list[str]], Float[Array, " videos"]]


def _pictures(frames: Video, size: int) -> Float[Tensor, "frames 3 size size"]:
    return torch.from_numpy(resized(frames, size)).to(best_device()).permute(0, 3, 1, 2) / 255


def frame_features() -> tuple[VideoFeatures, str]:
    inception = Inception(best_device())

    def features(video: Video) -> Float[Array, "2 2048"]:
        with fast_precision(best_device()):
            return inception(_pictures(video[[len(video) // 2, -1]], video.shape[1])).cpu().numpy()

    return features, f"I-FID: Inception-v3 ({INCEPTION}) on each video's middle and last frame."


def clip_features(i3d: Path | None) -> tuple[VideoFeatures, str]:
    if i3d is not None:
        try:
            network = cv2.dnn.readNetFromONNX(str(i3d))
        except cv2.error as error:
            raise Refusal(f"{i3d} could not be read as an ONNX network.") from error

        def logits(video: Video) -> Float[Array, " width"]:
            network.setInput((2 * _pictures(video, 224) - 1).transpose(0, 1)[None].contiguous().cpu().numpy())
            return network.forward().ravel()

        return logits, f"FVD: {i3d.name}."
    backbone = Backbone().to(best_device()).eval()

    def look_and_change(video: Video) -> Float[Array, " width"]:
        with fast_precision(best_device()):
            patches = backbone(_pictures(video[::5], 112))[:, 1:, -384:].float()
        return torch.cat([patches.mean((0, 1)), patches.diff(dim=0).abs().mean((0, 1))]).cpu().numpy()

    return (
        look_and_change,
        "FVD: a stand-in for I3D, the mean and the mean change of DINOv2-small's features.",
    )


def text_similarity(clip: str | None, evaluators: Evaluators) -> tuple[Similarity, str]:
    if clip is None:
        return (
            evaluators.flow_similarities,
            "CLIP-SIM: a stand-in for CLIP, optical flow mapped to the text evaluator's space.",
        )
    from transformers import CLIPModel
    from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    device = best_device()
    model, tokenizer = (
        from_hub(CLIPModel, clip, **WEIGHT_OPTIONS).to(device).eval(),
        tokenizer_from_hub(clip),
    )
    mean, std = (
        torch.tensor(values, device=device)[:, None, None] for values in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
    )

    def similarity(video: Video, caption: str) -> float:
        words = tokenizer(caption, truncation=True, return_tensors="pt").to(device)
        both = model(
            words.input_ids, (_pictures(video[::5], model.config.vision_config.image_size) - mean) / std
        )
        return float(np.mean(F.cosine_similarity(both.image_embeds, both.text_embeds).tolist()))

    return lambda videos, captions: np.array(list(map(similarity, videos, captions))), f"CLIP-SIM: {clip}."
