"""TM2V: the video for a motion that is given."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from egotwin_demo.body.head_centric import start_frame
from egotwin_demo.formats.scene_folder import write_scene
from egotwin_demo.pipeline import refinement
from egotwin_demo.pipeline.initial_state import InitialState, mount_for
from egotwin_demo.pipeline.making import Making
from egotwin_demo.pipeline.scene_cache import load_scene
from egotwin_demo.pipeline.scenes import picture_notes, scene_around
from egotwin_demo.pipeline.take import MOTION, SCENE
from egotwin_demo.pipeline.video_branch import generated_frames
from egotwin_demo.pipeline.video_sampler import Frame, VideoWindowSampler
from egotwin_demo.scene.animation import Animation, WorldTrack
from egotwin_demo.scene.camera import Lens


def make_tm2v(making: Making) -> None:
    photo, motion, request = making.inputs.photo, making.inputs.motion, making.request
    assert photo is not None and motion is not None
    estimate = making.estimate()
    making.notes.update(picture_notes(making.models, photo, estimate.geometry))
    built, stretch = scene_around(photo, estimate, motion)
    write_scene(built, making.folder / SCENE)
    scene = load_scene(making.folder / SCENE)
    if stretch > 1:
        making.notes.add(f"The room was made {stretch:.1f} times as deep, so that the motion fits in it.")
    making.sources["motion"] = MOTION

    own = scene.lens.central_square.tan_x
    tangents = refinement.zoom(own, Lens.from_fov(request.lens).tan_x if request.lens else own, len(motion))
    animation = Animation(motion, WorldTrack.still(len(motion)), tangents)
    facing_z = motion[:1].transformed(np.linalg.inv(start_frame(motion)))
    state = InitialState(animation, scene, mount_for(facing_z, scene.T_world_camera[1, :3]))
    first, ego = making.first_frame(state, animation) if making.draws else [], None
    generated: Iterable[Frame] = []
    if making.models.config.dit.anchor:
        generated = list(
            generated_frames(
                making.models, request, making.seed, state, making.stage("Generating video", 0.25, 0.6)
            )
        )
    else:
        drawing = making.stage("Filming", 0.25, 1)
        ego = chain(
            first, VideoWindowSampler(making.models, first).along(motion, request, making.seed, drawing)
        )
    if making.repainter:
        ego = chain(first, making.repainted(state, animation[:0], animation, first))
    making.finish_in(state, animation, ego, list(generated))
