"""Which of a scene's objects a mention or a click means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from egotwin_demo.planning.mentions import Mention
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.wording import COLOURS, alike
from egotwin_demo.scene.objects import SceneObject, Vector

Fits = Callable[[SceneObject], bool]
_MADE_UP = 30.0  # what the photo shows comes before all else
_BOX_SLACK, _SAME_PLACE_M, _NEAR_M = 0.01, 0.6, 1.2
_TOPS_M, _LEAST_TOP_M2 = {"counter": (0.78, 1.15), "table": (0.35, 0.82)}, 0.3
_PLAIN_PIECES = ("furniture", "object", "cabinet")


def opens(item: SceneObject) -> bool:
    return bool(item.joint and item.joint.kind != "free" and item.handle)


def is_portable(item: SceneObject) -> bool:
    return bool(item.joint and item.joint.kind == "free")


def gap_m(item: SceneObject, point: Vector) -> float:
    return float(np.linalg.norm(point - point.clip(*item.bounds)))


def is_called(item: SceneObject, noun: str) -> bool:
    """A fridge's door answers to "fridge"."""
    return noun in (item.name, item.name.removesuffix(" door"))


def may_be_called(item: SceneObject, noun: str) -> bool:
    by_name = item.name.endswith(f" {noun}") or any(is_called(item, other) for other in {noun, *alike(noun)})
    return by_name or _has_top_of(item, noun)


def stands_in(item: SceneObject, noun: str) -> bool:
    """A jar for "vase", or a cabinet door for "door": a thing that moves, and is only like what was named."""
    return bool(item.joint and may_be_called(item, noun) and not is_called(item, noun))


def _has_top_of(item: SceneObject, noun: str) -> bool:
    """A counter or a table is any wide piece with a level top at that height."""
    if noun not in _TOPS_M or item.joint or item.seat or item.name not in _PLAIN_PIECES:
        return False
    areas_m2, heights_m = (
        np.cross(*np.diff(item.triangles, axis=1).swapaxes(0, 1))[:, 1] / 2,
        item.triangles[..., 1],
    )
    at_height = (heights_m.min(1) > _TOPS_M[noun][0]) & (heights_m.max(1) < _TOPS_M[noun][1])
    return bool(areas_m2[at_height].clip(0).sum() > _LEAST_TOP_M2)


def shown_at(objects: Sequence[SceneObject], click: tuple[float, float]) -> list[SceneObject]:
    """Those whose box in the photo holds a point, the one that it is most central in first."""
    offsets = {}
    for item in objects:
        if item.box:
            low, high = np.reshape(item.box, (2, 2))
            if (np.abs(click - (low + high) / 2) < (high - low) / 2 + _BOX_SLACK).all():
                offsets[item] = np.linalg.norm(np.array(click * 2) - item.box)
    return sorted(offsets, key=offsets.__getitem__)


def _colour_distances(item: SceneObject) -> dict[str, float]:
    """How far it is from each named colour. Light changes brightness more than it does hue."""
    ratios = np.log((item.colour + 0.1) / (np.array(list(COLOURS.values())) + 0.1))
    brightness = ratios.mean(1, keepdims=True)
    distances = np.abs(ratios - brightness).sum(1) + 0.6 * np.abs(brightness[:, 0])
    return dict(zip(COLOURS, distances - distances.min(), strict=True))


def _misplacement(item: SceneObject, relation: str, landmark: SceneObject) -> float:
    gaps_m = np.maximum(item.bounds[0] - landmark.bounds[1], landmark.bounds[0] - item.bounds[1]).clip(0)
    rise_m = item.centre[1] - landmark.centre[1]
    is_wrong_side = {"above": rise_m < 0, "below": rise_m > 0}.get(relation)
    if is_wrong_side is None:
        return float(np.linalg.norm(gaps_m) + 0.15 * np.linalg.norm(item.centre - landmark.centre))
    return float(np.linalg.norm((item.centre - landmark.centre)[::2]) + 2 * is_wrong_side)


@dataclass(frozen=True, eq=False)
class Referents:
    """`last` is the id of the thing that "it" would mean."""

    around: Surroundings
    last: str | None = None

    def _is_at_hand(self, item: SceneObject) -> bool:
        last = self.around.scene.by_id.get(self.last or "")
        return bool(last and (item.id == last.id or gap_m(last, item.centre) < 0.4))

    def _is_made_up(self, item: SceneObject) -> bool:
        """Not in the photo, and neither the thing just used nor inside what was just opened."""
        scene = self.around.scene
        last = scene.by_id.get(self.last or "")
        is_revealed = last and self._is_at_hand(item) and (item.id == last.id or opens(last))
        return item.origin == "made-up" and scene.photo is not None and not is_revealed

    def substitution(self, item: SceneObject, noun: str) -> str | None:
        """A note for the user, if the object that was chosen is probably not the one that was meant."""
        if self._is_made_up(item):
            used = f"a made-up {item.name}"
        elif stands_in(item, noun) and item.id != self.last:
            used = f"the {item.name}"
        else:
            return None
        return f"No {noun} was found to do it with, so {used} stands in. Give a target to pick another."

    def _unlikeliness(self, item: SceneObject, mention: Mention) -> float:
        """Low for what the photo shows clearly, what is near, and what fits the words."""
        now, scene = self.around.now, self.around.scene
        in_view = (item.centre - scene.T_world_camera[:3, 3]) @ scene.T_world_camera[:3, :3]
        range_m, height_m = np.linalg.norm(in_view), item.centre[1]
        aside = 4 * in_view[0] / range_m
        by_place = {
            "left": aside, "right": -aside, "far": -range_m / 2, "near": range_m / 2,
            "top": -2 * height_m.clip(max=1.6), "bottom": 2 * height_m,
        }  # fmt: skip
        return (
            (_MADE_UP if self._is_made_up(item) else -3 * min(item.score, 0.6))
            + (0 if is_called(item, mention.name) else 5 if item.name.endswith(" door") else 1.5)
            + 0.25 * gap_m(item, now.eye)
            + 0.3 * abs(height_m - 1.0)
            + 0.5 * (in_view[2] > 0)
            + 2 * sum(by_place[place] for place in mention.places)
            + (4 * min(_colour_distances(item)[mention.colour], 1) if mention.colour else 0)
            - 6 * self._is_at_hand(item)
            - 3 * (item.id in now.world.displacements)
        )

    def _ranked(self, items: Sequence[SceneObject], mentions: Sequence[Mention]) -> list[SceneObject]:
        mention, *others = mentions
        landmarks = self.named(others)[: 1 if others[0].places else 4] if others else []
        landmarks = [one for one in landmarks if one.origin == landmarks[0].origin]

        misplaced = {
            item: min((_misplacement(item, others[0].relation, one) for one in landmarks), default=0)
            for item in items
        }
        there = [
            item for item in items if misplaced[item] < min(*misplaced.values(), _NEAR_M) + _SAME_PLACE_M
        ]
        return sorted(there, key=lambda item: self._unlikeliness(item, mention) + 6 * misplaced[item])

    def named(self, mentions: Sequence[Mention]) -> list[SceneObject]:
        """The likeliest first. The mentions after the first say where it is, as in "the cup on the table"."""
        return self._ranked(
            [one for one in self.around.objects if may_be_called(one, mentions[0].name)], mentions
        )

    def parts(
        self, wholes: Sequence[SceneObject], fits: Fits, mentions: Sequence[Mention]
    ) -> list[SceneObject]:
        """Those of them that fit, and the parts that fit of the others, such as a dresser's drawers."""
        others = [whole for whole in wholes if not fits(whole)]
        parts = [
            part
            for part in filter(fits, self.around.objects)
            if part in wholes
            or any(part.parent == one.id or gap_m(one, part.centre) < 0.05 for one in others)
        ]
        return self._ranked(parts, mentions or [Mention("")])
