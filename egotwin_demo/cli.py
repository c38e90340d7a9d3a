"""The `egotwin` command. Each subcommand's flags are the fields of one `Options` class."""

import argparse
import gc
import io
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn, cast

from pydantic import Field
from tqdm import tqdm

from egotwin_demo.bench.options import BenchOptions
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation.options import STUDIES, EvalOptions
from egotwin_demo.model.base_model import COGVIDEOX, TERMS, stored_base
from egotwin_demo.options import POSITIONAL, Options, UserPath
from egotwin_demo.pipeline.batch import Skipped, run_batch
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.convert import Conversion, convert
from egotwin_demo.pipeline.edit import EditRequest, edit
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.memory import out_of_memory_refused
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.pipeline.stage import stage_scene
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Progress, Take
from egotwin_demo.training.options import DataOptions, TrainOptions


class AppOptions(Options):
    host: Annotated[str, Field(description="any address but loopback gets a password")] = "127.0.0.1"
    port: Annotated[int, Field(description="the port to listen on", ge=1, le=65535)] = 7860
    public_url: Annotated[
        str | None, Field(description="its address behind a proxy, such as https://egotwin.example.com")
    ] = None
    takes: Annotated[
        UserPath | None, Field(description="where the history is kept; else in your data folder")
    ] = None
    users: Annotated[
        str | None, Field(description="names, with commas between, that each get a password and a history")
    ] = None
    model: Annotated[UserPath | None, Field(description="a folder that `egotwin train` wrote, to offer")] = (
        None
    )
    base_model: Annotated[str | None, Field(description="CogVideoX-5B-I2V as a hub ID or a folder")] = None


class BatchOptions(Options):
    jobs: Annotated[Path, Field(description="one JSON object of generate's options on each line")]


def _app(options: AppOptions) -> None:
    """Open the web page."""
    from egotwin_demo.ui.offered_models import OfferedModels
    from egotwin_demo.ui.server import serve

    models = OfferedModels(options.model, options.base_model)
    serve(options.host, options.port, options.takes, options.users, models, options.public_url)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    with tqdm(total=1, bar_format="{desc}{percentage:3.0f}%|{bar}|", leave=False, disable=None) as bar:

        def show(fraction: float, stage: str) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(fraction - bar.n)

        yield show


def _tell_before_download(base_model: str | None) -> None:
    if base_model and stored_base(base_model) is None:
        print(TERMS, file=sys.stderr)


def _generate(request: Request) -> None:
    """Make one take."""
    _tell_before_download(request.base_model or (COGVIDEOX if request.model == "cogvideox" else None))
    with _progress_bar() as show:
        take = generate(request, show)
    print(_summary(take))


def _edit(request: EditRequest) -> None:
    """Make a span of a take again, and keep the rest."""
    with _progress_bar() as show:
        take = edit(request, show)
    print(_summary(take))


def _capture(request: CaptureRequest) -> None:
    """Capture someone's motion from an ordinary video, or their pose from a photo."""
    with _progress_bar() as show:
        take = capture_motion(request, show)
    print(" ".join([str(take.folder), *take.notes]))


def _stage(request: StageRequest) -> None:
    """Stage two characters and a film camera."""
    with _progress_bar() as show:
        take = stage_scene(request, show)
    print(_summary(take))


def _summary(take: Take) -> str:
    return " ".join([f"{take.folder} (seed {take.seed})", *take.notes])


def _batch(options: BatchOptions) -> None:
    """Make many takes, loading the models once."""
    failed = 0
    for line, result in run_batch(options.jobs):
        if isinstance(result, Refusal):
            failed += 1
            print(f"line {line}: {result}", file=sys.stderr, flush=True)
        elif isinstance(result, Skipped):
            print(f"line {line}: skipped, as {result.take.folder} is already made", flush=True)
        else:
            print(f"line {line}: {_summary(result)}", flush=True)
    if failed:
        raise Refusal(f"{failed} of the jobs made no take; the others are finished.")


def _convert(conversion: Conversion) -> None:
    """Convert a motion file or a take, with no model loaded."""
    print(" ".join([str(conversion.target), *convert(conversion)]))


def _lift(lifting: Lifting) -> None:
    """Export a take's scene as points, splats and a GLB, and its frames for nerfstudio."""
    print(" ".join([str(lifting.out), *lift(lifting)]))


def _scene(request: SceneRequest) -> None:
    """Prepare a scene from photos, a panorama, a video or a mesh, or generate a room."""
    from egotwin_demo.formats.scene_json import parse_scene_json

    folder = prepare_scene(request)
    print(folder, *parse_scene_json((folder / "scene.json").read_bytes()).notes)


def _doctor(options: Options) -> None:
    """Check that this machine can make takes."""
    from egotwin_demo.doctor import check_up

    healthy = True
    for passed, finding in check_up():
        healthy &= passed
        print("ok    " if passed else "FAILED", finding, flush=True)
    if not healthy:
        raise Refusal("This machine cannot make takes until the failed checks pass.")


@contextmanager
def _needing_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = "nymeria" if error.name == "projectaria_tools" else "train"
        raise Refusal(
            f"This command needs {error.name}; install EgoTwin with its `{extra}` extra."
        ) from error


@_needing_extras()
def _data(options: DataOptions) -> None:
    """Make training data from motion capture and generated places, or from recordings."""
    from egotwin_demo.training.commands import make_data

    for line in make_data(options):
        print(line)


@_needing_extras()
@out_of_memory_refused("lower --batch; on a base model, pass --lora-rank or use more GPUs")
def _train(options: TrainOptions) -> None:
    """Train one stage."""
    from egotwin_demo.evaluation.fitting import train_evaluators
    from egotwin_demo.evaluation.hand_fitting import train_hands
    from egotwin_demo.training.commands import train

    _tell_before_download(options.base_model)
    {"evaluators": train_evaluators, "hands": train_hands}.get(options.stage, train)(options)


@_needing_extras()
def _eval(options: EvalOptions) -> None:
    """Measure a model, and print the tables as Markdown."""
    from egotwin_demo.evaluation.commands import evaluate, run_study

    if options.only in STUDIES:
        return run_study(options)
    for table in evaluate(options):
        print(table, flush=True)


def _bench(options: BenchOptions) -> None:
    """Time every feature and the full-size model, and print the tables as Markdown."""
    from egotwin_demo.bench.commands import bench

    for table in bench(options):
        print(table, flush=True)


_COMMANDS: dict[str, tuple[type[Options], Callable[[Any], None]]] = {
    "app": (AppOptions, _app),
    "generate": (Request, _generate),
    "edit": (EditRequest, _edit),
    "scene": (SceneRequest, _scene),
    "batch": (BatchOptions, _batch),
    "convert": (Conversion, _convert),
    "capture": (CaptureRequest, _capture),
    "stage": (StageRequest, _stage),
    "lift": (Lifting, _lift),
    "doctor": (Options, _doctor),
    "data": (DataOptions, _data),
    "train": (TrainOptions, _train),
    "eval": (EvalOptions, _eval),
    "bench": (BenchOptions, _bench),
}
_ONE_SHOT = ("generate", "edit", "scene", "capture", "stage", "lift")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def _parser() -> _Parser:
    parser = _Parser("egotwin", description="First-person video and body motion from a photo and words.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (options, run) in _COMMANDS.items():
        command = commands.add_parser(name, help=run.__doc__, argument_default=argparse.SUPPRESS)
        for key, field in options.model_fields.items():
            shown = field.is_required() or field.default is False or field.default in (None, "", ())
            about = field.description if shown else f"{field.description} (default: {field.default})"
            if key in POSITIONAL.get(name, ()):
                command.add_argument(key, help=about, nargs=None if field.is_required() else "*")
            else:
                action = "store_true" if field.annotation is bool else "store"
                flag = "--" + key.replace("_", "-")
                several = cast(dict[str, Any], field.json_schema_extra or {})
                if isinstance(names := several.get("metavar"), list):
                    several = {"nargs": len(names), "metavar": tuple(names)}
                command.add_argument(flag, action=action, required=field.is_required(), help=about, **several)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may not fit the terminal's encoding
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
    # Walking the libraries' objects for cycles costs a second as they are imported, and another at exit.
    thresholds = gc.get_threshold()
    try:
        given = vars(_parser().parse_args(arguments))
        options, run = _COMMANDS[command := given.pop("command")]
        if command in _ONE_SHOT:
            gc.set_threshold(50_000)
        run(options(**given))
    except Refusal as refusal:
        print(f"egotwin: {refusal}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        gc.set_threshold(*thresholds)
    return 0
