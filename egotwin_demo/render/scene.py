"""Draws a scene, with its objects where they have been moved to."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import moderngl
import numpy as np
from jaxtyping import Float, UInt8
from numpy.linalg import inv

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.render.canvas import Canvas, canvas, program, set_uniforms
from egotwin_demo.render.gl import on_gl_thread, while_the_context_lasts
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.mesh import Mesh, merged_by_texture
from egotwin_demo.scene.objects import STRUCTURE
from egotwin_demo.scene.scene import Scene

_SHADER = Path(__file__).with_name("scene.glsl")
_CLIP_DISTANCE_0 = 0x3000
_NO_CUT = np.array([0, 0, 0, 1.0])
_MIP_LEVELS = 3  # beyond that, an atlas's charts bleed into each other
_PHOTO_FADE_M = 0.45
_LOW_M = (1.1, 1.4)  # the tops of low furniture, and of what stands on it


class SceneState(NamedTuple):
    """What varies from frame to frame. `occluders` are up to four spheres that cast soft shadows."""

    displacements: Mapping[str, Float[Array, "4 4"]] = {}
    photo_weight: float | None = None  # given one, alpha marks what lies within the photo's frame
    occluders: Float[Array, "4 4"] | None = None
    cut: Float[Array, "4"] | None = None  # a plane that removes all that is tall on its negative side


def photo_weights(scene: Scene, Ts_world_camera: Float[Array, "frames 4 4"]) -> Float[Array, " frames"]:
    """How much of the photo itself to project over the meshes: all of it from where it was taken."""
    away_m = np.linalg.norm(Ts_world_camera[:, :3, 3] - scene.T_world_camera[:3, 3], axis=1)
    return (1 - rot.ease(away_m / _PHOTO_FADE_M)) * (scene.photo is not None)


def _never_cut(scene: Scene) -> set[str]:
    """Floors, and low furniture with all that is in it or on it, which hides little more than the feet."""
    low = [item for item in scene.objects if item.bounds[1, 1] < _LOW_M[1] and item.name not in STRUCTURE]
    pieces = [
        item.bounds[:, ::2]
        for item in low
        if not item.joint
        and item.bounds[1, 1] < _LOW_M[0]
        and np.ptp(item.bounds[:, ::2], axis=0).min() > 0.45
    ]
    lows, highs = np.reshape(pieces, (-1, 2, 2)).swapaxes(0, 1)
    held = (
        item
        for item in low
        if ((lows - 0.06 < item.centre[::2]) & (item.centre[::2] < highs + 0.06)).all(1).any()
    )
    return {item.id for item in held} | {item.id for item in scene.objects if item.name == "floor"}


class SceneDrawer:
    """A scene on the GL thread."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.on = scene, Canvas()
        pictures = {id(mesh.texture): mesh.texture for item in scene.objects for mesh in item.meshes}
        self.textures = {
            key: self.on.texture(picture, levels=_MIP_LEVELS) for key, picture in pictures.items()
        }
        self.photo = None if scene.photo is None else self.on.texture(scene.photo, self._is_panorama)
        self.buffers = Canvas()
        self.set_apart(frozenset())

    def set_apart(self, moving: frozenset[str]) -> None:
        """These objects get buffers of their own, and the rest are merged."""
        self.buffers.release()
        self.moving, self.buffers, scene = moving, Canvas(), self.scene
        groups: dict[str, list[Mesh]] = {}
        uncut = _never_cut(scene)
        # Near things first, so that less is shaded and then drawn over.
        for item in sorted(scene.objects, key=lambda item: np.ptp(item.bounds, axis=0).max()):
            key = item.id if item.id in moving else "uncut" if item.id in uncut else ""
            groups.setdefault(key, []).extend(item.meshes)
        self.meshes = [(key, mesh) for key, own in groups.items() for mesh in merged_by_texture(own)]
        self._triangles: dict[moderngl.Program, list[moderngl.VertexArray]] = {}

    @property
    def _is_panorama(self) -> bool:
        return isinstance(self.scene.lens, PanoramaLens)

    def _shader(self, state: SceneState) -> moderngl.Program:
        scene, with_photo = self.scene, self.photo is not None and state.photo_weight is not None
        variant = ["PANORAMA" if self._is_panorama else "PHOTO"] * with_photo
        shader = program(_SHADER, *variant, *["SHADOWS"] * (state.occluders is not None))
        if self.photo is not None and with_photo:
            clip = np.eye(4) if self._is_panorama else scene.lens.clip_matrix()
            self.photo.use(1)
            set_uniforms(
                shader,
                photo=1,
                photo_from_world=clip @ inv(scene.T_world_camera),
                photo_weight=state.photo_weight,
            )
        if state.occluders is not None:
            set_uniforms(shader, occluders=state.occluders.ravel(), to_light=scene.lighting.to_key)
        return shader

    def draw(self, clip_from_world: Float[Array, "4 4"], state: SceneState) -> None:
        shader, gl = self._shader(state), self.on.gl
        if shader not in self._triangles:
            self._triangles[shader] = [
                self.buffers.mesh(shader, mesh.faces, position=mesh.vertices, uv=mesh.uv, colour=mesh.colours)
                for _, mesh in self.meshes
            ]
        gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        set_uniforms(shader, clip_from_world=clip_from_world)
        if state.cut is not None:
            gl.enable_direct(_CLIP_DISTANCE_0)
        for (key, mesh), triangles in zip(self.meshes, self._triangles[shader], strict=True):
            cut = _NO_CUT if key or state.cut is None else state.cut
            set_uniforms(shader, displacement=state.displacements.get(key, np.eye(4)), cut=cut)
            self.textures[id(mesh.texture)].use(0)
            triangles.render()
        gl.disable_direct(_CLIP_DISTANCE_0)
        gl.enable_only(moderngl.DEPTH_TEST)


@while_the_context_lasts
def _last_drawer() -> list[SceneDrawer]:
    return []


def scene_drawer(scene: Scene, moving: frozenset[str] = frozenset()) -> SceneDrawer:
    """The last one is kept, since a take draws in many jobs and an upload takes as long as ten frames."""
    last = _last_drawer()
    if not (last and last[0].scene is scene):
        for drawer in last:
            drawer.buffers.release()
            drawer.on.release()
        last[:] = [SceneDrawer(scene)]
    if not last[0].moving >= moving:
        last[0].set_apart(moving)
    return last[0]


@on_gl_thread
def render_views(
    scene: Scene, Ts_world_camera: Float[Array, "views 4 4"], lens: Lens, size: int
) -> UInt8[Array, "views size size 3"]:
    """The meshes alone, with everything in its place."""
    drawer, clip = scene_drawer(scene), lens.clip_matrix() @ inv(Ts_world_camera)
    with canvas() as on:
        return on.views(lambda _, matrix: drawer.draw(matrix, SceneState()), clip, size)[0][..., :3]
