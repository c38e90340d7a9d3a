"""Finds things in a picture by name with OWL-ViT, and cuts them out with SAM 2."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, UInt8
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.pretrained import WEIGHT_OPTIONS, from_hub, imagenet_normalised, tokenizer_from_hub
from egotwin_demo.reconstruction.nouns import NOUNS, QUERIES
from egotwin_demo.reconstruction.point_map import resized_mask

DETECTOR, SEGMENTER = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
_DETECTOR_SIDE, _SEGMENTER_SIDE = 768, 1024
_CLIP_MEAN, _CLIP_SPREAD = (0.4815, 0.4578, 0.4082), (0.2686, 0.2613, 0.2758)
_LEAST_SCORE, _LEAST_SCORE_OF_FURNITURE = 0.07, 0.15
_LEAST_STABILITY = 0.6
_MOST_MASKS, _MOST_OF_A_KIND = 30, 6
_MASK_PIXELS = 1024 * 768

Picture = UInt8[Array, "height width 3"]


class Instance(NamedTuple):
    name: str
    score: float
    box: tuple[float, float, float, float]  # left, top, right, bottom, in fractions of the picture
    mask: Bool[Array, "rows columns"]  # over the whole picture


def mask_size(picture: Picture) -> tuple[int, int]:
    """The columns and rows of every mask of this picture."""
    scale = (_MASK_PIXELS * max(picture.shape[1] / picture.shape[0] - 0.5, 1) / picture[..., 0].size) ** 0.5
    return round(picture.shape[1] * scale), round(picture.shape[0] * scale)


def _overlaps(boxes: Float[Array, "boxes 4"]) -> Float[Array, "boxes boxes"]:
    """Intersection over union."""
    low, high = np.maximum(boxes[:, None, :2], boxes[:, :2]), np.minimum(boxes[:, None, 2:], boxes[:, 2:])
    shared = (high - low).clip(0).prod(-1)
    return shared / (shared.diagonal() + shared.diagonal()[:, None] - shared + 1e-9)


def _mask_from(logits: Float[Array, "rows columns"]) -> Bool[Array, "rows columns"]:
    """Without specks and pinholes. It is empty if it hangs on the threshold, as a mask of nothing does."""
    mask = logits > 0
    if (logits > 1).sum() <= _LEAST_STABILITY * (logits > -1).sum():
        return mask & False
    for share in (0.1, 0.004):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        mask = ~(mask & (stats[:, cv2.CC_STAT_AREA] > share * (logits > 0).sum())[labels])
    return mask


class InstanceSegmenter:
    def __init__(self, device: torch.device) -> None:
        from transformers import OwlViTForObjectDetection, Sam2Model

        self.device = device
        self.detector: Any = from_hub(OwlViTForObjectDetection, DETECTOR, **WEIGHT_OPTIONS).to(device).eval()
        self.segmenter: Any = from_hub(Sam2Model, SEGMENTER, **WEIGHT_OPTIONS).to(device).eval()
        texts = [f"a photo of a {QUERIES.get(name, name)}" for name in NOUNS]
        tokens = tokenizer_from_hub(DETECTOR)(texts, padding=True, return_tensors="pt").to(device)
        with torch.no_grad():
            clip = self.detector.owlvit
            self.queries = clip.text_projection(clip.text_model(**tokens).pooler_output)[None]

    def _square(self, picture: Picture, side: int) -> Float[Tensor, "1 3 side side"]:
        how = cv2.INTER_AREA if min(picture.shape[:2]) > side else cv2.INTER_CUBIC
        pixels = torch.from_numpy(cv2.resize(picture, (side, side), interpolation=how))
        return pixels.to(self.device).permute(2, 0, 1)[None] / 255

    def _detect(self, picture: Picture) -> list[tuple[str, float, Float[Array, "4"]]]:
        """The best name for each box, the surest first, without boxes that repeat a surer one."""
        mean, spread = (torch.tensor(v, device=self.device).view(3, 1, 1) for v in (_CLIP_MEAN, _CLIP_SPREAD))
        with fast_precision(self.device):
            grid = self.detector.image_embedder((self._square(picture, _DETECTOR_SIDE) - mean) / spread)[0]
        features = grid.float().flatten(1, 2)
        scores, kinds = self.detector.class_predictor(features, self.queries)[0][0].sigmoid().max(-1)
        centres, sizes = self.detector.box_predictor(features, grid)[0].chunk(2, -1)
        order = scores.argsort(descending=True)[: int((scores > _LEAST_SCORE).sum())]
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], -1)[order].clamp(0, 1).cpu().numpy()
        names, overlaps = [list(NOUNS)[kind] for kind in kinds[order].tolist()], _overlaps(boxes)
        kept: list[int] = []
        counts: Counter[str] = Counter()
        for index, name in enumerate(names):
            repeats = any(overlaps[index, other] > (0.3 if names[other] == name else 0.7) for other in kept)
            doubtful = NOUNS[name].size_m[1] > 1.4 and scores[order[index]] < _LEAST_SCORE_OF_FURNITURE
            if not (repeats or doubtful) and counts[name] < _MOST_OF_A_KIND * (
                1 + (NOUNS[name].shape == "front")
            ):
                kept.append(index)
                counts[name] += 1
        return [(names[index], float(scores[order[index]]), boxes[index]) for index in kept]

    def _segment(
        self, picture: Picture, boxes: Float[Array, "boxes 4"], on_step: Callable[[], None]
    ) -> list[Bool[Array, "rows columns"]]:
        masks = []
        with fast_precision(self.device):
            pixels = imagenet_normalised(self._square(picture, _SEGMENTER_SIDE))
            embeddings = self.segmenter.get_image_embeddings(pixels)
            for some in torch.from_numpy(boxes * _SEGMENTER_SIDE).to(self.device).split(2):
                on_step()
                found = self.segmenter(
                    image_embeddings=embeddings, input_boxes=some[None], multimask_output=False
                )
                logits = F.interpolate(found.pred_masks[0].float(), mask_size(picture)[::-1], mode="bilinear")
                masks += map(_mask_from, logits[:, 0].cpu().numpy())
        return masks

    @torch.no_grad()
    def __call__(self, picture: Picture, on_step: Callable[[], None] = lambda: None) -> list[Instance]:
        """The surest first. Parts of flat faces keep their box as a mask."""
        found, (columns, rows) = self._detect(picture), mask_size(picture)
        cut = [
            index
            for index, (name, _, _) in enumerate(found)
            if NOUNS[name].shape != "flat" and name not in ("drawer", "cabinet door")
        ]
        boxes = np.array([found[index][2] for index in cut[:_MOST_MASKS]])
        masks = dict(zip(cut, self._segment(picture, boxes, on_step), strict=False)) if cut else {}
        instances = []
        for index, (name, score, box) in enumerate(found):
            if index in cut[_MOST_MASKS:]:
                continue
            left, top, right, bottom = np.round(box * [columns, rows, columns, rows]).astype(int)
            margin, inside = 6 * (index in masks), np.zeros((rows, columns), bool)
            inside[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = True
            mask = inside & masks.get(index, True)
            if mask.sum() > 20:
                instances.append(Instance(name, score, tuple(box.tolist()), mask))
        return instances


def panorama_instances(panorama: Picture, segment: Callable[[Picture], list[Instance]]) -> list[Instance]:
    """From three squares along the horizon, where an equirectangular picture is least distorted."""
    (height, width, _), (columns, rows) = panorama.shape, mask_size(panorama)
    top, instances = 0.25, []
    for left in (0, 1 / 3, 2 / 3):
        tile = panorama[
            round(top * height) : round((top + 2 / 3) * height),
            round(left * width) : round((left + 1 / 3) * width),
        ]
        x, y = round(left * columns), round(top * rows)
        for instance in segment(np.ascontiguousarray(tile)):
            mask = np.zeros((rows, columns), bool)
            own = mask[y : y + rows * 2 // 3, x : x + columns // 3]
            own[:] = resized_mask(instance.mask, own.shape)
            box = np.array(instance.box) * np.tile([1 / 3, 2 / 3], 2) + np.tile([left, top], 2)
            instances += [instance._replace(box=tuple(box.tolist()), mask=mask)] * bool(own.sum() > 20)
    return sorted(instances, key=lambda instance: -instance.score)
