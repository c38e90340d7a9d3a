"""Renders `assets/examples/kitchen.jpg` with Blender's Cycles.

Needs `pip install bpy pillow`. Run as `python tools/render_kitchen.py BlendSwap-CC-0.sh3f`,
with the CC0 library in Debian's sweethome3d-furniture.
"""

import math
import random
import sys
import tempfile
from pathlib import Path

import bpy
from blender_room import EXAMPLES, area_light, box, lathe, material, new_scene, render, tube
from PIL import ExifTags, Image

LEFT, RIGHT, BACK, FAR, CEILING = -2.3, 1.78, -1.6, 3.4, 2.55
FRONT, WORKTOP, RUN_END = 2.8, 0.9, 0.6  # the base cabinets' y, their top's z, and their right end's x
WINDOW_LEFT, WINDOW_RIGHT, SILL, LINTEL = -1.2, -0.2, 1.17, 2.2
TABLE_TOP = 0.75
FOCAL_MM = 24
# Model, width in metres, x, y, z, degrees.
FURNITURE = (
    ("mano_cooktop", 0.56, -1.55, 3.08, WORKTOP, 0),
    ("littlePlant", 0.22, -1.05, 3.43, SILL, 0),
    ("cactus", 0.1, -0.33, 3.44, SILL, 0),
    ("bread", 0.2, -1.1, 1.93, TABLE_TOP + 0.018, 25),
)


def mottled(dark: tuple, light: tuple, scale: tuple, roughness: float) -> bpy.types.Material:
    """Noise between two colours, different on each object. A `scale` that is low on one axis makes grain."""
    made = material(light, roughness)
    nodes, link = made.node_tree.nodes, made.node_tree.links.new
    chance = nodes.new("ShaderNodeObjectInfo")
    stretch, noise = nodes.new("ShaderNodeMapping"), nodes.new("ShaderNodeTexNoise")
    stretch.inputs["Scale"].default_value = scale
    link(nodes.new("ShaderNodeTexCoord").outputs["Object"], stretch.inputs["Vector"])
    link(chance.outputs["Location"], stretch.inputs["Location"])
    link(stretch.outputs["Vector"], noise.inputs["Vector"])
    for name, value in {"Scale": 1, "Detail": 3, "Roughness": 0.7, "Distortion": 0.8}.items():
        noise.inputs[name].default_value = value
    shade, palette = nodes.new("ShaderNodeMath"), nodes.new("ShaderNodeValToRGB")
    shade.operation, shade.inputs[1].default_value = "MULTIPLY_ADD", 0.2
    link(chance.outputs["Random"], shade.inputs[0])
    link(noise.outputs["Fac"], shade.inputs[2])
    for stop, position, colour in zip(palette.color_ramp.elements, (0.33, 0.83), (dark, light), strict=True):
        stop.position, stop.color = position, (*colour, 1)
    link(shade.outputs["Value"], palette.inputs["Fac"])
    link(palette.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return made


def oak(along: str) -> bpy.types.Material:
    grain = tuple(2.5 if axis == along else 45 for axis in "xyz")
    return mottled((0.19, 0.095, 0.04), (0.46, 0.29, 0.145), grain, 0.42)


def metal(colour: tuple = (0.62, 0.62, 0.6)) -> bpy.types.Material:
    made = material(colour, 0.38)
    made.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    return made


def panelled(
    left: float,
    right: float,
    low: float,
    high: float,
    y: float,
    paint: bpy.types.Material,
    rail: float = 0.06,
) -> None:
    """A frame with a sunken panel, whose face is at `y` and looks towards the camera."""
    box((left + 0.01, y + 0.012, low + 0.01), (right - 0.01, y + 0.02, high - 0.01), paint)
    for x in (left, right - rail):
        box((x, y, low), (x + rail, y + 0.02, high), paint, 0.002)
    for z in (low, high - rail):
        box((left + rail, y, z), (right - rail, y + 0.02, z + rail), paint, 0.002)


def handle(start: tuple, end: tuple, surface: bpy.types.Material, radius: float = 0.007) -> None:
    """A bow handle between two points on a front."""
    bow = [tuple(a + (b - a) * t for a, b in zip(start, end, strict=True)) for t in (0, 0.15, 0.85, 1)]
    tube([start, *((x, y - 0.02 - 2.5 * radius, z) for x, y, z in bow), end], radius, surface)


def build_shell() -> None:
    plaster = mottled((0.66, 0.56, 0.42), (0.7, 0.6, 0.46), (2, 2, 2), 0.85)
    white = material((0.85, 0.84, 0.8), 0.4)
    boards = mottled((0.16, 0.085, 0.04), (0.46, 0.3, 0.16), (26, 2.2, 26), 0.3)
    box((LEFT, BACK, -0.1), (RIGHT, FAR, -0.004), material((0.04, 0.025, 0.015)))
    for row in range(math.ceil((RIGHT - LEFT) / 0.13)):
        x, y = LEFT + 0.13 * row, BACK - random.random()
        while y < FAR:
            length = random.uniform(0.8, 1.4)
            box((x, y, -0.02), (x + 0.128, y + length - 0.002, 0), boards, 0.001)
            y += length
    box((LEFT, BACK, CEILING), (RIGHT, FAR, CEILING + 0.1), material((0.86, 0.85, 0.82), 0.9))
    box((LEFT - 0.1, BACK, 0), (LEFT, FAR, CEILING), plaster)
    box((RIGHT, BACK, 0), (RIGHT + 0.1, FAR, CEILING), plaster)
    box((LEFT, BACK - 0.1, 0), (RIGHT, BACK, CEILING), plaster)
    for left, right, low, high in (
        (LEFT, WINDOW_LEFT, 0, CEILING),
        (WINDOW_RIGHT, RIGHT, 0, CEILING),
        (WINDOW_LEFT, WINDOW_RIGHT, 0, SILL - 0.01),
        (WINDOW_LEFT, WINDOW_RIGHT, LINTEL, CEILING),
    ):
        box((left, FAR, low), (right, FAR + 0.2, high), plaster)
    for low, high, depth in ((0, 0.12, 0.018), (CEILING - 0.06, CEILING, 0.035)):
        box((LEFT, FAR - depth, low), (RIGHT, FAR, high), white, 0.008)
    box((RIGHT - 0.035, BACK, CEILING - 0.06), (RIGHT, FAR, CEILING), white, 0.008)


def build_door(near: float = 2.28, far: float = 3.08) -> None:
    """A four-panel door in the right wall, with its architrave and the skirting on both sides."""
    white, brass = material((0.85, 0.84, 0.8), 0.35), metal((0.55, 0.38, 0.16))
    face = RIGHT - 0.022
    box((RIGHT - 0.004, near, 0.008), (RIGHT, far, 2.02), white)
    stiles = (near + 0.004, (near + far) / 2 - 0.05, far - 0.104)
    for y in stiles:
        box((face, y, 0.008), (RIGHT, y + 0.1, 2.02), white, 0.004)
    for low, high in ((0.008, 0.22), (0.82, 1.0), (1.9, 2.02)):
        box((face + 0.001, near + 0.01, low), (RIGHT, far - 0.01, high), white, 0.004)
    for y in stiles[:2]:
        for low, high in ((0.255, 0.785), (1.035, 1.865)):
            box((face + 0.006, y + 0.135, low), (RIGHT + 0.01, y + 0.311, high), white, 0.008)
    for y in (near - 0.075, far):
        box((face - 0.014, y, 0), (RIGHT, y + 0.075, 2.025), white, 0.006)
    box((face - 0.014, near - 0.075, 2.025), (RIGHT, far + 0.075, 2.1), white, 0.006)
    for start, end in ((BACK, near - 0.075), (far + 0.075, FAR)):
        box((RIGHT - 0.018, start, 0), (RIGHT, end, 0.12), white, 0.008)
    y = far - 0.06
    box((face - 0.006, y - 0.022, 0.92), (face, y + 0.022, 1.08), brass, 0.003)
    tube([(face, y, 1.03), *((face - 0.055, y - along, 1.03) for along in (0, 0.03, 0.13))], 0.01, brass)


def build_window() -> None:
    white, y = material((0.85, 0.84, 0.8), 0.4), FAR + 0.13
    middle = (WINDOW_LEFT + WINDOW_RIGHT) / 2
    box((WINDOW_LEFT - 0.03, FAR - 0.04, SILL - 0.03), (WINDOW_RIGHT + 0.03, y, SILL), white, 0.008)
    for left, right in ((WINDOW_LEFT, middle), (middle, WINDOW_RIGHT)):
        for x in (left, right - 0.045):
            box((x, y, SILL), (x + 0.045, y + 0.05, LINTEL), white, 0.005)
        for low, high in ((SILL, SILL + 0.06), (1.72, 1.745), (LINTEL - 0.06, LINTEL)):
            box((left, y + 0.003, low), (right, y + 0.05, high), white, 0.005)
    linen = mottled((0.5, 0.42, 0.3), (0.72, 0.65, 0.52), (160, 160, 160), 0.9)
    for fold in range(4):
        low = 2.0 + 0.035 * fold
        corner = (WINDOW_RIGHT + 0.04, FAR, low + 0.15)
        box((WINDOW_LEFT - 0.04, FAR - 0.025 - 0.009 * fold, low), corner, linen, 0.012)
    # The garden is a glowing backdrop of leaves and sky, overexposed as a camera would show it.
    garden = mottled((0.08, 0.16, 0.04), (3.0, 3.4, 4.0), (1.7, 1.7, 1.7), 1)
    nodes = garden.node_tree.nodes
    for name, value in {"Detail": 6, "Roughness": 0.85, "Distortion": 0}.items():
        nodes["Noise Texture"].inputs[name].default_value = value
    nodes["Math"].inputs[1].default_value = 0
    palette = nodes["Color Ramp"].color_ramp
    palette.elements[1].position = 0.58
    palette.elements.new(0.46).color = (0.4, 0.62, 0.2, 1)
    palette.elements.new(0.53).color = (1.1, 1.4, 0.65, 1)
    glow = nodes.new("ShaderNodeEmission")
    garden.node_tree.links.new(nodes["Color Ramp"].outputs["Color"], glow.inputs["Color"])
    garden.node_tree.links.new(glow.outputs["Emission"], nodes["Material Output"].inputs["Surface"])
    garden.cycles.emission_sampling = "NONE"
    box((-3.5, FAR + 1.5, 0), (1.5, FAR + 1.6, 3.5), garden)


def build_base_cabinets() -> None:
    paint, brass, steel = material((0.17, 0.26, 0.245), 0.42), metal((0.8, 0.6, 0.3)), metal()
    box((LEFT, FRONT + 0.021, 0.1), (RUN_END - 0.02, FAR, 0.7), material((0.02, 0.03, 0.03)))
    box((LEFT, FRONT + 0.021, 0.7), (RUN_END - 0.02, FRONT + 0.04, 0.86), material((0.02, 0.03, 0.03)))
    box((LEFT, FRONT + 0.07, 0), (RUN_END - 0.02, FAR, 0.1), paint)
    box((RUN_END - 0.02, FRONT, 0), (RUN_END, FAR, 0.86), paint, 0.002)
    drawers, cupboard = ((0.1, 0.395), (0.4, 0.685), (0.69, 0.855)), ((0.1, 0.685), (0.69, 0.855))
    # Each unit's sides, its fronts, and how far across its door the handle is.
    for left, right, fronts, across in (
        (LEFT, -1.85, cupboard, 0.93),
        (-1.85, -1.2, drawers, None),
        (-1.2, -0.75, cupboard, 0.93),
        (-0.75, -0.3, cupboard, 0.07),
        (-0.3, 0.2, drawers, None),
        (0.2, RUN_END - 0.02, cupboard, 0.08),
    ):
        for low, high in fronts:
            panelled(left + 0.0025, right - 0.0025, low, high, FRONT, paint, min(0.06, (high - low) / 4.5))
            if high - low > 0.4:
                x = left + (right - left) * across
                handle((x, FRONT, high - 0.19), (x, FRONT, high - 0.06), brass)
            else:
                x, z = (left + right) / 2, (low + high) / 2
                handle((x - 0.065, FRONT + 0.012, z), (x + 0.065, FRONT + 0.012, z), brass)
    left, right, near, far = -0.98, -0.46, FRONT + 0.08, FAR - 0.14  # the sink
    wood, china = oak("x"), material((0.85, 0.85, 0.83), 0.2)
    for low, high in (
        ((LEFT, FRONT - 0.025), (RUN_END + 0.01, near)),
        ((LEFT, far), (RUN_END + 0.01, FAR)),
        ((LEFT, near), (left, far)),
        ((right, near), (RUN_END + 0.01, far)),
    ):
        box((*low, 0.86), (*high, WORKTOP), wood, 0.001)
    box((left, near, 0.7), (right, far, 0.72), china)
    for x in (left, right):
        box((x - 0.015, near - 0.015, 0.7), (x + 0.015, far + 0.015, WORKTOP + 0.01), china, 0.008)
    for y in (near, far):
        box((left, y - 0.014, 0.7), (right, y + 0.014, WORKTOP + 0.009), china, 0.008)
    x, y = -0.68, FAR - 0.08
    lathe((x, y, WORKTOP), [(0.028, 0), (0.024, 0.07), (0, 0.075)], steel)
    spout = ((0, 0), (0, 0.15), (0, 0.3), (0.17, 0.3), (0.17, 0.19))
    tube([(x + 0.4 * out, y - out, WORKTOP + up) for out, up in spout], 0.013, steel)


def build_tiles() -> None:
    glaze, grout = (
        mottled((0.74, 0.73, 0.67), (0.86, 0.85, 0.81), (5, 5, 5), 0.2),
        material((0.45, 0.42, 0.37)),
    )
    for row in range(7):
        low = WORKTOP + 0.08 * row
        spans = [(LEFT, RUN_END)] if row < 3 else [(LEFT, WINDOW_LEFT), (WINDOW_RIGHT, RUN_END)]
        for start, end in spans:
            box((start, FAR - 0.005, low), (end, FAR, low + 0.08), grout)
            for column in range(-1, 19):
                x = LEFT + 0.16 * (column + row % 2 / 2)
                left, right = max(x, start) + 0.002, min(x + 0.16, end) - 0.002
                if right > left:
                    tile = box((left, FAR - 0.009, low + 0.002), (right, FAR, low + 0.078), glaze, 0.003)
                    tile.rotation_euler = (random.gauss(0, 0.012), 0, random.gauss(0, 0.008))


def build_wall_units() -> None:
    paint, brass, y = material((0.8, 0.77, 0.68), 0.42), metal((0.8, 0.6, 0.3)), FAR - 0.34
    for left, right in ((-2.1, WINDOW_LEFT - 0.1), (WINDOW_RIGHT + 0.1, RUN_END)):
        middle = (left + right) / 2
        box((left, y + 0.022, 1.46), (right, FAR, 2.22), paint, 0.002)
        box((left - 0.02, y - 0.02, 2.22), (right + 0.02, FAR, 2.26), paint, 0.008)
        panelled(left, middle - 0.002, 1.46, 2.215, y, paint)
        panelled(middle + 0.002, right, 1.46, 2.215, y, paint)
        for x in (middle - 0.032, middle + 0.032):
            handle((x, y, 1.51), (x, y, 1.63), brass)


def build_fridge(left: float = 0.69, right: float = 1.37, y: float = 2.72) -> None:
    enamel, rubber = material((0.8, 0.81, 0.8), 0.25), material((0.03, 0.03, 0.03))
    box((left, y + 0.075, 0.035), (right, FAR - 0.05, 1.78), enamel, 0.012)
    box((left + 0.015, y + 0.05, 0), (right - 0.015, FAR - 0.1, 1.765), rubber)
    for low, high, grip in ((0.07, 1.22, (0.8, 1.15)), (1.235, 1.78, (1.3, 1.56))):
        box((left, y, low), (right, y + 0.066, high), enamel, 0.022)
        handle(*((left + 0.07, y, z) for z in grip), metal((0.35, 0.35, 0.36)), 0.013)
    box((right - 0.17, y - 0.002, 1.7), (right - 0.07, y, 1.716), metal((0.35, 0.35, 0.36)))
    for x, z, paper, magnet, tilt in (
        (left + 0.3, 1.45, (0.85, 0.75, 0.38), (0.6, 0.05, 0.03), 0.08),
        (left + 0.45, 1.38, (0.35, 0.52, 0.65), (0.03, 0.1, 0.3), -0.1),
    ):
        box((x, y - 0.001, z), (x + 0.1, y, z + 0.135), material(paper)).rotation_euler.y = tilt
        box((x + 0.038, y - 0.01, z + 0.1), (x + 0.062, y, z + 0.124), material(magnet, 0.3), 0.005)


def build_table(left: float = -1.33, right: float = -0.5, near: float = 1.3, far: float = 2.12) -> None:
    planks, legs, width = oak("y"), oak("z"), (right - left) / 5
    for x in (left + width * plank for plank in range(5)):
        box((x, near, TABLE_TOP - 0.035), (x + width, far, TABLE_TOP), planks, 0.0015)
    box((left + 0.055, near + 0.055, 0.625), (right - 0.055, far - 0.055, TABLE_TOP - 0.035), planks)
    for x in (left + 0.045, right - 0.105):
        for y in (near + 0.045, far - 0.105):
            box((x, y, 0), (x + 0.06, y + 0.06, TABLE_TOP - 0.035), legs, 0.005)
    board = mottled((0.5, 0.34, 0.18), (0.72, 0.56, 0.36), (3, 50, 50), 0.6)
    box((-1.26, 1.83, TABLE_TOP), (-0.94, 2.03, TABLE_TOP + 0.018), board, 0.006).rotation_euler.z = 0.2
    x, y, glaze = -0.9, 1.62, material((0.04, 0.13, 0.3), 0.25)
    mug = [(0.032, 0), (0.041, 0.008), (0.043, 0.096), (0.041, 0.099), (0.038, 0.096), (0.037, 0.07)]
    lathe((x, y, TABLE_TOP), mug, glaze)
    lathe((x, y, TABLE_TOP), [(0.038, 0.075), (0, 0.075)], material((0.05, 0.02, 0.008), 0.2))
    ear = ((0.04, 0.08), (0.075, 0.088), (0.078, 0.035), (0.04, 0.022))
    tube([(x + out, y + 0.2 * out, TABLE_TOP + up) for out, up in ear], 0.006, glaze)


def build_bottle(at: tuple = (0.02, FRONT + 0.09, WORKTOP)) -> None:
    body = [
        (0.034, 0),
        (0.04, 0.006),
        (0.04, 0.165),
        (0.037, 0.187),
        (0.027, 0.21),
        (0.017, 0.23),
        (0.015, 0.27),
    ]
    red = material((0.42, 0.025, 0.015), 0.28)
    lathe(at, body, red)
    lathe(at, [(0.018, 0.262), (0.018, 0.288), (0, 0.29)], material((0.03, 0.03, 0.03), 0.4))
    lathe(at, [(0.0405, 0.045), (0.0405, 0.135)], material((0.85, 0.76, 0.52)))
    for low, high in ((0.052, 0.057), (0.123, 0.128)):
        lathe(at, [(0.0408, low), (0.0408, high)], material((0.04, 0.14, 0.05)))
    x, y, z = at
    badge = lathe((x, y - 0.041, z + 0.09), [(0.019, -0.005), (0.015, 0), (0, 0.002)], red)
    badge.rotation_euler.x = math.pi / 2


def build_crockery() -> None:
    cream, lid = material((0.72, 0.66, 0.54), 0.3), oak("x")
    for x, radius, height in ((0.37, 0.052, 0.13), (0.5, 0.058, 0.18)):
        at = (x, FAR - 0.12, WORKTOP)
        lathe(at, [(radius - 0.006, 0), (radius, 0.008), (radius, height)], cream)
        lathe(at, [(radius + 0.002, height), (radius + 0.002, height + 0.016), (0, height + 0.016)], lid)
    x, y, z, enamel = -1.42, 2.98, WORKTOP + 0.036, material((0.65, 0.17, 0.03), 0.25)
    pot = [(0.085, 0), (0.1, 0.015), (0.104, 0.1), (0.109, 0.102), (0.106, 0.11), (0.06, 0.128), (0, 0.132)]
    lathe((x, y, z), pot, enamel)
    lathe((x, y, z + 0.13), [(0.008, 0), (0.02, 0.02), (0, 0.025)], material((0.02, 0.02, 0.02), 0.4))
    for side in (-1, 1):
        ear = ((0.095, -0.035), (0.14, -0.035), (0.14, 0.035), (0.095, 0.035))
        tube([(x + side * out, y + along, z + 0.085) for out, along in ear], 0.007, enamel)


def light_room() -> None:
    window = ((WINDOW_LEFT + WINDOW_RIGHT) / 2, FAR + 0.3, 1.8)
    area_light(window, 45, 1.0, (-70, 0, 0)).color = (0.92, 0.96, 1)
    area_light((LEFT + 0.3, 1.2, 1.65), 85, 1.0, (85, 0, -68)).color = (1, 0.98, 0.95)  # a window out of view
    area_light((0.6, BACK + 0.1, 1.6), 30, 1.8, (100, 0, 0)).color = (0.8, 0.9, 1)
    area_light((0.2, 1.6, CEILING - 0.05), 12, 0.6).color = (1, 0.92, 0.8)


def build_scene() -> bpy.types.Scene:
    random.seed(0)
    scene = new_scene(eye_height=1.55, degrees_down=10, lens_mm=FOCAL_MM)
    # An equivalent focal length goes by the diagonal, of which a 4:3 picture's width is 0.8.
    scene.camera.data.sensor_width = 0.8 * math.hypot(36, 24)
    scene.camera.rotation_euler.z = math.radians(-2)
    build_shell()
    build_door()
    build_window()
    build_base_cabinets()
    build_tiles()
    build_wall_units()
    build_fridge()
    build_table()
    build_bottle()
    build_crockery()
    light_room()
    scene.render.resolution_x, scene.render.resolution_y = 1280, 960
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.filter_width = 18, 5, 1.2
    scene.cycles.caustics_reflective = scene.cycles.use_light_tree = False
    scene.view_settings.view_transform, scene.view_settings.look = "AgX", "AgX - Medium High Contrast"
    scene.view_settings.exposure = -0.2
    return scene


def main(library: str) -> None:
    build_scene()
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = FOCAL_MM
    with tempfile.TemporaryDirectory() as folder:
        lossless = Path(folder) / "kitchen.png"
        render(library, FURNITURE, lossless)
        picture = Image.open(lossless).convert("RGB")
    picture.save(EXAMPLES / "kitchen.jpg", quality=93, subsampling=0, optimize=True, exif=exif)


if __name__ == "__main__":
    main(*sys.argv[1:])
