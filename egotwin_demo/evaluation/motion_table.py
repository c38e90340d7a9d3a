"""Motion alone, from the captions and first poses of held-out capture."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from tqdm import tqdm

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.head_centric import PARTS, from_features, to_features
from egotwin_demo.body.motion import WINDOW_POSES, Motion
from egotwin_demo.body.skeleton import JOINT_COUNT
from egotwin_demo.errors import Refusal
from egotwin_demo.evaluation.controls import spoiled_motion
from egotwin_demo.evaluation.distances import Vectors, frechet_figure, retrieved, spread
from egotwin_demo.evaluation.evaluators import Evaluators
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.physics import physics_row
from egotwin_demo.evaluation.report import Row, Table, mean_of
from egotwin_demo.training.shards import read_shard, shard_paths


def matching_row(motions: Vectors, texts: Vectors, reference: Vectors) -> Row:
    return {
        "M-FID": frechet_figure(motions, reference),
        "R-Precision": mean_of(retrieved(motions, texts)),
        "MM-Dist": mean_of(np.linalg.norm(motions - texts, axis=1)),
    }


def _postures(features: Float[Array, "windows 81 286"]) -> Float[Tensor, "windows numbers"]:
    return torch.from_numpy(features[:, ::4, PARTS["joint_positions"]].astype(np.float32)).flatten(1)


def nearest_training_cm(motions: list[Motion], windows: Path) -> Float[Array, " motions"]:
    """The root-mean-square distance of the joints, relative to the head, from the nearest window."""
    own = _postures(np.array([to_features(motion, detect_contacts(motion)) for motion in motions]))
    each = [
        torch.cdist(own, _postures(read_shard(path)[0]["features"])).amin(1) for path in shard_paths(windows)
    ]
    return 100 * torch.stack(each).amin(0).numpy() / (own.shape[1] / 3) ** 0.5


def apart_cm(a: Motion, b: Motion) -> float:
    return 100 * float(np.linalg.norm(a.positions - b.positions, axis=-1).sum(1).mean()) / JOINT_COUNT


def motion_tables(
    cache: Path, evaluators: Evaluators, candidates: Mapping[str, Candidate], most: int
) -> list[Table]:
    arrays, captions = read_shard(shard_paths(cache / "held_out/windows")[0])
    whole = np.flatnonzero(arrays["poses"] == WINDOW_POSES)[: 2 * most]
    if len(whole) < 4:
        raise Refusal(f"{cache} has too few held-out windows of five seconds.")
    real, reference = (
        [from_features(arrays["features"][row].astype(float))[0] for row in rows]
        for rows in (whole[::2], whole[1::2])
    )
    prompts, rng = [captions[row][-1] for row in whole[::2]], np.random.default_rng(0)
    texts, reference_vectors = evaluators.texts(prompts), evaluators.motions(reference)

    control = "Control: another window's first pose, shaken, dragged over the floor, and lifted or sunk."
    meaning = Table(f"Motion from the captions of {len(real)} held-out windows", [control])
    physics = Table("The same motions on their feet", [control])

    def add(name: str, motions: list[Motion], other_seeds: list[Motion]) -> None:
        vectors = evaluators.motions(motions)
        meaning.rows[name] = matching_row(vectors, texts, reference_vectors) | {
            "Diversity": mean_of(spread(vectors)),
            "Nearest training window, cm": mean_of(nearest_training_cm(motions, cache / "windows")),
            "Between two seeds, cm": mean_of(
                [apart_cm(*pair) for pair in zip(motions, other_seeds, strict=False)]
            ),
        }
        physics.rows[name] = physics_row(motions, prompts)

    add("held-out capture", real, [])
    add("control", [spoiled_motion(real[index - 1], rng) for index in range(len(real))], [])
    for name, candidate in candidates.items():
        jobs = [(prompt, motion[:1]) for prompt, motion in zip(prompts, real, strict=True)]
        jobs += jobs[: len(jobs) // 4 + 1]
        made = [
            candidate.motion(prompt, start, seed)
            for seed, (prompt, start) in enumerate(tqdm(jobs, "motions", leave=False, mininterval=10))
        ]
        add(name, made[: len(real)], made[len(real) :])
    return [meaning, physics]
