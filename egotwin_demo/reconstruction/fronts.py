"""Finds doors, drawers and other named parts in the boxes' faces, and gives those that open a joint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP, bearing
from egotwin_demo.reconstruction.boxes import Box, Quad
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.point_map import PointMap, resized_mask
from egotwin_demo.reconstruction.surfaces import Face
from egotwin_demo.reconstruction.texturing import commonest_colour
from egotwin_demo.rooms.shapes import Material, box, tube
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint, SceneObject

# What is inside each kind of front, and the ranges of its width and height in metres.
OPENING = {
    "fridge door": ("fridge", (0.28, 1.2), (0.5, 2.3)),
    "door": ("room", (0.5, 1.4), (1.5, 2.7)),
    "cabinet door": ("cabinet", (0.2, 0.8), (0.3, 2.3)),
    "drawer": ("drawer", (0.22, 1.3), (0.08, 0.42)),
}
# What the whole front of a piece is made of, where none of its doors or drawers were found.
_DIVIDED_INTO = {
    "fridge": "fridge door",
    "cabinet": "cabinet door",
    "wardrobe": "cabinet door",
    "dresser": "drawer",
    "nightstand": "drawer",
}
_THICKNESS_M = {"fridge door": 0.05, "door": 0.04}
_PROUD_M = 0.004


@dataclass(frozen=True, eq=False)
class Region:
    """A rectangle of a box's face. `span` holds its top left and bottom right, in fractions of the face."""

    name: str
    score: float
    owner: int
    face: Face
    span: Float[Array, "2 2"]

    @property
    def quad(self) -> Quad:
        whole, (width, height) = self.face.quad, self.span[1] - self.span[0]
        return Quad(whole.at(self.span[0]), width * whole.across, height * whole.down)

    @property
    def picture(self) -> UInt8[Array, "height width 3"]:
        (x0, y0), (x1, y1) = (self.span * self.face.texture.shape[1::-1]).astype(int)
        return self.face.texture[max(min(y0, y1 - 2), 0) : y1 + 1, max(min(x0, x1 - 2), 0) : x1 + 1]

    @property
    def T_world_front(self) -> Float[Array, "4 4"]:
        """From the middle of its bottom edge, with +Z out."""
        quad = self.quad
        return rot.rigid(rot.about("y", bearing(quad.normal)), quad.at(np.array([0.5, 1])))

    def mesh(self) -> Mesh:
        mesh = self.face.quad.mesh(self.face.texture, [tuple(self.span.flat)])
        return replace(mesh, vertices=mesh.vertices + _PROUD_M * self.quad.normal)

    def part(self, axis: int, start: float, end: float) -> "Region":
        span = self.span.copy()
        span[:, axis] = self.span[0, axis] + np.array([start, end]) * np.ptp(self.span[:, axis])
        return replace(self, span=span)


def region_of(
    view: PointMap, behind: DepthBuffer, faces: Sequence[Sequence[Face | None]], instance: Instance
) -> Region | None:
    """The part of the face that most of an instance lies on."""
    cells = resized_mask(instance.mask, view.depth_m.shape)
    votes = np.bincount((6 * behind.box + behind.quad)[cells], minlength=1)
    owner, number = divmod(int(votes.argmax()), 6)
    if (face := faces[owner][number]) is None or votes.max() <= 0.3 * cells.sum():
        return None
    rows, columns = np.nonzero(instance.mask)
    every = slice(None, None, len(rows) // 4000 + 1)
    rays = view.rays_at((np.stack([columns[every], rows[every]], -1) + 0.5) / instance.mask.shape[::-1])
    quad = face.quad
    depths_m = (quad.corner - view.eye) @ quad.normal / np.minimum(rays @ quad.normal, -1e-3)
    uv = quad.uv_of(view.eye + rays * depths_m[:, None])
    # A box round a slanting front holds corners that are not the front's, so the middles of its sides count.
    spread = np.abs(uv - np.median(uv, axis=0))
    central = [uv[spread[:, 1 - axis] <= np.percentile(spread[:, 1 - axis], 40), axis] for axis in (0, 1)]
    span = np.array([np.percentile(own, [0.5, 99.5]) for own in central]).T.clip(0, 1)
    return Region(instance.name, instance.score, owner, face, span) if (span[1] > span[0]).all() else None


def _seams(picture: UInt8[Array, "height width 3"], axis: int) -> Float[Array, " places"]:
    """For each column or row, how strongly a dark line runs along all of it."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (96, 96), interpolation=cv2.INTER_AREA)
    grey = np.log(grey.astype(np.float32) + 20) if axis == 0 else np.log(grey.T.astype(np.float32) + 20)
    darker = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((1, 9)))
    return np.percentile(cv2.dilate(darker, np.ones((1, 3))), 30, axis=0)


def _divided(region: Region, axis: int, count: int) -> list[Region]:
    """Into about equal parts, cut at the nearest seams."""
    seams, places = _seams(region.picture, axis), np.linspace(0, 1, 96)
    nearness = np.exp(-(((places - np.arange(1, count)[:, None] / count) * count / 0.25) ** 2))
    cuts = places[((seams + 0.01) * nearness).argmax(1)]
    return [region.part(axis, *ends) for ends in pairwise([0, *cuts, 1])]


def _leaves(piece: Region) -> list[Region]:
    """The doors or drawers that make up a piece's front."""
    region, (width_m, height_m) = replace(piece, name=_DIVIDED_INTO[piece.name]), piece.quad.size_m
    if region.name == "drawer":
        rows = _divided(region, 1, max(round(height_m / 0.24), 1))
        return [drawer for row in rows for drawer in _divided(row, 0, int(width_m / 1.0) + 1)]
    if region.name == "cabinet door":
        return _divided(region, 0, max(round(width_m / 0.45), 1))
    across, down = _seams(region.picture, 0)[32:64], _seams(region.picture, 1)[22:68]
    if width_m > 1.15 or width_m > 0.7 and across.max() > down.max():
        return _divided(region, 0, 2)
    cut = (22.5 + down.argmax()) / 96
    parts = [region.part(1, 0, cut), region.part(1, cut, 1)] if down.max() > 0.04 else [region]
    return [max(parts, key=lambda part: part.quad.size_m[1])]


def _can_open(region: Region, owner: Box, boxes: Sequence[Box]) -> bool:
    quad, (_, widths_m, heights_m) = region.quad, OPENING[region.name]
    width_m, height_m = quad.size_m
    before = quad.at(np.full(2, 0.5)) + 0.25 * quad.normal
    body_m = abs(owner.size_m @ (quad.normal @ owner.R_world_box))
    return bool(
        abs(quad.normal[1]) < 0.1
        and widths_m[0] < width_m < widths_m[1]
        and heights_m[0] < height_m < heights_m[1]
        and not any(other.contains(before) for other in boxes)
        and (region.name == "door" or owner.kind == "furniture" and body_m > 0.12)
    )


def opening_fronts(regions: Sequence[Region], boxes: Sequence[Box]) -> list[Region]:
    """The doors and drawers that are upright, of a likely size, and clear of surer ones."""

    def down_to_floor(door: Region) -> Region:
        floor_v = door.face.quad.uv_of(door.face.quad.corner * [1, 0, 1])[1]
        return replace(door, span=np.array([door.span[0], [door.span[1, 0], floor_v]]))

    candidates = [leaf for piece in regions if piece.name == "fridge" for leaf in _leaves(piece)]
    candidates += [
        down_to_floor(region) for region in regions if region.name == "door" and region.quad.corner[1] > 1.7
    ]
    candidates += [region for region in regions if region.name in ("cabinet door", "drawer")]
    candidates += [leaf for piece in regions if piece.name in _DIVIDED_INTO for leaf in _leaves(piece)]
    fronts: list[Region] = []
    slabs: list[Box] = []
    for region in candidates:
        size = np.append(region.quad.size_m, 0.16)
        slab = Box.placed(region.T_world_front, size * [-0.43, 0.07, -1], size * [0.43, 0.93, 1])
        if _can_open(region, boxes[region.owner], boxes) and not any(map(slab.overlaps, slabs)):
            fronts.append(region)
            slabs.append(slab)
    return fronts


def _handle_uv(front: Region, handles: Sequence[Region], others: Sequence[Region]) -> Float[Array, "2"]:
    """Where a handle was found. Else at hand height, beside a twin door or on the side with more detail."""
    quad = front.quad
    width_m, height_m = quad.size_m
    if front.name == "drawer":
        return np.array([0.5, 0.45])
    wanted_m = {"door": 1.0, "fridge door": 1.12}.get(front.name, 1.1)
    margin = min(0.2, (0.16 if front.name == "fridge door" else 0.1) / height_m)
    v = np.clip((quad.corner[1] - wanted_m) / height_m, margin, 1 - margin)
    edge = min(0.06 / width_m, 0.2)
    for handle in handles:
        u, own_v = quad.uv_of(handle.quad.at(np.full(2, 0.5)))
        if handle.face is front.face and 0.22 < abs(u - 0.5) < 0.52 and 0 < own_v < 1:
            return np.array([np.clip(u, edge / 2, 1 - edge / 2), v if handle.quad.size_m[1] > 0.3 else own_v])
    for twin in others:
        u, own_v = quad.uv_of(twin.quad.at(np.full(2, 0.5)))
        if (
            twin.face is front.face
            and twin.name == front.name
            and 0.7 < abs(u - 0.5) < 1.4
            and 0.3 < own_v < 0.7
        ):
            return np.array([edge if u < 0 else 1 - edge, v])
    grey = cv2.resize(front.picture.mean(-1), (32, 32), interpolation=cv2.INTER_AREA)
    detail = np.abs(cv2.Laplacian(grey, cv2.CV_64F))[4:28]
    return np.array([edge if detail[:, 1:7].max() > detail[:, -7:-1].max() else 1 - edge, v])


def _bar(centre: Float[Array, "3"], along: Float[Array, "3"], length_m: float, colour: Array) -> Mesh:
    """A bar handle in a front's frame, with its ends bent back to the front."""
    steps = [(-1, 0), (-1, 0.8), (-0.8, 1), (0.8, 1), (1, 0.8), (1, 0)]
    path = [centre * [1, 1, out] + along * length_m / 2 * side for side, out in steps]
    return tube(path, 0.009, Material(colour, gloss=1), 8)


def front_object(
    front: Region, handles: Sequence[Region], others: Sequence[Region], white: Float[Array, "3"]
) -> SceneObject:
    """A slab with the photo on its face, a handle, and a hinge on the side away from that, or a slide."""
    (width_m, height_m), T_world_front = front.quad.size_m, front.T_world_front
    colour = commonest_colour(front.picture.reshape(-1, 3) / 255)
    thickness_m, (u, v) = _THICKNESS_M.get(front.name, 0.02), _handle_uv(front, handles, others)
    grip = np.array([(u - 0.5) * width_m, (1 - v) * height_m, 0.045])
    along, out = np.eye(3)[0 if front.name == "drawer" else 1], np.eye(3)[2]
    slab = box((-width_m / 2, 0, -thickness_m), (width_m / 2, height_m, _PROUD_M / 2), Material(colour))
    bar = _bar(grip, along, 0.3 if front.name == "fridge door" else 0.13, (colour + 0.7 * white) / 2)
    side = 1 if u < 0.5 else -1
    pivot = np.array([side * width_m / 2, 0, 0])
    joints = {
        "drawer": Joint("slide", axis=out, travel=0.28),
        "door": Joint("hinge", pivot - thickness_m * out, -side * UP, np.radians(92)),
    }
    joint = joints.get(front.name, Joint("hinge", pivot, side * UP, np.radians(100)))
    item = SceneObject(
        front.name, "photo", (slab, bar), joint, Handle(grip, out, along, 0.009), score=front.score
    )
    item, face = item.transformed(T_world_front), front.mesh()
    back = replace(
        face,
        vertices=face.vertices - (thickness_m + 2 * _PROUD_M) * front.quad.normal,
        faces=face.faces[:, ::-1],
    )
    return replace(item, meshes=(*item.meshes, face, *[back] * (front.name == "door")))


def shown_box(view: PointMap, points: Float[Array, "points 3"]) -> tuple[float, float, float, float]:
    uv = view.project(points)[0].clip(0, 1)
    (left, top), (right, bottom) = uv.min(0).tolist(), uv.max(0).tolist()
    return left, top, right, bottom
