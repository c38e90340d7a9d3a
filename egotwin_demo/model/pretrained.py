"""Frozen models from the Hugging Face hub."""

import os
from typing import Any

from egotwin_demo.errors import Refusal

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

WEIGHT_OPTIONS = {"use_safetensors": True, "dtype": "float32"}


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    """From the local cache when it is there, so that only the first run needs a network."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        try:
            return loader.from_pretrained(name, **options)
        except OSError as error:
            raise Refusal(
                f"Could not download {name} from huggingface.co; connect to the internet for one "
                "run, or copy the Hugging Face cache from a machine that has it."
            ) from error
