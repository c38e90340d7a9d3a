"""Named rectangles of the boxes' faces, such as doors, windows and pictures, and their unseen parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import bearing
from egotwin_demo.reconstruction.boxes import Box, Quad
from egotwin_demo.reconstruction.depth_buffer import DepthBuffer
from egotwin_demo.reconstruction.instances import Instance
from egotwin_demo.reconstruction.point_map import PointMap, resized_mask
from egotwin_demo.reconstruction.retouching import extended
from egotwin_demo.reconstruction.texturing import Projection
from egotwin_demo.scene.fill import fill_smoothly
from egotwin_demo.scene.mesh import Mesh

PROUD_M = 0.004
# The usual width and height of what is near enough symmetric to be completed from its mirror image.
_SYMMETRIC_M = {
    "door": (0.8, 2.03),
    "window": (1.0, 1.2),
    "picture": (0.4, 0.4),
    "mirror": (0.5, 0.7),
    "rug": (0.8, 0.8),
}
_LEAST_SCORE_TO_COMPLETE = 0.2
_FRAME_M, _JAMB_M = 0.03, 0.1


@dataclass(frozen=True, eq=False)
class Region:
    """`span` holds its top left and bottom right, in fractions of the quad `side` of the box `owner`."""

    name: str
    instance: Instance
    owner: int
    side: int
    face: Quad
    span: Float[Array, "2 2"]
    texture: UInt8[Array, "height width 3"] | None = None  # of the whole face

    @property
    def quad(self) -> Quad:
        width, height = self.span[1] - self.span[0]
        return Quad(self.face.at(self.span[0]), width * self.face.across, height * self.face.down)

    def cells(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Its rows and columns in a picture of the face."""
        (x0, y0), (x1, y1) = np.round(self.span.clip(0, 1) * shape[1::-1]).astype(int)
        return slice(max(min(y0, y1 - 2), 0), max(y1, 2)), slice(max(min(x0, x1 - 2), 0), max(x1, 2))

    @property
    def picture(self) -> UInt8[Array, "height width 3"]:
        assert self.texture is not None
        return self.texture[self.cells(self.texture.shape)]

    @property
    def T_world_front(self) -> Float[Array, "4 4"]:
        """From the middle of its bottom edge, with +Z out."""
        quad = self.quad
        return rot.rigid(rot.about("y", bearing(quad.normal)), quad.at(np.array([0.5, 1])))

    def mesh(self) -> Mesh:
        assert self.texture is not None
        mesh = self.face.mesh(self.texture, [tuple(self.span.flat)])
        return replace(mesh, vertices=mesh.vertices + PROUD_M * self.face.normal, uv=mesh.uv.clip(0, 1))

    def padded(self, margin_m: float) -> "Region":
        margin = margin_m / self.face.size_m
        return replace(self, span=self.span + [-margin, margin])

    def part(self, axis: int, start: float, end: float) -> "Region":
        span = self.span.copy()
        span[:, axis] = self.span[0, axis] + np.array([start, end]) * np.ptp(self.span[:, axis])
        return replace(self, span=span)


def regions_of(view: PointMap, behind: DepthBuffer, boxes: Sequence[Box], instance: Instance) -> list[Region]:
    """On each face that a fair share of an instance lies on, the largest share first."""
    cells = resized_mask(instance.mask, view.depth_m.shape)
    votes = np.bincount((6 * behind.box + behind.quad)[cells], minlength=1)
    rows, columns = np.nonzero(instance.mask)
    every = slice(None, None, len(rows) // 4000 + 1)
    rays = view.rays_at((np.stack([columns[every], rows[every]], -1) + 0.5) / instance.mask.shape[::-1])
    regions = []
    for best in np.argsort(-votes)[: min((votes > 0.15 * cells.sum()).sum(), 2)]:
        owner, side = divmod(int(best), 6)
        quad = boxes[owner].quads[side]
        uv = quad.uv_along(view.eye, rays)
        # A slanting front does not fill the corners of its 2D box, so the middles of the sides count.
        spread = np.abs(uv - np.median(uv, axis=0))
        central = [uv[spread[:, 1 - axis] <= np.percentile(spread[:, 1 - axis], 40), axis] for axis in (0, 1)]
        span = np.array([np.percentile(own, [0.5, 99.5]) for own in central]).T.clip(0, 1)
        if (span[1] > span[0]).all():
            regions.append(Region(instance.name, instance, owner, side, quad, span))
    return regions


def is_symmetric(region: Region) -> bool:
    is_level = abs(region.face.normal[1]) > 0.5
    is_sure = region.instance.score > _LEAST_SCORE_TO_COMPLETE
    return region.name in _SYMMETRIC_M and is_sure and is_level == (region.name == "rug")


def beyond_the_frame(region: Region, view: PointMap) -> Region:
    """At its likely size, if the photo's edge cuts it off."""
    span, quad = region.span.copy(), region.quad
    for axis, usual_m in enumerate(_SYMMETRIC_M[region.name]):
        seen_m, outwards = quad.size_m[axis], np.eye(2)[axis] * (0.5 + 0.05 / quad.size_m[axis])
        is_cut = ~view.project(quad.at(0.5 + np.array([-outwards, outwards])))[2]
        more_m = max(
            min(usual_m, 4 * seen_m) - seen_m, 0.2 * min(seen_m, max(1.5 * usual_m - seen_m, 0.2))
        ) / max(is_cut.sum(), 1)
        span[:, axis] += is_cut * [-1, 1] * more_m / region.face.size_m[axis]
    if region.name == "door" and quad.size_m[1] > 1.0:
        top_v, floor_v = (region.face.corner[1] - np.array([2.03, 0])) / region.face.size_m[1]
        is_top_cut = span[0, 1] < region.span[0, 1]
        jamb = min(_JAMB_M / region.face.size_m[0], 0.2)  # or what is behind it would break through a corner
        span[:, 0] = span[:, 0].clip(jamb, 1 - jamb)
        span[:, 1] = min(top_v, region.span[0, 1]) if is_top_cut else span[0, 1], floor_v
    return replace(region, span=span.clip(0, 1))


def completed(projection: Projection, region: Region) -> Projection:
    """What was not seen of a region is its mirror image, or else carries on its lines."""
    if projection.texels is None:
        return projection
    cells = region.padded(_FRAME_M).cells(projection.seen.shape)
    seen, stride = projection.seen[cells], len(projection.texels) // len(projection.seen)
    if not 0.1 < seen.mean() < 0.99:
        return projection
    fine = tuple(slice(stride * own.start, stride * own.stop) for own in cells)
    picture = projection.texels[fine].astype(np.float32)
    inside = cv2.distanceTransform(seen.astype(np.uint8), cv2.DIST_L2, 3)
    weight = cv2.resize(np.minimum(inside / 3, 1), picture.shape[1::-1])[..., None]
    for axis in (1, 0) if region.name != "door" else ():  # a door has one handle
        borrowed = np.flip(weight, axis) * (1 - weight)
        picture = (picture * weight + np.flip(picture, axis) * borrowed) / (weight + borrowed + 1e-6)
        weight = weight + borrowed
    texels, colours, seen = projection.texels.copy(), projection.colours.copy(), projection.seen.copy()
    own = Projection(
        cv2.convertScaleAbs(picture),
        colours[cells],
        resized_mask(weight[..., 0] > 0.5, seen[cells].shape),
        projection.sample_m,
    )
    texels[fine] = extended(own).texels if own.seen.mean() > 0.3 else fill_smoothly(picture, weight[..., 0])
    colours[cells] = cv2.resize(texels[fine], seen[cells].shape[::-1], interpolation=cv2.INTER_AREA) / 255
    seen[cells] = True
    return projection._replace(texels=texels, colours=colours, seen=seen)


def without(projection: Projection, regions: Sequence[Region]) -> Projection:
    """With these regions counted as unseen."""
    seen = projection.seen.copy()
    for region in regions:
        seen[
            region.padded(_FRAME_M * (0.3 if region.name in ("picture", "light switch") else 3)).cells(
                seen.shape
            )
        ] = False
    return projection._replace(seen=seen)
