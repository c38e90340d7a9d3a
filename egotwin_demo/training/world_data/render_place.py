"""Renders a generated place, with true depth."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import moderngl
import numpy as np
from jaxtyping import Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.render.canvas import Canvas, canvas, program, set_uniforms
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.labels import SHELL
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.training.world_data.place import Finish, Place
from egotwin_demo.training.world_data.props import picture, shapes

_SHADER = Path(__file__).with_name("place.glsl")
_FARTHEST_M = 60.0
_Part = tuple[moderngl.VertexArray, Float[Array, "3"], moderngl.Texture]
_Draw = Callable[[Float[Array, "4 4"], int], None]
_SHADOW_PASS, _LABEL_PASS, _PIECE_PASS, _LIT_PASS, _SHELL_PASS = range(5)


class Photo(NamedTuple):
    """`surface` is a world normal, from 0 to 255, and a label. `shell_m` is the depth of the bare room."""

    view: int
    picture: UInt8[Array, "size size 3"]
    depth_m: Float[Array, "side side"]
    shell_m: Float[Array, "side side"]
    surface: UInt8[Array, "side side 4"]
    pieces: Int[Array, "side side"]


@cache
def _texture(path: Path | None) -> moderngl.Texture:
    return Canvas().texture(picture(path) if path else np.full((1, 1, 3), 255, np.uint8))


@cache
def _parts(scenes: Path, name: str) -> list[_Part]:
    kept = Canvas()  # props stay on the card for the life of the process
    return [
        (
            kept.mesh(
                program(_SHADER),
                s.faces,
                position=s.vertices,
                normal=s.normals,
                uv=s.uv,
                colour=np.ones_like(s.vertices),
            ),
            s.colour,
            _texture(None) if s.image is None else kept.texture(s.image),
        )
        for s in shapes(scenes, name)
    ]


def _uploaded(place: Place, on: Canvas) -> list[tuple[dict[str, Any], list[_Part], bool]]:
    """Each thing's uniforms and parts, and whether it casts a shadow. What hides others comes first."""
    scenes, drawn = place.props.scenes, []
    for thing in sorted(place.things, key=lambda thing: thing.surface.label in SHELL):
        shape, surface = thing.shape, thing.surface
        parts = _parts(scenes, shape) if isinstance(shape, str) else [_mesh_part(shape, on)]
        if surface.finish == Finish.OWN:
            parts = [(triangles, colour * surface.tint, texture) for triangles, colour, texture in parts]
        else:
            image = _texture(scenes / str(surface.image))
            parts = [(triangles, np.array(surface.tint), image) for triangles, _, _ in parts]
        uniforms = {
            "world_from_shape": tuple(thing.world_from_shape.T.flat),
            "finish": int(surface.finish),
            "label": int(surface.label),
            "piece": thing.piece,
            "contrast": surface.contrast,
            "scale": surface.scale,
            "gloss": surface.gloss,
        }
        drawn.append((uniforms, parts, thing.casts_shadow))
    return drawn


def _mesh_part(mesh: Mesh, on: Canvas) -> _Part:
    a, b, c = mesh.triangles.transpose(1, 0, 2)
    faces, normals = np.cross(b - a, c - a), np.zeros_like(mesh.vertices)
    # Both sides of a leaf share their vertices, so each face also counts as seen from above.
    np.add.at(normals, mesh.faces, (faces + 1e-3 * np.abs(faces))[:, None])
    attributes = {
        "position": mesh.vertices,
        "normal": rot.unit(normals + 1e-12),
        "uv": mesh.uv,
        "colour": mesh.colours,
    }
    return on.mesh(program(_SHADER), mesh.faces, **attributes), np.ones(3), on.texture(mesh.texture)


def _drawer(place: Place, on: Canvas) -> _Draw:
    shader, things = program(_SHADER), _uploaded(place, on)

    def draw(clip_from_world: Float[Array, "4 4"], pass_: int) -> None:
        coloured_as = _SHADOW_PASS if pass_ == _SHELL_PASS else pass_
        set_uniforms(shader, **{"clip_from_world": clip_from_world, "pass": coloured_as})
        for uniforms, parts, casts_shadow in things:
            if pass_ == _SHADOW_PASS and not casts_shadow:
                continue
            if pass_ == _SHELL_PASS and uniforms["label"] not in SHELL:
                continue
            set_uniforms(shader, **uniforms)
            for triangles, tint, texture in parts:
                texture.use(0)
                set_uniforms(shader, tint=tint)
                triangles.render()

    return draw


def _light(place: Place, on: Canvas, draw: _Draw) -> None:
    rng, shader = place.rng, program(_SHADER)
    to_sun = rot.unit(np.array([rng.gauss(0, 1), rng.uniform(0.5, 1.8), rng.gauss(0, 1)]))
    rooms = np.array([(place.low, place.high), *place.side_rooms] * 4)[:4]
    low, high = rooms[:, 0].min(0), rooms[:, 1].max(0)
    radius = min(np.linalg.norm(high - low) / 2, 30)
    views = []
    for towards_light in (to_sun, np.array([0, 1.0, 0])):
        R_world_light = rot.between(np.array([0, 0, 1.0]), towards_light)
        T_world_light = rot.rigid(R_world_light, (low + high) / 2 * [1, 0, 1])
        views.append(np.diag([1 / radius, 1 / radius, -1 / 80, 1]) @ np.linalg.inv(T_world_light))
    for unit in (1, 2):
        _texture(None).use(unit)
    _texture(place.props.scenes / place.reflected if place.reflected else None).use(3)
    _, depths = on.views(lambda _, matrix: draw(matrix, _SHADOW_PASS), np.array(views), 768, True)
    for unit, depth in enumerate(depths, start=1):
        shadow_map = on.texture(depth[::-1, :, None], repeat=False)
        shadow_map.filter = (moderngl.NEAREST, moderngl.NEAREST)
        shadow_map.use(unit)

    def tinted(strength: float) -> Float[Array, "3"]:
        return strength * (1 + rng.gauss(0.04, 0.09) * np.array([1, 0, -1]))

    lamps = [place.anywhere() + [0, rng.uniform(1.6, 2.4), 0] for _ in range(2)]
    lamps = [*place.lamps, *lamps, *np.full((2, 3), 1e4)][:4]
    walls = 0 if place.indoors else 1000
    set_uniforms(shader, sun_map=1, overhead_map=2, sun_from_world=views[0], overhead_from_world=views[1])
    set_uniforms(shader, room_lows=rooms[:, 0] - walls, room_highs=rooms[:, 1] + walls, to_sun=to_sun)
    set_uniforms(shader, reflected=3, mirroring=0.7 * bool(place.reflected), flash=place.flash)
    set_uniforms(
        shader,
        sunlight=tinted(rng.random() ** 2 * (0.7 if place.indoors else 2.2)),
        ambient=tinted(rng.uniform(0.12, 0.65) + 0.3 * (not place.indoors)),
        lamplight=tinted(rng.uniform(0.2, 1.5) * place.indoors / (1 + len(place.lamps) / 2)),
        lamps=np.array(lamps),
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
        draw_place = _drawer(place, on)
        _light(place, on, draw_place)
        wearer = make_wearer(on) if make_wearer else None

        def draw(view: int, clip_from_world: Float[Array, "4 4"]) -> None:
            set_uniforms(program(_SHADER), eye=Ts_world_camera[view, :3, 3])
            draw_place(clip_from_world, _LIT_PASS)
            if wearer and (view or wearer.with_head):  # a user's photo does not show our body
                wearer.draw(view, clip_from_world, shadow=False)  # it would spoil the depth

        clip = np.array([lens.clip_matrix() for lens in lenses]) @ np.linalg.inv(Ts_world_camera)
        pictures, depths = on.views(draw, clip, size, with_depth=True)
    return pictures[..., :3], _with_sky(depths)


@on_gl_thread
def render_photos(
    place: Place,
    Ts_world_camera: Float[Array, "views 4 4"],
    lenses: list[Lens],
    sizes: tuple[int, int],
    choose: Callable[[Array, Array], list[int]],
) -> list[Photo]:
    """Of the views that `choose` picks from all depths and labels. `sizes` are for pictures and for maps."""
    with canvas() as on:
        draw = _drawer(place, on)
        _light(place, on, draw)
        clip = np.array([lens.clip_matrix() for lens in lenses]) @ np.linalg.inv(Ts_world_camera)
        surfaces, depths = on.views(lambda _, matrix: draw(matrix, _LABEL_PASS), clip, sizes[1], True)
        depths = _with_sky(depths)
        chosen = choose(depths, surfaces[..., 3])

        def lit(view: int, clip_from_world: Float[Array, "4 4"]) -> None:
            set_uniforms(program(_SHADER), eye=Ts_world_camera[chosen[view], :3, 3])
            draw(clip_from_world, _LIT_PASS)

        if not chosen:
            return []
        pictures = on.views(lit, clip[chosen], sizes[0])[0][..., :3]
        shells = on.views(lambda _, matrix: draw(matrix, _SHELL_PASS), clip[chosen], sizes[1], True)[1]
        pieces = on.views(lambda _, matrix: draw(matrix, _PIECE_PASS), clip[chosen], sizes[1])[0]
    maps = (
        depths[chosen],
        _with_sky(shells),
        surfaces[chosen],
        pieces[..., 0] + 256 * pieces[..., 1].astype(int),
    )
    return list(map(Photo, chosen, pictures, *maps))


def _with_sky(depths: Array) -> Array:
    """A pixel that nothing covered has no depth, and counts as sky."""
    return np.where(depths > 0, np.minimum(depths, _FARTHEST_M), _FARTHEST_M)
