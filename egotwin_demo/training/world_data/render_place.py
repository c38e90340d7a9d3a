"""Renders a generated place, with true depth."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import moderngl
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.render.canvas import Canvas, canvas, program, set_uniforms
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.world_data.place import Finish, Place
from egotwin_demo.training.world_data.props import picture, shapes

_SHADER = Path(__file__).with_name("place.glsl")
_FARTHEST_M = 60.0
_Part = tuple[moderngl.VertexArray, Float[Array, "3"], moderngl.Texture]


@cache
def _texture(path: Path | None) -> moderngl.Texture:
    return Canvas().texture(picture(path) if path else np.full((1, 1, 3), 255, np.uint8))


@cache
def _parts(scenes: Path, name: str) -> list[_Part]:
    kept = Canvas()  # props stay on the card for the life of the process
    return [
        (
            kept.mesh(program(_SHADER), s.faces, position=s.vertices, normal=s.normals, uv=s.uv),
            s.colour,
            _texture(None) if s.image is None else kept.texture(s.image),
        )
        for s in shapes(scenes, name)
    ]


def _draw(place: Place, clip_from_world: Float[Array, "4 4"], lit: bool) -> None:
    shader, scenes = program(_SHADER), place.props.scenes
    set_uniforms(shader, clip_from_world=clip_from_world, lit=lit)
    for thing in place.things:
        if not (lit or thing.casts_shadow):
            continue
        surface = thing.surface
        set_uniforms(shader, world_from_shape=thing.world_from_shape, finish=int(surface.finish))
        set_uniforms(shader, contrast=surface.contrast, scale=surface.scale, gloss=surface.gloss)
        for triangles, colour, texture in _parts(scenes, thing.shape):
            own = surface.finish == Finish.OWN or surface.image is None
            (texture if own else _texture(scenes / str(surface.image))).use(0)
            set_uniforms(shader, tint=colour * surface.tint if own else np.array(surface.tint))
            triangles.render()


def _light(place: Place, on: Canvas) -> None:
    rng, shader = place.rng, program(_SHADER)
    to_sun = rot.unit(np.array([rng.gauss(0, 1), rng.uniform(0.5, 1.8), rng.gauss(0, 1)]))
    radius = min(np.linalg.norm(place.high - place.low) / 2, 30)
    views = []
    for towards_light in (to_sun, np.array([0, 1.0, 0])):
        R_world_light = rot.between(np.array([0, 0, 1.0]), towards_light)
        T_world_light = rot.rigid(R_world_light, (place.low + place.high) / 2 * [1, 0, 1])
        views.append(np.diag([1 / radius, 1 / radius, -1 / 80, 1]) @ np.linalg.inv(T_world_light))
    for unit in (1, 2):
        _texture(None).use(unit)
    _, depths = on.views(lambda _, matrix: _draw(place, matrix, False), np.array(views), 768, True)
    for unit, depth in enumerate(depths, start=1):
        shadow_map = on.texture(depth[::-1, :, None], repeat=False)
        shadow_map.filter = (moderngl.NEAREST, moderngl.NEAREST)
        shadow_map.use(unit)

    def tinted(strength: float) -> Float[Array, "3"]:
        return strength * (1 + rng.gauss(0.04, 0.09) * np.array([1, 0, -1]))

    lamps = [place.anywhere() + [0, rng.uniform(1.6, 2.4), 0] for _ in range(2)]
    walls = 0 if place.indoors else 1000
    set_uniforms(shader, sun_map=1, overhead_map=2, sun_from_world=views[0], overhead_from_world=views[1])
    set_uniforms(shader, room_low=place.low - walls, room_high=place.high + walls, to_sun=to_sun)
    set_uniforms(
        shader,
        sunlight=tinted(rng.random() ** 2 * (0.7 if place.indoors else 2.2)),
        ambient=tinted(rng.uniform(0.12, 0.65) + 0.3 * (not place.indoors)),
        lamplight=tinted(rng.uniform(0.2, 1.5) * place.indoors),
        lamp_a=lamps[0],
        lamp_b=lamps[1],
    )


@on_gl_thread
def render_place(
    place: Place,
    Ts_world_camera: Float[Array, "views 4 4"],
    lenses: list[Lens],
    size: int,
    make_wearer: Callable[[Canvas], Wearer] | None = None,
) -> tuple[UInt8[Array, "views size size 3"], Float[Array, "views size size"]]:
    with canvas() as on:
        _light(place, on)
        wearer = make_wearer(on) if make_wearer else None

        def draw(view: int, clip_from_world: Float[Array, "4 4"]) -> None:
            set_uniforms(program(_SHADER), eye=Ts_world_camera[view, :3, 3])
            _draw(place, clip_from_world, lit=True)
            if wearer and (view or wearer.with_head):  # a user's photo does not show our body
                wearer.draw(view, clip_from_world, shadow=False)  # it would spoil the depth

        clip = np.array([lens.clip_matrix() for lens in lenses]) @ np.linalg.inv(Ts_world_camera)
        pictures, depths = on.views(draw, clip, size, with_depth=True)
    # A pixel that nothing covered has no depth, and counts as sky.
    return pictures[..., :3], np.where(depths > 0, np.minimum(depths, _FARTHEST_M), _FARTHEST_M)
