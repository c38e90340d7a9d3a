"""What a mode returns, and the step that writes it to the take's folder."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from egotwin_demo.formats.smplx_model import SmplxModel
from egotwin_demo.model.config import VIDEO_FPS
from egotwin_demo.pipeline.exports import write_motion_files
from egotwin_demo.pipeline.filming import Shots, film, write_video
from egotwin_demo.pipeline.generation.video_sampler import Frame
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.stored_state import write_state
from egotwin_demo.pipeline.take import GENERATED_VIDEO
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.scene.camera import Lens


@dataclass(frozen=True)
class Result:
    """`state` has every pose of the take. The frames of `shots` are rendered as they are written."""

    state: InitialState
    shots: Shots | None
    notes: Collection[str]
    generated: Sequence[Frame] = ()  # the video branch's own frames
    outcomes: Sequence[Outcome] = ()
    seconds: float | None = None  # the length to record, where the request left it open


def write_result(
    result: Result,
    folder: Path,
    phases: Phases,
    smplx: SmplxModel | None = None,
    on_body: Callable[[Path], None] = lambda folder: None,
) -> None:
    """`on_body` gets the folder once the motion files are in it, before any video is."""
    state, animation = result.state, result.state.animation
    lens, moved = Lens(*[float(animation.lens_tangents[-1])] * 2), animation.world.displacements
    write_motion_files(
        animation.motion, state.T_head_camera, lens, folder, scene=state.scene, displacements=moved
    )
    if state.scene is not None:
        write_state(animation, state.T_head_camera, folder)
    if result.shots is not None:
        on_body(folder)
        film(result.shots, smplx, folder, phases.filming())
    if result.generated:
        write_video(result.generated, len(result.generated[0]), VIDEO_FPS, folder / GENERATED_VIDEO)
