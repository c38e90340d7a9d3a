"""The things that are looked for in a photo, and what is known of each kind."""

from typing import Literal, NamedTuple

# How a thing is modelled:
#   boxy    by the boxes that are fitted to all flat faces
#   front   a door or a drawer in such a face
#   flat    a named part of a face
#   round   a solid of revolution
#   bulky   a height field that stands on the floor
#   soft    its outline, inflated
#   legged  a parametric piece
Shape = Literal["boxy", "front", "flat", "round", "bulky", "soft", "legged"]


class Noun(NamedTuple):
    shape: Shape
    size_m: tuple[float, float]  # the range of its longest side
    portable: bool = False
    top_m: float | None = None  # its usual height above the floor, where that varies little
    footprint_m: tuple[float, float] | None = None  # the usual width and depth of what is one box
    stands: bool = False  # always on the floor


def _all(names: str, noun: Noun) -> dict[str, Noun]:
    return dict.fromkeys(names.split(", "), noun)


NOUNS: dict[str, Noun] = {
    "door": Noun("front", (1.2, 3.0), top_m=2.03),
    "cabinet door": Noun("front", (0.25, 1.3)),
    "drawer": Noun("front", (0.2, 1.3)),
    "fridge": Noun("boxy", (0.7, 2.6), top_m=1.72, footprint_m=(0.7, 0.66), stands=True),
    "stove": Noun("boxy", (0.4, 1.6)),
    "counter": Noun("boxy", (0.6, 6.0)),
    "table": Noun("boxy", (0.4, 3.5)),
    "desk": Noun("boxy", (0.6, 3.0)),
    "cabinet": Noun("boxy", (0.45, 3.5), footprint_m=(0.6, 0.33)),
    "dresser": Noun("boxy", (0.45, 3.0), footprint_m=(0.9, 0.45), stands=True),
    "wardrobe": Noun("boxy", (1.2, 3.5), footprint_m=(1.0, 0.55), stands=True),
    "bookcase": Noun("boxy", (0.45, 3.5), footprint_m=(0.8, 0.3)),
    "nightstand": Noun("boxy", (0.3, 1.2), footprint_m=(0.45, 0.4), stands=True),
    "microwave": Noun("boxy", (0.3, 0.9), footprint_m=(0.5, 0.33)),
    "tv": Noun("boxy", (0.3, 1.8), footprint_m=(0.7, 0.05)),
    **_all("washing machine, dishwasher", Noun("boxy", (0.3, 1.6))),
    **_all("window, picture, mirror, curtain, rug", Noun("flat", (0.2, 4.0))),
    "sink": Noun("flat", (0.25, 1.4)),
    "clock": Noun("flat", (0.1, 0.7)),
    "light switch": Noun("flat", (0.04, 0.25)),
    "handle": Noun("flat", (0.02, 1.3)),
    **_all("bottle, jar, kettle, pot, bowl, vase", Noun("round", (0.07, 0.5), portable=True)),
    **_all("cup, glass, can, orange, apple, candle", Noun("round", (0.04, 0.25), portable=True)),
    "lamp": Noun("round", (0.2, 2.0)),
    "bin": Noun("round", (0.2, 1.0)),
    **_all("bed, sofa", Noun("bulky", (0.9, 4.0))),
    **_all("armchair, ottoman, toilet", Noun("bulky", (0.4, 1.6))),
    "car": Noun("bulky", (1.5, 7.0)),
    **_all("chair, stool", Noun("legged", (0.35, 1.5))),
    **_all("pillow, bag, box, basket, towel, toy, laptop", Noun("soft", (0.12, 0.95), portable=True)),
    **_all("book, phone, remote, banana, plate, shoe, toaster", Noun("soft", (0.08, 0.5), portable=True)),
    **_all("plant, person, dog, cat, bicycle, bench", Noun("soft", (0.2, 2.6))),
    **_all("tap, ceiling light", Noun("soft", (0.1, 1.4))),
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
