"""What the scripts that render the example pictures share: materials, shapes, furniture and the camera.

Blender's axes: Z is up, and the camera stands over the origin looking along +Y. Lengths are in metres.
"""

import math
import tempfile
import zipfile
from pathlib import Path

import bpy
from mathutils import Matrix, Vector

EXAMPLES = Path(__file__).resolve().parents[1] / "assets/examples"


def material(colour: tuple, roughness: float = 0.7) -> bpy.types.Material:
    made = bpy.data.materials.new("surface")
    made.use_nodes = True
    shader = made.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (*colour, 1)
    shader.inputs["Roughness"].default_value = roughness
    return made


def patterned(kind: str, roughness: float, **inputs: object) -> bpy.types.Material:
    made = material((1, 1, 1), roughness)
    nodes, link = made.node_tree.nodes, made.node_tree.links.new
    pattern = nodes.new(kind)
    link(nodes.new("ShaderNodeNewGeometry").outputs["Position"], pattern.inputs["Vector"])
    link(pattern.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    for name, value in inputs.items():
        pattern.inputs[name.replace("_", " ")].default_value = value
    return made


def add_mesh(vertices: list, faces: list, surface: bpy.types.Material, at: tuple) -> bpy.types.Object:
    mesh = bpy.data.meshes.new("shape")
    mesh.from_pydata(vertices, [], faces)
    mesh.materials.append(surface)
    shape = bpy.data.objects.new("shape", mesh)
    shape.location = at
    bpy.context.collection.objects.link(shape)
    return shape


def box(low: tuple, high: tuple, surface: bpy.types.Material, bevel: float = 0) -> bpy.types.Object:
    """A box whose edges are rounded to the radius `bevel`."""
    half = (Vector(high) - Vector(low)) / 2
    corners = [(x * half.x, y * half.y, z * half.z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    shape = add_mesh(corners, faces, surface, Vector(low) + half)
    shape.data.shade_flat()
    if bevel:
        shape.data.shade_smooth()
        rounding = shape.modifiers.new("bevel", "BEVEL")
        rounding.width, rounding.segments, rounding.harden_normals = bevel, 3, True
    return shape


def lathe(at: tuple, profile: list[tuple], surface: bpy.types.Material) -> bpy.types.Object:
    """Turns a profile of (radius, height) points about the vertical through `at`."""
    sides = 32
    angles = [math.tau * side / sides for side in range(sides)]
    vertices = [(r * math.cos(angle), r * math.sin(angle), z) for r, z in profile for angle in angles]
    edges = [(i, i - i % sides + (i + 1) % sides) for i in range(len(vertices) - sides)]
    shape = add_mesh(vertices, [(a, b, b + sides, a + sides) for a, b in edges], surface, at)
    shape.data.shade_smooth()
    shape.data.set_sharp_from_angle(angle=math.radians(50))
    return shape


def tube(points: list[tuple], radius: float, surface: bpy.types.Material) -> None:
    """A round bar that curves from the first point to the last, drawn towards those between."""
    curve = bpy.data.curves.new("tube", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.use_fill_caps = "3D", radius, True
    curve.materials.append(surface)
    spline = curve.splines.new("NURBS")
    spline.points.add(len(points) - 1)
    for control, point in zip(spline.points, points, strict=True):
        control.co = (*point, 1)
    spline.order_u, spline.use_endpoint_u = 3, True
    bpy.context.collection.objects.link(bpy.data.objects.new("tube", curve))


def area_light(at: tuple, watts: float, size: float, degrees: tuple = (0, 0, 0)) -> bpy.types.AreaLight:
    """A square light that shines downwards until it is turned by the Euler angles `degrees`."""
    bpy.ops.object.light_add(type="AREA", location=at, rotation=[math.radians(angle) for angle in degrees])
    light = bpy.context.object.data
    light.energy, light.size = watts, size
    return light


def new_scene(eye_height: float, degrees_down: float, lens_mm: float) -> bpy.types.Scene:
    """An empty Cycles scene with a camera."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    bpy.ops.object.camera_add(location=(0, 0, eye_height), rotation=(math.radians(90 - degrees_down), 0, 0))
    scene.camera, bpy.context.object.data.lens = bpy.context.object, lens_mm
    return scene


def furnish(library: Path, furniture: tuple) -> None:
    for name, width, x, y, z, degrees in furniture:
        bpy.ops.wm.obj_import(filepath=str(next(library.rglob(f"{name}.obj"))))
        parts = bpy.context.selected_objects
        corners = [part.matrix_world @ Vector(corner) for part in parts for corner in part.bound_box]
        low, high = (Vector(map(extreme, zip(*corners, strict=True))) for extreme in (min, max))
        to_origin = Matrix.Translation((-(low.x + high.x) / 2, -(low.y + high.y) / 2, -low.z))
        pose = Matrix.Translation((x, y, z)) @ Matrix.Rotation(math.radians(degrees), 4, "Z")
        for part in parts:
            part.matrix_world = (
                pose @ Matrix.Scale(width / (high.x - low.x), 4) @ to_origin @ part.matrix_world
            )


def render(library: str, furniture: tuple, path: Path) -> None:
    """Adds furniture from a .sh3f library and renders. Each is (model, width, x, y, z, degrees)."""
    bpy.context.scene.render.filepath = str(path)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(library) as archive:
        archive.extractall(folder)
        furnish(Path(folder), furniture)
        bpy.ops.render.render(write_still=True)
