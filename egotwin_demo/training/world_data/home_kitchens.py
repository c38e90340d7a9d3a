"""Runs of kitchen units, for generated homes."""

from dataclasses import replace
from random import Random

import numpy as np

from egotwin_demo.rooms import kitchen, textures
from egotwin_demo.rooms.floor_plan import FloorPlan, Slot
from egotwin_demo.rooms.fronts import Style, random_style
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.rooms.shapes import Material, wooden
from egotwin_demo.scene.labels import Label
from egotwin_demo.training.world_data.place import Place, Surface
from egotwin_demo.training.world_data.restyling import add_box


def kitchen_finish(palette: Palette) -> tuple[Style, Material]:
    """The same for every unit that has this palette."""
    rng = Random(float(palette.accent.sum()))
    style = random_style(
        rng.choice((wooden(palette.wood), wooden(palette.wood), Material(palette.trim))), palette, rng
    )
    tops = (
        wooden(palette.floor),
        Material(palette.lit(rng.uniform(0.1, 0.95)), textures.stone(), 0.6),
        Material(palette.lit(rng.choice((0.12, 0.9)))),
    )
    return style, rng.choice(tops)


def add_units(place: Place, plan: FloorPlan, palette: Palette) -> None:
    """Kitchen units along most of one wall."""
    rng, wall = place.rng, place.rng.choice(plan.walls)
    (style, top), along = kitchen_finish(palette), rng.choice((0.005, 0.005, 0.65))
    height, upper_y = rng.uniform(0.87, 0.93), rng.uniform(1.36, 1.52)
    upper_m = min(rng.uniform(0.6, 1.0), plan.ceiling_m - upper_y)
    end = min(wall.length_m, along + rng.uniform(2.5, 6))
    while end - along > 0.35:
        kind = rng.choices(("doors", "drawers", "sink", "stove", "fridge", "tall"), (6, 2, 2, 2, 2.5, 0.5))[0]
        width = min(
            rng.uniform(0.6, 0.9) if kind in ("sink", "stove", "fridge") else rng.uniform(0.4, 0.9),
            end - along - 0.005,
        )
        kind = kind if width > 0.55 else "doors"
        size = {"fridge": (width, rng.uniform(1.5, 1.85), 0.75), "tall": (width, 2.1, 0.64)}.get(
            kind, (width, height, 0.64)
        )
        slot = Slot(wall.pose(along + width / 2, 0, size[2] / 2), np.array(size))
        along += width
        if not plan.fits(slot):
            along -= width - 0.15
            continue
        if kind in ("fridge", "stove") and place.props.of(kind) and rng.random() < 0.55:
            place.add_model(
                rng.choice(place.props.of(kind)),
                slot,
                Surface(tint=np.full(3, rng.uniform(0.6, 1.2)), gloss=1),
            )
            plan.filled.append(slot)
        elif kind in ("fridge", "stove"):
            appliance = palette._replace(light=palette.light * rng.choice((1, 1, 1, 0.75, 0.2)))
            plan.add(slot, (kitchen.fridge if kind == "fridge" else kitchen.cooker)(size, appliance, rng))
        else:
            plan.add(
                slot,
                kitchen.wall_unit(size, style, palette, rng)
                if kind == "tall"
                else kitchen.base_unit(kind, size, style, top, palette, rng),
            )
        bottom = max(upper_y + 0.25 * (kind == "stove"), size[1] + 0.05)
        upper = slot.beside((0, bottom, 0.19 - size[2] / 2), (width, upper_y + upper_m - bottom, 0.38))
        if upper.size[1] > 0.28 and rng.random() < 0.85 and plan.fits(upper):
            plan.add(upper, kitchen.wall_unit(upper.size, style, palette, rng))
            if kind == "stove":
                hood = upper.beside((0, -0.13, 0.05), (width, 0.13, 0.48))
                with place.piece(Label.WALL_CABINET, hood):
                    add_box(place, *hood, Surface(tint=np.full(3, rng.random()), gloss=1))
        elif kind == "stove" and place.props.of("hood") and plan.fits(upper):
            place.add_model(rng.choice(place.props.of("hood")), upper, Surface(gloss=1))
        tiles = slot.beside((0, height, 0.004 - size[2] / 2), (width, upper_y - height, 0.008))
        if palette.accent[0] > 0.5 and plan.fits(tiles):
            add_box(place, *tiles, replace(_tiles(place, palette), label=Label.WALL), False)


def _tiles(place: Place, palette: Palette) -> Surface:
    """The same for every unit that has this palette."""
    return replace(
        replace(place, rng=Random(float(palette.accent.sum()))).material("floor wall", 0.5), scale=0.6
    )
