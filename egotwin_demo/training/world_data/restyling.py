"""Puts parametric furniture into a place, in random colours and materials."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import textures
from egotwin_demo.rooms.floor_plan import Slot
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.palette import Palette, random_palette
from egotwin_demo.scene.labels import SHELL, Label
from egotwin_demo.scene.mesh import Mesh, merged_by_texture
from egotwin_demo.training.world_data.pieces import LABELS
from egotwin_demo.training.world_data.place import Place, Surface, Thing, Vector


def any_palette(place: Place) -> Palette:
    rng, palette = place.rng, random_palette(place.rng)
    wood = rng.choice((palette.wood, palette.wood * rng.uniform(0.4, 1.1), place.colour(), palette.trim))
    fabric = rng.choice((place.colour(), place.colour(), palette.trim))
    return palette._replace(
        wood=wood, fabric=fabric, accent=place.colour(), trim=palette.trim * rng.uniform(0.85, 1)
    )


def add_box(
    place: Place, T_world_box: Float[Array, "4 4"], size: Vector, surface: Surface, shadow: bool = True
) -> None:
    place.things.append(Thing("box", T_world_box @ np.diag([*size, 1]), surface, shadow))


def _label(group: Group, slot: Slot | None) -> Label:
    if any(item.name == "counter" for item in group):
        return Label.COUNTER
    label = LABELS.get(group[0].name, Label.OTHER)
    return Label.WALL_CABINET if label == Label.CHEST and slot and slot.T_world_piece[1, 3] > 1 else label


def add_group(place: Place, group: Group, slot: Slot | None = None) -> None:
    """As one piece in the `slot`, apart from what is loose on it. Now and then a door or a drawer is open."""
    rng, label = place.rng, _label(group, slot)
    meshes: list[Mesh] = []
    loose: list[Mesh] = []
    for item in group:
        is_free = item is not group[0] and item.joint and item.joint.kind == "free"
        if item is not group[0] and item.name in ("pillow", "curtain", "door"):
            with place.piece(
                LABELS[item.name], slot.beside((0, 0, 0), slot.size) if slot and item.name == "door" else None
            ):
                _add_meshes(place, list(item.meshes), label not in SHELL)
            continue
        if item.joint and item.joint.kind != "free" and rng.random() < 0.015:
            item = item.transformed(item.joint.displacements(np.array(rng.random() * item.joint.travel)))
        (loose if is_free and label != Label.SHELF else meshes).extend(item.meshes)
    _add_meshes(place, loose, True)
    with place.piece(label, None if label in SHELL else slot):
        _add_meshes(place, meshes, label not in SHELL and group[0].bounds[0, 1] < 1.9)


def _add_meshes(place: Place, meshes: list[Mesh], shadow: bool) -> None:
    rng = place.rng
    for mesh in merged_by_texture(meshes):
        surface = Surface(gloss=rng.random() ** 2)
        if mesh.texture is textures.fabric() and rng.random() < 0.65:
            surface = replace(
                place.material("fabric fabric floor wall ground indoor", 0.7),
                gloss=0,
                scale=rng.uniform(0.3, 1.5),
            )
            surface = replace(surface, tint=np.full(3, 1.05), contrast=min(surface.contrast + 0.15, 0.99))
        elif mesh.texture is textures.wood() and rng.random() < 0.6:
            surface = replace(
                place.material("wood", 1), tint=np.full(3, 0.95), contrast=rng.uniform(0.4, 0.99)
            )
        elif mesh.texture is textures.stone() or mesh.texture is textures.tiles():
            surface = rng.choice((surface, replace(place.material("floor wall ground", 0.5), scale=0.6)))
        place.add(mesh, (0, 0, 0), (1, 1, 1), surface, shadow=shadow)
