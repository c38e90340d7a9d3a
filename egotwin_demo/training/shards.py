"""The cache: folders of numbered shards, each made from its number as the seed."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from tqdm import tqdm

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal

Shard = tuple[dict[str, Array], list[list[str]]]


def in_workers[Item](work: Callable[[Item], None], items: list[Item], workers: int, label: str) -> None:
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    with patch.dict(os.environ, threads), ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        list(tqdm(pool.map(work, items), label, len(items), mininterval=10))


def make_shards(folder: Path, make: Callable[[int], Shard], count: int, workers: int) -> None:
    """Shards that exist are kept, so a rerun carries on."""
    missing = [number for number in range(count) if not shard_path(folder, number).exists()]
    in_workers(partial(make_shard, folder, make), missing, workers, folder.name)


def make_shard(folder: Path, make: Callable[[int], Shard], number: int) -> None:
    write_shard(shard_path(folder, number), make(number))


def stacked(rows: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def write_shard(path: Path, shard: Shard) -> None:
    (arrays, captions), unfinished = shard, path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    save_file(contiguous, unfinished, {"captions": json.dumps(captions)})
    unfinished.replace(path)


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"{number:05}.safetensors"


def shard_paths(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.safetensors"))
    if not paths:
        raise Refusal(f"{folder} holds no training data; make it with `egotwin data`.")
    return paths


def captions_of(path: Path) -> list[list[str]]:
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["captions"])


def read_shard(path: Path) -> Shard:
    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, captions_of(path)
