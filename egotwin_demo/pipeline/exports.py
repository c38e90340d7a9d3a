"""A take's motion files."""

from pathlib import Path

from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.smpl_npz import write_smplx_npz
from egotwin_demo.scene.camera import Lens
from egotwin_demo.scene.scene import Displacements, Scene


def write_motion_files(
    motion: Motion,
    T_head_camera: Float[Array, "4 4"],
    lens: Lens,
    folder: Path,
    stem: str = "motion",
    fps: float = MOTION_FPS,
    scene: Scene | None = None,
    displacements: Displacements | None = None,
) -> None:
    write_motion_npz(motion, folder / f"{stem}.npz", fps)
    write_bvh(motion, folder / f"{stem}.bvh", fps)
    write_glb(motion, T_head_camera, lens, folder / f"{stem}.glb", fps, scene, displacements)
    write_smplx_npz(motion, folder / f"{stem}_smplx.npz", fps)
