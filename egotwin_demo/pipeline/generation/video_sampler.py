"""Video that a DiT draws itself, window by window. Each window opens on the last frames of the one before."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import CARRIED_POSES, Motion
from egotwin_demo.model.config import POSES_PER_FRAME, WINDOW_FRAMES
from egotwin_demo.model.video_vae import known_share, video_condition
from egotwin_demo.pipeline.english import in_english
from egotwin_demo.pipeline.generation.window import Window, shortcuts_of, window_rows
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.models import Models, embedded
from egotwin_demo.pipeline.request import Request
from egotwin_demo.sampling.asynchronous import TimestepPair, motion_given
from egotwin_demo.sampling.dual_clock import from_the_draft, hold_of
from egotwin_demo.sampling.guidance import TextEmbeddings
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.scene.pictures import resized

Frame = UInt8[Array, "size size 3"]
CARRIED_FRAMES = CARRIED_POSES // POSES_PER_FRAME + 1
_FIRST_CHUNK_FRAMES = 9  # which CogVideoX's VAE encodes together
_POINT_OF_VIEW = "A first-person video from a head-mounted camera, realistic and sharp. The wearer's action: "


class VideoWindowSampler:
    """`frames` start as those that are given, and each window adds its own, at the model's width."""

    def __init__(self, models: Models, frames: Iterable[Frame]) -> None:
        config = models.config.dit
        self.models = models
        self._margin = ((config.video_width_pixels or config.video_pixels) - config.video_pixels) // 2
        self.frames = [self._widened(resized(frame, config.video_pixels)) for frame in frames]

    def _widened(self, pictures: UInt8[Array, "*batch size size channels"]) -> Array:
        """Mirrors a square out to the model's width. In a draft's alpha, the margins are unknown."""
        margins = [*[(0, 0)] * (pictures.ndim - 2), (self._margin, self._margin), (0, 0)]
        colours, alpha = np.pad(pictures[..., :3], margins, "symmetric"), np.pad(pictures[..., 3:], margins)
        return np.concatenate([colours, alpha], axis=-1)

    @property
    def carried(self) -> int:
        return CARRIED_FRAMES if len(self.frames) >= CARRIED_FRAMES else 1

    @torch.no_grad()
    def shoot(
        self,
        noise: Sample,
        given: Conditions,
        path: list[TimestepPair],
        frames: int,
        on_step: Callable[[], None],
        draft: UInt8[Array, "41 height width 4"] | None = None,
    ) -> Sample:
        """One window of `frames`, counting those carried. It follows the `draft`, if there is one."""
        models, config, carried = self.models, self.models.config.dit, self.carried
        opening = torch.from_numpy(np.array(self.frames[-carried:]))[None].to(models.device)
        given = replace(given, draft=video_condition(config, models.video_vae, opening))
        if draft is not None:
            pixels = torch.from_numpy(draft)[None].to(models.device)
            reference = models.video_vae.encode(torch.cat([opening, pixels[:, carried:, ..., :3]], dim=1))
            hold = hold_of(reference, noise.video, known_share(pixels[..., 3]), carried)
            start = hold.noised(torch.tensor([path[0].video], device=models.device))
            given, noise = replace(given, hold=hold), replace(noise, video=start)
        elif carried > 1:
            first = models.video_vae.encode(opening[:, np.arange(_FIRST_CHUNK_FRAMES).clip(max=carried - 1)])
            reference = F.pad(first, (0, 0, 0, 0, 0, config.latent_grid[0] - first.shape[2]))
            given = replace(given, hold=hold_of(reference, noise.video, None, carried))
        sample = denoise_along(models.dit, noise, given, path, on_step)
        drawn = models.video_vae.decode(sample.video)[0, carried:frames]
        self.frames += list(drawn.round().clamp(0, 255).byte().cpu().numpy())
        return sample

    def _windows(self, frames: int, shoot: Callable[[int, int], None]) -> Iterator[Frame]:
        """The new frames' central squares. `shoot` gets a window's first frame and its length."""
        done = len(self.frames)
        while done < frames:
            self.frames = self.frames[-self.carried :]  # so that memory does not grow with length
            carried = len(self.frames)
            shoot(done - carried, min(frames - done + carried, WINDOW_FRAMES))
            yield from (frame[:, self._margin :][:, : len(frame)] for frame in self.frames[carried:])
            done += len(self.frames) - carried

    def along(
        self, motion: Motion, request: Request, seed: int, progress: Callable[[float], None]
    ) -> Iterator[Frame]:
        """The paper's TM2V: the motion's latents stay clean."""
        generator, contacts = torch.Generator().manual_seed(seed), detect_contacts(motion)
        path, frames = (
            motion_given(request.steps_of(self.models.config), False),
            len(motion[::POSES_PER_FRAME]),
        )

        def shoot(first: int, length: int) -> None:
            poses = window_rows(first * POSES_PER_FRAME, len(motion))
            noise, given = Window(self.models, motion[poses], contacts[poses]).as_given(request, generator)
            self.shoot(noise, given, path, length, _counted(progress, first, length, frames, len(path)))

        return self._windows(frames, shoot)

    def repainting(
        self,
        drafts: Callable[[slice], Iterator[UInt8[Array, "size size 4"]]],
        frames: int,
        request: Request,
        seed: int,
        progress: Callable[[float], None],
    ) -> Iterator[Frame]:
        """With the dual clock, by a model that knows no motion."""
        models, generator = self.models, torch.Generator().manual_seed(seed)
        path = from_the_draft(request.steps_of(models.config))
        action = in_english(request.prompt, load_models("compact"))

        def shoot(first: int, length: int) -> None:
            draft = self._widened(np.array(list(drafts(slice(first, first + length)))))
            words = TextEmbeddings(embedded(models, _POINT_OF_VIEW + action), models.text_encoder.no_text)
            self.shoot(
                Sample.noise(models.config.dit, generator, models.device),
                Conditions(words, None, models.config.scales, shortcuts=shortcuts_of(request)),
                path,
                length,
                _counted(progress, first, length, frames, len(path)),
                draft[window_rows(0, length, WINDOW_FRAMES)],
            )

        return self._windows(frames, shoot)


def _counted(
    progress: Callable[[float], None], first: int, length: int, frames: int, steps: int
) -> Callable[[], None]:
    shares = iter(np.linspace(first, first + length, steps) / frames)
    return lambda: progress(next(shares))
