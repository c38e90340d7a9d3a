"""What sampling hands to refinement."""

from typing import NamedTuple

from jaxtyping import Bool

from egotwin_demo.arrays import Array
from egotwin_demo.body.keyframes import Keyframe
from egotwin_demo.body.motion import Motion
from egotwin_demo.pipeline.generation.video_sampler import Frame
from egotwin_demo.planning.plan import Outcome
from egotwin_demo.planning.targets import Targets


class Sampled(NamedTuple):
    """`motion` and `contacts` open with the initial poses, and may run past the take's end.

    `targets` has one row for each pose of the take, from the last initial pose on.
    """

    motion: Motion
    contacts: Bool[Array, "poses 4"]
    targets: Targets
    keyframes: tuple[Keyframe, ...]
    outcomes: list[Outcome]
    notes: set[str]
    generated: list[Frame]  # the video branch's own frames, if it follows a draft
    drawn: list[Frame]  # or else those that it drew, after the ones that it was given
