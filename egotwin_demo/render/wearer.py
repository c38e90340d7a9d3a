"""Draws the wearer's body into a first-person view."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.mesh import body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.gl import Canvas, program, set_uniforms


class Wearer:
    def __init__(
        self, canvas: Canvas, motion: Motion, outfit: Float[Array, "5 3"], light: Float[Array, "3"]
    ) -> None:
        self.motion, self.light, self.mesh = motion, light, body_mesh()
        self.shader = program(Path(__file__).with_name("wearer.glsl"))
        self.posed = canvas.buffer(np.zeros((len(self.mesh.vertices), 6)))
        colours = canvas.buffer(outfit[self.mesh.garment])
        content = [(self.posed, "3f 3f", "position", "normal"), (colours, "3f", "colour")]
        faces = canvas.buffer(self.mesh.faces_below_neck, "i4")
        self.triangles = canvas.keep(canvas.gl.vertex_array(self.shader, content, faces))

    def draw(self, frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
        self.posed.orphan()  # or the driver waits for the last frame's draw
        self.posed.write(np.concatenate(self.mesh.posed(self.motion, frame), axis=1))
        set_uniforms(self.shader, clip_from_world=clip_from_world, light=self.light)
        self.triangles.render()
