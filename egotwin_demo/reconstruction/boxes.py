"""Upright boxes and the rectangles that they are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Vector

Kind = Literal["floor", "ceiling", "wall", "furniture"]
Span = tuple[float, float, float, float]  # left, top, right and bottom, in fractions of a quad
WHOLE: Span = (0, 0, 1, 1)
TOP, BACK, FRONT, UPRIGHT = 3, 4, 5, (0, 1, 4, 5)  # among a box's quads


class Quad(NamedTuple):
    """A rectangle, from its top left corner as seen from the front."""

    corner: Vector
    across: Vector
    down: Vector

    @property
    def normal(self) -> Vector:
        return rot.unit(np.cross(self.down, self.across))

    @property
    def size_m(self) -> Float[Array, "2"]:
        return np.linalg.norm([self.across, self.down], axis=1)

    def at(self, uv: Float[Array, "*batch 2"]) -> Float[Array, "*batch 3"]:
        return self.corner + uv @ np.array([self.across, self.down])

    def uv_of(self, points: Float[Array, "*batch 3"]) -> Float[Array, "*batch 2"]:
        return (points - self.corner) @ np.array([self.across, self.down]).T / self.size_m**2

    def uv_along(self, eye: Vector, rays: Float[Array, "rays 3"]) -> Float[Array, "rays 2"]:
        """Where rays from a point in front of it meet its plane."""
        depths = (self.corner - eye) @ self.normal / np.minimum(rays @ self.normal, -1e-3)
        return self.uv_of(eye + rays * depths[:, None])

    def mesh(self, texture: UInt8[Array, "height width 3"], spans: Sequence[Span] = (WHOLE,)) -> Mesh:
        """The given parts of it, with the texture laid over the whole."""
        uv = np.reshape(spans, (-1, 4))[:, [0, 1, 0, 3, 2, 3, 2, 1]].reshape(-1, 2).astype(float)
        faces = (4 * np.arange(len(spans))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
        return Mesh(self.at(uv), faces, uv, np.ones((len(uv), 3)), texture)

    def spans_outside(self, cavities: Sequence["Box"]) -> list[Span]:
        """What is left of it where the cavities are cut away."""
        holes = []
        for cavity in cavities:
            heights, uv = (cavity.corners - self.corner) @ self.normal, self.uv_of(cavity.corners)
            low, high = uv.min(0).clip(0, 1), uv.max(0).clip(0, 1)
            if heights.min() < 0 < heights.max() and (high > low).all():
                holes.append([*low, *high])
        us, vs = (np.unique([0, 1, *np.reshape(holes, (-1, 4))[:, axis::2].flat]) for axis in (0, 1))
        return [
            (left, top, right, bottom)
            for (left, right), (top, bottom) in product(pairwise(us), pairwise(vs))
            if not any(a < (left + right) / 2 < c and b < (top + bottom) / 2 < d for a, b, c, d in holes)
        ]


@dataclass(frozen=True, eq=False)
class Box:
    """`low` and `high` are opposite corners in the frame that is the world turned by `yaw`."""

    yaw: float
    low: Vector
    high: Vector
    kind: Kind = "furniture"
    radius_m: float = 0.0  # of its edges, in the mesh

    @classmethod
    def placed(cls, T_world_piece: Float[Array, "4 4"], low: Vector, high: Vector) -> "Box":
        shift = T_world_piece[:3, 3] @ T_world_piece[:3, :3]
        return cls(float(rot.heading(T_world_piece[:3, :3])), low + shift, high + shift)

    @classmethod
    def around(cls, points: Float[Array, "points 3"], yaw: float) -> "Box":
        own = points @ rot.about("y", yaw)
        return cls(yaw, own.min(0), own.max(0))

    @cached_property
    def R_world_box(self) -> Float[Array, "3 3"]:
        return rot.about("y", self.yaw)

    @property
    def size_m(self) -> Vector:
        return self.high - self.low

    @property
    def is_soft(self) -> bool:
        return self.radius_m > 0.03

    @cached_property
    def corners(self) -> Float[Array, "8 3"]:
        return self.samples(2)

    def samples(self, each_way: int) -> Float[Array, "points 3"]:
        """A regular grid through it, in the world."""
        steps = np.stack(np.meshgrid(*[np.linspace(0, 1, each_way)] * 3, indexing="ij"), -1).reshape(-1, 3)
        return (self.low + steps * self.size_m) @ self.R_world_box.T

    def padded(self, margin_m: Vector | float) -> "Box":
        return replace(self, low=self.low - margin_m, high=self.high + margin_m)

    @cached_property
    def quads(self) -> list[Quad]:
        """Facing -X, +X, -Y, +Y, -Z and +Z."""
        (x0, y0, z0), (x1, y1, z1), (x, y, z) = self.low, self.high, np.diag(self.size_m)
        sides = [
            ((x0, y1, z0), z, -y),
            ((x1, y1, z1), -z, -y),
            ((x0, y0, z1), x, -z),
            ((x0, y1, z0), x, z),
            ((x1, y1, z0), -x, -y),
            ((x0, y1, z1), x, -y),
        ]
        return [Quad(*(np.array(side) @ self.R_world_box.T)) for side in sides]

    def face_mesh(self, quad: Quad, texture: UInt8[Array, "height width 3"], spans: Sequence[Span]) -> Mesh:
        """The parts of one of its quads, drawn in at the box's rounded edges."""
        if not self.radius_m:
            return quad.mesh(texture, spans)
        steps = (
            np.array([0.0, 0.35, 0.7, 1.0] if self.is_soft else [0, 1.0])[:, None]
            * self.radius_m
            / quad.size_m
        )
        cuts = np.concatenate([steps, 1 - steps]).T
        cells = [
            (left, top, right, bottom)
            for span in spans
            for (left, right), (top, bottom) in product(
                *(pairwise(np.unique(cuts[axis].clip(*span[axis::2]))) for axis in (0, 1))
            )
        ]
        mesh = quad.mesh(texture, cells)
        own = mesh.vertices @ self.R_world_box
        core = own.clip(self.low + self.radius_m, self.high - self.radius_m)
        return replace(mesh, vertices=(core + self.radius_m * rot.unit(own - core)) @ self.R_world_box.T)

    def contains(self, points: Float[Array, "*batch 3"]) -> Bool[Array, "*batch"]:
        own = points @ self.R_world_box
        return np.minimum(own - self.low, self.high - own).min(-1) > 0

    def overlaps(self, other: "Box") -> bool:
        def apart(box: Box, corners: Float[Array, "8 3"]) -> bool:
            own = corners @ box.R_world_box
            return bool((own.min(0) >= box.high).any() or (own.max(0) <= box.low).any())

        return not (apart(self, other.corners) or apart(other, self.corners))

    def cast(self, origin: Vector, rays: Float[Array, "3 *batch"]) -> tuple[Array, Int[Array, "*batch"]]:
        """How far along each ray it is entered, or inf, and through which of its quads."""
        own = np.tensordot(self.R_world_box.T.astype(rays.dtype), rays, 1)
        bounds = (np.array([self.low, self.high]) - origin @ self.R_world_box).astype(rays.dtype)
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = bounds.reshape(2, 3, *[1] * (rays.ndim - 1)) / own
        enters, leaves = np.fmin(low, high), np.fmax(low, high).min(0)
        last = enters.max(0)
        through = [2 * axis + (bounds[1, axis] < 0) for axis in range(3)]
        quads = np.where(enters[0] == last, through[0], np.where(enters[1] == last, *through[1:]))
        return np.where((last > 0) & (last <= leaves), last, np.inf), quads


def distance_to_boxes(points: Float[Array, "*batch 3"], boxes: Sequence[Box]) -> Float[Array, "*batch"]:
    """To the nearest; 0 inside one."""
    Rs = np.array([box.R_world_box.T for box in boxes], np.float32)
    lows, highs = np.array([(box.low, box.high) for box in boxes], np.float32).swapaxes(0, 1)[..., None]
    own = Rs @ points.reshape(-1, 3).T.astype(np.float32)
    outside = np.maximum(np.maximum(lows - own, own - highs), 0)
    return np.sqrt((outside**2).sum(1).min(0)).reshape(points.shape[:-1])
