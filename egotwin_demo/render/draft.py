"""The draft: the scene and the wearer's body, rendered from the head."""

from collections.abc import Callable
from pathlib import Path

import moderngl
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.gl import Canvas, canvas, on_gl_thread, program, set_uniforms
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.fill import grain
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import Scene

_SHADER = Path(__file__).with_name("draft.glsl")
_MARGIN = 0.07  # of the photo's size: its border is mirrored this far, fading into the shell
_Draw = Callable[[Float[Array, "4 4"]], None]


def photo_light(photo: UInt8[Array, "height width 3"]) -> Float[Array, "3"]:
    """A tint for the wearer that suits the photo's brightness and colour cast."""
    mean = photo[::16, ::16].mean((0, 1)) / 255 + 0.02
    return (mean / mean.mean()) ** 0.3 * np.clip(0.55 + mean.mean(), 0.65, 1.05)


@on_gl_thread
def render_draft(
    scene: Scene, paint: Paint, motion: Motion, Ts_world_camera: Float[Array, "frames 4 4"], size: int
) -> UInt8[Array, "frames size size 4"]:
    """One frame for each pose. Alpha is 255 on the photo's surfaces and the body, 0 on the shell."""
    with canvas() as on:
        draw_shell, draw_photo = _shell(on, scene, paint), _photo(on, scene)
        wearer = Wearer(on, motion, OUTFIT, photo_light(scene.photo))

        def draw(frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
            on.gl.enable_only(moderngl.NOTHING)  # the shell is a backdrop, whatever its distance
            draw_shell(clip_from_world)
            on.gl.enable_only(moderngl.DEPTH_TEST | moderngl.BLEND | moderngl.CULL_FACE)
            over = moderngl.ONE_MINUS_SRC_ALPHA
            on.gl.blend_func = (moderngl.SRC_ALPHA, over, moderngl.ONE, over)  # type: ignore[assignment]
            draw_photo(clip_from_world)
            on.gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            wearer.draw(frame, clip_from_world)

        clip = scene.surface.lens.central_square.clip_matrix() @ np.linalg.inv(Ts_world_camera)
        return on.views(draw, clip, size)[0]


def _grid_faces(rows: int, columns: int) -> Array:
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _photo(on: Canvas, scene: Scene) -> _Draw:
    surface, shader = scene.surface, program(_SHADER, "PHOTO")
    rows, columns = surface.depth_m.shape
    axes = [np.concatenate([[-_MARGIN], (np.arange(n) + 0.5) / n, [1 + _MARGIN]]) for n in (columns, rows)]
    rays = surface.lens.rays_at(np.stack(np.meshgrid(*axes), -1)) @ surface.T_world_photo[:3, :3].T
    to_floor = surface.eye[1] / np.maximum(-rays[..., 1], 1e-6)
    depth = np.minimum(np.pad(surface.depth_m, 1, mode="edge"), to_floor)
    depth = np.where(np.pad(surface.on_floor, 1, mode="edge"), np.minimum(to_floor, 2 * depth), depth)
    points = (surface.eye + rays * depth[..., None]).reshape(-1, 3)

    faces = _grid_faces(*depth.shape)
    tearing = np.pad(surface.at_edge, 1, constant_values=True).reshape(-1, 1)
    # Far to near, so that what dissolves has its background under it already.
    faces = faces[np.argsort(-depth.ravel()[faces].max(1), kind="stable")]
    triangles, picture = (
        on.mesh(shader, faces, position=points, extra=tearing),
        on.texture(scene.photo, False),
    )
    photo_from_world = surface.lens.clip_matrix() @ np.linalg.inv(surface.T_world_photo)

    def draw(clip_from_world: Float[Array, "4 4"]) -> None:
        set_uniforms(
            shader, clip_from_world=clip_from_world, photo_from_world=photo_from_world, margin=_MARGIN
        )
        picture.use(0)
        triangles.render()

    return draw


def _mirror_tiled(tile: Array) -> Array:
    return np.pad(tile, ((0, len(tile)), (0, tile.shape[1]), (0, 0)), mode="symmetric").astype(np.float16)


def _shell(on: Canvas, scene: Scene, paint: Paint) -> _Draw:
    shell, room = scene.shell, scene.room
    top, quad = np.array([0, room.high[1], 0]), np.array([[0, 1, 2], [0, 2, 3]])
    plaster, boards = on.texture(_mirror_tiled(grain(0.02))), on.texture(_mirror_tiled(shell.floor_detail))
    walls = np.concatenate([shell.wall_path, shell.wall_path + top])
    wall_faces = _grid_faces(2, len(shell.wall_path))
    # Oversized, with the walls drawn over them, or rounding would leave pinholes where they meet.
    level = 1.02 * room.corners - 0.02 * room.corners.mean(0)
    layouts = [
        ("LEVEL", level + top, quad, np.zeros(4), shell.ceiling, plaster, 1.2),
        ("LEVEL", level, quad, np.zeros(4), shell.floor, boards, shell.floor_detail_m),
        ("WALLS", walls, wall_faces, np.tile(shell.wall_u, 2), shell.walls, plaster, 1.2),
    ]
    parts = []
    for kind, points, faces, extra, colours, detail, detail_m in layouts:
        triangles = on.mesh(program(_SHADER, kind), faces, position=points, extra=extra[:, None])
        picture = on.texture((colours.clip(0, 1) * 255).round().astype(np.uint8), repeat=False)
        parts.append((triangles, picture, detail, 2 * detail_m))
        set_uniforms(triangles.program, detail=1, paint=2, room_from_world=room.R_world_room.T)
        set_uniforms(triangles.program, room_high=room.high, eye=scene.surface.eye)
    set_uniforms(program(_SHADER, "LEVEL"), room_low=room.low)
    painted = on.texture(paint.panorama)
    painted.repeat_y = False

    def draw(clip_from_world: Float[Array, "4 4"]) -> None:
        painted.use(2)
        for triangles, picture, detail, detail_m in parts:
            set_uniforms(triangles.program, clip_from_world=clip_from_world, detail_m=detail_m)
            picture.use(0)
            detail.use(1)
            triangles.render()

    return draw
