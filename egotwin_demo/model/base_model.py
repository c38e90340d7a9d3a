"""Finds a CogVideoX image-to-video checkpoint, and reads a config from it. Imports no torch."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

from egotwin_demo.body.head_centric import FEATURE_COUNT
from egotwin_demo.errors import Refusal
from egotwin_demo.model.config import (
    PAPER_DIT,
    SPACE_COMPRESSION,
    TIME_COMPRESSION,
    WINDOW_FRAMES,
    DitConfig,
    ModelConfig,
    Scales,
    VaeConfig,
)
from egotwin_demo.model.downloads import is_intact, prepare_download

COGVIDEOX = "zai-org/CogVideoX-5b-I2V"
BASE_STEPS = 50
TERMS = (
    "CogVideoX-5B-I2V is a download of about 22 GB. It needs a CUDA GPU with 24 GB, or one with 12 GB and "
    "32 GB of main memory. Its weights are under the CogVideoX License, not Apache-2.0: academic use is "
    "free, commercial use needs registration, and military use is barred."
)
_PARTS = ("transformer", "vae", "text_encoder", "tokenizer")
_FILES = [f"{part}/*.{ending}" for part in _PARTS for ending in ("json", "safetensors", "model")]
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
# What our DiT computes. A checkpoint that says otherwise would load and then draw noise.
_REQUIRED = {
    "use_rotary_positional_embeddings": True,
    "use_learned_positional_embeddings": True,
    "activation_fn": "gelu-approximate",
    "timestep_activation_fn": "silu",
    "flip_sin_to_cos": True,
    "freq_shift": 0,
    "norm_eps": 1e-5,
    "patch_size_t": None,
    "temporal_compression_ratio": TIME_COMPRESSION,
}


def _is_whole(folder: Path) -> bool:
    """A download that was stopped leaves some of the files."""
    if not all(is_intact(path) for pattern in _FILES for path in folder.glob(pattern)):
        return False
    for part in _PARTS[:3]:
        indices = [json.loads(path.read_bytes()) for path in (folder / part).glob("*.safetensors.index.json")]
        needed = {"config.json", *(name for index in indices for name in index["weight_map"].values())}
        weights = [path.name for path in (folder / part).glob("*.safetensors")]
        if not weights or ("-of-" in weights[0] and not indices):
            return False
        if not all((folder / part / name).is_file() for name in needed):
            return False
    tokenizer = {path.name for path in (folder / "tokenizer").glob("*")}
    return "tokenizer_config.json" in tokenizer and bool(tokenizer & {"spiece.model", "tokenizer.json"})


def stored_base(name: str) -> Path | None:
    """Its folder, or None for a hub model that has yet to be downloaded."""
    from huggingface_hub import try_to_load_from_cache

    folder = Path(name).expanduser()
    try:
        if folder.is_dir() and _is_whole(folder):
            return folder
        if not folder.exists() and _HUB_ID.fullmatch(name):
            config = try_to_load_from_cache(name, "transformer/config.json")
            snapshot = Path(config).parents[1] if isinstance(config, str) else None
            return snapshot if snapshot and _is_whole(snapshot) else None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Refusal(f"The base model {name} could not be read: {error}.") from error
    raise Refusal(
        f"{name} is neither a hub ID nor a whole CogVideoX folder, with {', '.join(_PARTS)} in safetensors."
    )


def fetch_base(name: str) -> Path:
    from huggingface_hub import snapshot_download

    if folder := stored_base(name):
        return folder
    prepare_download(name)
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES))
    except OSError as error:
        raise Refusal(
            f"Could not download {name} from huggingface.co ({error.strerror or type(error).__name__}); "
            "check its name, the network and the disk, or give a folder as the base model."
        ) from error
    if not _is_whole(folder):
        raise Refusal(f"{name} is not a CogVideoX checkpoint: it lacks one of {', '.join(_PARTS)}.")
    return folder


def base_identity(folder: Path) -> str:
    """From each file's first and last megabyte, since reading 22 GB would take a minute."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*/*.safetensors")):
        with path.open("rb") as file:
            digest.update(file.read(2**20))
            file.seek(max(path.stat().st_size - 2**20, 0))
            digest.update(file.read())
    return digest.hexdigest()[:16]


def trained_grid(folder: Path) -> tuple[int, int]:
    """The rows and columns of tokens in a frame that the checkpoint was trained on."""
    stored = json.loads((folder / "transformer/config.json").read_bytes())
    return stored["sample_height"] // stored["patch_size"], stored["sample_width"] // stored["patch_size"]


def _dit_config(folder: Path) -> DitConfig:
    stored = json.loads((folder / "transformer/config.json").read_bytes())
    # Unless they are stated, diffusers takes the two kinds of position to be off.
    stated = _REQUIRED | {key: False for key in _REQUIRED if key.startswith("use_")} | stored
    unlike = [key for key, value in _REQUIRED.items() if stated[key] != value]
    unlike += ["in_channels"] * (stored["in_channels"] != 2 * stored["out_channels"])
    unlike += ["sample_frames"] * (stored["sample_frames"] < WINDOW_FRAMES)
    if unlike:
        raise Refusal(f"The base model is not of CogVideoX-5B-I2V's kind: its {unlike[0]} differs.")
    rows, columns = trained_grid(folder)
    side = min(rows, columns)
    return replace(
        PAPER_DIT,
        layers=stored["num_layers"],
        heads=stored["num_attention_heads"],
        head_width=stored["attention_head_dim"],
        time_width=stored["time_embed_dim"],
        text_tokens=stored["max_text_seq_length"],
        text_width=stored["text_embed_dim"],
        video_pixels=side * stored["patch_size"] * SPACE_COMPRESSION,
        video_channels=stored["out_channels"],
        patch=stored["patch_size"],
        motion_layers=stored["num_layers"] // 2,
        motion_width=stored["num_attention_heads"] * stored["attention_head_dim"] // 4,
        first_row=round((rows - side) / 2),
        first_column=round((columns - side) / 2),
    )


def at_trained_width(dit: DitConfig, folder: Path) -> DitConfig:
    """The base alone, on its whole frame. Until it is fine-tuned, it draws well at no other size."""
    width = trained_grid(folder)[1] * dit.patch * SPACE_COMPRESSION
    return replace(dit, motion_layers=0, first_column=0, video_width_pixels=width)


def paper_config(name: str, folder: Path) -> ModelConfig:
    """The paper's model on this base: its central square, and a motion branch in proportion."""
    try:
        dit = _dit_config(folder)
    except Refusal:
        raise
    except (OSError, ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise Refusal(f"The base model {name} has no readable transformer/config.json.") from error
    width = min(max(dit.motion_width, 64), 512)
    return ModelConfig(
        dit=dit,
        motion_vae=VaeConfig(FEATURE_COUNT, dit.motion_channels, (width, width, width), (2, 2, 2)),
        scales=Scales(6, 4, 4),
        steps=BASE_STEPS,
        base_model=str(folder.resolve()) if Path(name).expanduser().is_dir() else name,
    )
