"""The cache: folders of numbered shards, each made from its number as the seed."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from tqdm import tqdm

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal

Shard = tuple[dict[str, Array], list[list[str]]]


def make_shards(folder: Path, make: Callable[[int], Shard], count: int, workers: int) -> None:
    """Shards that exist are kept, so a rerun carries on."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [number for number in range(count) if not shard_path(folder, number).exists()]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    os.environ.update(threads)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        jobs = pool.map(partial(_write, folder, make), missing)
        list(tqdm(jobs, folder.name, len(missing), mininterval=10))


def _write(folder: Path, make: Callable[[int], Shard], number: int) -> None:
    arrays, captions = make(number)
    unfinished = shard_path(folder, number).with_suffix(".partial")
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    save_file(contiguous, unfinished, {"captions": json.dumps(captions)})
    unfinished.replace(shard_path(folder, number))


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"{number:05}.safetensors"


def shard_paths(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.safetensors"))
    if not paths:
        raise Refusal(f"{folder} holds no training data; make it with `egotwin data`.")
    return paths


def read_shard(path: Path) -> Shard:
    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, json.loads(file.metadata()["captions"])
