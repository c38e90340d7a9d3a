"""Settles which furniture a photo shows: the parser says what is where, and SAM cuts it out."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction.instances import Instance, instance_of
from egotwin_demo.reconstruction.nouns import NOUNS
from egotwin_demo.reconstruction.point_map import Mask, dilated, eroded, resized_mask
from egotwin_demo.scene.labels import SHELL, Label
from egotwin_demo.scene.parsed import Parsed

# The masks that SAM offers for a box, given in fractions of the picture.
Cut = Callable[[Float[Array, "4"]], Bool[Array, "masks rows columns"]]

_NAMES = {
    Label.DOOR: "door",
    Label.BED: "bed",
    Label.SOFA: "sofa",
    Label.CHAIR: "chair",
    Label.STOOL: "stool",
    Label.TABLE: "table",
    Label.COUNTER: "counter",
    Label.WALL_CABINET: "cabinet",
    Label.CHEST: "dresser",
    Label.SHELF: "bookcase",
    Label.FRIDGE: "fridge",
    Label.STOVE: "stove",
    Label.TV: "tv",
    Label.LAMP: "lamp",
    Label.PLANT: "plant",
    Label.CAR: "car",
}
# The detector finds a door or a worktop of these, and calls it the whole.
_BY_PARSER_ALONE = ("counter", "cabinet")
_LEAST_AGREEMENT, _LEAST_OVERLAP_WITH_CUT = 0.45, 0.55
_FEWEST_CELLS, _MOST_CUTS = 110, 10
_HALO_CELLS = 4
_SCORE, _SURE_ALONE, _MOST_TAKEN = 0.27, 0.38, 0.35  # the first is given to what the parser alone found


def _confirmed(parsed: Parsed, detections: Sequence[Instance]) -> list[tuple[Instance, Mask]]:
    """The detected furniture that the parser agrees with, and that no surer piece covers."""
    kept: list[tuple[Instance, Mask]] = []
    taken = np.zeros(parsed.labels.shape, bool)

    def agreement(one: Instance, cells: Mask) -> float:
        own, *akin = one.noun.labels
        shares = np.bincount(parsed.labels[cells], minlength=len(Label)) / max(cells.sum(), 1)
        return float(shares[own] + 0.75 * shares[akin].sum())

    furniture = [one for one in detections if one.noun.labels and one.name not in _BY_PARSER_ALONE]
    masks = [resized_mask(one.mask, taken.shape) for one in furniture]
    scores = [agreement(*pair) for pair in zip(furniture, masks, strict=True)]
    for one, cells, score in sorted(
        zip(furniture, masks, scores, strict=True), key=lambda entry: -entry[0].score * entry[2] ** 2
    ):
        if not cells.any() or taken[cells].mean() >= _MOST_TAKEN:
            continue
        is_on_bare_room = np.isin(parsed.labels[cells], SHELL).mean() > 0.5
        is_sure = score > _LEAST_AGREEMENT or one.score > _SURE_ALONE and not is_on_bare_room
        if is_sure and not any(cells[own].mean() > 0.6 and other.name == one.name for other, own in kept):
            is_upholstered = one.name == "chair" and (parsed.labels[cells] == Label.SOFA).mean() > 0.6
            kept.append((one._replace(name="armchair") if is_upholstered else one, cells))
            taken |= cells
    return kept


def _undetected(parsed: Parsed, taken: Mask) -> Iterator[tuple[Label, Mask]]:
    """What is left of the parser's pieces, the largest first."""
    left = np.where(taken | ~np.isin(parsed.labels, list(_NAMES)), 0, parsed.pieces)
    areas = np.bincount(left.ravel())
    for number in 1 + np.argsort(-areas[1:])[: (areas[1:] > _FEWEST_CELLS).sum()]:
        own, label = left == number, Label(parsed.labels[left == number][0])
        # A scrap at the photo's edge could be a part of anything.
        fewest = _FEWEST_CELLS * (6 if own.sum() > own[1:-1, 1:-1].sum() else 1 / 3)
        if (cores := eroded(own, 2)).sum() > fewest and (
            own.sum() > 0.4 * (parsed.pieces == number).sum() or _NAMES[label] in _BY_PARSER_ALONE
        ):
            parts, count = ndimage.label(dilated(cores, 6))
            sizes = np.bincount(parts[own], minlength=count + 1) * (np.arange(count + 1) > 0)
            yield label, own & (sizes > 0.15 * sizes.max())[parts]


def _sharpened(cells: Mask, alike: Mask, hidden: Mask, cut: Cut) -> Mask | None:
    """SAM's mask, if it covers most of the parser's and is mostly `alike`. `hidden` cells are others'."""
    left, top, width, height = cv2.boundingRect(cells.astype(np.uint8))
    masks = cut(np.array([left, top, left + width, top + height]) / np.tile(cells.shape[::-1], 2))
    coarse = [resized_mask(mask, cells.shape) & ~hidden for mask in masks]
    overlaps = [own[cells].mean() * ((own & alike).sum() / max(own.sum(), 1)) ** 0.7 for own in coarse]
    if max(overlaps) < _LEAST_OVERLAP_WITH_CUT:
        return None
    near, core = (
        resized_mask(own, masks.shape[1:]) for own in (dilated(cells, 12), eroded(cells, _HALO_CELLS))
    )
    return (masks[np.argmax(overlaps)] & near | core) & ~resized_mask(hidden & ~cells, masks.shape[1:])


def _completed(parsed: Parsed, piece: Instance, taken: Mask) -> Instance:
    """With the rest of the parser's pieces that it mostly covers, such as the headboard of a bed."""
    cells = resized_mask(piece.mask, taken.shape)
    areas = np.bincount(parsed.pieces.ravel()) + 1
    shares = np.bincount(parsed.pieces[cells], minlength=len(areas)) / areas
    loose = (shares > 0.4)[parsed.pieces] & (parsed.labels == piece.noun.labels[0]) & ~taken
    broad = dilated(eroded(loose, 3), 3)
    rest = broad & ndimage.binary_propagation(cells, mask=cells | broad | loose & dilated(cells, 2))
    return instance_of(piece.name, piece.score, piece.mask | resized_mask(rest, piece.mask.shape))


def _hung(parsed: Parsed, detections: Sequence[Instance], size: tuple[int, int]) -> Iterator[Instance]:
    """The windows and pictures that only the parser found."""
    for label in (Label.WINDOW, Label.PICTURE):
        known = [one for one in detections if one.name in (label.name.lower(), "mirror") and one.score > 0.2]
        parts, _ = ndimage.label(dilated(eroded(parsed.labels == label, 2), 3))
        for number, cells in enumerate(ndimage.find_objects(parts), start=1):
            mask = resized_mask(parts == number, size[::-1])
            if parts[cells].size > 2 * _FEWEST_CELLS and not any(
                one.mask[mask].mean() > 0.4 for one in known
            ):
                yield instance_of(label.name.lower(), _SCORE, mask)


def with_pieces(
    parsed: Parsed, detections: Sequence[Instance], size: tuple[int, int], cut: Cut | None
) -> tuple[Parsed, list[Instance]]:
    """The detections with their furniture settled, and labels that keep to those masks of this `size`."""
    kept = _confirmed(parsed, detections)
    pieces = [one for one, _ in kept]
    sharp = np.any([np.zeros(parsed.labels.shape, bool), *(cells for _, cells in kept)], axis=0)
    taken = sharp.copy()
    for count, (label, cells) in enumerate(_undetected(parsed, sharp.copy())):
        if eroded(cells := cells & ~taken, 2).sum() < _FEWEST_CELLS / 3:
            continue
        mask = _sharpened(cells, parsed.labels == label, taken, cut) if cut and count < _MOST_CUTS else None
        if mask is None:
            mask = resized_mask(cells, size[::-1])
        else:
            sharp |= (cells := resized_mask(mask, cells.shape))
        pieces.append(instance_of(_NAMES[label], _SCORE, mask))
        taken |= cells
    pieces = [_completed(parsed, one, taken) if one.noun.build else one for one in pieces]
    taken = np.any([taken, *(resized_mask(one.mask, taken.shape) for one in pieces)], axis=0)
    # The parser's outlines are soft, and spill onto the wall and the floor.
    labels, bare = parsed.labels.copy(), np.isin(parsed.labels, SHELL) & ~sharp
    cells_away, nearest = ndimage.distance_transform_edt(~bare, return_indices=True)
    halo = dilated(sharp, _HALO_CELLS) & ~taken & (cells_away <= _HALO_CELLS) & (labels != Label.OTHER)
    labels[halo] = parsed.labels[tuple(nearest)][halo]
    for one in pieces[::-1]:
        labels[resized_mask(one.mask, labels.shape) & (labels != Label.OTHER)] = NOUNS[one.name].labels[0]
    others = [one for one in detections if not one.noun.labels] + list(_hung(parsed, detections, size))
    return parsed._replace(labels=labels), sorted(pieces + others, key=lambda one: -one.score)
