"""The video half of a window: a draft goes in, and what the DiT adds to it is kept as paint."""

import torch

from egotwin_demo.body.motion import Motion
from egotwin_demo.model.device import fast_precision
from egotwin_demo.model.dit import video_condition
from egotwin_demo.model.video_vae import VideoLatents
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.setting import Setting
from egotwin_demo.render.draft import render_draft
from egotwin_demo.scene.paint import Paint


class Painter:
    """`filmed` has one pose for each frame of the window."""

    def __init__(self, models: Models, setting: Setting, filmed: Motion) -> None:
        self.models, self.scene, self.cameras = models, setting.scene, setting.cameras(filmed)
        self.pixels = render_draft(self.scene, Paint(), filmed, self.cameras, models.config.dit.video_pixels)
        with fast_precision(models.device):
            self.encoded = models.video_vae.encode_draft(
                torch.from_numpy(self.pixels.copy())[None].to(models.device)
            )
        self.draft = video_condition(models.config.dit, self.encoded)

    def add_to(self, paint: Paint, video: VideoLatents, frames: int) -> None:
        with fast_precision(self.models.device):
            # Both pass through the decoder, so that its own errors cancel.
            both = self.models.video_vae.decode(torch.cat([video, self.encoded[:, :-1]]))
        painted, plain = both.clamp(0, 255).cpu().numpy()
        for frame in range(frames):
            unknown = 1 - self.pixels[frame, ..., 3] / 255
            paint.add(self.scene, self.cameras[frame], (painted[frame] - plain[frame]) / 255, unknown)
