"""A take's motion files."""

from pathlib import Path

from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.formats.smpl_npz import write_smplx_npz
from egotwin_demo.pipeline.take import MOTION
from egotwin_demo.scene.camera import Lens


def write_motion_files(motion: Motion, T_head_camera: Float[Array, "4 4"], lens: Lens, folder: Path) -> None:
    write_motion_npz(motion, folder / MOTION)
    write_bvh(motion, folder / "motion.bvh")
    write_glb(motion, T_head_camera, lens, folder / "motion.glb")
    write_smplx_npz(motion, folder / "motion_smplx.npz")
