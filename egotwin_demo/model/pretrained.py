"""Frozen models from the Hugging Face hub."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from egotwin_demo.errors import Refusal
from egotwin_demo.model.downloads import is_intact, prepare_download

WEIGHT_OPTIONS = {"use_safetensors": True, "dtype": "float32"}


def _cache_first(load: Callable[..., Any], name: str) -> Any:
    """From the local cache if it is whole there, so that only the first run needs a network."""
    with suppress(Exception):  # a partial cache raises any kind, and tokenizers a bare Exception
        return load(local_files_only=True)
    prepare_download(name)
    try:
        return load()
    except MemoryError:
        raise
    except Exception as error:
        if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on long names)
            raise Refusal(f"The model in {name} could not be loaded: {error!s:.200}") from error
        raise Refusal(
            f"Could not get a whole copy of {name} from huggingface.co ({type(error).__name__}); connect to "
            "the internet for one run, or copy the Hugging Face cache from a machine that has it."
        ) from error


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    quiet_transformers()
    return _cache_first(partial(loader.from_pretrained, name, **options), name)


def tokenizer_from_hub(name: str, **options: Any) -> Any:
    from huggingface_hub import try_to_load_from_cache
    from transformers import AutoTokenizer

    def load(**where: Any) -> Any:
        # Without this file another kind of tokenizer is built, which splits words differently.
        if where and try_to_load_from_cache(name, "tokenizer_config.json") is None:
            raise OSError("the tokenizer's config has not been fetched")
        tokenizer = AutoTokenizer.from_pretrained(name, **options, **where)
        # Given a model's config alone, transformers builds a tokenizer to which every word is unknown.
        if len(tokenizer) < len(tokenizer.all_special_ids) + 4:
            raise OSError("the tokenizer's files are missing")
        return tokenizer

    return _cache_first(load, name)


def hub_file(name: str, file: str) -> str:
    from transformers.utils import cached_file

    def load(**source: Any) -> str:
        path = cached_file(name, file, **source)
        if path is None or not is_intact(Path(path)):
            raise OSError(f"{file} is cut short")
        return path

    return _cache_first(load, name)


def imagenet_normalised(
    pictures: Float[Tensor, "batch 3 height width"],
) -> Float[Tensor, "batch 3 height width"]:
    """From colours between 0 and 1. The constants are filled in on the device, as a CUDA graph needs."""
    channels = zip(pictures.unbind(1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True)
    return torch.stack([(channel - mean) / spread for channel, mean, spread in channels], dim=1)
