"""A scene's objects, with the joints that they move on and the places where a hand holds them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.mesh import Mesh

Vector = Float[Array, "3"]
Origin = Literal["photo", "made-up", "imported"]
STRUCTURE = ("floor", "wall", "ceiling")


class Joint(NamedTuple):
    """A hinge opens anticlockwise about `axis`, and a slide along it. A free object uses no other field."""

    kind: Literal["free", "hinge", "slide"]
    pivot: Vector = np.zeros(3)
    axis: Vector = np.array([0.0, 1.0, 0.0])
    travel: float = 0.0  # when fully open, in radians or metres

    def displacements(self, amounts: Float[Array, "*batch"]) -> Float[Array, "*batch 4 4"]:
        """World transforms of the object when it is open by these radians or metres."""
        along = np.asarray(amounts)[..., None] * self.axis
        if self.kind == "slide":
            return rot.rigid(rot.from_rotvec(0 * along), along)
        R = rot.from_rotvec(along)
        return rot.rigid(R, self.pivot - R @ self.pivot)


class Handle(NamedTuple):
    """A bar or a knob on a door or a drawer. `outwards` is the normal of the front that it is on."""

    centre: Vector
    outwards: Vector
    along: Vector
    radius_m: float = 0.012


class Seat(NamedTuple):
    centre: Vector  # on its top
    facing: Vector


@dataclass(frozen=True, eq=False)
class SceneObject:
    """Everything is in the scene's frame, with doors shut. `name` is a common noun, such as "fridge door".

    An object with no `joint` is fixed. It moves with its `parent`, the id of what it is in or is part of.
    """

    name: str
    origin: Origin
    meshes: tuple[Mesh, ...]
    joint: Joint | None = None
    handle: Handle | None = None
    seat: Seat | None = None
    parent: str | None = None
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom, in the photo's fractions
    score: float = 1.0  # how sure the name is
    id: str = ""  # unique in a scene; `numbered` fills it in

    @cached_property
    def vertices(self) -> Float[Array, "vertices 3"]:
        return np.concatenate([mesh.vertices for mesh in self.meshes])

    @cached_property
    def triangles(self) -> Float[Array, "faces 3 3"]:
        return np.concatenate([mesh.triangles for mesh in self.meshes])

    @cached_property
    def bounds(self) -> Float[Array, "2 3"]:
        return np.array([self.vertices.min(0), self.vertices.max(0)])

    @property
    def centre(self) -> Vector:
        return self.bounds.mean(0)

    @cached_property
    def colour(self) -> Vector:
        """The median over its surface."""
        colours = np.concatenate([mesh.face_colours for mesh in self.meshes])
        areas = np.linalg.norm(np.cross(*np.diff(self.triangles, axis=1).swapaxes(0, 1)), axis=1) + 1e-12
        return np.percentile(colours, 50, axis=0, weights=areas, method="inverted_cdf")

    def transformed(self, T_new_old: Float[Array, "4 4"]) -> "SceneObject":
        """`T_new_old` is rigid."""
        R, shift = T_new_old[:3, :3], T_new_old[:3, 3]
        joint, handle, seat = self.joint, self.handle, self.seat
        return replace(
            self,
            meshes=tuple(mesh.transformed(T_new_old) for mesh in self.meshes),
            joint=joint and joint._replace(pivot=R @ joint.pivot + shift, axis=R @ joint.axis),
            handle=handle
            and Handle(R @ handle.centre + shift, R @ handle.outwards, R @ handle.along, handle.radius_m),
            seat=seat and Seat(R @ seat.centre + shift, R @ seat.facing),
        )


def numbered(groups: list[list[SceneObject]]) -> tuple[SceneObject, ...]:
    """All the groups' objects with ids such as `cup_2`. A `parent` names an id within its own group."""
    counts: dict[str, int] = {}
    objects = []
    for group in groups:
        ids = []
        for item in group:
            stem = item.name.replace(" ", "_")
            counts[stem] = counts.get(stem, 0) + 1
            ids.append(f"{stem}_{counts[stem]}")
        renamed: dict[str | None, str] = {item.id: new for item, new in zip(group, ids, strict=True)}
        objects += [
            replace(item, id=new, parent=renamed.get(item.parent))
            for item, new in zip(group, ids, strict=True)
        ]
    return tuple(objects)
