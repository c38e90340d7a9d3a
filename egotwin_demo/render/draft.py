"""The draft: the scene and the wearer's body, rendered from the head."""

from jaxtyping import Float, UInt8
from numpy.linalg import inv

from egotwin_demo.arrays import Array
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.backdrop import scene_drawer
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.paint import Paint
from egotwin_demo.scene.scene import Scene


@on_gl_thread
def render_draft(
    scene: Scene, paint: Paint, motion: Motion, Ts_world_camera: Float[Array, "frames 4 4"], size: int
) -> UInt8[Array, "frames size size 4"]:
    """One frame for each pose. Alpha is 255 on the photo's surfaces and the body, 0 on the shell."""
    with canvas() as on:
        draw_scene = scene_drawer(on, scene, paint)
        wearer = Wearer(
            on,
            motion,
            OUTFIT,
            lighting_of(scene.photo, scene.surface.lens, scene.surface.T_world_photo[:3, :3]),
        )

        def draw(frame: int, clip_from_world: Float[Array, "4 4"]) -> None:
            draw_scene(clip_from_world)
            wearer.draw(frame, clip_from_world)

        clip = scene.surface.lens.central_square.clip_matrix() @ inv(Ts_world_camera)
        return on.views(draw, clip, size)[0]
