"""The video half of a window: a draft goes in, and what the DiT adds to it is kept as paint."""

from collections.abc import Callable
from dataclasses import replace

import torch

from egotwin_demo.body.motion import Motion
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.dit import video_condition
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.sampling.paths import Clocks
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.paint import Paint


def paint_window(
    models: Models,
    setting: Setting,
    filmed: Motion,
    sample: Sample,
    given: Conditions,
    path: list[Clocks],
    paint: Paint,
    frames: int,
    on_step: Callable[[], None],
) -> Sample:
    """Denoises both modalities along `path`, and adds the first `frames` frames to `paint`."""
    vae, config, cameras = models.video_vae, models.config.dit, setting.cameras(filmed)
    draft = render_draft(setting.scene, Paint(), filmed, cameras, config.video_pixels)
    with fast_precision(models.device):
        encoded = vae.encode_draft(torch.from_numpy(draft.copy())[None].to(models.device))
    condition = video_condition(config, encoded)
    sample = denoise_along(models.dit, sample, replace(given, draft=condition), path, on_step)
    with fast_precision(models.device):
        # Both pass through the decoder, so that its own errors cancel.
        painted, plain = vae.decode(torch.cat([sample.video, encoded[:, :-1]])).clamp(0, 255).cpu().numpy()
    for frame in range(frames):
        unknown = 1 - draft[frame, ..., 3] / 255
        paint.add(setting.scene, cameras[frame], (painted[frame] - plain[frame]) / 255, unknown)
    return sample
