"""One shard of shots: two characters, a camera, and words for all three."""

from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.head_centric import to_features
from egotwin_demo.model.config import TIME_COMPRESSION
from egotwin_demo.stage.representation import (
    Cast,
    camera_tokens,
    placement_tokens,
    stage_frame,
    subjects_of,
)
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.library import Library, build_library
from egotwin_demo.training.shards import Shard, stacked
from egotwin_demo.training.stage_data.grammar import draw_shot
from egotwin_demo.training.stage_data.pairs import captured_pairs, draw_pair

PAIRS_PER_SHARD = 250
CAMERAS_PER_PAIR = 3


@cache
def _sources(mocap: Path) -> tuple[Library, dict[str, list[Cast]]]:
    clips = [clip for clip in load_clips(mocap) if not clip.held_out]
    return build_library(clips), captured_pairs(clips)


def pair_shard(mocap: Path, held_out: bool, seed: int, number: int) -> Shard:
    """Held-out pairs are new draws from the same capture, as the held-out capture has too few moves."""
    rng, captions = Random(f"pairs {held_out} {seed} {number}"), []
    rows: list[dict[str, np.ndarray]] = []
    while len(rows) < PAIRS_PER_SHARD:
        (a, b), texts = draw_pair(*_sources(mocap), rng)
        T_stage_world = np.linalg.inv(stage_frame((a, b)))
        cast = a.transformed(T_stage_world), b.transformed(T_stage_world)
        heads = subjects_of(cast)
        shots = [shot for _ in range(3 * CAMERAS_PER_PAIR) if (shot := draw_shot(heads, rng))][
            :CAMERAS_PER_PAIR
        ]
        if len(shots) == CAMERAS_PER_PAIR:
            rows.append(
                {
                    "features": np.array([to_features(m, detect_contacts(m)) for m in cast], np.float16),
                    "placements": np.array([placement_tokens(motion) for motion in cast], np.float32),
                    "cameras": np.array(
                        [
                            camera_tokens(cameras[::TIME_COMPRESSION], heads[::TIME_COMPRESSION])
                            for cameras, _ in shots
                        ],
                        np.float32,
                    ),
                }
            )
            captions.append([*texts, *(words for _, words in shots)])
    return stacked(rows), captions
