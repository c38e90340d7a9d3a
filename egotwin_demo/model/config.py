"""What tells one set of weights from another: a model folder's `config.json`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import ModuleType

from pydantic import TypeAdapter

from egotwin_demo.body import head_centric, root_centric
from egotwin_demo.body.head_centric import FEATURE_COUNT
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.errors import Refusal

FORMAT_VERSION = 1
VIDEO_FPS = 8
POSES_PER_FRAME = MOTION_FPS // VIDEO_FPS
WINDOW_FRAMES = 41
TIME_COMPRESSION = 4
SPACE_COMPRESSION = 8


@dataclass(frozen=True)
class VaeConfig:
    """Three stages, with time halved before the second and the third."""

    channels: int
    latent_channels: int
    widths: tuple[int, int, int]
    blocks: tuple[int, int, int]


@dataclass(frozen=True)
class DitConfig:
    layers: int = 14
    heads: int = 4
    head_width: int = 64
    feed_forward_ratio: int = 2
    time_width: int = 64
    text_tokens: int = 40
    text_width: int = 384
    video_pixels: int = 128
    video_channels: int = 16
    patch: int = 2
    motion_layers: int = 7
    motion_width: int = 224
    motion_channels: int = 48
    anchor: bool = True
    interaction_mask: bool = True
    shared_timestep: bool = False
    # Where the square lies in the grid that a base model was trained on.
    first_row: int = 0
    first_column: int = 0
    video_width_pixels: int | None = None  # for a frame that is wider than `video_pixels`, its height

    @property
    def width(self) -> int:
        return self.heads * self.head_width

    @property
    def latent_grid(self) -> tuple[int, int, int]:
        height, width = self.video_pixels, self.video_width_pixels or self.video_pixels
        frames = (WINDOW_FRAMES - 1) // TIME_COMPRESSION + 1
        return frames, height // SPACE_COMPRESSION, width // SPACE_COMPRESSION

    @property
    def token_grid(self) -> tuple[int, int, int]:
        frames, rows, columns = self.latent_grid
        return frames, rows // self.patch, columns // self.patch

    @property
    def motion_tokens(self) -> int:
        return 2 * self.latent_grid[0] - 1


@dataclass(frozen=True)
class Scales:
    """Of guidance. `video` is how strongly the video steers the motion, and `motion` the reverse."""

    text: float = 2.0
    video: float = 1.0
    motion: float = 1.0

    def as_options(self) -> dict[str, float]:
        return {f"{name}_scale": scale for name, scale in asdict(self).items()}


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the compact model."""

    text_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    dit: DitConfig = field(default_factory=DitConfig)
    motion_vae: VaeConfig = VaeConfig(FEATURE_COUNT, 48, (224, 224, 224), (1, 1, 2))
    video_vae: VaeConfig = VaeConfig(48, 16, (32, 64, 96), (1, 1, 1))
    root_centric: bool = False
    scales: Scales = Scales()
    steps: int = 12
    # A CogVideoX checkpoint. Its text encoder and video VAE then take the place of those above.
    base_model: str | None = None

    @property
    def representation(self) -> ModuleType:
        """The module with this model's `to_features` and `from_features`."""
        return root_centric if self.root_centric else head_centric


PAPER_DIT = DitConfig(
    layers=42,
    heads=48,
    feed_forward_ratio=4,
    time_width=512,
    text_tokens=226,
    text_width=4096,
    video_pixels=480,
    motion_layers=21,
    motion_width=768,
    motion_channels=64,
    anchor=False,
    first_column=8,
)


def save_config(config: ModelConfig, folder: Path) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(config)}, indent=2)
    (folder / "config.json").write_text(text + "\n", "utf-8")


def load_config(folder: Path) -> ModelConfig:
    try:
        stored = json.loads((folder / "config.json").read_bytes())
        version = stored["format_version"]
        if version == FORMAT_VERSION:
            return TypeAdapter(ModelConfig).validate_python(stored)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise Refusal(f"{folder} is not a model folder: it has no readable config.json.") from error
    raise Refusal(f"{folder} has format version {version}, which needs a newer EgoTwin.")
