"""Frozen models from the Hugging Face hub."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.errors import Refusal

WEIGHT_OPTIONS = {"use_safetensors": True, "dtype": "float32"}


def _cache_first(load: Callable[..., Any], name: str) -> Any:
    """From the local cache when it is there, so that only the first run needs a network."""
    try:
        return load(local_files_only=True)
    except OSError:
        try:
            return load()
        except OSError as error:
            raise Refusal(
                f"Could not download {name} from huggingface.co; connect to the internet for one "
                "run, or copy the Hugging Face cache from a machine that has it."
            ) from error


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    quiet_transformers()
    return _cache_first(partial(loader.from_pretrained, name, **options), name)


def tokenizer_from_hub(name: str, **options: Any) -> Any:
    from transformers import AutoTokenizer

    def load(**where: Any) -> Any:
        tokenizer = AutoTokenizer.from_pretrained(name, **options, **where)
        # Given a model's config alone, transformers builds a tokenizer to which every word is unknown.
        if len(tokenizer) < len(tokenizer.all_special_ids) + 4:
            raise OSError("the tokenizer's files are missing")
        return tokenizer

    return _cache_first(load, name)


def hub_file(name: str, file: str) -> str:
    from transformers.utils import cached_file

    return _cache_first(partial(cached_file, name, file), name)


def imagenet_normalised(
    pictures: Float[Tensor, "batch 3 height width"],
) -> Float[Tensor, "batch 3 height width"]:
    """From colours between 0 and 1. The constants are filled in on the device, as a CUDA graph needs."""
    channels = zip(pictures.unbind(1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True)
    return torch.stack([(channel - mean) / spread for channel, mean, spread in channels], dim=1)
