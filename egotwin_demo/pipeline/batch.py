"""A file of jobs, one JSON object of `Request` options on each line."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.integrity import answers, changed_inputs, damaged_files
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import RECORD, Take

MAX_JOB_CHARACTERS = 50 * 10**6


class Skipped(NamedTuple):
    """A line whose take an earlier run made."""

    take: Take


def run_batch(jobs: Path) -> Iterator[tuple[int, Take | Skipped | Refusal]]:
    """Each line's number with its take, or why it has none. A rerun keeps the takes that exist."""
    try:
        with jobs.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_JOB_CHARACTERS + 1)
    except OSError as error:
        raise Refusal(f"{jobs} could not be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{jobs} is not UTF-8 text; save it as UTF-8.") from error
    if len(text) > MAX_JOB_CHARACTERS:
        raise Refusal(f"{jobs} is larger than the limit of {MAX_JOB_CHARACTERS // 10**6} MB; split it.")
    lines = text.split("\n")
    if not any(line.strip() for line in lines):
        raise Refusal(f"{jobs} holds no jobs.")
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                yield number, _take_for(_request_in(line))
            except Refusal as refusal:
                yield number, refusal
            except Exception as error:  # the other lines still run, whatever one does
                yield number, Refusal(f"EgoTwin failed with {type(error).__name__}: {error}")


def _request_in(line: str) -> Request:
    try:
        options = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"This is not valid JSON ({getattr(error, 'msg', 'too large')}).") from error
    if not isinstance(options, dict):
        raise Refusal('A job is one JSON object, such as {"prompt": "wave", ...}.')
    return Request(**options)


def _take_for(request: Request) -> Take | Skipped:
    if not os.path.exists(request.out / RECORD):  # noqa: PTH110 (Path.exists raises on long names)
        return generate(request)
    earlier = Take.open(request.out)
    if not answers(earlier, request):
        objection = "was made with other options"
    elif damage := damaged_files(earlier):
        objection = f"is not whole ({', '.join(damage.values())})"
    elif changed := changed_inputs(earlier, request):
        objection = f"was made before the contents of its {' and '.join(changed)} changed"
    else:
        return Skipped(earlier)
    raise Refusal(f"{request.out} already exists and {objection}; delete it, or choose a new folder.")
