"""Makes an object of each thing that stands out from the room's flat faces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT, UP
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.point_map import Mask, PointMap, dilated, eroded, resized_mask, tolerance_m
from egotwin_demo.reconstruction.solids import Cutout, height_field, inflated, revolved
from egotwin_demo.reconstruction.texturing import commonest_colour
from egotwin_demo.rooms.seating import chair, stool
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Joint, SceneObject, Seat
from egotwin_demo.scene.raycast import cast_ray

_SOLID_SHAPES = ("round", "bulky", "soft", "legged")
_SEATS = ("bed", "sofa", "armchair", "ottoman", "toilet", "bench")
_SILHOUETTE_PIXELS = 56
_FEWEST_LEFTOVER_CELLS = 45
_LARGEST_HANDFUL_M = 0.45


def _is_plausible(view: PointMap, instance: Instance) -> bool:
    """Of about the right size, and not a patch of the floor or a wall."""
    cells, noun = resized_mask(instance.mask, view.depth_m.shape), instance.noun
    if instance.use or not cells.any():
        return True
    rays = view.rays_at(np.reshape(instance.box, (2, 2)))
    size_m = np.abs((rays[1] - rays[0]) @ view.T_world_camera[:3, :3]).max() * np.median(view.depth_m[cells])
    cut_off = min(*instance.box[:2], 1 - instance.box[2], 1 - instance.box[3]) < 0.02
    lies_flat = (view.floor | view.wall | view.ceiling)[cells].mean() > 0.75
    sized = 0.6 * noun.size_m[0] * (not cut_off) < size_m < 1.4 * noun.size_m[1]
    return bool(sized and not (lies_flat and (instance.score < 0.3 or size_m > 0.3)))


def solid_instances(view: PointMap, instances: Sequence[Instance]) -> list[Instance]:
    """Those that get a solid of their own. A pixel that two claim goes to the smaller."""
    kept: list[Instance] = []
    for instance in instances:
        if instance.noun.shape in _SOLID_SHAPES and _is_plausible(view, instance):
            bulky = instance.noun.shape == "bulky"
            rivals = [other for other in kept if (other.noun.shape == "bulky") == bulky]
            if not any(_shared(instance.mask, other.mask, bool(other.use)) > 0.6 for other in rivals):
                kept.append(instance)
    taken, divided = np.array(False), []
    for instance in sorted(kept, key=lambda instance: instance.mask.sum()):
        if (mask := instance.mask & ~taken).sum() > 20:
            divided.append(instance._replace(mask=mask))
        taken = taken | instance.mask
    return divided


def whole_mask(instance: Instance, others: Sequence[Instance]) -> Mask:
    """A loose thing's, with the notches filled that other things in front of it make."""
    if not (instance.noun.portable and instance.score):
        return instance.mask
    mask = instance.mask.astype(np.uint8)
    hull = cv2.fillConvexPoly(mask.copy(), cv2.convexHull(cv2.findNonZero(mask)), 1) > 0
    in_front = [other.mask for other in others if other.noun.portable and other.box[3] > instance.box[3]]
    covers = [mask for mask in in_front if (mask & hull).any()]
    return hull & dilated(np.any([instance.mask, *covers], axis=0), 3) if covers else instance.mask


def resting(thing: SceneObject, cutout: Cutout, others: Sequence[SceneObject]) -> SceneObject:
    """Moved along the camera's rays onto the thing that its foot is seen against, or it would hover."""
    eye, ray = cutout.view.eye, rot.unit(cutout.view.rays_at(cutout.foot_uv))
    if cutout.foot_depth_m or thing.bounds[0, 1] < 0.05 or (hit := cast_ray(others, eye, ray)) is None:
        return thing
    offsets = thing.vertices - eye
    scale = hit.distance_m / np.linalg.norm(offsets[(rot.unit(offsets) @ ray).argmax()])
    if not 0.65 < scale < 1.3:
        return thing
    return replace(
        thing,
        meshes=tuple(replace(mesh, vertices=eye + scale * (mesh.vertices - eye)) for mesh in thing.meshes),
    )


def _shared(mask: Mask, other: Mask, of_first: bool) -> float:
    """The share of the first, or of the smaller, that both cover."""
    return float((mask & other).sum() / (mask.sum() if of_first else min(mask.sum(), other.sum())))


def leftovers(
    photo: UInt8[Array, "height width 3"], view: PointMap, behind: DepthBuffer, covered: Mask
) -> Iterator[Instance]:
    """Unnamed things: regions well in front of every box, outlined along the picture's edges."""
    gap = (behind.depth_m - view.depth_m) * view.incidence / tolerance_m(view.depth_m)
    proud = (gap > 2) & ~view.floor & ~view.ceiling & ~view.wall & ~dilated(covered, 2)
    cores = eroded(proud & ~view.at_edge, 1)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cores.astype(np.uint8), connectivity=4)
    large = [label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] > _FEWEST_LEFTOVER_CELLS]
    if not large:
        return
    cores = np.isin(labels, large)
    markers = np.where(cores, labels, np.where(dilated(cores, 4) & ~covered, 0, count)).astype(np.int32)
    size = (3 * markers.shape[1], 3 * markers.shape[0])
    picture = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
    regions = cv2.watershed(picture, cv2.resize(markers, size, interpolation=cv2.INTER_NEAREST))
    for label in large:
        mask = cv2.GaussianBlur(dilated(regions == label, 1).astype(np.float32), (0, 0), 2) > 0.5
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        box = np.array([left, top, left + width, top + height]) / np.tile(size, 2)
        yield Instance("object", 0.0, tuple(box.tolist()), mask)


def _fitted_seat(cutout: Cutout, name: str, room_yaw: float) -> SceneObject | None:
    """A parametric chair or stool, turned and placed so that its silhouette best matches the mask."""
    view, points = cutout.view, cutout.view.points[cutout.cells]
    top_uv = np.array([cutout.outline_uv[:, 0].mean(), cutout.outline_uv[0, 1]])
    depth_m = cutout.foot_depth_m or cutout.depth_m
    near = view.eye + view.rays_at(cutout.outline_uv.mean(0)) * depth_m
    height_m = view.eye[1] + view.rays_at(top_uv)[1] * (depth_m + 0.2)
    if not 0.35 < height_m < 1.35 or np.median(points[:, 1]) > 1.2:
        return None
    colour = commonest_colour(cutout.photo[resized_mask(cutout.mask, cutout.photo.shape)] / 255)
    is_stool = name == "stool"
    size = (0.38, height_m, 0.38) if is_stool else (0.44, max(height_m, 0.78), 0.46)
    piece = (stool if is_stool else chair)(size, colour)

    middle, span = cutout.outline_uv.mean(0), np.ptp(cutout.outline_uv, axis=0) * 2
    uv = middle + span * (np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, _SILHOUETTE_PIXELS)] * 2), -1))
    at = view.eye + view.rays_at(uv) * depth_m
    wanted = cv2.GaussianBlur(cutout.shows(at).astype(np.float32), (0, 0), 1.2)
    could_show = view.project(at)[2] & (view.clearance(at) > -2)
    away = rot.unit((near - view.eye) * FLAT)
    mesh = piece.meshes[0] if len(piece.meshes) == 1 else max(piece.meshes, key=lambda own: len(own.faces))

    def match(T_world_piece: Float[Array, "4 4"]) -> float:
        corners = ((view.project(mesh.transformed(T_world_piece).vertices)[0] - middle) / span + 0.5).clip(
            -2, 3
        )
        drawn = np.zeros(wanted.shape, np.float32)
        cv2.polylines(drawn, list((corners * _SILHOUETTE_PIXELS).astype(np.int32)[mesh.faces]), True, 1)
        shown = cv2.GaussianBlur(drawn * could_show, (0, 0), 1.2)
        return float(np.minimum(shown, wanted).sum() / np.maximum(shown, wanted).sum())

    yaws = room_yaw + np.arange(2 if is_stool else 8) * np.pi / 4
    poses = [
        rot.rigid(rot.about("y", yaw), near * FLAT + away * back + np.cross(away, UP) * side)
        for yaw, back, side in product(yaws, (0.05, 0.22), (-0.1, 0, 0.1))
    ]
    return piece.transformed(max(poses, key=match))


def _seat_on(mesh: Mesh, eye: Float[Array, "3"]) -> Seat | None:
    """Near the front of the level part, which opens away from whatever rises above it."""
    points = mesh.vertices
    level = points[(points[:, 1] > 0.28) & (points[:, 1] < 0.72)]
    if len(level) < 4:
        return None
    centre = np.median(level, axis=0)
    back = points[points[:, 1] > centre[1] + 0.22]
    towards_eye = rot.unit((eye - centre) * FLAT)
    facing = rot.unit((centre - back.mean(0)) * FLAT + 0.1 * towards_eye) if len(back) else towards_eye
    edge_m = np.percentile((level - centre) @ facing, 92)
    return Seat(centre + facing * max(edge_m - 0.25, 0), facing)


def _is_upholstered(cutout: Cutout) -> bool:
    """Wide, and with little of the floor or the wall showing through it."""
    view, hull = cutout.view, np.zeros(cutout.cells.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(cutout.cells)[:, ::-1].astype(np.int32)), 1)
    return bool(
        cutout.size_m[0] > 0.62
        and (view.floor | view.wall)[(hull > 0) & ~cutout.cells].sum() < 0.15 * hull.sum()
    )


def thing_of(cutout: Cutout, instance: Instance, outline: Mask, room_yaw: float) -> SceneObject | None:
    """None if it is too thin to make a solid of. `outline` is its mask with what is hidden of it."""
    noun, mesh = (instance.noun if instance.score else None), None
    if instance.name == "chair" and _is_upholstered(cutout):
        instance = instance._replace(name="armchair")
        noun = instance.noun
    if noun and noun.shape == "legged" and (piece := _fitted_seat(cutout, instance.name, room_yaw)):
        return replace(piece, origin="photo", box=instance.box, score=instance.score)
    on_floor = np.percentile(cutout.view.points[cutout.cells, 1], 3) < 0.75
    is_large = (
        cutout.size_m.min() > 0.45
        and cutout.mask.sum() > 0.5 * np.ptp(cutout.outline_uv, axis=0).prod() * cutout.mask.size
    )
    if on_floor and (noun.shape == "bulky" if noun else is_large):
        mesh = height_field(cutout, room_yaw, 1.5 if instance.name == "bed" else 0.7, is_level=noun is None)
    elif noun and noun.shape == "round":
        mesh = revolved(cutout)
    if (mesh := mesh or inflated(cutout, outline)) is None:
        return None
    portable = noun.portable if noun else np.ptp(mesh.vertices, axis=0).max() < _LARGEST_HANDFUL_M
    return SceneObject(
        instance.name,
        "photo",
        (mesh,),
        joint=Joint("free") if portable else None,
        seat=_seat_on(mesh, cutout.view.eye) if instance.name in _SEATS else None,
        box=instance.box,
        score=instance.score,
    )
