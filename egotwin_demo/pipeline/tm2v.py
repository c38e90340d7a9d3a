"""TM2V: the video for a motion that is given."""

from dataclasses import replace
from itertools import chain

import numpy as np

from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.pipeline.making import Making
from egotwin_demo.pipeline.painting import paint_along
from egotwin_demo.pipeline.reel import Reel
from egotwin_demo.pipeline.setting import setting_around
from egotwin_demo.pipeline.take import MOTION
from egotwin_demo.scene.paint import Paint


def make_tm2v(making: Making) -> None:
    assert making.inputs.photo is not None and making.inputs.motion is not None
    T_world_stage = start_frame(making.inputs.motion)
    motion = making.inputs.motion.transformed(np.linalg.inv(T_world_stage))
    setting = replace(
        setting_around(making.inputs.photo, making.surveyed().geometry, motion), T_world_stage=T_world_stage
    )
    if setting.scene.stretch > 1:
        making.notes.add(
            f"The room was made {setting.scene.stretch:.1f} times as deep, so that the motion fits in it."
        )
    making.sources["motion"] = MOTION
    making.prepare(setting)
    first, paint, ego = making.first_frame(setting, motion) if making.draws else [], Paint(), None
    if making.models.config.dit.anchor:
        painting = making.stage("Painting", 0.25, 0.6)
        paint = paint_along(making.models, making.request, making.seed, setting, motion, painting)
    else:
        drawing = making.stage("Filming", 0.25, 1)
        ego = chain(first, Reel(making.models, first).along(motion, making.request, making.seed, drawing))
    if making.repainter:
        ego = chain(first, making.repainted(setting, paint, motion[:0], motion, first))
    making.finish_in(setting, paint, motion, ego)
