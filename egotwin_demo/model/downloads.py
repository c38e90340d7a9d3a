"""Tells a whole downloaded file from one that was cut short. Imports no torch."""

import json
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

_LONGEST_TIMEOUT_S = 86_400


def is_intact(path: Path) -> bool:
    """JSON has to parse, and safetensors to be as long as its header says. Other files have to exist."""
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "np"):
                return True
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        return path.stat().st_size > 0
    except (OSError, ValueError, SafetensorError):
        return False


def prepare_download(name: str) -> None:
    """Discards what is damaged, and caps the hub's timeouts: one of 25 days overflows its HTTP client."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT_S)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_TIMEOUT_S)
    _discard_damaged(name)


def _discard_damaged(name: str) -> None:
    """Removes a hub model's cut-short files from the cache, so that the next download fetches them again."""
    from huggingface_hub import constants

    snapshots = Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]), "snapshots")
    with suppress(OSError):  # a cache that cannot be changed fails later, with the model's name
        for path in list(snapshots.rglob("*")):
            if not path.is_dir() and not is_intact(path):
                path.resolve().unlink(missing_ok=True)  # a snapshot holds links to the files
                path.unlink(missing_ok=True)
