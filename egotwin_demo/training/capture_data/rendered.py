"""Third-person videos of our body in generated places, and what the detector gets wrong in them."""

from functools import cache, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.contacts import landed
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.capture.blazepose import Crop, Landmarks, blazepose
from egotwin_demo.capture.keypoints import HIPS, LANDMARKS, keypoints_of
from egotwin_demo.capture.observation import on_picture, towards
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.capture_data.cameras import film_cameras
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.captions import label_of
from egotwin_demo.training.shards import Shard, stacked
from egotwin_demo.training.world_data.layouts import generate_place, load_props
from egotwin_demo.training.world_data.lights import any_lighting
from egotwin_demo.training.world_data.render_place import render_place

SIGHTINGS_PER_SHARD = 10
SIGHTING_FRAMES = 40
_PIXELS = 320


class Filmed(NamedTuple):
    video: UInt8[Array, "frames size size 3"]
    Ts_world_camera: Float[Array, "frames 4 4"]
    lens: Lens


@cache
def performances(mocap: Path, held_out: bool) -> list[Motion]:
    """On a flat floor: what is climbed in a clip is not there in ours."""
    clips = [clip for clip in load_clips(mocap) if clip.held_out == held_out]
    return [
        landed(clip.motion) for clip in clips if label_of(clip.description) not in ("skip", "swim", "climb")
    ]


def film_person(scenes: Path, held_out: bool, motion: Motion, size: int, rng: Random) -> Filmed:
    noise = np.random.default_rng(rng.getrandbits(64))
    cameras = film_cameras(motion.pelvis[None], noise, tame=True)[0]
    in_camera = (motion.positions - cameras[:, None, :3, 3]) @ cameras[:, :3, :3]
    tangent = float(np.clip(np.percentile(np.abs(on_picture(in_camera)).max((1, 2)), 85) * 1.25, 0.35, 0.9))
    sight_lines = np.linspace(motion.pelvis[::4], cameras[::4, :3, 3], 8).reshape(-1, 3)
    place = generate_place(load_props(scenes, held_out), sight_lines[:, ::2], rng)
    outfit = OUTFIT * noise.uniform(0.55, 1.1)
    outfit[1:4] = [place.colour() for _ in range(3)]
    person = partial(Wearer, motion=motion, outfit=outfit, lighting=any_lighting(noise), with_head=True)
    lens = Lens(tangent, tangent)
    frames, _ = render_place(place, cameras, [lens] * len(motion), size, person)
    return Filmed(np.array([cv2.GaussianBlur(frame, (0, 0), 0.6) for frame in frames]), cameras, lens)


def sighting_shard(scenes: Path, mocap: Path, held_out: bool, seed: int, number: int) -> Shard:
    """Errors are in metres in the view's frame, so that they can be replayed on any other motion."""
    rng = Random(f"sightings {held_out} {seed} {number}")
    motions = [motion for motion in performances(mocap, held_out) if len(motion) >= SIGHTING_FRAMES]
    rows = []
    for whole in rng.choices(motions, [len(motion) for motion in motions], k=SIGHTINGS_PER_SHARD):
        motion = whole[rng.randint(0, len(whole) - SIGHTING_FRAMES) :][:SIGHTING_FRAMES]
        rows.append(_detector_errors(motion, film_person(scenes, held_out, motion, _PIXELS, rng)))
    return {name: errors.astype(np.float32) for name, errors in stacked(rows).items()}, []


def _detector_errors(motion: Motion, filmed: Filmed) -> dict[str, Array]:
    Rs_world_camera, centres = filmed.Ts_world_camera[:, :3, :3], filmed.Ts_world_camera[:, None, :3, 3]
    true = (keypoints_of(motion.positions, motion.Rs_world_joint) - centres) @ Rs_world_camera
    pixels = filmed.lens.project((motion.positions - centres) @ Rs_world_camera) * _PIXELS
    found: list[Landmarks] = []
    for frame, joints in zip(filmed.video, pixels, strict=True):
        if not found or found[-1].presence < 0.5:
            up = rot.unit(joints[HEAD] - joints[0]) * 1.1 * np.linalg.norm(joints - joints[0], axis=1).max()
            crop = blazepose().read(frame, Crop(joints[0], up)).next_crop
        found.append(blazepose().read(frame, crop))
        crop = found[-1].next_crop
    Rs_camera_view = towards(true)
    true = true @ Rs_camera_view
    rays = filmed.lens.rays_at(np.array([one.pixels[LANDMARKS] for one in found]) / _PIXELS) @ Rs_camera_view
    guess = np.array([one.guess_m[LANDMARKS] for one in found])
    return {
        "picture_error_m": (on_picture(rays) - on_picture(true)) * -true[..., 2:],
        "guess_error_m": guess - (true - true[:, HIPS].mean(1, keepdims=True)),
        "visibility": np.array([one.visibility[LANDMARKS] * (one.presence > 0.5) for one in found]),
    }
