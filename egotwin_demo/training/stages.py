"""The paper's three stages, and the networks that the paper takes ready-made or does without."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn

from egotwin_demo.capture.network import CaptureNetwork
from egotwin_demo.model.causal_vae import CausalVae
from egotwin_demo.model.dit import Dit
from egotwin_demo.model.motion_vae import MotionVae
from egotwin_demo.model.text_encoder import TextEncoder
from egotwin_demo.model.video_vae import VideoVae
from egotwin_demo.model.vocabulary import Vocabulary
from egotwin_demo.scene.depth_net import OUTPUT_PER_PATCH, Backbone, DepthHead
from egotwin_demo.scene.parser_net import PARSED_PER_PATCH, SceneParser
from egotwin_demo.stage.network import StageNetwork, Variant
from egotwin_demo.training import datasets
from egotwin_demo.training.capture_data.examples import Examples
from egotwin_demo.training.capture_data.rendered import performances
from egotwin_demo.training.capture_loss import capture_losses
from egotwin_demo.training.constraint_loss import end_effector_miss
from egotwin_demo.training.depth_loss import depth_head_reading, depth_losses, parser_losses
from egotwin_demo.training.diffusion import draw_rows, joint_losses, text_to_motion_losses
from egotwin_demo.training.loop import Losses
from egotwin_demo.training.motion_data.captions import known_actions
from egotwin_demo.training.photo_examples import PHOTO_ARRAYS, Example, PhotoLosses
from egotwin_demo.training.run import Run
from egotwin_demo.training.stage_loss import character_losses, stage_losses


def _fit_vae(
    run: Run, name: str, vae: CausalVae, losses: Callable[[], Losses], latents: Callable[[], Tensor]
) -> None:
    """`latents` encodes a fixed sample, with channels second."""

    def rescale() -> None:
        if not run.decoder_only:
            vae.rescale_latents(latents().transpose(0, 1).flatten(1))

    vae.encoder.requires_grad_(not run.decoder_only)
    run.fit(name.replace("_", "-"), vae, name, losses, rescale)


def train_motion_vae(run: Run) -> None:
    features = datasets.read_features(run.cache / "windows", run.config, run.device)
    sample = features[:2000].float()
    vae = run.to_train(MotionVae(run.config.motion_vae), "motion_vae")
    if not run.path("motion_vae").exists():
        vae.fit_feature_scale(sample)
    more = None if run.config.root_centric else end_effector_miss
    _fit_vae(
        run,
        "motion_vae",
        vae,
        lambda: vae.losses(features[draw_rows(run.batch, features)].float(), more),
        lambda: vae.encode(sample).mT,
    )


def _write_vocabulary(run: Run) -> None:
    path, actions = run.path("vocabulary"), known_actions()
    if run.accelerator.is_main_process and not (path.exists() and Vocabulary.load(path).actions == actions):
        encoder = TextEncoder(run.config.text_encoder, run.config.dit.text_tokens, run.device)
        Vocabulary.of(actions, encoder).save(path)


def train_text_to_motion(run: Run) -> None:
    """As in the paper, a text branch that the video has been trained with is frozen."""
    vae = run.frozen(MotionVae(run.config.motion_vae), "motion_vae")
    data = datasets.motion_set(run.cache / "windows", run.config, vae, run.device)
    dit = run.to_train(Dit(run.config.dit), "dit")
    if dit.norm_out.linear.weight.any():  # zero until the video's first training step
        for name, parameter in dit.named_parameters():
            parameter.requires_grad_(name.startswith("motion") or ".motion." in name or "text_proj" in name)
    _write_vocabulary(run)
    run.fit(
        "text-to-motion",
        dit,
        "dit",
        lambda: text_to_motion_losses(dit, data, draw_rows(run.batch, data.latents)),
    )


def train_video_vae(run: Run) -> None:
    video = datasets.read_all(run.cache / "clips", run.device, ("video",))[0]["video"]
    vae = run.to_train(VideoVae(run.config.video_vae), "video_vae")
    # Every crop of 17 frames and 64x64 pixels, as a view.
    crops = video.unfold(1, 17, 4).unfold(2, 64, 8).unfold(3, 64, 8).movedim(4, -1)

    def losses() -> Losses:
        corner = [torch.randint(size, (run.batch,), device=run.device) for size in crops.shape[:4]]
        return vae.losses(crops[tuple(corner)])

    _fit_vae(run, "video_vae", vae, losses, lambda: vae.encode(video[:32]))


def train_joint(run: Run) -> None:
    """Text-to-motion batches go on beside the clips, so that motion loses nothing."""
    motion_vae = run.frozen(MotionVae(run.config.motion_vae), "motion_vae")
    video_vae = run.frozen(VideoVae(run.config.video_vae), "video_vae")
    data = datasets.motion_set(run.cache / "windows", run.config, motion_vae, run.device)
    clips = datasets.clip_set(run.cache / "clips", run.config, video_vae, run.device)
    dit = run.to_train(Dit(run.config.dit), "dit")

    def losses() -> Losses:
        # Clips are far fewer than windows; at full weight the motion branch would learn them by heart.
        joint = joint_losses(dit, data, clips, draw_rows(run.batch, clips.windows), motion_weight=0.15)
        return joint | text_to_motion_losses(dit, data, draw_rows(10 * run.batch, data.latents))

    run.fit("joint", dit, "dit", losses)


def _fit_to_photos(
    run: Run, name: str, head: nn.Module, losses: Callable[[Example], Losses], maps_per_patch: int
) -> None:
    data = datasets.read_all(run.cache / "photos", run.device, PHOTO_ARRAYS)[0]
    backbone = Backbone().to(run.device).eval()
    run.fit(name, head, name, PhotoLosses(backbone, losses, data, run.batch, maps_per_patch))


def train_depth(run: Run) -> None:
    head = run.to_train(DepthHead(), "depth")
    _fit_to_photos(run, "depth", head, partial(depth_losses, head), OUTPUT_PER_PATCH)


def train_parser(run: Run) -> None:
    head, parser = run.frozen(DepthHead(), "depth"), run.to_train(SceneParser(), "parser")

    def losses(example: Example) -> Losses:
        return parser_losses(parser, example, *depth_head_reading(head, example))

    _fit_to_photos(run, "parser", parser, losses, PARSED_PER_PATCH)


def train_capture(run: Run, rope: bool = True) -> None:
    """The batch counts clips of 64 frames."""
    errors = {
        name: values.numpy()
        for name, values in datasets.read_all(run.cache / "sightings", torch.device("cpu"))[0].items()
    }
    motions, network = (
        performances(run.cache / "mocap.npz", False),
        run.to_train(CaptureNetwork(rope), "capture"),
    )
    # Seeded on first use, by when `fit` has given each process and each resumption its own seed.
    examples = cache(lambda: Examples(motions, errors, torch.initial_seed()))
    run.fit(
        "capture",
        network,
        "capture",
        lambda: capture_losses(network, examples().batch(64 * run.batch), run.device),
        short_sequences=True,
    )


def _stage_network(run: Run, variant: Variant) -> tuple[StageNetwork, MotionVae]:
    network = StageNetwork(run.config.dit.motion_channels, run.config.dit.text_width, variant)
    return run.to_train(network, "stage"), run.frozen(MotionVae(run.config.motion_vae), "motion_vae")


def train_stage_characters(run: Run) -> None:
    network, vae = _stage_network(run, "full")
    data = datasets.motion_set(run.cache / "windows", run.config, vae, run.device)
    run.fit(
        "stage-characters",
        network,
        "stage",
        lambda: character_losses(network, data, run.batch),
        short_sequences=True,
    )


def train_stage(run: Run, variant: Variant = "full") -> None:
    network, vae = _stage_network(run, variant)
    data = datasets.pair_set(run.cache / "pairs", run.config, vae, run.device)
    run.fit("stage", network, "stage", lambda: stage_losses(network, data, run.batch), short_sequences=True)
