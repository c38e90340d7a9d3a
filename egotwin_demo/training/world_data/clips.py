"""One shard of synchronised clips: a window performed in a place, with its draft and true depth."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.head_centric import PARTS, from_features
from egotwin_demo.body.mesh import OUTFIT
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.skeleton import WRISTS
from egotwin_demo.model.config import POSES_PER_FRAME, DitConfig
from egotwin_demo.reconstruction.from_photo import scene_from_photo
from egotwin_demo.render.draft import render_draft
from egotwin_demo.render.wearer import Wearer
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.camera import Lens, facing_forward, head_mount
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.lighting import lighting_of
from egotwin_demo.scene.scene import Scene
from egotwin_demo.training.motion_data.shard import WINDOWS_PER_SHARD
from egotwin_demo.training.shards import Shard, read_shard, shard_path, stacked
from egotwin_demo.training.world_data.layouts import generate_place, load_props
from egotwin_demo.training.world_data.props import Props
from egotwin_demo.training.world_data.render_place import render_place

CLIPS_PER_SHARD = 25
TRIAL_PIXELS = 224
_PHOTO_PIXELS = 256
_WRISTS = [joint - 1 for joint in WRISTS]  # the features leave out the head


class Performance(NamedTuple):
    """Cameras are in the motion's world, one for each frame of `video`."""

    photo: UInt8[Array, "height width 3"]
    geometry: Geometry
    video: UInt8[Array, "frames size size 3"]
    depth_m: Float[Array, "frames size size"]
    Ts_world_camera: Float[Array, "frames 4 4"]


def perform(props: Props, motion: Motion, size: int, rng: Random) -> Performance:
    """`motion` has one pose for each frame."""
    pitch = np.radians(rng.choice((rng.gauss(0, 3), rng.gauss(12, 10))))
    mount = head_mount(facing_forward(np.array([0, np.cos(pitch), np.sin(pitch)])))
    Ts_world_camera = motion.Ts_world_head @ mount
    T_place_world = rot.rigid(rot.about("y", rng.gauss(0, rng.choice((0.05, 0.3, 0.8)))), np.zeros(3))
    placed, Ts_place_camera = motion.transformed(T_place_world), T_place_world @ Ts_world_camera
    # The photo needs something to look at, a few steps away.
    ahead = np.outer(np.linspace(0, rng.uniform(0.3, 2), 5), T_place_world[::2, 2])
    place = generate_place(props, np.concatenate([placed.pelvis[:, ::2], ahead]), rng)

    wide = Lens.from_fov(rng.uniform(55, 100))
    cut_rows, cut_columns = rng.choices(((1 / 8, 0), (1 / 6, 0), (7 / 32, 0), (0, 1 / 8)), (3, 3, 2, 2))[0]
    top, side = round(cut_rows * _PHOTO_PIXELS), round(cut_columns * _PHOTO_PIXELS)
    framed = np.s_[top : _PHOTO_PIXELS - top, side : _PHOTO_PIXELS - side]
    lens = Lens(wide.tan_x * (1 - 2 * side / _PHOTO_PIXELS), wide.tan_y * (1 - 2 * top / _PHOTO_PIXELS))
    lighting = rng.getstate()  # both renders draw the same lights
    [photo], [depth] = render_place(place, Ts_place_camera[:1], [wide], _PHOTO_PIXELS)
    photo, depth = np.ascontiguousarray(photo[framed]), depth[framed]
    rng.setstate(lighting)
    wearer = partial(
        Wearer, motion=placed, outfit=OUTFIT, lighting=lighting_of(photo, lens, Ts_place_camera[0, :3, :3])
    )
    frames, depths = render_place(
        place, Ts_place_camera, [lens.central_square] * len(motion), 2 * size, wearer
    )

    up, height = Ts_world_camera[0, 1, :3], Ts_world_camera[0, 1, 3]
    on_floor = lens.rays(*depth.shape[::-1]) @ up * depth < 0.04 - height
    video = np.array([cv2.resize(frame, (size, size), interpolation=cv2.INTER_AREA) for frame in frames])
    geometry = Geometry(depth / height, on_floor.astype(np.float32), up, lens)
    return Performance(photo, geometry, video, depths[:, ::2, ::2], Ts_world_camera)


def _imperfect_scene(performance: Performance, noise: np.random.Generator) -> Scene:
    """As if the depth network had estimated it."""
    true = performance.geometry
    warp = cv2.resize(noise.normal(0, 0.05, (4, 5)), true.depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    depth = np.exp(cv2.GaussianBlur(np.log(true.depth), (0, 0), 1.5) + warp + noise.normal(0, 0.05))
    geometry = Geometry(depth, cv2.GaussianBlur(true.floor, (0, 0), 1.5), true.up_in_camera, true.lens)
    return scene_from_photo(
        performance.photo, geometry, [], performance.Ts_world_camera[0], performance.Ts_world_camera[:, :3, 3]
    )


def _drifted(Ts_world_camera: Float[Array, "frames 4 4"], noise: np.random.Generator) -> Array:
    """A draft from the true head would hand the motion branch its answer."""
    wander = ndimage.gaussian_filter1d(noise.normal(size=(len(Ts_world_camera), 6)), 4, axis=0)
    wander = (wander - wander[0]) * noise.uniform(0, 1)
    return Ts_world_camera @ rot.rigid(rot.from_rotvec(0.05 * wander[:, :3]), 0.08 * wander[:, 3:])


def _worth_filming(features: Float[Array, "windows 81 286"], rng: Random) -> int:
    """Any window, or the one of a few that looks about most or holds its hands highest."""
    options = rng.sample(range(len(features)), rng.choice((1, 3, 3)))
    hands = features[options][..., PARTS["joint_positions"]].reshape(len(options), -1, 22, 3)[:, :, _WRISTS]
    looking = features[options][..., PARTS["head_rotation"]].astype(float).std(1).sum(1)
    return options[rng.choice((looking, hands[..., 1:].sum(-1).max(2).mean(1))).argmax()]


def _performances(
    scenes: Path, windows: Path, held_out: bool, rng: Random, number: int, size: int
) -> Iterator[tuple[Motion, Performance, dict[str, Array], list[str]]]:
    """Each with the arrays that all shards of clips hold, and its captions."""
    shard = number % len(list(windows.glob("*.safetensors")))
    source, captions = read_shard(shard_path(windows, shard))
    for _ in range(CLIPS_PER_SHARD):
        row = _worth_filming(source["features"], rng)
        motion = from_features(source["features"][row].astype(float))[0][::POSES_PER_FRAME]
        performance = perform(load_props(scenes, held_out), motion, size, rng)
        arrays = {
            "video": performance.video,
            "window": np.array(shard * WINDOWS_PER_SHARD + row),
            "Ts_world_camera": performance.Ts_world_camera,
            "lens_tangent": np.array(performance.geometry.lens.central_square.tan_x),
        }
        yield motion, performance, arrays, captions[row]


def clip_shard(scenes: Path, windows: Path, held_out: bool, seed: int, number: int) -> Shard:
    rng, size = Random(f"clips {held_out} {seed} {number}"), DitConfig().video_pixels
    noise = np.random.default_rng(rng.getrandbits(64))
    clips, spoken = [], []
    for motion, performance, arrays, captions in _performances(scenes, windows, held_out, rng, number, size):
        cameras = _drifted(performance.Ts_world_camera, noise)
        animation = Animation.of(motion, performance.geometry.lens.central_square.tan_x)
        draft = render_draft(_imperfect_scene(performance, noise), animation, cameras, size)
        clips.append(
            arrays | {"draft": draft, "depth_m": performance.depth_m[:, ::2, ::2].astype(np.float16)}
        )
        spoken.append(captions)
    return stacked(clips), spoken


def trial_shard(scenes: Path, windows: Path, seed: int, number: int) -> Shard:
    """Held-out clips for `egotwin eval`, large enough to track a camera in."""
    made = list(_performances(scenes, windows, True, Random(f"trials {seed} {number}"), number, TRIAL_PIXELS))
    return stacked([arrays for _, _, arrays, _ in made]), [captions for *_, captions in made]
