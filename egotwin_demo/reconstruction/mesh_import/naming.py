"""Gathers a file's nodes into objects, and names each with a plain noun."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from egotwin_demo.formats.mesh_file import Part
from egotwin_demo.scene.mesh import merged_by_texture
from egotwin_demo.scene.objects import STRUCTURE, SceneObject, Vector


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNNAMED = "object"
PORTABLE = _words(
    """apple bag ball banana basket book bottle bowl box can candle cup glass jar kettle laptop orange pan
    phone pillow plant plate pot remote shoe tablet toaster towel toy vase"""
)
FIXED = _words(
    """armchair bath bed bench bin bookcase cabinet camera chair clock counter curtain desk dishwasher door
    drawer dresser freezer fridge handle lamp microwave mirror nightstand ottoman oven picture
    radiator rug shelf sink sofa stairs stool stove table tap toilet tv wardrobe window"""
) | {*STRUCTURE, "light switch", "ceiling light", "washing machine"}
_SYNONYMS = {
    "bin": "trash, trashcan, garbagecan, dustbin, wastebasket",
    "bookcase": "bookshelf",
    "cabinet": "cupboard, sideboard",
    "ceiling": "roof",
    "ceiling light": "chandelier, ceilinglight, ceilinglamp, light",
    "counter": "countertop, worktop, cookingbench, island",
    "cup": "mug",
    "dresser": "chestofdrawers, commode",
    "floor": "ground",
    "fridge": "refrigerator",
    "handle": "knob, doorknob",
    "light switch": "switch, lightswitch",
    "nightstand": "bedsidetable",
    "picture": "painting, portrait, poster, pictureframe",
    "rug": "carpet",
    "shelf": "rack, shelves",
    "sofa": "couch",
    "stove": "cooker, cooktop, hob",
    "tap": "faucet",
    "tv": "television",
    "wardrobe": "closet",
    "washing machine": "washer, washingmachine",
}
_NOUNS = {noun: noun for noun in PORTABLE | FIXED} | {
    word: noun for noun, words in _SYNONYMS.items() for word in words.split(", ")
}
# What exporters call a node, and the parts of a thing: neither says what it is.
_EMPTY_WORDS = _words(
    """arm back base body bottom circle collision copy cube cushion cylinder default frame front geo geom
    geometry gltf group inner instance left leg legs lid link lod low lower mat material mesh middle
    model node obj object outer panel part plane poly polygon primitive right root scene seat shape
    side sphere surface top upper visual world"""
)
_PART_OF_A_THING = ("frame", "stop", "way")  # a door frame is not a door


class Node(NamedTuple):
    """An object, with what its node says about how it may move."""

    item: SceneObject
    origin: Vector
    words: list[str]


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]


def noun_of(name: str) -> str | None:
    """The last one that is known, as in "coffee_table_drawer". Any handle is a handle, whatever it is on."""
    words, nouns = words_of(name), []
    for end in range(1, len(words) + 1):
        phrases = ("".join(words[start:end]) for start in range(max(end - 3, 0), end))
        forms = (form for phrase in phrases for form in (phrase, phrase.removesuffix("s")))
        if noun := next((_NOUNS[form] for form in forms if form in _NOUNS), None):
            nouns.append(noun)
    if "door" in nouns and "handle" not in nouns:
        return "door frame" if set(words) & set(_PART_OF_A_THING) else "door"
    # In "Sofa_light_grey" and "Door_Glass" the last word is a finish.
    things = [noun for noun in nouns if noun not in ("glass", "ceiling light", "orange")] or nouns
    return "handle" if "handle" in nouns else things[-1] if things else None


def _own_words(name: str) -> list[str]:
    return [word for word in words_of(name) if len(word) > 2 and word not in _EMPTY_WORDS]


def _owner(nodes: tuple[str, ...]) -> int:
    """Which node of a path stands for the object that the last one is a piece of."""
    owner = len(nodes) - 1
    for above in range(len(nodes) - 2, -1, -1):
        name, higher = nodes[owner], nodes[above]
        # "Chairs/Chair_2" and "Chair/Chair_2" are a group and a chair; "Chair/Chair_wood" is one chair.
        is_numbered = [w.removesuffix("s") for w in words_of(name)] == [
            w.removesuffix("s") for w in words_of(higher)
        ]
        is_same_thing = noun_of(higher) is not None and noun_of(name) == noun_of(higher) and not is_numbered
        repeats_name = (
            bool(_own_words(higher)) and name.startswith(higher) and _own_words(name) == _own_words(higher)
        )
        if (
            is_same_thing
            or (repeats_name and not is_numbered)
            or (noun_of(higher) and not (noun_of(name) or _own_words(name)))
        ):
            owner = above
    return owner


def _overlap(first: list[Part], second: list[Part]) -> bool:
    a, b = (np.concatenate([part.mesh.vertices for part in parts]) for parts in (first, second))
    return bool((np.minimum(a.max(0), b.max(0)) > np.maximum(a.min(0), b.min(0))).all())


def gathered(parts: list[Part]) -> list[Node]:
    """The parts are in metres. Ids are node names, and what has no name and is room-sized is wall."""
    owned: dict[tuple[str, ...], list[Part]] = defaultdict(list)
    for part in parts:
        owned[part.nodes[: _owner(part.nodes) + 1]].append(part)
    for path in list(owned):  # an exporter splits "Bed_01" by material into "Bed_01" and "Bed_01_1"
        first = (*path[:-1], re.sub(r"_\d$", "", path[-1]))
        if first != path and first in owned and _overlap(owned[first], owned[path]):
            owned[first] += owned.pop(path)

    nodes = []
    for path, own in owned.items():
        meshes = merged_by_texture([part.mesh for part in own])
        above = (path[depth - 1] for depth in range(len(path) - 1, 0, -1) if path[:depth] in owned)
        name = noun_of(path[-1]) or " ".join(_own_words(path[-1])[-2:]) or UNNAMED
        item = SceneObject(name, "imported", meshes, parent=next(above, None), id=path[-1])
        if not noun_of(path[-1]) and np.median(np.ptp(item.bounds, axis=0)) > 2.0:
            item = replace(item, name="wall")
        nodes.append(Node(item, own[0].origins[len(path) - 1], words_of(path[-1])))
    return nodes
