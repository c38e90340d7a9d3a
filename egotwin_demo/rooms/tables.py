"""Tables and desks."""

from random import Random

from egotwin_demo.rooms.fronts import random_style
from egotwin_demo.rooms.groups import Group, grouped, made
from egotwin_demo.rooms.palette import Colour, Palette
from egotwin_demo.rooms.shapes import Material, Point, block, box, shaded, wooden
from egotwin_demo.rooms.storage import FRONT_M, drawers
from egotwin_demo.rooms.things import things_on
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import SceneObject


def leg(x: float, z: float, height_m: float, side_m: float, material: Material) -> Mesh:
    """A square leg that tapers towards the floor, in the shade of what it carries."""
    mesh = block((side_m, height_m, side_m), material)
    rise = mesh.vertices[:, 1:2] / height_m
    mesh.vertices[:, ::2] = mesh.vertices[:, ::2] * (0.65 + 0.35 * rise) + [x, z]
    return shaded(mesh, 1 - 0.18 * rise[:, 0])


def table(size: Point, colour: Colour) -> SceneObject:
    width, height, depth = size
    wood, under = wooden(colour), height - 0.03
    x, z = (half - min(0.07, half / 4) for half in (width / 2, depth / 2))
    top = block((width, 0.03, depth), wood, (0, under, 0), 0.006)
    apron = box(
        (-x - 0.01, under - min(0.075, height / 8), -z - 0.01), (x + 0.01, under, z + 0.01), wood.times(0.68)
    )
    legs = [
        leg(a * x, b * z, under, min(0.055, width / 8, depth / 8), wood) for a in (-1, 1) for b in (-1, 1)
    ]
    return made("table", [top, apron, *legs])


def desk(size: Point, palette: Palette, rng: Random) -> Group:
    """Its drawers are on the right, and leave the left for the knees."""
    (width, height, depth), wood = size, wooden(palette.wood)
    x, z, under = width / 2 - 0.02, depth / 2 - FRONT_M, height - 0.03
    low = (x - 0.4, 0.06, -depth / 2 + 0.01)
    meshes, children = drawers(low, (x, under, z), 3, random_style(wood, palette, rng), palette, rng)
    meshes += [
        block((width, 0.03, depth - 0.02), wood, (0, under, -0.01), 0.006),
        box((low[0] + 0.01, 0, low[2]), (x - 0.01, 0.06, z - 0.02), wood.times(0.5)),
        box((-x, 0, low[2]), (0.025 - x, under, z + 0.02), wood.times(0.9)),
        box((0.025 - x, 0.35, low[2]), (low[0], under, low[2] + 0.018), wood.times(0.55)),
    ]
    things = things_on(["book", "cup"], (-0.15, height, 0.1), (width - 0.4, 1, depth - 0.26), palette, rng)
    return grouped(made("desk", meshes), *children, *things)
