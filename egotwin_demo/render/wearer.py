"""Draws the wearer's body into a view, with its contact shadow."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import moderngl
import numpy as np
from jaxtyping import Float, Int

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.bones import BONE_POSITIONS, skinning_transforms
from egotwin_demo.body.mesh import IS_CLOTH, BodyMesh, body_mesh, body_texture_jpeg
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ARMS, CHEST, CONTACT_JOINTS, HEAD, LEGS, PELVIS, REST_POSITIONS, SIDES
from egotwin_demo.formats.jpeg import decoded_jpeg
from egotwin_demo.render.canvas import Canvas, program, set_uniforms
from egotwin_demo.render.gl import while_the_context_lasts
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


class _Part(NamedTuple):
    """Triangles that are skinned and drawn only when one of the spheres round their bones is in view."""

    mesh: BodyMesh
    bones: Int[Array, " spheres"]
    radii_m: Float[Array, " spheres"]


@cache
def _parts(with_head: bool) -> list[_Part]:
    """Seen from outside, the light mesh whole. From inside, each detailed forearm and the rest."""
    whole = body_mesh(detailed=not with_head)
    faces = whole.faces if with_head else whole.faces_below_neck
    x = whole.vertices[faces[:, 0], 0]
    groups = np.sign(x) * (np.abs(x) > REST_POSITIONS[ARMS["Left"][1], 0]) * (not with_head)
    parts = []
    for group in np.unique(groups):
        mesh = whole.part(faces[groups == group])
        bones, reach = np.unique(mesh.bones[:, 0]), mesh.vertices - BONE_POSITIONS[mesh.bones[:, 0]]
        radii = [np.linalg.norm(reach[mesh.bones[:, 0] == bone], axis=1).max() for bone in bones]
        parts.append(_Part(mesh, bones, 1.3 * np.array(radii)))  # other bones pull on the vertices too
    return parts


@while_the_context_lasts
def _texture() -> moderngl.Texture:
    texture = Canvas().texture(decoded_jpeg(body_texture_jpeg()))
    # Blending two mipmaps costs software GL as much as all the shading.
    texture.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
    return texture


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
        self.shader = program(_SHADER)
        self.Ts_world_rest = skinning_transforms(motion)
        self.parts = [(part, *self._uploaded(part.mesh, outfit)) for part in _parts(with_head)]
        square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        self.shadow = canvas.mesh(program(_SHADER, "SHADOW"), np.array([[0, 1, 2], [0, 2, 3]]), corner=square)

    def _uploaded(
        self, mesh: BodyMesh, outfit: Float[Array, "5 3"]
    ) -> tuple[list[moderngl.Buffer], moderngl.VertexArray]:
        """The buffers for posed positions and normals, and the triangles."""
        posed = [self.on.buffer(values) for values in (mesh.vertices, mesh.normals)]
        fixed = self.on.buffer(np.column_stack([mesh.uv, mesh.colours(outfit), IS_CLOTH[mesh.garment]]))
        content = [(posed[0], "3f", "position"), (posed[1], "3f", "normal"), (fixed, "2f 4f", "uv", "colour")]
        return posed, self.on.keep(
            self.on.gl.vertex_array(self.shader, content, self.on.buffer(mesh.faces, "i4"))
        )

    def draw(self, frame: int, clip_from_world: Float[Array, "4 4"], shadow: bool = True) -> None:
        if shadow:
            self._draw_shadow(frame, clip_from_world)
        self.on.gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        to_xyw = clip_from_world[[0, 1, 3]]  # all zero at the eye
        eye = np.linalg.solve(to_xyw[:, :3], -to_xyw[:, 3])
        set_uniforms(
            self.shader, clip_from_world=clip_from_world, eye=eye, detail=3, **self.lighting._asdict()
        )
        _texture().use(3)
        Ts = self.Ts_world_rest[frame]
        sides = clip_from_world[3] + np.vstack([clip_from_world[:2], -clip_from_world[:2]])
        sides /= np.linalg.norm(sides[:, :3], axis=1, keepdims=True)
        inside_m = sides[:, :3] @ (rot.apply(Ts[..., :3], BONE_POSITIONS) + Ts[..., 3]).T + sides[:, 3:]
        for part, buffers, triangles in self.parts:
            if (inside_m[:, part.bones] < -part.radii_m).all(1).any():
                continue
            for buffer, values in zip(buffers, part.mesh.skinned(Ts), strict=True):
                buffer.orphan()  # or the driver waits for the last frame's draw
                buffer.write(values)
            triangles.render()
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
