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
from egotwin_demo.reconstruction.backdrop import backdrop_mesh
from egotwin_demo.reconstruction.box_fitting import fit_room, is_indoors
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.completion import Inside
from egotwin_demo.reconstruction.faces import all_faces, painted
from egotwin_demo.reconstruction.features import is_badly_seen, regions_in, stand_ins, taps_for
from egotwin_demo.reconstruction.fronts import front_object, opening_fronts, shown_box
from egotwin_demo.reconstruction.furniture import Piece
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.passages import passages, with_passages
from egotwin_demo.reconstruction.planes import room_yaw
from egotwin_demo.reconstruction.point_map import point_map
from egotwin_demo.reconstruction.regions import (
    Region,
    is_symmetric,
)
from egotwin_demo.reconstruction.structure import FLOOR, OUTER_WALL, Photo, Structure, fit_structure
from egotwin_demo.reconstruction.surfaces import (
    Face,
    textured_faces,
    unseen_projections,
)
from egotwin_demo.rooms.groups import Group
from egotwin_demo.rooms.palette import Palette
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.objects import SceneObject, numbered
from egotwin_demo.scene.scene import Scene

_NO_POINTS = np.zeros((0, 3))
_SMALLEST_ROOM_M2 = 2.5


def _bounding_boxes(groups: Sequence[Group], yaw: float) -> list[Box]:
    """Of the pieces that are large enough to be in the way."""
    boxes = [Box.around(group[0].vertices, yaw) for group in groups]
    return [box for box in boxes if np.sort(box.size_m)[1] > 0.3 or box.size_m.min() > 0.15]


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
    objects, named = [], {id(piece.instance) for piece in structure.pieces if piece}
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
    pieces: Sequence[Piece | None],
    cavities: Sequence[Box],
    eye: Float[Array, "3"],
) -> list[SceneObject]:
    """The boxes of one piece are one object."""
    objects: dict[int, SceneObject] = {}
    for box, own_faces, piece in zip(boxes, faces, pieces, strict=True):
        near = [cavity for cavity in cavities if cavity.overlaps(box)]
        spans = [(face, face.quad.spans_outside(near)) for face in own_faces if face]
        meshes = tuple(box.face_mesh(*face, own) for face, own in spans if own)
        item = SceneObject(box.kind, "photo", ())
        if piece:
            name, score, shown, *_ = piece.instance
            item = objects.get(
                id(piece), SceneObject(name, "photo", (), seat=piece.seat(eye), box=shown, score=score)
            )
        objects[id(piece or box)] = replace(item, meshes=item.meshes + meshes)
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
    structure = fit_structure(photo, view, room, instances, bool(geometry.parsed))
    room, ceiling_m = structure.room, float(room.high[1])
    boxes, groups = structure.boxes, [[thing] for thing in structure.things]
    regions, white = regions_in(structure), completion.white_of(photo)
    paint = painted(photo, structure, regions, white)
    wall, replaced = paint.materials[OUTER_WALL], [one for one in regions if is_badly_seen(one, view)]

    palette = completion.palette_of(photo, wall.colour, paint.materials[FLOOR].colour, rng)
    groups += stand_ins(replaced, palette, rng) + taps_for(structure, regions, white)
    regions = [one for one in regions if one.name == "door" or one not in replaced]
    solids, made_up = boxes + _bounding_boxes(groups, room.yaw), []
    if is_indoors(room):
        hung = [
            Box.around(one.quad.at(np.eye(2)), room.yaw).padded(0.08) for one in regions if is_symmetric(one)
        ]
        made_up = completion.furniture_for(view, instances, solids + hung, around, ceiling_m, palette, rng)
    solids += _bounding_boxes(made_up, room.yaw)

    faces = all_faces(photo, structure, paint, regions, solids, white)
    regions = [replace(one, texture=face.texture) for one in regions if (face := faces[one.owner][one.side])]
    furniture = [box for box in solids if box.kind == "furniture"]
    inside = _openings(structure, regions, made_up, furniture, ceiling_m, palette, rng)
    faces += [
        textured_faces(box, "wall", unseen_projections(box), wall, room, solids) for box in inside.walls
    ]
    pieces = [*structure.pieces, *[None] * len(inside.walls)]
    cavities = [*inside.cavities, *passages(around, [*boxes, *inside.walls])]
    fixed = _flat_objects(structure, regions, cavities)
    fixed += _box_objects([*boxes, *inside.walls], faces, pieces, cavities, view.eye)
    if structure.backdrop:
        fronts = with_passages(backdrop_mesh(photo, view, structure.backdrop, room.yaw), around)
        fixed.append(SceneObject("wall", "photo", (fronts,)))

    objects = numbered(groups + made_up + inside.groups + [[item] for item in fixed])
    lighting = lighting_of(photo, geometry.lens, T_world_camera[:3, :3])
    return Scene(with_atlas(objects), lighting, T_world_camera, geometry.lens, photo)
