"""Finds things in a picture by name with OWL-ViT, and cuts them out with SAM 2."""

from collections import Counter
from collections.abc import Callable, Sequence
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
from egotwin_demo.reconstruction.nouns import NOUNS, QUERIES, Noun
from egotwin_demo.reconstruction.point_map import resized_mask
from egotwin_demo.reconstruction.queries import Query, Use

DETECTOR, SEGMENTER = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
_DETECTOR_SIDE, _SEGMENTER_SIDE = 768, 640  # SAM 2 was trained at 1024, where it takes three times as long
_CLIP_MEAN, _CLIP_SPREAD = (0.4815, 0.4578, 0.4082), (0.2686, 0.2613, 0.2758)
_LEAST_SCORE = 0.06
_LEAST_SCORE_OF_QUERY, _SCORE_OF_ANSWER = 0.04, 0.6
_LARGEST_SHARE = {"carry": 0.1, "open": 0.5, "other": 0.5}  # of the picture
_LEAST_STABILITY = 0.6
_MOST_MASKS, _MOST_OF_A_KIND = 30, 6
_MASK_PIXELS, _FEWEST_PIXELS = 1024 * 768, 20
_SOUGHT = [name for name in NOUNS if name != "open door"]  # which geometry tells from a shut one
_PIECES = [name for name, noun in NOUNS.items() if noun.shape == "boxy"]

Picture = UInt8[Array, "height width 3"]


class Instance(NamedTuple):
    name: str
    score: float
    box: tuple[float, float, float, float]  # left, top, right, bottom, in fractions of the picture
    mask: Bool[Array, "rows columns"]  # over the whole picture
    use: Use | None = None  # if it answers a query

    @property
    def noun(self) -> Noun:
        """What is asked for is whatever it must be for that use."""
        usual = NOUNS.get(self.name, Noun("flat", (0.02, 4.0)))
        if self.use == "carry":
            return Noun(
                usual.shape if usual.shape in ("round", "block") else "soft", (0.02, 1.2), portable=True
            )
        return usual


def instance_of(
    name: str, score: float, mask: Bool[Array, "rows columns"], use: Use | None = None
) -> Instance:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    box = np.array([left, top, left + width, top + height]) / np.tile(mask.shape[::-1], 2)
    return Instance(name, score, tuple(box.tolist()), mask, use)


class _Reading(NamedTuple):
    """What the two networks' image encoders make of a picture."""

    features: Float[Tensor, "1 boxes width"]
    boxes: Float[Array, "boxes 4"]
    embeddings: list[Tensor]


def mask_size(picture: Picture) -> tuple[int, int]:
    """The columns and rows of every mask of this picture."""
    scale = (_MASK_PIXELS * max(picture.shape[1] / picture.shape[0] - 0.5, 1) / picture[..., 0].size) ** 0.5
    return round(picture.shape[1] * scale), round(picture.shape[0] * scale)


def _overlaps(boxes: Float[Array, "boxes 4"]) -> Float[Array, "boxes boxes"]:
    """Intersection over union."""
    low, high = np.maximum(boxes[:, None, :2], boxes[:, :2]), np.minimum(boxes[:, None, 2:], boxes[:, 2:])
    shared = (high - low).clip(0).prod(-1)
    return shared / (shared.diagonal() + shared.diagonal()[:, None] - shared + 1e-9)


def _least_score(name: str) -> float:
    """Small things score low. A wrong soft one is a blob, and wrong furniture does more harm still."""
    noun = NOUNS[name]
    return 0.15 if noun.size_m[1] > 1.4 else 0.1 if noun.shape in ("soft", "block") else _LEAST_SCORE


def _within(box: Float[Array, "4"], size: tuple[int, int], margin: int) -> Bool[Array, "rows columns"]:
    left, top, right, bottom = np.round(box * np.tile(size, 2)).astype(int)
    inside = np.zeros(size[::-1], bool)
    inside[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = True
    return inside


def _without_specks(mask: Bool[Array, "rows columns"]) -> Bool[Array, "rows columns"]:
    """And without pinholes."""
    area = mask.sum()
    for share in (0.1, 0.004):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        mask = ~(mask & (stats[:, cv2.CC_STAT_AREA] > share * area)[labels])
    return mask


def _mask_from(logits: Float[Array, "rows columns"]) -> Bool[Array, "rows columns"]:
    """It is empty if it hangs on the threshold, as a mask of nothing does."""
    return _without_specks(logits > 0) & ((logits > 1).sum() > _LEAST_STABILITY * (logits > -1).sum())


def _segmenter() -> Any:
    from transformers import Sam2Config, Sam2Model

    config = from_hub(Sam2Config, SEGMENTER)
    config.prompt_encoder_config.image_size = _SEGMENTER_SIDE
    config.vision_config.backbone_feature_sizes = [[_SEGMENTER_SIDE // stride] * 2 for stride in (4, 8, 16)]
    return from_hub(Sam2Model, SEGMENTER, config=config, **WEIGHT_OPTIONS)


class InstanceSegmenter:
    def __init__(self, device: torch.device) -> None:
        from transformers import OwlViTForObjectDetection

        self.device = device
        self.detector: Any = from_hub(OwlViTForObjectDetection, DETECTOR, **WEIGHT_OPTIONS).to(device).eval()
        self.segmenter: Any = _segmenter().to(device).eval()
        self.tokenizer = tokenizer_from_hub(DETECTOR)
        self.nouns = self._embedded([QUERIES.get(name, name) for name in _SOUGHT])
        self._last: tuple[Picture, _Reading] | None = None

    @torch.no_grad()
    def _embedded(self, phrases: list[str]) -> Float[Tensor, "1 phrases width"]:
        texts = [f"a photo of a {phrase}" for phrase in phrases]
        tokens = self.tokenizer(texts, padding=True, truncation=True, max_length=16, return_tensors="pt")
        clip = self.detector.owlvit
        return clip.text_projection(clip.text_model(**tokens.to(self.device)).pooler_output)[None]

    def _square(self, picture: Picture, side: int) -> Float[Tensor, "1 3 side side"]:
        how = cv2.INTER_AREA if min(picture.shape[:2]) > side else cv2.INTER_CUBIC
        pixels = torch.from_numpy(cv2.resize(picture, (side, side), interpolation=how))
        return pixels.to(self.device).permute(2, 0, 1)[None] / 255

    def _read(self, picture: Picture, on_step: Callable[[], None]) -> _Reading:
        """The last is kept, for queries."""
        if (last := self._last) and np.array_equal(last[0], picture):
            return last[1]
        mean, spread = (torch.tensor(v, device=self.device).view(3, 1, 1) for v in (_CLIP_MEAN, _CLIP_SPREAD))
        with fast_precision(self.device):
            grid = self.detector.image_embedder((self._square(picture, _DETECTOR_SIDE) - mean) / spread)[0]
            on_step()
            pixels = imagenet_normalised(self._square(picture, _SEGMENTER_SIDE))
            embeddings = self.segmenter.get_image_embeddings(pixels)
        features = grid.float().flatten(1, 2)
        centres, sizes = self.detector.box_predictor(features, grid)[0].chunk(2, -1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1).cpu().numpy()
        self._last = last = picture, _Reading(features, boxes, embeddings)
        return last[1]

    def _scores(
        self, reading: _Reading, phrases: Float[Tensor, "1 phrases width"]
    ) -> Float[Array, "boxes phrases"]:
        return self.detector.class_predictor(reading.features, phrases)[0][0].sigmoid().cpu().numpy()

    def _detect(self, reading: _Reading) -> list[tuple[str, float, Float[Array, "4"]]]:
        """The best name for each box, the surest first, without boxes that repeat a surer one."""
        by_noun = self._scores(reading, self.nouns)
        scores, kinds = by_noun.max(1), by_noun.argmax(1)
        order = np.argsort(-scores)[: (scores > _LEAST_SCORE).sum()]
        boxes = reading.boxes[order]
        names, overlaps = [_SOUGHT[kind] for kind in kinds[order]], _overlaps(boxes)
        kept: list[int] = []
        counts: Counter[str] = Counter()
        for index, name in enumerate(names):
            repeats = any(overlaps[index, other] > (0.3 if names[other] == name else 0.7) for other in kept)
            doubtful = scores[order[index]] < _least_score(name)
            if not (repeats or doubtful) and counts[name] < _MOST_OF_A_KIND * (
                1 + (NOUNS[name].shape == "front")
            ):
                kept.append(index)
                counts[name] += 1
        return [(names[index], float(scores[order[index]]), boxes[index]) for index in kept]

    def _segment(
        self, reading: _Reading, size: tuple[int, int], several: bool = False, **prompts: Array
    ) -> tuple[Float[Array, "masks rows columns"], Float[Array, " masks"]]:
        """Logits and their quality, for `input_boxes` or `input_points` in fractions of the picture."""
        inputs = {
            name: torch.from_numpy(np.float32(own) * _SEGMENTER_SIDE).to(self.device)[None]
            for name, own in prompts.items()
        }
        with fast_precision(self.device):
            found = self.segmenter(image_embeddings=reading.embeddings, multimask_output=several, **inputs)
        logits = F.interpolate(found.pred_masks[0].float(), size[::-1], mode="bilinear").flatten(0, 1)
        return logits.cpu().numpy(), found.iou_scores.flatten().float().cpu().numpy()

    def _answer(self, reading: _Reading, size: tuple[int, int], query: Query) -> Instance | None:
        """The best box for the words, at the point if there is one. Failing that, what is at the point."""
        low, high = reading.boxes[:, :2], reading.boxes[:, 2:]
        scores = self._scores(
            reading, self._embedded([query.phrase, QUERIES.get(query.name, query.name)])
        ).max(1)
        scores *= (high - low).prod(1) < _LARGEST_SHARE[query.use]
        if query.point:
            scores *= ((low < query.point) & (query.point < high)).all(1)
        else:  # a box that is much more like something else is not it
            scores *= scores > 0.4 * self._scores(reading, self.nouns).max(1)
        if scores.max() > _LEAST_SCORE_OF_QUERY:
            box = reading.boxes[scores.argmax()]
            mask = _within(box, size, 6) & (self._segment(reading, size, input_boxes=box[None])[0][0] > 0)
            mask = _within(box, size, 0) if query.use == "open" and query.name not in _PIECES else mask
        elif query.point:
            logits, quality = self._segment(reading, size, True, input_points=np.array([[query.point]]))
            shares = (logits > 0).mean((1, 2))
            mask = logits[np.where(shares < _LARGEST_SHARE[query.use] / 3, quality, -shares).argmax()] > 0
        else:
            return None
        mask = _without_specks(mask)
        return (
            instance_of(query.name, _SCORE_OF_ANSWER, mask, query.use)
            if mask.sum() > _FEWEST_PIXELS
            else None
        )

    @torch.no_grad()
    def masks_in(self, picture: Picture, box: Float[Array, "4"]) -> Bool[Array, "masks rows columns"]:
        """SAM's readings of a box, given in fractions of the picture."""
        return (
            self._segment(self._read(picture, lambda: None), mask_size(picture), True, input_boxes=box[None])[
                0
            ]
            > 0
        )

    @torch.no_grad()
    def answers(
        self, picture: Picture, queries: Sequence[Query], on_step: Callable[[], None] = lambda: None
    ) -> list[Instance]:
        reading = self._read(picture, on_step)
        return [found for query in queries if (found := self._answer(reading, mask_size(picture), query))]

    @torch.no_grad()
    def __call__(self, picture: Picture, on_step: Callable[[], None] = lambda: None) -> list[Instance]:
        """The surest first. Parts of flat faces keep their box as a mask."""
        reading, size = self._read(picture, on_step), mask_size(picture)
        found = self._detect(reading)
        cut = [
            index
            for index, (name, _, _) in enumerate(found)
            if NOUNS[name].shape != "flat" and name not in ("drawer", "cabinet door", "counter", "cabinet")
        ]
        instances = []
        for index, (name, score, box) in enumerate(found):
            on_step()
            mask = _within(box, size, 6 * (index in cut))
            if index in cut[:_MOST_MASKS]:
                mask &= _mask_from(self._segment(reading, size, input_boxes=box[None])[0][0])
            if index not in cut[_MOST_MASKS:] and mask.sum() > _FEWEST_PIXELS:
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
            instances += [instance._replace(box=tuple(box.tolist()), mask=mask)] * bool(
                own.sum() > _FEWEST_PIXELS
            )
    return sorted(instances, key=lambda instance: -instance.score)
