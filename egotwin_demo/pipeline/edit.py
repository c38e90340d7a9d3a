"""The one call behind `egotwin edit`, and what it is asked for."""

import secrets
from typing import Annotated

from pydantic import Field, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.options import Options, UserPath
from egotwin_demo.pipeline.integrity import input_hashes
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import LIMITS, Request
from egotwin_demo.pipeline.take import EARLIER, EGO_VIDEO, Progress, Take, write_record

_SHORTEST_SPAN_S = 0.5


class EditRequest(Options):
    take: Annotated[UserPath, Field(description="the take to edit; it is not changed")]
    start: Annotated[float, Field(description="the second at which the span starts", ge=0, le=3600)]
    end: Annotated[float, Field(description="the second at which it ends", gt=0, le=3600)]
    prompt: Annotated[str, Field(description="the action for that span, in words")]
    out: Annotated[UserPath, Field(description="the folder to make; it must be new or empty")]
    seed: Annotated[
        int | None, Field(description="the same seed gives the same edit; random if left out")
    ] = None
    steps: Annotated[int | None, Field(description="denoising steps")] = None
    text_scale: Annotated[float | None, Field(description="how closely the span follows the words")] = None
    motion_only: Annotated[bool, Field(description="make the motion alone, with no video")] = False
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"

    @model_validator(mode="after")
    def _is_a_span(self) -> "EditRequest":
        if not _SHORTEST_SPAN_S <= self.end - self.start <= LIMITS["seconds"][1]:
            raise Refusal(
                f"The end must be from {_SHORTEST_SPAN_S} to {LIMITS['seconds'][1]} s after the start."
            )
        return self


def edit(request: EditRequest, progress: Progress = lambda fraction, stage: None) -> Take:
    """Makes a span of a take again, and keeps every pose outside it. Raises `Refusal` as `generate` does."""
    earlier = Take.open(request.take)
    as_filmed = {name: own for name, own in earlier.record["request"].items() if name in ("fps", "size")}
    sampling = Request(
        **request.model_dump(exclude={"take", "start", "end", "motion_only"}),
        **as_filmed,
        continue_from=request.take,
        motion_only=True,
    )
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    is_filmed = not request.motion_only and (earlier.folder / EGO_VIDEO).exists()
    with job_into(request.out) as folder:
        progress(0, "Loading the models")
        # Imported only now, so that bad input is refused before torch has loaded.
        from egotwin_demo.pipeline.loading import load_models
        from egotwin_demo.pipeline.modes.edit import edited
        from egotwin_demo.pipeline.result import write_result

        models, phases = load_models(request.model), Phases(progress)
        result = edited(
            earlier, (request.start, request.end), sampling, seed, is_filmed, models, folder, phases
        )
        write_result(result, folder, phases)
        options = request.model_dump(mode="json", exclude={"out"}) | as_filmed
        record = write_record(
            folder,
            options | {"mode": "edit", "take": EARLIER, "prompt": sampling.prompt, "seed": seed},
            seed,
            models.identity,
            result.notes,
            plan={"segments": [outcome._asdict() for outcome in result.outcomes]},
            parent=earlier.as_parent(),
            inputs={"take": input_hashes(sampling)["continue_from"]},
        )
    return Take(request.out, record)
