"""Finds COCO's eighty kinds of thing in a picture, with DETR."""

import json
from pathlib import Path
from typing import Any

import cv2
import torch
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, hub_file, imagenet_normalised
from egotwin_demo.scene.detection import Detection

DETECTOR = "facebook/detr-resnet-50"
_PIXELS = 480 * 640
_LEAST_SCORE = 0.6
# The checkpoint names its ResNet as timm does, which needs torchvision. These are transformers' own names.
_RENAMED = {
    r"model\.conv1\.": r"model.embedder.embedder.convolution.",
    r"model\.bn1\.": r"model.embedder.embedder.normalization.",
    **{
        rf"layer{stage + 1}\.(\d)\.{theirs}\.": rf"encoder.stages.{stage}.layers.\1.{ours}."
        for stage in range(4)
        for theirs, ours in [
            (r"downsample\.0", "shortcut.convolution"),
            (r"downsample\.1", "shortcut.normalization"),
            *((f"conv{n + 1}", f"layer.{n}.convolution") for n in range(3)),
            *((f"bn{n + 1}", f"layer.{n}.normalization") for n in range(3)),
        ]
    },
}


class Detector:
    def __init__(self, device: torch.device) -> None:
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

        names = json.loads(Path(hub_file(DETECTOR, "config.json")).read_bytes())["id2label"]
        config = DetrConfig(
            backbone_config=ResNetConfig.from_dict({"out_indices": [1, 2, 3, 4]}), id2label=names
        )
        model, report = from_hub(
            DetrForObjectDetection,
            DETECTOR,
            config=config,
            key_mapping=_RENAMED,
            output_loading_info=True,
            **WEIGHT_OPTIONS,
        )
        assert not report["missing_keys"], "DETR's weights no longer map onto transformers' ResNet"
        self.model: Any = model.to(device, memory_format=torch.channels_last).eval()
        self.device = device

    @torch.no_grad()
    def __call__(self, picture: UInt8[Array, "height width 3"], pixels: int = _PIXELS) -> list[Detection]:
        scale = (pixels / picture[..., 0].size) ** 0.5
        small = cv2.resize(
            picture, None, None, scale, scale, cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
        batch = imagenet_normalised(torch.from_numpy(small).to(self.device).permute(2, 0, 1)[None] / 255)
        with fast_precision(self.device):
            found = self.model(batch)
        scores, kinds = found.logits[0].float().softmax(-1)[:, :-1].max(-1)
        centres, sizes = found.pred_boxes[0].float().chunk(2, dim=-1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).clamp(0, 1)
        return [
            Detection(self.model.config.id2label[kind], score, *box)
            for kind, score, box in zip(kinds.tolist(), scores.tolist(), boxes.tolist(), strict=True)
            if score > _LEAST_SCORE
        ]
