"""The first-person view: the scene and the wearer's body, rendered from the head."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from numpy.linalg import inv

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.skeleton import WRISTS
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.scene import SceneState, photo_weights, scene_drawer
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.scene import Scene

# Two spheres stand in for each hand's shadow: how far along the hand from the wrist, and the radius.
_HAND_SPHERES_M = np.array([[0.09, 0.05], [-0.08, 0.045]])
_MOVED_M = 0.02


def _hand_occluders(animation: Animation) -> Float[Array, "poses 4 4"]:
    motion = animation.motion
    along = motion.Rs_world_joint[:, WRISTS][..., 0] * [[1], [-1]]
    centres = motion.positions[:, WRISTS, None] + along[:, :, None] * _HAND_SPHERES_M[:, :1]
    radii = np.broadcast_to(_HAND_SPHERES_M[:, 1:], (*centres.shape[:3], 1))
    return np.concatenate([centres, radii], -1).reshape(-1, 4, 4)


def _photo_weights(scene: Scene, animation: Animation, Ts_world_camera: Float[Array, "poses 4 4"]) -> Array:
    """The photo cannot be shown once anything in it has moved."""
    weights = photo_weights(scene, Ts_world_camera)
    for Ts in animation.world.displacements.values():
        weights = weights * (1 - rot.ease(np.abs(Ts - np.eye(4)).max((1, 2)) / _MOVED_M))
    return weights


def exposed(picture: UInt8[Array, "height width 3"], exposure: float) -> UInt8[Array, "height width 3"]:
    return picture if exposure == 1 else cv2.convertScaleAbs(picture, None, exposure)


@on_gl_thread
def render_draft(
    scene: Scene,
    animation: Animation,
    Ts_world_camera: Float[Array, "frames 4 4"],
    size: int,
    with_alpha: bool = True,
) -> UInt8[Array, "frames size size 4"]:
    """One frame for each pose. `with_alpha`, that is 255 on the body and within the photo's frame, else 0."""
    drawer = scene_drawer(scene, frozenset(animation.world.displacements))
    weights, occluders = _photo_weights(scene, animation, Ts_world_camera), _hand_occluders(animation)
    lenses = np.array([Lens(tangent, tangent).clip_matrix() for tangent in animation.lens_tangents])
    with canvas() as on:
        wearer = Wearer(on, animation.motion, OUTFIT, scene.lighting)

        def draw(frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
            hands = np.column_stack([occluders[frame, :, :3], np.ones(4)]) @ clip_from_world.T
            in_view = (np.abs(hands[:, :2]).max(1) < hands[:, 3] + 0.35).any()
            weight = weights[frame] if with_alpha or weights[frame] > 0.01 else None
            state = SceneState(animation.world.at(frame), weight, occluders[frame] if in_view else None)
            drawer.draw(clip_from_world, state)
            wearer.draw(frame, clip_from_world)

        # A crack between two meshes shows less in the room's own light than in black.
        red, green, blue = (0.7 * scene.lighting.from_above).clip(0, 1).tolist()
        frames = on.views(draw, lenses @ inv(Ts_world_camera), size, background=(red, green, blue, 0))[0]
    for frame in np.flatnonzero(animation.world.exposure != 1):
        frames[frame, ..., :3] = exposed(frames[frame, ..., :3], animation.world.exposure[frame])
    return frames
