"""`egotwin data` and `egotwin train`."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import fetch_base, paper_config
from egotwin_demo.model.config import ModelConfig, load_config
from egotwin_demo.resources import model_folder
from egotwin_demo.training import base_stages, stages
from egotwin_demo.training.capture_data.rendered import SIGHTINGS_PER_SHARD, sighting_shard
from egotwin_demo.training.loop import Budget
from egotwin_demo.training.motion_data.archive import save_clips
from egotwin_demo.training.motion_data.cmu import import_clips
from egotwin_demo.training.motion_data.shard import WINDOWS_PER_SHARD, window_shard
from egotwin_demo.training.options import DataOptions, TrainOptions
from egotwin_demo.training.recorded_data.cutting import cut_recordings
from egotwin_demo.training.recorded_data.nymeria import nymeria_sources
from egotwin_demo.training.recorded_data.own_folder import own_sources
from egotwin_demo.training.run import Run, start_run
from egotwin_demo.training.samples import write_samples
from egotwin_demo.training.shards import make_shards
from egotwin_demo.training.stage_data.shard import PAIRS_PER_SHARD, pair_shard
from egotwin_demo.training.world_data.clips import CLIPS_PER_SHARD, clip_shard, trial_shard
from egotwin_demo.training.world_data.photos import PHOTOS_PER_SHARD, photo_shard
from egotwin_demo.training.wrist_stage import train_wrists

# Each stage, with its batch size on a CPU and on a GPU.
_STAGES = {
    "motion-vae": (stages.train_motion_vae, 96, 256),
    "text-to-motion": (stages.train_text_to_motion, 128, 512),
    "wrists": (train_wrists, 16, 512),
    "video-vae": (stages.train_video_vae, 4, 32),
    "joint": (stages.train_joint, 4, 32),
    "depth": (stages.train_depth, 6, 48),
    "parser": (stages.train_parser, 9, 96),
    "capture": (stages.train_capture, 24, 128),
    "stage-characters": (stages.train_stage_characters, 96, 512),
    "stage": (stages.train_stage, 40, 256),
}


# The same on a base model, with the learning rate.
_BASE_STAGES = {
    "text-to-motion": (base_stages.train_text_to_motion, 4, 32, 2e-4),
    "joint": (base_stages.train_joint, 1, 1, 3e-5),
}
_USUAL_RATE, _LORA_RATE = 1e-3, 1e-4


def make_data(options: DataOptions) -> list[str]:
    """Returns what the user should know."""
    if (options.source / "mocap/index.tsv").exists():
        _generate_data(options)
        return []
    if not (sources := nymeria_sources(options.source) or own_sources(options.source)):
        raise Refusal(
            f"{options.source} holds no mocap/index.tsv, no Nymeria sequence and no video; "
            "docs/training.md gives the layouts."
        )
    return list(cut_recordings(sources, options.cache, options.seed, options.trials, options.workers))


def _generate_data(options: DataOptions) -> None:
    mocap, scenes = options.source / "mocap", options.source / "scenes"
    renders = options.photos or options.clips or options.sightings
    tables = [scenes / kind / "SOURCES.tsv" for kind in ("textures", "panoramas", "furniture") if renders]
    for needed in (mocap / "subjects.tsv", *tables):
        if not needed.exists():
            raise Refusal(f"{needed} is missing; docs/training.md gives the layout of the source folder.")
    if (options.cache / "split.json").exists():
        raise Refusal(f"{options.cache} holds recordings; give generated data a --cache of its own.")
    clips = options.cache / "mocap.npz"
    if not clips.exists():
        options.cache.mkdir(parents=True, exist_ok=True)
        unfinished = options.cache / "unfinished.npz"
        save_clips(import_clips(mocap), unfinished)
        unfinished.replace(clips)
    for held_out in (False, True):
        cache = options.cache / "held_out" if held_out else options.cache
        kinds = {
            "windows": (partial(window_shard, clips), options.windows / WINDOWS_PER_SHARD),
            "photos": (partial(photo_shard, scenes), options.photos / PHOTOS_PER_SHARD),
            "clips": (partial(clip_shard, scenes, cache / "windows"), options.clips / CLIPS_PER_SHARD),
            "pairs": (partial(pair_shard, clips), options.pairs / PAIRS_PER_SHARD),
            "sightings": (
                partial(sighting_shard, scenes, clips),
                options.sightings / SIGHTINGS_PER_SHARD * (not held_out),
            ),
        }
        for kind, (make, shards) in kinds.items():
            count = math.ceil(min(shards, 1) if held_out else shards)
            make_shards(cache / kind, partial(make, held_out, options.seed), count, options.workers)
    trials = partial(trial_shard, scenes, options.cache / "held_out/windows", options.seed)
    count = math.ceil(options.trials * bool(options.clips) / CLIPS_PER_SHARD)
    make_shards(options.cache / "held_out/trials", trials, count, options.workers)


def _new_config(options: TrainOptions, start_from: Path | None) -> ModelConfig:
    if start_from:
        return load_config(start_from)
    if options.base_model:
        return paper_config(options.base_model, fetch_base(options.base_model))
    return ModelConfig()


def start(options: TrainOptions, cpu_batch: int, gpu_batch: int, after_save: Callable[[], None]) -> Run:
    from_scratch = options.start_from == "scratch" or options.base_model and options.start_from == "compact"
    start_from = None if from_scratch else model_folder(options.start_from)
    accelerator = start_run(options.out, start_from, partial(_new_config, options, start_from), options.seed)
    base, rate = load_config(options.out).base_model, _USUAL_RATE
    if options.base_model and base not in (
        options.base_model,
        str(Path(options.base_model).expanduser().resolve()),
    ):
        raise Refusal(f"{options.out} is not on that base model; leave it out, or choose a new --out.")
    if options.lora_rank and not (base and options.stage == "joint"):
        raise Refusal("LoRA is for the joint stage of a model on a base.")
    if base and options.stage in _BASE_STAGES:
        _, cpu_batch, gpu_batch, rate = _BASE_STAGES[options.stage]
    elif base and options.stage in ("wrists", "video-vae", "stage-characters", "stage"):
        raise Refusal(f"A model on a base has no stage {options.stage}.")
    batch = options.batch or (cpu_batch if accelerator.device.type == "cpu" else gpu_batch)
    rate = options.learning_rate or (_LORA_RATE if options.lora_rank else rate)
    budget = Budget(options.minutes, rate, options.save_every, options.steps)
    return Run(
        options.out,
        options.cache,
        budget,
        batch,
        accelerator,
        after_save,
        options.decoder_only,
        options.lora_rank,
    )


def train(options: TrainOptions) -> None:
    train_stage, cpu_batch, gpu_batch = _STAGES[options.stage]
    show = partial(write_samples, options.stage, options.out, options.cache / "held_out")
    run = start(options, cpu_batch, gpu_batch, show)
    on_base = run.config.base_model and options.stage in _BASE_STAGES
    (_BASE_STAGES[options.stage][0] if on_base else train_stage)(run)
