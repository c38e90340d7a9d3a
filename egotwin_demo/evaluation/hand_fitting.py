"""`egotwin train hands`: the wearer's arms from many heads, over frames that show no body."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float, UInt8
from torch import Tensor

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import from_features
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import WRISTS
from egotwin_demo.evaluation.hands import (
    HAND_CELLS,
    HAND_PIXELS,
    LEAST_SHOWING,
    HandFinder,
    hand_points,
    hands_in_view,
)
from egotwin_demo.model.config import POSES_PER_FRAME
from egotwin_demo.render.canvas import canvas
from egotwin_demo.render.gl import on_gl_thread
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import LEVEL_MOUNT, Lens
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.pictures import resized
from egotwin_demo.training.commands import start
from egotwin_demo.training.datasets import read_all
from egotwin_demo.training.diffusion import draw_rows
from egotwin_demo.training.loop import Losses
from egotwin_demo.training.options import TrainOptions
from egotwin_demo.training.world_data.lights import any_lighting

_WINDOWS_AT_ONCE = 24
_ARMS_PER_FRAME = 5


@on_gl_thread
def _alone(
    motion: Motion, clips: Float[Array, "poses 4 4"], lighting: Lighting
) -> UInt8[Array, "poses 96 96 4"]:
    with canvas() as on:
        wearer = Wearer(on, motion, OUTFIT, lighting)
        drawn = on.views(lambda pose, clip: wearer.draw(pose, clip, shadow=False), clips, 2 * HAND_PIXELS)[0]
    return np.array([cv2.resize(frame, (HAND_PIXELS,) * 2, interpolation=cv2.INTER_AREA) for frame in drawn])


def _arms(
    features: Float[Array, "windows 81 286"], count: int, rng: np.random.Generator
) -> tuple[UInt8[Array, "count 96 96 4"], Float[Array, "count 2 points 2"]]:
    """Colours are premultiplied by alpha. Hands near the edge are kept most, since they are the hard ones."""
    pictures: list[Array] = []
    labels: list[Array] = []
    while len(pictures) < count:
        poses = features[rng.integers(len(features), size=_WINDOWS_AT_ONCE), rng.integers(8) :: 8]
        motion = from_features(poses.reshape(-1, poses.shape[-1]).astype(float))[0]
        looks = rot.about("y", rng.normal(0, 0.15, len(motion))) @ rot.about(
            "x", -np.abs(rng.normal(0, 0.4, len(motion)))
        )
        cameras = motion.Ts_world_head @ LEVEL_MOUNT @ rot.rigid(looks, np.zeros(3))
        lens = Lens.from_fov(rng.uniform(38, 88))
        wrists = lens.project((motion.positions[:, WRISTS] - cameras[:, None, :3, 3]) @ cameras[:, :3, :3])
        kept = np.flatnonzero((np.abs(wrists - 0.5).max(-1).min(1) < 0.85) | (rng.random(len(motion)) < 0.02))
        if len(kept):
            clips = lens.clip_matrix() @ np.linalg.inv(cameras[kept])
            pictures += list(_alone(motion[kept], clips, any_lighting(rng)))
            labels += list(hand_points(motion[kept], cameras[kept], lens))
    return np.array(pictures[:count]), np.array(labels[:count], np.float32)


def _backgrounds(features: Array, clips: dict[str, Tensor]) -> UInt8[Array, "frames 96 96 3"]:
    in_view = [
        hands_in_view(
            from_features(features[window].astype(float))[0][::POSES_PER_FRAME],
            cameras,
            Lens(tangent, tangent),
        )
        for window, cameras, tangent in zip(
            clips["window"], clips["Ts_world_camera"].numpy(), clips["lens_tangent"].tolist(), strict=True
        )
    ]
    return resized(clips["video"].numpy()[~np.array(in_view).any(2)], HAND_PIXELS)


def train_hands(options: TrainOptions) -> None:
    run, cpu = start(options, 48, 256, lambda: None), torch.device("cpu")
    features = read_all(run.cache / "windows", cpu, ("features",))[0]["features"].numpy()
    frames = _backgrounds(
        features,
        read_all(run.cache / "clips", cpu, ("video", "window", "Ts_world_camera", "lens_tangent"))[0],
    )
    drawn = _arms(features, _ARMS_PER_FRAME * len(frames), np.random.default_rng(options.seed))
    backgrounds, arms, points = (torch.from_numpy(part).to(run.device) for part in (frames, *drawn))
    finder, cells = run.to_train(HandFinder(), "hands"), torch.arange(HAND_CELLS, device=run.device) + 0.5

    skin = torch.tensor(OUTFIT[0], device=run.device).float()

    def random(channels: int = 1) -> Tensor:
        return torch.rand(run.batch, 1, 1, channels, device=run.device)

    def losses() -> Losses:
        rows, shown = draw_rows(run.batch, arms), random() < 0.8
        behind = backgrounds[draw_rows(run.batch, backgrounds)].float()
        behind = torch.where(random() < 0.5, behind.flip(1), behind)
        behind = torch.where(random() < 0.5, behind.transpose(1, 2), behind)
        # Often tinted towards skin, so that colour alone will not do.
        tint = torch.where(
            random() < 0.35, skin * (0.9 + 0.8 * random()), 0.7 + 0.3 * random()
        ) + 0.25 * random(3)
        behind = behind * tint
        arm, uv = arms[rows] * shown, points[rows]
        pictures = arm[..., :3] * (0.7 + 0.55 * random()) * (0.94 + 0.12 * random(3)) + behind * (
            1 - arm[..., 3:] / 255
        )
        inside = ((uv - 0.5).abs().amax(-1) < 0.5) & shown[..., 0]
        u, v = ((cells - HAND_CELLS * uv[..., axis, None]) ** 2 for axis in range(2))
        heat = torch.exp(-((v[..., None] + u[..., None, :] + 99 * ~inside[..., None, None]).amin(2) ** 2) / 2)
        logits = finder(pictures.clamp_max(255))
        return {
            "where": 10 * F.binary_cross_entropy_with_logits(logits, heat),
            "whether": F.binary_cross_entropy_with_logits(
                logits.amax((2, 3)), (inside.float().mean(-1) > LEAST_SHOWING).float()
            ),
        }

    run.fit("hands", finder, "hands", losses)
