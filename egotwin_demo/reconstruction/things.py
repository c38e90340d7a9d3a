"""Makes an object of each thing that stands out from the room's flat faces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.reconstruction.boxes import Box
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.instances import Instance, instance_of
from egotwin_demo.reconstruction.point_map import (
    Mask,
    PointMap,
    convex_hull,
    dilated,
    eroded,
    resized_mask,
    solidity,
    tolerance_m,
)
from egotwin_demo.reconstruction.seats import fitted_seat
from egotwin_demo.reconstruction.solids import Cutout, boxed, height_field, inflated, revolved
from egotwin_demo.reconstruction.standing import ceiling_light_meshes, lamp_meshes, plant_meshes, scaled_about
from egotwin_demo.scene.labels import Label
from egotwin_demo.scene.objects import Joint, SceneObject
from egotwin_demo.scene.raycast import cast_ray

_SOLID_SHAPES = ("round", "bulky", "block", "soft", "legged")
_FEWEST_LEFTOVER_CELLS = 45
_LARGEST_HANDFUL_M, _LEAST_SOLIDITY = 0.45, 0.8
_SURE = 0.2


def _is_cut_off(instance: Instance) -> bool:
    return min(*instance.box[:2], 1 - instance.box[2], 1 - instance.box[3]) < 0.01


def _makes_a_solid(instance: Instance) -> bool:
    """A ragged or doubtful outline would become a scrap. What is left out can still be asked for."""
    is_whole = not _is_cut_off(instance) and solidity(instance.mask) > _LEAST_SOLIDITY
    if instance.noun.shape != "soft":
        return is_whole or instance.score > _SURE
    if instance.name == "towel":  # which is draped over something, and stays a part of its picture
        return False
    return is_whole and instance.score > 0.7 * _SURE or instance.name == "pillow" and instance.score > _SURE


def _is_plausible(view: PointMap, instance: Instance) -> bool:
    """Of about the right size, and not a patch of the floor or a wall."""
    cells, noun = resized_mask(instance.mask, view.depth_m.shape), instance.noun
    if instance.use or not cells.any():
        return True
    rays = view.rays_at(np.reshape(instance.box, (2, 2)))
    size_m = np.abs((rays[1] - rays[0]) @ view.T_world_camera[:3, :3]).max() * np.median(view.depth_m[cells])
    if noun.portable and not _makes_a_solid(instance):
        return False
    lies_flat = (view.floor | view.wall | view.ceiling)[cells].mean() > 0.75
    # The detector also finds pillows in a rumpled bed, and towels in a rug.
    is_part = (
        noun.shape == "soft"
        and size_m > 0.3
        and (view.labels[cells] == Label.BED).mean() > 0.8
        and instance.score < 0.3
    )
    sized = not is_part and 0.6 * noun.size_m[0] * (not _is_cut_off(instance)) < size_m < 1.4 * noun.size_m[1]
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
    if instance.name == "pillow":
        return convex_hull(instance.mask)
    if not (instance.noun.portable and instance.score):
        return instance.mask
    hull = convex_hull(instance.mask)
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
    return scaled_about(eye, thing, scale)


def _shared(mask: Mask, other: Mask, of_first: bool) -> float:
    """The share of the first, or of the smaller, that both cover."""
    return float((mask & other).sum() / (mask.sum() if of_first else min(mask.sum(), other.sum())))


def leftovers(
    photo: UInt8[Array, "height width 3"], view: PointMap, behind: DepthBuffer, covered: Mask
) -> Iterator[Instance]:
    """Unnamed things: regions well in front of every box, outlined along the picture's edges."""
    gap = (behind.depth_m - view.depth_m) * view.incidence / tolerance_m(view.depth_m)
    proud = (gap > 2) & np.isin(view.labels, (Label.OTHER, Label.PILLOW)) & ~dilated(covered, 2)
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
        if solidity(mask) > 0.6:
            yield instance_of("object", 0.0, mask)


def thing_of(
    cutout: Cutout, instance: Instance, outline: Mask, room_yaw: float, boxes: Sequence[Box]
) -> SceneObject | None:
    """None if no solid can be made of it. `outline` is its mask with what is hidden of it."""
    noun, meshes = (instance.noun if instance.score else None), []
    if noun and noun.shape == "legged":
        seat = fitted_seat(cutout, instance.name, room_yaw, boxes)
        return seat and replace(seat, origin="photo", box=instance.box, score=instance.score)
    if instance.name == "lamp" and not instance.use:
        meshes = lamp_meshes(cutout, boxes)
    elif instance.name == "plant" and cutout.size_m[1] > _LARGEST_HANDFUL_M:
        meshes = plant_meshes(cutout, boxes)
    elif instance.name == "ceiling light" and not instance.use:
        meshes = ceiling_light_meshes(cutout, boxes)
    elif noun and noun.shape == "block":
        meshes = list(boxed(cutout))
    elif noun is None:
        # Only what is in the body's way is worth a guess at its shape.
        is_obstacle = cutout.view.points[cutout.cells, 1].min() < 0.15 and cutout.size_m.min() > 0.25
        meshes = list(boxed(cutout)) if is_obstacle else []
    elif noun.shape == "bulky":
        meshes = [height_field(cutout, room_yaw)]
    elif mesh := noun.shape == "round" and revolved(cutout) or inflated(cutout, outline):
        meshes = [mesh]
    if not meshes:
        return None
    portable = noun.portable if noun else np.ptp(meshes[0].vertices, axis=0).max() < _LARGEST_HANDFUL_M
    joint = Joint("free") if portable else None
    return SceneObject(instance.name, "photo", tuple(meshes), joint, box=instance.box, score=instance.score)
