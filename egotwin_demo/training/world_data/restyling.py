"""Puts parametric furniture into a place, in random colours and materials."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.rooms import textures
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.palette import Palette, random_palette
from egotwin_demo.scene.mesh import Mesh, merged_by_texture
from egotwin_demo.training.world_data.place import Label, Place, Surface, Thing, Vector

_ON_WALLS = ("door frame", "window", "picture", "light switch", "tiles")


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


def add_group(place: Place, group: Group) -> None:
    """Now and then a door or a drawer stands open."""
    rng, on_wall = place.rng, group[0].name in _ON_WALLS
    meshes: list[Mesh] = []
    for item in group:
        ajar = item.joint and item.joint.kind != "free" and not on_wall and rng.random() < 0.025
        if item.joint and ajar:
            item = item.transformed(item.joint.displacements(np.array(rng.random() * item.joint.travel)))
        meshes += item.meshes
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
        surface = surface.labelled(Label.WALL if on_wall else Label.OTHER)
        place.add(mesh, (0, 0, 0), (1, 1, 1), surface, shadow=not on_wall and group[0].bounds[0, 1] < 1.9)
