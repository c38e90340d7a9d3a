"""The options of `egotwin eval`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from egotwin_demo.errors import Refusal
from egotwin_demo.options import Options, UserPath
from egotwin_demo.training.options import WORD_VECTORS, WordVectorSource

TABLES = ("prompts", "motion", "paper")
# Each is a module of `studies`, with the inputs that it needs, if any.
STUDIES = {
    **dict.fromkeys(("ablations", "capture-ablation", "end-poses", "head-pose", "interactions"), ""),
    **dict.fromkeys(("planned-reaches", "scales", "seams", "shortcuts", "stage-prompts", "stage-spread"), ""),
    **dict.fromkeys(("direction", "exact-words", "stitching", "text-encoders", "wrist-goals"), ""),
    **dict.fromkeys(("capture", "capture-real", "headcam", "motion-files", "scene-response"), "a folder"),
    **dict.fromkeys(("takes", "video-to-motion"), "a folder"),
    **dict.fromkeys(("homes", "picture-notes"), "photos"),
    "mesh-walks": "meshes",
}
_WRITING = ("ablations", "capture-ablation", "homes", "interactions", "takes", "video-to-motion")


class EvalOptions(Options):
    inputs: Annotated[tuple[UserPath, ...], Field(description="the files or folders that a study reads")] = ()
    model: Annotated[str, Field(description="compact, or a folder that `egotwin train` wrote")] = "compact"
    cache: Annotated[Path, Field(description="what `egotwin data` wrote")] = Path("cache")
    only: Annotated[
        str | None,
        Field(
            description=f"prompts (needs no cache), motion, paper, or a study: {', '.join(sorted(STUDIES))}"
        ),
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
    out: Annotated[UserPath | None, Field(description="where a study keeps its takes, pictures or runs")] = (
        None
    )
    fov: Annotated[float | None, Field(description="the recording's lens, for video-to-motion")] = None

    @model_validator(mode="after")
    def _fit_the_study(self) -> "EvalOptions":
        if self.only not in (None, *TABLES, *STUDIES):
            raise Refusal(f"There is no table or study called {self.only!r:.60}; see `egotwin eval --help`.")
        if self.only not in STUDIES and (self.inputs or self.out):
            raise Refusal("Inputs and the option out are for a study; name one with the option only.")
        if (needed := STUDIES.get(self.only or "")) and not self.inputs:
            raise Refusal(f"The study {self.only} needs {needed} to read.")
        if self.only in _WRITING and not self.out:
            raise Refusal(f"The study {self.only} needs the option out.")
        # A dash stands for an input that is left out.
        if missing := [path for path in self.inputs if str(path) != "-" and not os.path.exists(path)]:  # noqa: PTH110
            raise Refusal(f"There is no file or folder at {missing[0]}.")
        return self
