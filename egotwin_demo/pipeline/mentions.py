"""Finds which thing in the photo a part of the action names, and what it wants with it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from egotwin_demo.scene.things import Thing

# Other words for what the detector knows. Its own names always count.
_OTHER_NAMES = {
    "couch": "sofa|settee|loveseat|sofá|canapé|диван\\w*|沙发|ソファ",
    "chair": "armchair|seat|stool|silla|chaise|fauteuil|stuhl|sessel|стул\\w*|кресл\\w+|椅子",
    "bench": "banco|banc|скамейк\\w+|长椅|ベンチ",
    "bed": "cama|bett|кроват\\w+|床(?!单)|ベッド",
    "dining table": "table|desk|mesa|tisch|стол[уае]?|桌子|餐桌|テーブル",
    "potted plant": "plant|houseplant|flowerpot|planta|plante|pflanze|植物|盆栽",
    "refrigerator": "fridge|nevera|frigo|kühlschrank|холодильник\\w*|冰箱|冷蔵庫",
    "tv": "television|screen|monitor|fernseher|телевизор\\w*|电视|テレビ",
    "person": "man|woman|boy|girl|child|people|pedestrian",
    "oven": "stove|cooker",
    "sink": "basin|水槽",
    "bicycle": "bike|自行车",
    "car": "vehicle|van|汽车",
    "dog": "puppy|狗",
    "cat": "kitten|猫",
    "sports ball": "ball",
    "cup": "mug",
    **dict.fromkeys(
        ("toilet", "microwave", "laptop", "vase", "bottle", "bowl", "suitcase", "clock", "truck"), ""
    ),
}
_BEFORE = (
    r"(?:\b(?:the|that|this|a|an|my|his|her|their|your)\s+(?:(?!(?:to|on|at|and|with)\b)[\w-]+\s+){0,2}?)"
)
# The thing is left, avoided or only held, or it is the actor.
_NOT_A_GOAL = re.compile(
    r"(^|\b(from|past|around|round|off|out of|avoid\w*|like|with|without|carry\w*|hold\w*))\s*$"
)
_AIMED_AT = re.compile(
    r"\b(at|face|faces|facing|watch\w*|(turn|wave|point|bow|nod|look)\w* (to|towards?))\s*$"
)
_GOES_TO = re.compile(
    r"\b(?:to|towards?|approach\w*) the (?!left|right|front|back|side|end|mid|cent|other|far end)"
)
_SIDES = {
    "left": r"\bleft(most)?\b|左",
    "right": r"\bright(most)?\b|右",
    "far": r"\bfar(thest)?\b|\bfurthest\b|远",
}


class Mention(NamedTuple):
    """`thing` is None when the photo shows none. `verb` is the part without the thing."""

    name: str
    thing: Thing | None
    only_faced: bool
    verb: str


def mention_in(text: str, things: Sequence[Thing]) -> Mention | None:
    text, found = text.lower(), []
    for name in sorted({*_OTHER_NAMES, *(thing.name for thing in things)}):
        words = "|".join(filter(None, [re.escape(name), _OTHER_NAMES.get(name)]))
        for match in re.finditer(rf"{_BEFORE}?(?<![a-zа-я])(?:{words})(?:e?s)?(?![a-zа-я])", text):
            lead = text[: match.start()]
            held = re.match(r"an? ", match[0]) and not re.search(r"\b(to|towards?|on|onto|in|at)\s*$", lead)
            if not held and not (text.isascii() and _NOT_A_GOAL.search(lead)):
                own = [thing for thing in things if thing.name == name]
                # In Chinese the side comes before the noun.
                named_from = match.start() if text.isascii() else max(match.start() - 4, 0)
                found.append(
                    (
                        not own,
                        match.start(),
                        Mention(
                            name,
                            _meant(own, text[named_from:]),
                            bool(_AIMED_AT.search(lead)),
                            lead.strip() or text,
                        ),
                    )
                )
    return min(found, key=lambda option: option[:2])[2] if found else None


def names_a_goal(text: str) -> bool:
    """Whether it heads for something, known to the detector or not."""
    return bool(_GOES_TO.search(text.lower()))


def _meant(things: list[Thing], words: str) -> Thing | None:
    sure = [thing for thing in things if thing.score > max(other.score for other in things) - 0.15]
    side = next((side for side, pattern in _SIDES.items() if re.search(pattern, words)), None)

    def fit(thing: Thing) -> float:
        across = thing.left + thing.right
        return {"left": -across, "right": across, "far": -thing.area, None: thing.area * thing.score}[side]

    return max(sure, key=fit, default=None)
