"""A Scene from one photo or panorama: fit what it saw, make up the rest, and texture both."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction import completion
from egotwin_demo.reconstruction.atlas import with_atlas
from egotwin_demo.reconstruction.backdrop import backdrop_mesh, sky_colour
from egotwin_demo.reconstruction.box_fitting import fit_room, is_indoors
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.completion import Inside
from egotwin_demo.reconstruction.fronts import front_object, opening_fronts, shown_box
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.passages import passages, with_passages
from egotwin_demo.reconstruction.planes import room_yaw
from egotwin_demo.reconstruction.point_map import point_map
from egotwin_demo.reconstruction.regions import (
    Region,
    beyond_the_frame,
    completed,
    is_symmetric,
    regions_of,
    without,
)
from egotwin_demo.reconstruction.structure import Photo, Structure, fit_structure
from egotwin_demo.reconstruction.surfaces import (
    Face,
    box_materials,
    cleared_top,
    near_part,
    project_onto_boxes,
    textured_faces,
    unseen_projections,
    usable_pixels,
)
from egotwin_demo.reconstruction.texturing import Material, Projection
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.objects import SceneObject, numbered
from egotwin_demo.scene.scene import Scene

_NO_POINTS = np.zeros((0, 3))
_TOP = 3  # among a box's quads
_SMALLEST_ROOM_M2 = 2.5
_LET_IN = ("sink", "stove")  # which do lie flat in a counter
_FLOOR, _CEILING, _OUTER_WALL = 0, 1, 2  # among the boxes


def _regions(structure: Structure, instances: Sequence[Instance]) -> list[Region]:
    view, regions = structure.view, []
    for instance in instances:
        is_solid = any(thing.box == instance.box for thing in structure.things)
        if instance.noun.shape in ("boxy", "front", "flat") or instance.use and not is_solid:
            own = regions_of(view, structure.behind, structure.boxes, instance)
            own = [
                one for one in own if not (structure.backdrop and structure.boxes[one.owner].kind == "wall")
            ]
            regions += own if instance.noun.shape == "boxy" else own[:1]
    return [beyond_the_frame(region, view) if is_symmetric(region) else region for region in regions]


def _projected(
    photo: Photo, structure: Structure, regions: Sequence[Region]
) -> tuple[list[list[Projection]], list[Material]]:
    """The photo on each box's six faces, and each box's material, which is not that of what hangs on it."""
    view, boxes, _, behind, _, covered, backdrop = structure
    covered = covered | backdrop.pixels & (behind.box != _CEILING) if backdrop else covered
    projections = project_onto_boxes(photo, view, behind, boxes, usable_pixels(view, behind, boxes, covered))
    bare = [list(six) for six in projections]
    bare[_FLOOR][_TOP] = near_part(bare[_FLOOR][_TOP], boxes[_FLOOR].quads[_TOP], view.eye)
    for region in regions:
        at = region.owner, region.side
        if boxes[region.owner].kind != "furniture":
            bare[at[0]][at[1]] = without(bare[at[0]][at[1]], [region])
        if is_symmetric(region):
            projections[at[0]][at[1]] = completed(projections[at[0]][at[1]], region)
    for index, box in enumerate(boxes):
        if box.kind == "furniture":
            flat = [one for one in regions if (one.owner, one.side) == (index, _TOP) and one.name in _LET_IN]
            top = projections[index][_TOP]
            projections[index][_TOP] = cleared_top(top, without(top, flat), box.quads[_TOP], view.eye)
    materials = box_materials(boxes, bare, completion.white_of(photo))
    if backdrop:
        sky = Material(sky_colour(photo, view), np.ones((2, 2, 3), np.float32))
        materials = [
            sky if box.kind in ("wall", "ceiling") else own for box, own in zip(boxes, materials, strict=True)
        ]
    return projections, materials


def _bounding_boxes(groups: Sequence[Group], yaw: float) -> list[Box]:
    """Of the pieces that are large enough to cast a shadow."""
    boxes = [Box.around(group[0].vertices, yaw) for group in groups]
    return [box for box in boxes if box.size_m.min() > 0.15]


def _openings(
    structure: Structure,
    regions: Sequence[Region],
    made_up: Sequence[Group],
    furniture: Sequence[Box],
    ceiling_m: float,
    palette: Palette,
    rng: Random,
) -> Inside:
    """The photo's doors and drawers, and what is behind them and behind the made-up doors."""
    view, boxes = structure.view, structure.boxes
    fronts, handles = opening_fronts(regions, boxes), [one for one in regions if one.name == "handle"]
    whole = Inside([], [])

    def room_behind(T_world_door: Float[Array, "4 4"], size_m: Float[Array, "2"]) -> Inside:
        taken = [*furniture, *whole.walls]
        return completion.behind_door(T_world_door, size_m, view, taken, ceiling_m, palette, rng)

    for front in fronts:
        inside = room_behind(front.T_world_front, front.quad.size_m) if front.name == "door" else None
        if inside and inside.walls[0].size_m[::2].prod() < _SMALLEST_ROOM_M2:
            front, inside = replace(front, name="closet door"), None
        inside = inside or completion.behind_front(front, boxes[front.owner], palette, rng)
        item = front_object(front, handles, fronts, view.eye, palette.light)
        groups = completion.with_contents(replace(item, box=shown_box(view, item.vertices)), inside)
        whole = whole.joined(inside._replace(groups=groups))
    for door in (item for group in made_up for item in group if item.name == "door"):
        whole = whole.joined(room_behind(*completion.doorway_of(door)))
    return whole


def _flat_objects(
    structure: Structure, regions: Sequence[Region], cavities: Sequence[Box]
) -> list[SceneObject]:
    """A picture or a sink has no box of its own, but can be looked at and touched."""
    objects, named = [], {id(instance) for instance in structure.names}
    for region in regions:
        instance, mesh = region.instance, region.mesh()
        around = Box.around(mesh.vertices, structure.boxes[region.owner].yaw).padded(0.01)
        is_part = instance.noun.shape == "front" or region.name == "handle"
        if not (is_part or id(instance) in named or any(map(around.overlaps, cavities))):
            objects.append(SceneObject(region.name, "photo", (mesh,), box=instance.box, score=instance.score))
            named.add(id(instance))
    return objects


def _box_objects(
    boxes: Sequence[Box],
    faces: Sequence[Sequence[Face | None]],
    names: Sequence[Instance | None],
    cavities: Sequence[Box],
) -> list[SceneObject]:
    """Boxes that one instance names are one object."""
    objects: dict[int, SceneObject] = {}
    for box, own_faces, instance in zip(boxes, faces, names, strict=True):
        near = [cavity for cavity in cavities if cavity.overlaps(box)]
        spans = [(face, face.quad.spans_outside(near)) for face in own_faces if face]
        meshes = tuple(face.quad.mesh(face.texture, own) for face, own in spans if own)
        item = SceneObject(box.kind, "photo", ())
        if instance:
            named = SceneObject(instance.name, "photo", (), box=instance.box, score=instance.score)
            item = objects.get(id(instance), named)
        objects[id(instance or box)] = replace(item, meshes=item.meshes + meshes)
    return [item for item in objects.values() if item.meshes]


def scene_from_photo(
    photo: Photo,
    geometry: Geometry,
    instances: Sequence[Instance],
    T_world_camera: Float[Array, "4 4"],
    around: Float[Array, "points 3"] = _NO_POINTS,
    stretch: float = 1.0,
) -> Scene:
    """The camera's height sets the scale. The room holds the points `around`, and leaves them clear."""
    view, rng = point_map(geometry, T_world_camera, stretch), Random(zlib.crc32(photo[::16, ::16].tobytes()))
    room = fit_room(view, room_yaw(view, geometry.along_wall_in_camera), around)
    structure, ceiling_m = fit_structure(photo, view, room, instances), float(room.high[1])
    boxes, groups = structure.boxes, [[thing] for thing in structure.things]
    regions = _regions(structure, instances)
    projections, materials = _projected(photo, structure, regions)

    palette = completion.palette_of(photo, materials[_OUTER_WALL].colour, materials[_FLOOR].colour, rng)
    solids, made_up = boxes + _bounding_boxes(groups, room.yaw), []
    if is_indoors(room):
        made_up = completion.furniture_for(structure.view, instances, solids, around, ceiling_m, palette, rng)
    solids += _bounding_boxes(made_up, room.yaw)

    faces = [
        textured_faces(box, six, material, room, solids)
        for box, six, material in zip(boxes, projections, materials, strict=True)
    ]
    regions = [replace(one, texture=face.texture) for one in regions if (face := faces[one.owner][one.side])]
    furniture = [box for box in solids if box.kind == "furniture"]
    inside = _openings(structure, regions, made_up, furniture, ceiling_m, palette, rng)
    faces += [
        textured_faces(box, unseen_projections(box), materials[_OUTER_WALL], room, solids)
        for box in inside.walls
    ]
    names = [*structure.names, *[None] * len(inside.walls)]
    cavities = [*inside.cavities, *passages(around, [*boxes, *inside.walls])]
    fixed = _flat_objects(structure, regions, cavities)
    fixed += _box_objects([*boxes, *inside.walls], faces, names, cavities)
    if structure.backdrop:
        fronts = with_passages(backdrop_mesh(photo, view, structure.backdrop, room.yaw), around)
        fixed.append(SceneObject("wall", "photo", (fronts,)))

    objects = numbered(groups + made_up + inside.groups + [[item] for item in fixed])
    lighting = lighting_of(photo, geometry.lens, T_world_camera[:3, :3])
    return Scene(with_atlas(objects), lighting, T_world_camera, geometry.lens, photo)
