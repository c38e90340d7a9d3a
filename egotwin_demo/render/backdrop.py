"""Draws a scene: its shell, and the photo's surfaces in front of that."""

from collections.abc import Callable
from pathlib import Path

import cv2
import moderngl
import numpy as np
from jaxtyping import Bool, Float

from egotwin_demo.arrays import Array
from egotwin_demo.render.canvas import Canvas, program, set_uniforms
from egotwin_demo.render.gl import while_the_context_lasts
from egotwin_demo.scene.fill import grain
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import Scene
from egotwin_demo.scene.surface_mesh import MARGIN, Layer

_SHADER = Path(__file__).with_name("draft.glsl")
_FAR_DEPTHS = {"WALLS": 0.99999, "LEVEL": 0.999995}
Draw = Callable[[Float[Array, "4 4"]], None]


@while_the_context_lasts
def _last_uploaded() -> list[tuple[Array, moderngl.Texture]]:
    return []


def _photo_texture(photo: Array) -> moderngl.Texture:
    """The last one stays, since a take draws it in many jobs and its mipmaps take as long as ten frames."""
    uploaded = _last_uploaded()
    if not (uploaded and uploaded[0][0] is photo):
        while uploaded:
            uploaded.pop()[1].release()
        uploaded.append((photo, Canvas().texture(photo, repeat=False)))
    return uploaded[0][1]


def _is_solid(layer: Layer) -> Bool[Array, " faces"]:
    """Neither torn nor fading out in the margin."""
    return np.all((~layer.tearing & (np.abs(layer.uv - 0.5) <= 0.5).all(1))[layer.faces], axis=1)


def scene_drawer(on: Canvas, scene: Scene, paint: Paint) -> Draw:
    """What is solid goes first, so that the shell is shaded only where it can show."""
    surface, kind = scene.surface, "PANORAMA" if scene.surface.all_round else "PHOTO"
    (*hidden, seen), photo = scene.layers, _photo_texture(scene.photo)
    is_solid = _is_solid(seen)
    parts = [(seen, seen.faces[is_solid][::-1], photo, "SOLID")]
    parts += [(layer, layer.faces, on.texture(layer.picture, repeat=False), "SHEER") for layer in hidden]
    parts += [(seen, seen.faces[~is_solid], photo, "SHEER")]
    meshes = []
    for layer, faces, picture, cover in (part for part in parts if len(part[1])):
        shader, picture.repeat_x = program(_SHADER, kind, cover), surface.all_round
        if surface.all_round:
            set_uniforms(shader, eye=surface.eye)
        else:
            set_uniforms(
                shader, photo_from_world=surface.lens.clip_matrix() @ np.linalg.inv(surface.T_world_photo)
            )
        tearing = {"extra": layer.tearing[:, None]} if cover == "SHEER" else {}
        if tearing and not surface.all_round:
            set_uniforms(shader, margin=MARGIN)
        meshes.append((on.mesh(shader, faces, position=layer.points, **tearing), picture))
    draw_shell, solids = shell_drawer(on, scene, paint, at_the_back=True), int(is_solid.any())

    def draw_meshes(
        some: list[tuple[moderngl.VertexArray, moderngl.Texture]], clip_from_world: Array
    ) -> None:
        for triangles, picture in some:
            set_uniforms(triangles.program, clip_from_world=clip_from_world)
            picture.use(0)
            triangles.render()

    def draw(clip_from_world: Float[Array, "4 4"]) -> None:
        on.gl.enable_only(moderngl.DEPTH_TEST)
        draw_meshes(meshes[:solids], clip_from_world)
        draw_shell(clip_from_world)
        on.blend(moderngl.DEPTH_TEST)
        draw_meshes(meshes[solids:], clip_from_world)

    return draw


def _as_bytes(colours: Array) -> Array:
    """Software GL filters bytes several times faster than floats."""
    return cv2.convertScaleAbs(np.maximum(colours, 0), None, 255)


def _mirror_tiled(tile: Array) -> Array:
    return np.pad(_as_bytes(tile / 2), ((0, len(tile)), (0, tile.shape[1]), (0, 0)), mode="symmetric")


def shell_drawer(on: Canvas, scene: Scene, paint: Paint, at_the_back: bool = False) -> Draw:
    """`at_the_back` puts it behind all else, whatever its distance."""
    shell, room = scene.shell, scene.room
    top, quad = np.array([0, room.high[1], 0]), np.array([[0, 1, 2], [0, 2, 3]])
    foot, count = shell.walls.foot, len(shell.walls.foot)
    wall_faces = (np.arange(count - 1)[:, None, None] + np.array([0, count, count + 1, 1])[quad]).reshape(
        -1, 3
    )
    # Oversized, with the walls drawn first, or rounding would leave pinholes where they meet.
    level = 1.02 * room.corners - 0.02 * room.corners.mean(0)
    layouts = [
        ("LEVEL", level + top, quad, np.zeros(4), *shell.ceiling),
        ("LEVEL", level, quad, np.zeros(4), *shell.floor),
        (
            "WALLS",
            np.concatenate([foot, foot + top]),
            wall_faces,
            np.tile(shell.walls.u, 2),
            shell.walls.picture,
            grain(0.035),
            0.9,
        ),
    ]
    parts = []
    for kind, points, faces, extra, colours, detail, detail_m in layouts:
        triangles = on.mesh(program(_SHADER, kind), faces, position=points, extra=extra[:, None])
        picture = on.texture(_as_bytes(colours), repeat=False)
        parts.append((triangles, picture, on.texture(_mirror_tiled(detail)), 2 * detail_m))
        set_uniforms(triangles.program, detail=1, paint=2, room_from_world=room.R_world_room.T)
        set_uniforms(
            triangles.program,
            room_high=room.high,
            eye=scene.surface.eye,
            far_depth=at_the_back * _FAR_DEPTHS[kind],
        )
    set_uniforms(program(_SHADER, "LEVEL"), room_low=room.low)
    painted = on.texture(_as_bytes(paint.panorama(scene.surface) + 128 / 255))
    painted.repeat_y, painted.filter = False, (moderngl.LINEAR, moderngl.LINEAR)

    def draw(clip_from_world: Float[Array, "4 4"]) -> None:
        on.gl.enable_only(moderngl.DEPTH_TEST)
        painted.use(2)
        for triangles, picture, detail, detail_m in reversed(parts):
            set_uniforms(triangles.program, clip_from_world=clip_from_world, detail_m=detail_m)
            picture.use(0)
            detail.use(1)
            triangles.render()

    return draw
