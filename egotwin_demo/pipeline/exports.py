"""A take's files other than its videos."""

from pathlib import Path

import numpy as np

from egotwin_demo.body.motion import Motion
from egotwin_demo.formats.bvh import write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_npz import write_motion_npz
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.scene.camera import LEVEL_MOUNT, USUAL_LENS
from egotwin_demo.scene.paint import Paint

SOURCE_PHOTO = "source/photo.png"


def write_motion_files(motion: Motion, setting: Setting | None, folder: Path) -> None:
    write_motion_npz(motion, folder / "motion.npz")
    write_bvh(motion, folder / "motion.bvh")
    mount, lens = (setting.T_head_camera, setting.geometry.lens) if setting else (LEVEL_MOUNT, USUAL_LENS)
    write_glb(motion, mount, lens.central_square, folder / "motion.glb")


def write_sources(setting: Setting, paint: Paint, folder: Path) -> None:
    """All that is needed to build the setting again, with what was painted."""
    (folder / SOURCE_PHOTO).parent.mkdir()
    setting.photo.save_png(folder / SOURCE_PHOTO)
    geometry = setting.geometry
    np.savez(
        folder / "source/scene.npz",
        depth=geometry.depth,
        floor=geometry.floor,
        up_in_camera=geometry.up_in_camera,
        along_wall_in_camera=[] if geometry.along_wall_in_camera is None else geometry.along_wall_in_camera,
        lens_tangents=[geometry.lens.tan_x, geometry.lens.tan_y],
        T_head_camera=setting.T_head_camera,
        depth_m=setting.scene.surface.depth_m,
        paint=paint.sums,
    )
