"""Runs a workload through Python, the command line or the page."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psutil

from egotwin_demo.bench.meter import Reading, metered
from egotwin_demo.bench.workloads import Workload, Workloads
from egotwin_demo.errors import Refusal
from egotwin_demo.options import POSITIONAL
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.convert import Conversion, convert
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.stage import stage_scene
from egotwin_demo.pipeline.stage_request import StageRequest

_EGOTWIN = (sys.executable, "-m", "egotwin_demo")


def _options(workload: Workload, inputs: Workloads) -> dict[str, Any]:
    result = (
        {"target": inputs.new_path(".glb")} if workload.command == "convert" else {"out": inputs.new_path()}
    )
    return workload.options() | result


def through_python(workload: Workload, inputs: Workloads) -> Reading:
    options = _options(workload, inputs)
    with metered() as reading:
        {
            "generate": lambda: generate(Request(**options), reading.progress),
            "capture": lambda: capture_motion(CaptureRequest(**options), reading.progress),
            "stage": lambda: stage_scene(StageRequest(**options), reading.progress),
            "lift": lambda: lift(Lifting(**options)),
            "convert": lambda: convert(Conversion(**options)),
        }[workload.command]()
    return reading


def command_reading(*arguments: object) -> Reading:
    command = [*_EGOTWIN, *map(str, arguments)]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process,
        metered(psutil.Process(process.pid)) as reading,
    ):
        complaints = process.communicate()[1]
    if process.returncode:
        raise Refusal(f"`egotwin {arguments[0]}` failed: {complaints.strip()[-300:]}")
    return reading


def through_command_line(workload: Workload, inputs: Workloads) -> Reading:
    options = _options(workload, inputs)
    arguments = [options.pop(name) for name in POSITIONAL.get(workload.command, ())]
    for name, value in options.items():
        values = () if value is True else value if isinstance(value, tuple) else (value,)
        arguments += ["--" + name.replace("_", "-"), *values]
    return command_reading(workload.command, *arguments)


@contextmanager
def running_app(takes: Path) -> Iterator[tuple[psutil.Process, str, Reading]]:
    """Its process, its address, and how long it took to serve the page."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*_EGOTWIN, "app", "--port", str(port), "--takes", str(takes)]
    settings = os.environ | {"BROWSER": "true"}  # a command that opens nothing
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as app:
        try:
            with metered(psutil.Process(app.pid)) as start:
                if not any("EgoTwin is at" in line for line in app.stdout or ()):
                    raise Refusal("The page did not start.")
            yield start.watched, f"http://127.0.0.1:{port}", start
        finally:
            app.terminate()
            app.communicate()


def through_page(workload: Workload, inputs: Workloads, app: psutil.Process, address: str) -> Reading:
    """From the upload to the download of what the page would show."""
    from gradio_client import Client, handle_file

    client = Client(address, verbose=False, analytics_enabled=False, download_files=inputs.new_path())

    def made(command: str, options: dict[str, Any]) -> dict[str, Any]:
        files = {name: handle_file(path) for name, path in options.items() if isinstance(path, Path)}
        rest = {name: value for name, value in options.items() if name not in files}
        return client.predict(options=rest, **files, api_name=f"/{command}")

    options = workload.options()
    for name in {"take", "continue_from"} & options.keys():
        options[name] = made("generate", {"image": inputs.seen_photo(), "prompt": "step forward"})["take"]
    with closing(client), metered(app) as reading:
        if workload.command == "lift":
            client.predict(options["take"], "scene.zip", api_name="/download")
        else:
            take = made(workload.command, options)
            shown = next(
                name for name in ("side_by_side.mp4", "shot.mp4", "motion.npz") if name in take["files"]
            )
            client.predict(take["take"], shown, api_name="/download")
    return reading
