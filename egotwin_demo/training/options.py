"""The options of `egotwin data` and `egotwin train`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from egotwin_demo.options import Options

Stage = Literal[
    "motion-vae",
    "text-to-motion",
    "wrists",
    "video-vae",
    "joint",
    "depth",
    "parser",
    "capture",
    "stage-characters",
    "stage",
    "evaluators",
    "hands",
]
WordVectorSource = Annotated[
    str, Field(description="the evaluators' word vectors: a GloVe .txt or a hub model")
]
WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"


class DataOptions(Options):
    source: Annotated[Path, Field(description="mocap/ and scenes/, a Nymeria download, or your recordings")]
    cache: Annotated[Path, Field(description="where the training data goes")] = Path("cache")
    windows: Annotated[int, Field(description="captioned motion windows", ge=1)] = 20_000
    photos: Annotated[int, Field(description="rendered photos with depth", ge=0)] = 1_500
    clips: Annotated[int, Field(description="rendered first-person clips", ge=0)] = 250
    pairs: Annotated[int, Field(description="two-person shots, for the stage model", ge=0)] = 0
    sightings: Annotated[
        int, Field(description="rendered clips of the detector's errors, for capture", ge=0)
    ] = 0
    trials: Annotated[int, Field(description="held-out clips for `egotwin eval`", ge=0)] = 100
    seed: Annotated[int, Field(description="the same seed makes the same data", ge=0)] = 0
    workers: Annotated[int, Field(description="processes", ge=1)] = 2


class TrainOptions(Options):
    stage: Annotated[Stage, Field(description=", ".join(get_args(Stage)))]
    out: Annotated[Path, Field(description="the model folder to write; a rerun resumes")]
    cache: Annotated[Path, Field(description="what `egotwin data` wrote")] = Path("cache")
    start_from: Annotated[str, Field(description="compact, scratch or a model folder")] = "compact"
    minutes: Annotated[float, Field(description="how long this stage trains in all", gt=0)] = 30
    steps: Annotated[int | None, Field(description="train this many steps, whatever the minutes", ge=1)] = (
        None
    )
    decoder_only: Annotated[bool, Field(description="keep a VAE's latents, so that the DiT still fits")] = (
        False
    )
    batch: Annotated[int | None, Field(description="examples a step", ge=1)] = None
    learning_rate: Annotated[float | None, Field(description="the peak rate; else the stage's", gt=0)] = None
    save_every: Annotated[float, Field(description="seconds between checkpoints and samples", gt=0)] = 300
    seed: Annotated[int, Field(description="for new weights and the order of examples", ge=0)] = 0
    word_vectors: WordVectorSource = WORD_VECTORS
    base_model: Annotated[
        str | None, Field(description="start the paper's model on this CogVideoX hub ID or folder")
    ] = None
    lora_rank: Annotated[
        int | None,
        Field(description="in the joint stage, adapt the base and don't train it all", ge=1, le=1024),
    ] = None
