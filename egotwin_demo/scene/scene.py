"""A place built from one photo: the surfaces that it saw, inside a shell for all that it did not."""

from dataclasses import dataclass

from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.room import Room, fit_room, snapped_to_walls
from egotwin_demo.scene.shell import Shell, build_shell
from egotwin_demo.scene.surface import Surface, metric_surface

_LOWEST_CEILING_M = 2.35


@dataclass(frozen=True)
class Scene:
    photo: UInt8[Array, "height width 3"]
    surface: Surface
    room: Room
    shell: Shell


def build_scene(
    photo: UInt8[Array, "height width 3"],
    geometry: Geometry,
    T_world_photo: Float[Array, "4 4"],
    wall_texels: int = 384,
) -> Scene:
    """The camera's height in `T_world_photo` sets the scale."""
    surface = metric_surface(geometry, T_world_photo)
    along_wall = geometry.along_wall_in_camera
    along_wall = None if along_wall is None else T_world_photo[:3, :3] @ along_wall
    room = fit_room(surface, along_wall)
    if room.high[1] < _LOWEST_CEILING_M:
        # A photo taken standing but started from a crouch would shrink the room below head height.
        room_to_grow = (_LOWEST_CEILING_M - surface.eye[1]) / (room.high[1] - surface.eye[1])
        surface = surface.pushed_back(room_to_grow)
        room = fit_room(surface, along_wall)
    surface = snapped_to_walls(surface, room)
    return Scene(photo, surface, room, build_shell(photo, surface, room, wall_texels))
