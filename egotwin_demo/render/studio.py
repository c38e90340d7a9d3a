"""Two characters in an empty studio, with their shadows, from any camera."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import moderngl
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.mesh import OUTFITS, body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.canvas import canvas, program, set_uniforms
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.lighting import Lighting

_SHADER = Path(__file__).with_name("studio.glsl")
_LIGHT = Lighting(np.full(3, 0.88), np.full(3, 0.68), np.full(3, 0.45), rot.unit(np.array([0.4, 1.0, 0.55])))
_BACKDROP = (0.87, 0.89, 0.93, 1.0)
_FRAMES_PER_JOB = 20
Frame = UInt8[Array, "height width 3"]


class View(NamedTuple):
    Ts_world_camera: Float[Array, "frames 4 4"]
    lens: Lens
    width: int
    height: int
    wearer: int | None = None  # whose head the camera is in


@on_gl_thread
def _render(cast: Sequence[Motion], view: View) -> UInt8[Array, "frames height width 4"]:
    with canvas() as on:
        bodies = [
            Wearer(on, motion, OUTFITS[who], _LIGHT, who != view.wearer) for who, motion in enumerate(cast)
        ]
        flat, ground = program(_SHADER), program(_SHADER, "FLOOR")
        square = np.array([[-1, 0, -1], [-1, 0, 1], [1, 0, 1], [1, 0, -1]]) * 90 + cast[0].pelvis[0] * [
            1,
            0,
            1,
        ]
        floor = on.mesh(ground, np.array([[0, 1, 2], [0, 2, 3]]), position=square)
        caster = body_mesh()
        posed = on.buffer(caster.vertices)
        shadow = on.keep(on.gl.vertex_array(flat, [(posed, "3f", "position")], on.buffer(caster.faces, "i4")))
        onto_floor = np.eye(4)
        onto_floor[:3, 1] -= _LIGHT.to_key / _LIGHT.to_key[1]

        def draw(frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
            on.gl.enable_only(moderngl.NOTHING)
            middle = np.mean([motion.pelvis[frame] for motion in cast], axis=0)
            set_uniforms(ground, clip_from_world=clip_from_world, colour=_BACKDROP, middle=middle)
            set_uniforms(flat, clip_from_world=clip_from_world @ onto_floor, colour=(0.5, 0.51, 0.56, 1.0))
            floor.render()
            on.gl.enable_only(moderngl.CULL_FACE)
            for body in bodies:
                posed.orphan()
                posed.write(caster.skinned(body.Ts_world_rest[frame])[0])
                shadow.render()
            for body in bodies:
                body.draw(frame, clip_from_world, shadow=False)

        clips = view.lens.clip_matrix() @ np.linalg.inv(view.Ts_world_camera)
        return on.views(draw, clips, view.height, width=view.width, background=_BACKDROP)[0]


def render_studio(cast: Sequence[Motion], view: View) -> Iterator[Frame]:
    for first in range(0, len(view.Ts_world_camera), _FRAMES_PER_JOB):
        part = slice(first, first + _FRAMES_PER_JOB)
        for frame in _render(
            [motion[part] for motion in cast], view._replace(Ts_world_camera=view.Ts_world_camera[part])
        ):
            yield cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB)
