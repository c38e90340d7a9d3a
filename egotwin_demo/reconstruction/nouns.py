"""The things that are looked for in a photo, and what is known of each kind."""

from typing import Literal, NamedTuple

from egotwin_demo.scene.labels import Label

# How a thing is modelled:
#   boxy    by a few boxes, as its `Build` says
#   front   a door or a drawer in such a face
#   flat    a named part of a face
#   round   a solid of revolution
#   bulky   a height field that stands on the floor
#   block   a small box, lying or standing
#   soft    its outline, inflated
#   legged  a parametric piece
Shape = Literal["boxy", "front", "flat", "round", "bulky", "block", "soft", "legged"]


class Build(NamedTuple):
    """How a piece of furniture is put together, and the least and the most that it measures."""

    form: Literal["block", "table", "backed", "sofa"]
    widths_m: tuple[float, float]
    depths_m: tuple[float, float]
    levels_m: tuple[float, float] | None = None  # of its seat, mattress or top
    stands: bool = True  # always on the floor
    radius_m: float = 0.0  # of its edges
    turns_corners: bool = False

    @property
    def is_deep(self) -> bool:
        return self.depths_m[1] > 1


class Noun(NamedTuple):
    shape: Shape
    size_m: tuple[float, float]  # the range of its longest side
    portable: bool = False
    top_m: float | None = None  # its usual height above the floor, where that varies little
    labels: tuple[Label, ...] = ()  # the parser's for it, and then those that it is mistaken for
    build: Build | None = None


def _piece(labels: str, build: Build, top_m: float | None = None) -> Noun:
    return Noun("boxy", (0.2, 6.0), top_m=top_m, labels=_labels(labels), build=build)


def _labels(names: str) -> tuple[Label, ...]:
    return tuple(Label[name] for name in names.split())


def _all(names: str, noun: Noun) -> dict[str, Noun]:
    return dict.fromkeys(names.split(", "), noun)


NOUNS: dict[str, Noun] = {
    "door": Noun("front", (1.2, 3.0), top_m=2.03, labels=_labels("DOOR")),
    "open door": _piece("DOOR", Build("block", (0.7, 0.95), (0.035, 0.05), (1.95, 2.1))),
    "cabinet door": Noun("front", (0.25, 1.3)),
    "drawer": Noun("front", (0.2, 1.3)),
    "fridge": _piece("FRIDGE", Build("block", (0.55, 1.1), (0.6, 0.8), (0.8, 2.05), radius_m=0.012), 1.72),
    "stove": _piece("STOVE", Build("backed", (0.5, 0.95), (0.58, 0.72), (0.85, 0.97))),
    "counter": _piece("COUNTER", Build("block", (0.4, 6), (0.58, 1.0), (0.85, 1.1), turns_corners=True)),
    "cabinet": _piece(
        "WALL_CABINET", Build("block", (0.3, 6), (0.3, 0.45), stands=False, turns_corners=True)
    ),
    **_all(
        "table, desk", _piece("TABLE COUNTER CHAIR STOOL", Build("table", (0.5, 3), (0.5, 3), (0.3, 1.05)))
    ),
    "dresser": _piece("CHEST", Build("block", (0.4, 2.2), (0.38, 0.6), radius_m=0.008)),
    "wardrobe": _piece("CHEST", Build("block", (0.6, 3), (0.5, 0.65), (1.5, 2.5))),
    "nightstand": _piece(
        "CHEST TABLE", Build("block", (0.35, 0.8), (0.35, 0.55), (0.4, 0.85), radius_m=0.008)
    ),
    "bookcase": _piece("SHELF", Build("block", (0.3, 3), (0.22, 0.4), stands=False)),
    "microwave": _piece(
        "OTHER STOVE TV WALL_CABINET", Build("block", (0.42, 0.78), (0.3, 0.42), stands=False, radius_m=0.01)
    ),
    "tv": _piece("TV", Build("block", (0.35, 1.8), (0.04, 0.1), stands=False)),
    **_all(
        "washing machine, dishwasher",
        _piece("STOVE", Build("block", (0.55, 0.72), (0.55, 0.72), (0.8, 1.05))),
    ),
    "bed": _piece("BED", Build("backed", (0.95, 2.1), (1.9, 2.25), (0.25, 0.75), radius_m=0.09)),
    "sofa": _piece("SOFA CHAIR", Build("sofa", (0.7, 3.5), (0.75, 1.05), (0.4, 0.5), radius_m=0.07)),
    "armchair": _piece("SOFA CHAIR", Build("sofa", (0.62, 1.2), (0.62, 1.0), (0.4, 0.5), radius_m=0.07)),
    "ottoman": _piece(
        "STOOL SOFA CHAIR TABLE", Build("block", (0.35, 1.2), (0.35, 1.0), (0.3, 0.5), radius_m=0.06)
    ),
    **_all("window, picture, mirror, curtain, rug", Noun("flat", (0.2, 4.0))),
    "sink": Noun("flat", (0.25, 1.4)),
    "clock": Noun("flat", (0.1, 0.7)),
    "light switch": Noun("flat", (0.04, 0.25)),
    "handle": Noun("flat", (0.02, 1.3)),
    **_all("bottle, jar, kettle, pot, bowl, vase", Noun("round", (0.07, 0.5), portable=True)),
    **_all("cup, glass, can, orange, apple, candle", Noun("round", (0.04, 0.25), portable=True)),
    "lamp": Noun("round", (0.2, 2.0), labels=_labels("LAMP OTHER")),
    "bin": Noun("round", (0.2, 1.0)),
    "toilet": Noun("bulky", (0.4, 1.6)),
    "car": Noun("bulky", (1.5, 7.0), labels=_labels("CAR OTHER")),
    **_all("chair, bench", Noun("legged", (0.35, 2.5), labels=_labels("CHAIR STOOL SOFA"))),
    "stool": Noun("legged", (0.3, 1.5), labels=_labels("STOOL CHAIR")),
    "plant": Noun("soft", (0.15, 2.6), labels=_labels("PLANT OTHER")),
    **_all("pillow, bag, towel, toy", Noun("soft", (0.12, 0.95), portable=True)),
    **_all("box, basket, laptop", Noun("block", (0.12, 0.95), portable=True)),
    **_all("book, phone, remote, toaster", Noun("block", (0.08, 0.5), portable=True)),
    **_all("banana, plate, shoe", Noun("soft", (0.08, 0.5), portable=True)),
    **_all("person, dog, cat, bicycle", Noun("soft", (0.2, 2.6))),
    "tap": Noun("flat", (0.1, 0.6)),
    "ceiling light": Noun("round", (0.15, 1.4)),
}

# The detector's wording, where the plain noun is ambiguous.
QUERIES = {
    "fridge": "refrigerator",
    "counter": "kitchen countertop",
    "dresser": "chest of drawers",
    "tv": "television",
    "picture": "picture frame",
    "handle": "door handle",
    "pot": "cooking pot",
    "cup": "mug",
    "glass": "drinking glass",
    "can": "tin can",
    "orange": "orange fruit",
    "bin": "trash can",
    "box": "cardboard box",
    "remote": "remote control",
    "plant": "houseplant",
    "tap": "faucet",
}
