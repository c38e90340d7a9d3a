"""The sizes that tell one set of weights from another."""

from dataclasses import dataclass, field

from egotwin_demo.body.features import FEATURE_COUNT

VIDEO_FPS = 8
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

    @property
    def width(self) -> int:
        return self.heads * self.head_width

    @property
    def latent_grid(self) -> tuple[int, int, int]:
        side = self.video_pixels // SPACE_COMPRESSION
        return (WINDOW_FRAMES - 1) // TIME_COMPRESSION + 1, side, side

    @property
    def token_grid(self) -> tuple[int, int, int]:
        frames, side, _ = self.latent_grid
        return frames, side // self.patch, side // self.patch

    @property
    def motion_tokens(self) -> int:
        return 2 * self.latent_grid[0] - 1


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the compact model."""

    text_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    dit: DitConfig = field(default_factory=DitConfig)
    motion_vae: VaeConfig = VaeConfig(FEATURE_COUNT, 48, (224, 224, 224), (1, 1, 2))
    video_vae: VaeConfig = VaeConfig(48, 16, (32, 64, 96), (1, 1, 1))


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
)
