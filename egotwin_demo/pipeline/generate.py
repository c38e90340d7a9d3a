"""The one call behind the page, the command line and the Python API."""

from collections.abc import Callable
from pathlib import Path

from egotwin_demo.pipeline.inputs import read_inputs
from egotwin_demo.pipeline.integrity import fingerprint, input_hashes
from egotwin_demo.pipeline.job import job_into
from egotwin_demo.pipeline.phases import Phases
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import Progress, Take, write_record


def generate(
    request: Request,
    progress: Progress = lambda fraction, stage: None,
    on_body: Callable[[Path], None] = lambda folder: None,
) -> Take:
    """Raises `Refusal` for input that it cannot use. An exception from `progress` stops the work.

    `on_body` gets the unfinished folder once the motion files are in it, before any video is.
    """
    with job_into(request.out) as folder:
        inputs, hashes = read_inputs(request), input_hashes(request)
        progress(0, "Loading the models")
        # Imported only now, so that bad input is refused before torch has loaded.
        from egotwin_demo.pipeline.backend import load_backend
        from egotwin_demo.pipeline.modes import t2vm, tm2v, tv2m
        from egotwin_demo.pipeline.record import keep_inputs, recorded_options
        from egotwin_demo.pipeline.result import write_result

        backend = load_backend(request)
        phases = Phases(progress, last_is_long=backend.repainter is not None)
        mode = {"t2vm": t2vm.t2vm, "tm2v": tm2v.tm2v, "tv2m": tv2m.tv2m}[request.mode]
        keep_inputs(request, inputs, folder)
        result = mode(request, inputs, backend, folder, phases)
        write_result(result, folder, phases, inputs.smplx, on_body)
        record = write_record(
            folder,
            recorded_options(request, inputs.seed, backend, result.seconds),
            inputs.seed,
            backend.video_models.identity,
            {*inputs.notes, *result.notes},
            plan={"segments": [outcome._asdict() for outcome in result.outcomes]},
            parent=inputs.earlier and inputs.earlier.as_parent(),
            fingerprint=fingerprint(request),
            inputs=hashes,
        )
    return Take(request.out, record)
