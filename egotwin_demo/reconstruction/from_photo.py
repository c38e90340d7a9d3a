"""A Scene from one photo or panorama: planes become boxes, things become solids, and the rest is made up."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.reconstruction import completion
from egotwin_demo.reconstruction.atlas import with_atlas
from egotwin_demo.reconstruction.box_fitting import fit_boxes, fit_room, is_indoors, legs_under, shell_of
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.fronts import front_object, opening_fronts, region_of, shown_box
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.nouns import NOUNS
from egotwin_demo.reconstruction.planes import find_planes, room_yaw
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, point_map, resized_mask
from egotwin_demo.reconstruction.solids import Cutout
from egotwin_demo.reconstruction.surfaces import (
    Face,
    box_materials,
    project_onto_boxes,
    textured_faces,
    usable_pixels,
)
from egotwin_demo.reconstruction.things import leftovers, solid_instances, thing_of
from egotwin_demo.rooms.groups import Group
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.model import Scene
from egotwin_demo.scene.objects import SceneObject, numbered

Photo = UInt8[Array, "height width 3"]
_NO_POINTS = np.zeros((0, 3))


def _union(instances: Sequence[Instance], view: PointMap) -> Mask:
    """On the point map's grid, with the cells that a mask only touches."""
    masks = [resized_mask(dilated(instance.mask, 1), view.depth_m.shape) for instance in instances]
    return np.any([np.zeros_like(view.floor), *masks], axis=0)


def _structure(view: PointMap, room: Box, solids: Sequence[Instance]) -> list[Box]:
    planes = find_planes(view, ~_union(solids, view), room.yaw)
    boxes = fit_boxes(view, planes, room)
    legs = [
        leg
        for top in boxes
        if top.kind == "furniture" and top.size_m[1] < 0.25
        for leg in legs_under(top, boxes)
    ]
    return shell_of(room) + boxes + legs


def _things(
    photo: Photo, view: PointMap, behind: DepthBuffer, solids: Sequence[Instance], yaw: float
) -> tuple[list[SceneObject], Mask]:
    """The things that stand out from the boxes, and the cells that they cover."""
    made = [(solid, thing_of(Cutout(photo, view, behind, solid.mask), solid, yaw)) for solid in solids]
    unnamed = leftovers(photo, view, behind, _union([solid for solid, thing in made if thing], view))
    made += [(solid, thing_of(Cutout(photo, view, behind, solid.mask), solid, yaw)) for solid in unnamed]
    return [thing for _, thing in made if thing], _union([solid for solid, thing in made if thing], view)


def _box_names(
    view: PointMap, behind: DepthBuffer, boxes: Sequence[Box], instances: Sequence[Instance]
) -> list[Instance | None]:
    """For each box of furniture, the surest boxy instance that covers most of it."""
    boxy = [instance for instance in instances if NOUNS[instance.name].shape == "boxy"]
    areas = np.bincount(behind.box.ravel(), minlength=len(boxes)) + 1
    shares = [
        np.bincount(behind.box[resized_mask(instance.mask, view.depth_m.shape)], minlength=len(boxes)) / areas
        for instance in boxy
    ]
    return [
        next((one for one, share in zip(boxy, shares, strict=True) if share[index] > 0.5), None)
        if box.kind == "furniture"
        else None
        for index, box in enumerate(boxes)
    ]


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
            item = objects.get(
                id(instance), SceneObject(instance.name, "photo", (), box=instance.box, score=instance.score)
            )
        objects[id(instance or box)] = replace(item, meshes=item.meshes + meshes)
    return [item for item in objects.values() if item.meshes]


def _bounding_boxes(groups: Sequence[Group], yaw: float) -> list[Box]:
    """Of the pieces that are large enough to cast a shadow."""
    boxes = [Box.around(group[0].vertices, yaw) for group in groups]
    return [box for box in boxes if box.size_m.min() > 0.15]


def scene_from_photo(
    photo: Photo,
    geometry: Geometry,
    instances: Sequence[Instance],
    T_world_camera: Float[Array, "4 4"],
    around: Float[Array, "points 3"] = _NO_POINTS,
    stretch: float = 1.0,
) -> Scene:
    """The camera's height sets the scale. The room holds the points `around`, and nothing is made up there."""
    view, rng = point_map(geometry, T_world_camera, stretch), Random(zlib.crc32(photo[::16, ::16].tobytes()))
    room = fit_room(view, room_yaw(view, geometry.along_wall_in_camera), around)
    solids, ceiling_m = solid_instances(view, instances), float(room.high[1])
    boxes = _structure(view, room, solids)
    behind = DepthBuffer.of(view, boxes)
    things, covered = _things(photo, view, behind, solids, room.yaw)

    projections = project_onto_boxes(photo, view, behind, boxes, usable_pixels(view, behind, boxes, covered))
    materials = box_materials(boxes, projections, completion.white_of(photo))
    palette = completion.palette_of(photo, materials[2].colour, materials[0].colour, rng)
    occluders = boxes + _bounding_boxes([[thing] for thing in things], room.yaw)
    made_up = []
    if is_indoors(room):
        made_up = completion.furniture_for(view, instances, occluders, around, ceiling_m, palette, rng)
    occluders += _bounding_boxes(made_up, room.yaw)
    faces = [
        textured_faces(box, six, material, room, occluders)
        for box, six, material in zip(boxes, projections, materials, strict=True)
    ]

    names = _box_names(view, behind, boxes, instances)
    in_faces = [one for one in instances if NOUNS[one.name].shape in ("boxy", "front", "flat")]
    found = [(one, region) for one in in_faces if (region := region_of(view, behind, faces, one))]
    regions = [region for _, region in found]
    fronts, handles = (
        opening_fronts(regions, boxes),
        [region for region in regions if region.name == "handle"],
    )
    groups: list[Group] = [[thing] for thing in things] + made_up
    cavities: list[Box] = []
    for front in fronts:
        item = front_object(front, handles, fronts, palette.light)
        if front.name == "door":
            inside = completion.behind_door(
                front.T_world_front, front.quad.size_m, view, cavities, ceiling_m, palette, rng
            )
        else:
            inside = completion.behind_front(front, boxes[front.owner], palette, rng)
        groups += completion.with_contents(replace(item, box=shown_box(view, item.vertices)), inside)
        cavities += inside.cavities
    for door in (item for group in made_up for item in group if item.name == "door"):
        inside = completion.behind_door(*completion.doorway_of(door), view, cavities, ceiling_m, palette, rng)
        groups, cavities = groups + inside.groups, cavities + inside.cavities
    # A picture or a sink has no box of its own, but can be looked at and touched.
    groups += [
        [SceneObject(one.name, "photo", (region.mesh(),), box=one.box, score=one.score)]
        for one, region in found
        if NOUNS[one.name].shape != "front"
        and one.name != "handle"
        and not any(one is name for name in names)
        and not any(
            cavity.padded(0.01).overlaps(Box.around(region.mesh().vertices, boxes[region.owner].yaw))
            for cavity in cavities
        )
    ]
    groups += [[item] for item in _box_objects(boxes, faces, names, cavities)]
    lighting = lighting_of(photo, geometry.lens, T_world_camera[:3, :3])
    return Scene(with_atlas(numbered(groups)), lighting, T_world_camera, geometry.lens, photo)
