"""Renders `assets/examples/living_room.jpg` or `panorama.jpg` with Blender's Cycles.

Needs `pip install bpy`. Run as `python tools/render_living_room.py BlendSwap-CC-0.sh3f [panorama]`,
with the CC0 library in Debian's sweethome3d-furniture.
"""

import math
import sys

import bpy
from blender_room import EXAMPLES, area_light, box, material, new_scene, patterned, render

LEFT, RIGHT, BACK, FAR, CEILING = -2.6, 2.5, -1.5, 5.6, 2.75
# Model, width in metres, x, y, z, degrees.
FURNITURE = (
    ("winchesterSofa", 2.3, 0.1, 5.05, 0, 0),
    ("winchesterArmchair", 1.05, 1.85, 3.9, 0, -65),
    ("bookcase", 1.1, -2.35, 4.6, 0, 90),
    ("decorativePlant", 0.8, -1.6, 5.15, 0, 0),
    ("bedsideTable2", 0.55, 1.7, 5.25, 0, 0),
    ("lamp2", 0.5, 1.7, 5.25, 0.51, 0),
    ("bedsideTable2", 0.7, -2.22, 3.2, 0, 90),
    ("orchids", 0.3, -2.25, 3.2, 0.65, 0),
)
# What only the panorama sees.
FURNITURE_BEHIND = (
    ("televisionCabinet", 1.7, 0.4, -1.2, 0, 180),
    ("led_tv", 1.1, 0.4, -1.25, 0.52, 180),
    ("oakTable", 1.2, -1.85, 0.4, 0, 90),
    ("oakChair", 0.46, -2.05, 1.45, 0, 40),
    ("drawersCabinet", 1.0, 2.22, 0.2, 0, -90),
    ("decorativePlant", 0.8, 2.0, -1.0, 0, 0),
)


def painting(scale: float) -> bpy.types.Material:
    made = patterned("ShaderNodeTexVoronoi", 1, Scale=scale)
    nodes, link = made.node_tree.nodes, made.node_tree.links.new
    palette = nodes.new("ShaderNodeValToRGB")
    palette.color_ramp.elements[0].color = (0.02, 0.06, 0.14, 1)
    palette.color_ramp.elements[1].color = (0.7, 0.2, 0.04, 1)
    palette.color_ramp.elements.new(0.5).color = (0.65, 0.58, 0.45, 1)
    link(nodes["Voronoi Texture"].outputs["Color"], palette.inputs["Fac"])
    link(palette.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return made


def build_room() -> None:
    white, sage, dark = material((0.82, 0.8, 0.75)), material((0.3, 0.42, 0.38)), material((0.04, 0.03, 0.02))
    woods = {
        "Color1": (0.45, 0.25, 0.11, 1),
        "Color2": (0.27, 0.13, 0.05, 1),
        "Mortar": (0.08, 0.04, 0.02, 1),
    }
    boards = patterned(
        "ShaderNodeTexBrick", 0.45, Scale=1, Brick_Width=0.9, Row_Height=0.13, Mortar_Size=0.002, **woods
    )
    box((LEFT, BACK, -0.1), (RIGHT, FAR, 0), boards)
    box((LEFT, BACK, CEILING), (RIGHT, FAR, CEILING + 0.1), white)
    box((LEFT, FAR, 0), (RIGHT, FAR + 0.1, CEILING), sage)
    box((LEFT - 0.1, BACK, 0), (LEFT, FAR, CEILING), white)
    box((RIGHT, BACK, 0), (RIGHT + 0.1, FAR, CEILING), white)
    box((LEFT, FAR - 0.02, 0), (RIGHT, FAR, 0.12), white)
    wool = {"Color1": (0.62, 0.58, 0.5, 1), "Color2": (0.42, 0.42, 0.4, 1)}
    box((-1.2, 3.3, 0.001), (1.3, 4.9, 0.012), patterned("ShaderNodeTexChecker", 1, Scale=4, **wool))
    for x, scale in ((-0.95, 6), (0.2, 8)):
        box((x, FAR - 0.03, 1.25), (x + 0.95, FAR, 2.2), dark)
        box((x + 0.03, FAR - 0.035, 1.28), (x + 0.92, FAR, 2.17), white)
        box((x + 0.13, FAR - 0.04, 1.38), (x + 0.82, FAR, 2.07), painting(scale))
    box((LEFT, 2.75, 1.3), (LEFT + 0.03, 3.65, 2.1), dark)
    box((LEFT, 2.8, 1.35), (LEFT + 0.04, 3.6, 2.05), painting(5))
    daylight = material((0.7, 0.85, 1))
    daylight.node_tree.nodes["Principled BSDF"].inputs["Emission Strength"].default_value = 7
    box((RIGHT - 0.01, 3.0, 0.95), (RIGHT, 4.8, 2.35), daylight)
    for y in (2.97, 3.87, 4.77):
        box((RIGHT - 0.05, y, 0.9), (RIGHT, y + 0.06, 2.4), white)
    for z in (0.9, 1.85, 2.34):
        box((RIGHT - 0.045, 3.0, z), (RIGHT, 4.8, z + 0.06), white)


def close_room() -> None:
    white, wood = material((0.82, 0.8, 0.75)), material((0.3, 0.16, 0.07), 0.4)
    box((LEFT, BACK - 0.1, 0), (RIGHT, BACK, CEILING), material((0.6, 0.36, 0.24)))
    box((-2.1, BACK, 0), (-1.1, BACK + 0.02, 2.15), white)
    box((-2.02, BACK, 0), (-1.18, BACK + 0.04, 2.07), wood)
    box((RIGHT - 0.03, -0.4, 1.35), (RIGHT, 0.8, 2.15), painting(4))


def main(library: str, name: str = "living_room") -> None:
    scene = new_scene(eye_height=1.6, degrees_down=8, lens_mm=22)
    for position, watts in (((0, 2.8, 2.7), 55), ((0, 0.2, 2.7), 70)):
        area_light(position, watts, size=1.5)
    build_room()
    scene.cycles.samples, scene.cycles.max_bounces = 10, 4
    scene.render.resolution_x, scene.render.resolution_y = 1760, 1320
    scene.render.image_settings.file_format, scene.view_settings.view_transform = "JPEG", "Standard"
    if name == "panorama":
        close_room()
        scene.camera.location, scene.camera.rotation_euler = (0, 1.7, 1.6), (math.pi / 2, 0, 0)
        scene.camera.data.type, scene.camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
        scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 3072, 1536, 5
    render(library, FURNITURE + FURNITURE_BEHIND * (name == "panorama"), EXAMPLES / f"{name}.jpg")


if __name__ == "__main__":
    main(*sys.argv[1:])
