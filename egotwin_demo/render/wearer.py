"""Draws the wearer's body into a view, with its contact shadow."""

from pathlib import Path

import moderngl
import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.mesh import IS_CLOTH, body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ARMS, CHEST, CONTACT_JOINTS, HEAD, LEGS, PELVIS, SIDES
from egotwin_demo.render.canvas import Canvas, program, set_uniforms
from egotwin_demo.scene.fill import grain
from egotwin_demo.scene.lighting import Lighting

_SHADER = Path(__file__).with_name("wearer.glsl")
# Sixteen balls stand in for the body: a joint and a radius in metres.
_BALLS = [
    *((joint, 0.075) for joint in CONTACT_JOINTS),
    *((joint, 0.09) for side in SIDES for joint in LEGS[side][:2]),
    *((joint, 0.05) for side in SIDES for joint in ARMS[side][1:]),
    (PELVIS, 0.17),
    (PELVIS + 2, 0.15),
    (CHEST, 0.17),
    (HEAD, 0.1),
]


class Wearer:
    """The camera is inside the head, so the head is drawn only `with_head`, for a camera that looks on."""

    def __init__(
        self,
        canvas: Canvas,
        motion: Motion,
        outfit: Float[Array, "5 3"],
        lighting: Lighting,
        with_head: bool = False,
    ) -> None:
        self.on, self.motion, self.lighting, self.with_head = canvas, motion, lighting, with_head
        self.mesh, self.shader = body_mesh(), program(_SHADER)
        self.posed = canvas.buffer(np.zeros((len(self.mesh.vertices), 6)))
        fixed = canvas.buffer(
            np.hstack([self.mesh.vertices, np.column_stack([outfit, IS_CLOTH])[self.mesh.garment]])
        )
        content = [(self.posed, "3f 3f", "position", "normal"), (fixed, "3f 4f", "rest", "colour")]
        faces = canvas.buffer(self.mesh.faces if with_head else self.mesh.faces_below_neck, "i4")
        self.triangles = canvas.keep(canvas.gl.vertex_array(self.shader, content, faces))
        square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        self.shadow = canvas.mesh(program(_SHADER, "SHADOW"), np.array([[0, 1, 2], [0, 2, 3]]), corner=square)
        self.mottling = canvas.texture(grain(0.06).astype(np.float16))

    def draw(self, frame: int, clip_from_world: Float[Array, "4 4"], shadow: bool = True) -> None:
        if shadow:
            self._draw_shadow(frame, clip_from_world)
        self.pose(frame)
        self.draw_posed(clip_from_world)

    def pose(self, frame: int) -> None:
        self.posed.orphan()  # or the driver waits for the last frame's draw
        self.posed.write(np.concatenate(self.mesh.posed(self.motion, frame), axis=1))

    def draw_posed(self, clip_from_world: Float[Array, "4 4"]) -> None:
        self.on.gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        set_uniforms(self.shader, clip_from_world=clip_from_world, mottling=3, **self.lighting._asdict())
        self.mottling.use(3)
        self.triangles.render()
        self.on.gl.enable_only(moderngl.DEPTH_TEST)

    def _draw_shadow(self, frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
        """The higher a part, the wider and fainter its shadow, and the farther it falls from the light."""
        joints, radii = np.array([joint for joint, _ in _BALLS]), np.array([radius for _, radius in _BALLS])
        points = self.motion.positions[frame, joints]
        heights = np.maximum(points[:, 1], radii)
        centres, reach = (
            points[:, ::2] - 0.4 * np.outer(heights, self.lighting.to_key[::2]),
            2.6 * radii + 0.5 * heights,
        )
        blobs = np.column_stack([centres, reach**-2, 0.5 * (radii / heights) ** 1.1])
        half = (np.abs(centres - centres.mean(0)).max(1) + reach).max()
        set_uniforms(
            self.shadow.program,
            clip_from_world=clip_from_world,
            blobs=blobs,
            middle=np.append(centres.mean(0), half),
        )
        self.on.darken(self.shadow)
