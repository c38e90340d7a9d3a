"""A scene as data. A photo, a panorama, a user's mesh and a generated room all become one."""

from dataclasses import dataclass, replace
from functools import cached_property

from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.objects import SceneObject

# For each object that moves, by id: from where it stands in the scene to where it is at each pose.
Displacements = dict[str, Float[Array, "poses 4 4"]]


@dataclass(frozen=True, eq=False)
class Scene:
    """Metres, Y up, floor at y = 0. A take opens on the view from `T_world_camera` through `lens`.

    `photo` is the picture that was taken from there, if there is one.
    """

    objects: tuple[SceneObject, ...]
    lighting: Lighting
    T_world_camera: Float[Array, "4 4"]
    lens: Lens
    photo: UInt8[Array, "height width 3"] | None = None
    T_world_file: Float[Array, "4 4"] | None = None  # of an imported mesh, with its scale
    notes: tuple[str, ...] = ()  # doubts about what it was made from, which its takes repeat

    @cached_property
    def by_id(self) -> dict[str, SceneObject]:
        return {item.id: item for item in self.objects}

    def transformed(self, T_new_old: Float[Array, "4 4"]) -> "Scene":
        """`T_new_old` turns about Y and shifts along the floor."""
        return replace(
            self,
            objects=tuple(item.transformed(T_new_old) for item in self.objects),
            lighting=self.lighting._replace(to_key=T_new_old[:3, :3] @ self.lighting.to_key),
            T_world_camera=T_new_old @ self.T_world_camera,
            T_world_file=None if self.T_world_file is None else T_new_old @ self.T_world_file,
        )
