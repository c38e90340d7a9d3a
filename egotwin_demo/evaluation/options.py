"""The options of `egotwin eval`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from egotwin_demo.options import Options
from egotwin_demo.training.options import WORD_VECTORS, WordVectorSource


class EvalOptions(Options):
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"
    cache: Annotated[Path, Field(description="what `egotwin data` wrote")] = Path("cache")
    only: Annotated[
        Literal["prompts", "motion", "paper"] | None,
        Field(description="prompts (needs no cache), motion or paper"),
    ] = None
    split: Annotated[Literal["test", "tuning"], Field(description="the prompts: test or tuning")] = "test"
    most: Annotated[int, Field(description="at most this many takes for a row", ge=2)] = 1000
    text_scale: Annotated[float | None, Field(description="in place of the model's own")] = None
    video_scale: Annotated[float | None, Field(description="in place of the model's own")] = None
    motion_scale: Annotated[float | None, Field(description="in place of the model's own")] = None
    fast: Annotated[bool, Field(description="with the fast preset")] = False
    evaluators: Annotated[str, Field(description="compact, or a folder from `train evaluators`")] = "compact"
    word_vectors: WordVectorSource = WORD_VECTORS
    i3d: Annotated[Path | None, Field(description="I3D as an ONNX file, for FVD; else a stand-in")] = None
    clip: Annotated[str | None, Field(description="a CLIP model's hub name or folder; else a stand-in")] = (
        None
    )
