"""The body and its head camera, seen from outside through pyrender."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import moderngl
import numpy as np
import trimesh
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import FLAT
from egotwin_demo.body.mesh import OUTFIT, BodyMesh, body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import ANKLES, HEAD, PELVIS
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.formats.smplx_model import SmplxModel
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.draft import exposed
from egotwin_demo.render.gl import context, on_gl_thread, while_the_context_lasts
from egotwin_demo.render.scene import SceneState, scene_drawer
from egotwin_demo.scene.animation import WorldTrack
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.raycast import cast_ray
from egotwin_demo.scene.scene import Scene

_FRUSTUM_DEPTH_M = 0.25
_OBSERVER_LENS, _OBSERVER_RANGE_M = Lens.from_fov(36), (0.5, 100.0)
_CUT_BEFORE_M, _SIDES_DEGREES = 0.4, (-48, 48, -100, 100)
_SUN = rot.unit(np.array([0.35, 1.0, 0.45]))
_BACKGROUND = (0.93, 0.94, 0.96)
_ORANGE, _SHADOW = np.array([0.95, 0.45, 0.1]), np.array([0.62, 0.64, 0.69])
_FRAMES_PER_JOB = 8  # other requests get the GL thread between jobs


def render_body_view(
    motion: Motion,
    Ts_world_camera: Float[Array, "frames 4 4"],
    lens: Lens,
    size: int,
    smplx: SmplxModel | None = None,
    fps: float = 8,
    scene: Scene | None = None,
    world: WorldTrack | None = None,
) -> Iterator[UInt8[Array, "size size 3"]]:
    """In the `scene`, cut away before the body, or else on a chequered floor."""
    world = world or WorldTrack.still(len(motion))
    Ts_world_observer = _observer_path(motion, fps, scene, _SIDES_DEGREES[0])
    if scene and world.displacements:  # an open door is not cut away, so it must not stand in between
        paths = [_observer_path(motion, fps, scene, side) for side in _SIDES_DEGREES]
        Ts_world_observer = min(paths, key=lambda path: _times_hidden(scene, world, motion, path))
    for first in range(0, len(motion), _FRAMES_PER_JOB):
        part, mesh = slice(first, first + _FRAMES_PER_JOB), smplx or body_mesh()
        yield from _render(
            motion[part], Ts_world_camera[part], Ts_world_observer[part], lens, size, mesh, scene, world[part]
        )


def _observer_path(
    motion: Motion, fps: float, scene: Scene | None, side_degrees: float
) -> Float[Array, "frames 4 4"]:
    """Follows loosely, so that travel shows: from the front, or from beside a scene's first view."""
    followed = smoothed_keeping_ends(motion.pelvis, fps / 3.2)  # so that continued takes join up
    followed[:, 1] = 0.92
    yaw, pitch = np.radians((42, -14) if scene is None else (side_degrees, -27))
    yaw += 0 if scene is None else rot.heading(scene.T_world_camera[:3, :3])
    R_world_observer = rot.about("y", yaw) @ rot.about("x", pitch)
    distance_m = 3.7 if scene is None else 4.1
    return rot.rigid(
        np.tile(R_world_observer, (len(motion), 1, 1)), followed + distance_m * R_world_observer[:, 2]
    )


def _times_hidden(
    scene: Scene, world: WorldTrack, motion: Motion, Ts_world_observer: Float[Array, "frames 4 4"]
) -> int:
    """In how many of about twenty poses something that has moved hides the hips."""
    count = 0
    for pose in range(0, len(motion), len(motion) // 20 + 1):
        moved = [scene.by_id[key].transformed(T) for key, T in world.at(pose).items()]
        eye, hips = Ts_world_observer[pose, :3, 3], motion.pelvis[pose]
        hit = cast_ray(moved, eye, hips - eye)
        count += bool(hit and hit.distance_m < np.linalg.norm(hips - eye))
    return count


def _draw_scene(
    scene: Scene, world: WorldTrack, motion: Motion, T_world_observer: Float[Array, "4 4"]
) -> None:
    """At one pose, without what stands between the observer and the body."""
    joints, away = motion.positions[0], rot.unit(-T_world_observer[:3, 2] * FLAT)
    cut = np.append(away, _CUT_BEFORE_M - motion.pelvis[0] @ away)
    shadows = np.column_stack([joints[[*ANKLES, PELVIS, HEAD]], [0.11, 0.11, 0.3, 0.1]])
    clip_from_world = _OBSERVER_LENS.clip_matrix(*_OBSERVER_RANGE_M) @ np.linalg.inv(T_world_observer)
    scene_drawer(scene, frozenset(world.displacements)).draw(
        clip_from_world, SceneState(world.at(0), None, shadows, cut)
    )


@while_the_context_lasts
def _renderer() -> Any:
    context()
    import pyrender

    class OntoCanvas(pyrender.Renderer):
        """Its own framebuffer has four samples a pixel and reads the depth back, which triples the time."""

        def _configure_forward_pass_viewport(self, flags: int) -> None:
            context().enable_only(moderngl.DEPTH_TEST)

    return OntoCanvas(1, 1)


@on_gl_thread
def _render(
    motion: Motion,
    Ts_world_camera: Float[Array, "frames 4 4"],
    Ts_world_observer: Float[Array, "frames 4 4"],
    lens: Lens,
    size: int,
    mesh: BodyMesh | SmplxModel,
    room: Scene | None,
    world: WorldTrack,
) -> list[UInt8[Array, "size size 3"]]:
    renderer = _renderer()
    import pyrender

    scene = pyrender.Scene(bg_color=(*_BACKGROUND, 1.0))
    observer = scene.add(
        pyrender.PerspectiveCamera(np.radians(_OBSERVER_LENS.fov_degrees), *_OBSERVER_RANGE_M, aspectRatio=1)
    )
    material, frustum = pyrender.MetallicRoughnessMaterial(alphaMode="OPAQUE"), _frustum(lens)

    def draw(frame: int, T_world_observer: Float[Array, "4 4"]) -> None:
        vertices, normals = mesh.posed(motion, frame)
        # Light is worked out per vertex and the shadow is the flattened mesh: under software GL
        # both are several times cheaper than pyrender's per-pixel lights and shadow maps.
        light = 0.62 + 0.1 * normals[:, 1] + 0.42 * np.maximum(normals @ _SUN, 0)
        R_world_camera, centre = Ts_world_camera[frame, :3, :3], Ts_world_camera[frame, :3, 3]
        parts = [
            (frustum.vertices @ R_world_camera.T + centre, frustum.faces, _ORANGE),
            (vertices, mesh.faces, (OUTFIT[mesh.garment] * light[:, None]).clip(0, 1)),
        ]
        if room is None:
            shadow = vertices - np.outer(vertices[:, 1] - 0.004, _SUN / _SUN[1])
            parts += [(shadow, mesh.faces, _SHADOW), _floor(motion.pelvis[frame])]
        points, faces, colours = _joined(*parts)
        node = scene.add(
            pyrender.Mesh([pyrender.Primitive(points, color_0=colours, indices=faces, material=material)])
        )
        scene.set_pose(observer, T_world_observer)
        renderer.render(scene, pyrender.RenderFlags.FLAT)
        scene.remove_node(node)
        if room is not None:
            _draw_scene(room, world[frame : frame + 1], motion[frame : frame + 1], T_world_observer)

    with canvas() as on:
        frames = on.smooth_views(draw, Ts_world_observer, size, 2 if room is None else 1.5)
    return list(map(exposed, frames, world.exposure))


def _joined(*parts: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    """Points, faces and colours as one mesh, since pyrender spends a millisecond on each that it is given."""
    firsts = np.cumsum([0, *(len(points) for points, _, _ in parts[:-1])])
    return (
        np.concatenate([points for points, _, _ in parts], dtype=np.float32),
        np.concatenate([faces + first for (_, faces, _), first in zip(parts, firsts, strict=True)]),
        np.concatenate(
            [np.broadcast_to(colour, points.shape) for points, _, colour in parts], dtype=np.float32
        ),
    )


@lru_cache(maxsize=4)
def _frustum(lens: Lens) -> Any:
    corners = lens.rays_at(np.array([[0, 0], [1, 0], [1, 1], [0, 1]])) * _FRUSTUM_DEPTH_M
    edges = [(np.zeros(3), corner) for corner in corners]
    edges += list(zip(corners, np.roll(corners, 1, axis=0), strict=True))
    rods = [trimesh.creation.cylinder(0.005, segment=edge, sections=4) for edge in edges]
    return trimesh.util.concatenate(rods)


def _floor(centre: Float[Array, "3"]) -> tuple[Array, Array, Array]:
    """Half-metre checks that fade into the background away from the body."""
    cells = np.mgrid[-11:11, -11:11].reshape(2, -1).T + np.round(centre[::2] * 2)
    corners = (cells[:, None] + [[0, 0], [0, 1], [1, 1], [1, 0]]).reshape(-1, 2) / 2
    shade = np.where(cells.sum(1) % 2, 0.78, 0.84).repeat(4)[:, None] * [0.97, 0.99, 1.04]
    fade = rot.ease((np.linalg.norm(corners - centre[::2], axis=1, keepdims=True) - 2) / 3)
    faces = (4 * np.arange(len(cells))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    return np.insert(corners, 1, 0, axis=1), faces, shade + fade * (_BACKGROUND - shade)
