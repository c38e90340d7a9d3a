"""Infers from names and geometry what can be opened, picked up or sat on."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.mesh_import.naming import FIXED, Node, noun_of
from egotwin_demo.reconstruction.mesh_import.rays import UP, RayCaster, area_normals, surface_samples
from egotwin_demo.scene.mesh import merged_by_texture
from egotwin_demo.scene.objects import STRUCTURE, Handle, Joint, SceneObject, Seat, Vector

_SEATS = ("chair", "armchair", "sofa", "bed", "stool", "bench", "ottoman", "toilet")
_WITH_DOORS = ("fridge", "freezer", "oven", "microwave", "dishwasher", "wardrobe", "cabinet")
_WITHOUT_HINGE = {"folding", "sliding", "roller", "revolving"}
_LARGEST_PORTABLE_M, _WIDEST_DOOR_M = 0.55, 1.4


class _Box(NamedTuple):
    """An upright box. Its axes, as rows, run across its front, up, and out of its front."""

    axes: Float[Array, "3 3"]
    low: Vector
    high: Vector

    @classmethod
    def facing(cls, outwards: Vector, points: Float[Array, "points 3"]) -> "_Box":
        axes = np.array([np.cross(UP, outwards), UP, outwards])
        return cls(axes, (points @ axes.T).min(0), (points @ axes.T).max(0))

    @property
    def size(self) -> Vector:
        return self.high - self.low

    def at(self, *fractions: float | Array) -> Array:
        return (self.low + np.stack(np.broadcast_arrays(*fractions), axis=-1) * self.size) @ self.axes


def _boxes(item: SceneObject) -> list[_Box]:
    """Its smallest upright box, with each of the four sides as the front."""
    angle = np.radians(cv2.minAreaRect(item.vertices[:, ::2].astype(np.float32))[2])
    turns = angle + np.arange(4) * np.pi / 2
    return [_Box.facing(np.array([np.cos(turn), 0, np.sin(turn)]), item.vertices) for turn in turns]


def with_affordances(nodes: list[Node], caster: RayCaster) -> list[SceneObject]:
    """`caster` holds the whole scene. A handle becomes a part of its door or drawer."""
    by_id = {node.item.id: node.item for node in nodes}
    fronts = [item for item in by_id.values() if item.name in ("door", "drawer")]
    handles: dict[str, list[SceneObject]] = {}
    for item in by_id.values():
        if item.name == "handle" and (front := _front_of(item, fronts)):
            handles.setdefault(front.id, []).append(item)
    taken = {handle.id for own in handles.values() for handle in own}

    objects = []
    for node in (node for node in nodes if node.item.id not in taken):
        item = node.item
        if item.name in ("door", "drawer"):
            item = _opening(node, handles.get(item.id, []), by_id.get(item.parent or ""), caster)
        elif item.name in _SEATS:
            item = replace(item, seat=_seat(item, caster))
        elif item.name not in FIXED and _is_portable(item, caster):
            item = replace(item, joint=Joint("free"))
        objects.append(item)
    return objects


def _front_of(handle: SceneObject, fronts: list[SceneObject]) -> SceneObject | None:
    def gap_m(front: SceneObject) -> float:
        outside = np.maximum(front.bounds[0] - handle.centre, handle.centre - front.bounds[1]).clip(0)
        return -1 if front.id == handle.parent else float(np.linalg.norm(outside))

    nearest = min(fronts, key=gap_m, default=None)
    return nearest if nearest and gap_m(nearest) < 0.12 else None


def _is_portable(item: SceneObject, caster: RayCaster) -> bool:
    """Small, and resting on something."""
    size, bottom = np.ptp(item.bounds, axis=0), item.centre * [1, 0, 1] + item.bounds[0] * UP
    if not 0.02 < size.max() < _LARGEST_PORTABLE_M * (1.5 if item.name in ("pillow", "bag") else 1):
        return False
    hit = caster.cast(bottom - 1e-3 * UP, -UP)
    sunk = caster.cast(bottom + [0.55, 0, 0.55] * size + 0.03 * UP, -UP)
    return bool(min(hit.distances, sunk.distances, bottom[1]) < 0.06)


def _free_ahead_m(box: _Box, caster: RayCaster) -> float:
    """The space in front of it. Open sky counts as none, since that is the outside of the room."""
    starts = box.at(*np.meshgrid([0.25, 0.5, 0.75], [0.3, 0.7]), 1.0) + 0.004 * box.axes[2]
    distances = caster.cast(starts, box.axes[2]).distances
    return float(np.where(np.isfinite(distances), distances.clip(0, 2), 0.7).mean())


def _opening(
    node: Node, grips: list[SceneObject], parent: SceneObject | None, caster: RayCaster
) -> SceneObject:
    item, boxes = node.item, _boxes(node.item)
    if item.name == "door":
        boxes = sorted(boxes, key=lambda box: box.size[2])[:2]
    parent = None if parent is None or parent.name in (*STRUCTURE, "door frame") else parent

    def frontness(box: _Box) -> float:
        gripped = any((grip.vertices @ box.axes[2]).max() > box.high[2] + 0.003 for grip in grips)
        from_parent = (item.centre - parent.centre) @ box.axes[2] if parent else 0
        return 3 * gripped + 2 * np.clip(from_parent, -0.3, 0.3) + _free_ahead_m(box, caster)

    box = max(boxes, key=frontness)
    item = replace(
        item, meshes=merged_by_texture([*item.meshes, *(m for grip in grips for m in grip.meshes)])
    )
    handle, face = _handle(item, box)
    if item.name == "drawer":
        depth_m = max(box.size[2], 0.3)
        handle = handle or Handle(box.at(0.5, 0.7, face), box.axes[2], box.axes[0])
        return replace(
            item, joint=Joint("slide", box.at(0.5, 0.5, face), box.axes[2], 0.75 * depth_m), handle=handle
        )
    if box.size[0] > _WIDEST_DOOR_M or box.size[2] > 0.6 * box.size[0]:
        return item  # a pair of doors in one mesh, or a door with its wall
    if _WITHOUT_HINGE & set(node.words):
        return item
    owners = [*map(noun_of, node.words), parent and parent.name]
    owner = next(
        (noun for noun in owners if noun in _WITH_DOORS), "cabinet" if parent or box.size[1] < 1.5 else None
    )
    joint, usual_handle = _hinge(node, box, face, handle)
    return replace(
        item, name=f"{owner} door" if owner else "door", joint=joint, handle=handle or usual_handle
    )


def _handle(item: SceneObject, box: _Box) -> tuple[Handle | None, float]:
    """What stands out from the front's face, and where that face is, as a fraction of the box's depth."""
    points, faces = surface_samples(item.triangles, 6000)
    local = points @ box.axes.T
    flat = np.abs(rot.unit(area_normals(item.triangles))[faces] @ box.axes[2]) > 0.9
    depths = local[flat, 2] if flat.any() else local[:, 2]
    face = np.percentile(depths, 85)
    fraction = float((face - box.low[2]) / max(box.size[2], 1e-6))
    proud = local[local[:, 2] > face + 0.012]
    if len(proud) < 3:
        return None, fraction
    low, high = proud.min(0), proud.max(0)
    if (high - low)[:2].min() > 0.25:  # a moulding or a frame
        return None, fraction
    long = int((high - low)[:2].argmax())
    radius_m = float(np.clip((high - low)[1 - long] / 2, 0.006, 0.015))
    centre = np.append(np.median(proud[:, :2], axis=0), high[2] - radius_m) @ box.axes
    return Handle(centre, box.axes[2], box.axes[long], radius_m), fraction


def _hinge(node: Node, box: _Box, face: float, handle: Handle | None) -> tuple[Joint, Handle]:
    """Opposite the handle, or else on the edge where the node has its origin. Also a handle to suit it."""

    def offsets(point: Vector) -> Vector:  # from -1 to 1 over the box
        return 2 * (box.axes @ point - box.low) / np.maximum(box.size, 1e-6) - 1

    grip, origin = offsets(handle.centre) if handle else np.zeros(3), offsets(node.origin)
    if abs(grip[0]) < 0.25 and grip[1] > 0.4:
        return Joint("hinge", box.at(0.5, 0.0, face), box.axes[0], np.radians(85)), Handle(
            box.at(0.5, 0.9, face), box.axes[2], box.axes[0]
        )
    on_edge = 0.7 < abs(origin[0]) < 1.3 and abs(origin[2] * box.size[2]) < 0.3
    named = 1 if "right" in node.words else -1
    side = -np.sign(grip[0]) if abs(grip[0]) >= 0.25 else np.sign(origin[0]) if on_edge else named
    height = np.clip((1.0 - box.low[1]) / max(box.size[1], 1e-6), 0.12, 0.88)
    usual = Handle(box.at(0.5 - 0.42 * side, height, face) + 0.012 * box.axes[2], box.axes[2], UP)
    return Joint("hinge", box.at(0.5 + 0.5 * side, 0.0, face), side * UP, np.radians(95)), usual


def _seat(item: SceneObject, caster: RayCaster) -> Seat | None:
    """At the commonest height of its top that one can sit on, facing away from what rises above that."""
    boxes, grid = _boxes(item), np.linspace(0.02, 0.98, 32)
    starts = boxes[0].at(*np.meshgrid(grid, 1.05, grid)).reshape(-1, 3)
    heights = starts[:, 1] - RayCaster(item.triangles).cast(starts, -UP).distances
    sittable = heights[(heights > 0.2) & (heights < 0.9)]
    if len(sittable) < 30:
        return None
    counts = (np.abs(sittable[:, None] - sittable) < 0.04).sum(1)
    height = sittable[counts.argmax()]
    on_seat, on_back = starts[np.abs(heights - height) < 0.06], starts[heights > height + 0.12]
    away = rot.unit(on_seat.mean(0) - on_back.mean(0)) if len(on_back) else np.zeros(3)
    box = max(boxes, key=lambda box: away @ box.axes[2] + 0.1 * _free_ahead_m(box, caster))
    across = np.median(on_seat @ box.axes[0])
    forwards = (on_seat @ box.axes[2])[np.abs(on_seat @ box.axes[0] - across) <= 0.1 * box.size[0]]
    forwards = forwards if len(forwards) else on_seat @ box.axes[2]
    return Seat(
        np.array([across, height, max(forwards.mean(), forwards.max() - 0.26)]) @ box.axes, box.axes[2]
    )
