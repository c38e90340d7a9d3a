"""A take's motion files."""

from pathlib import Path

from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.pipeline.take import MOTION
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS


def write_motion_files(motion: Motion, setting: Setting | None, folder: Path) -> None:
    write_motion_npz(motion, folder / MOTION)
    write_bvh(motion, folder / "motion.bvh")
    mount, lens = (setting.T_head_camera, setting.geometry.lens) if setting else (LEVEL_MOUNT, USUAL_LENS)
    write_glb(motion, mount, lens.central_square, folder / "motion.glb")
