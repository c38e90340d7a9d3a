"""Panoramas, other depth models, frame rates and sizes, and lifting a take to 3D."""

import json

import imageio.v3 as iio
import numpy as np
import pytest
import trimesh
from conftest import ROOM_PHOTO, STREET_PHOTO, hit_at
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from egotwin_demo import Lifting, Refusal, Request, generate, lift
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline import scenes
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.render.draft import render_draft
from egotwin_demo.resources import ASSETS
from egotwin_demo.scene.camera import PanoramaLens
from egotwin_demo.scene.objects import STRUCTURE
from egotwin_demo.scene.panorama import view_of
from egotwin_demo.scene.raycast import cast_ray

PANORAMA = ASSETS / "examples/panorama.jpg"
QUICK = {"prompt": "turn left", "seed": 0, "seconds": 1, "steps": 4}


def frames_of(video):
    return iio.imread(video, plugin="FFMPEG")


def test_a_panoramas_rays_and_places_are_inverse(rng):
    uv, lens = rng.uniform(0.01, 0.99, (50, 2)), PanoramaLens(1, 1)
    assert_allclose(lens.project(3 * lens.rays_at(uv)), uv, atol=1e-9)


def test_a_panorama_is_told_from_a_photo_of_the_same_shape():
    whole, street = read_photo(PANORAMA), read_photo(STREET_PHOTO).pixels
    assert whole.is_panorama and not Photo(street[:375, :750], None).is_panorama
    assert not Photo(whole.pixels[384:1152, :1536], None).is_panorama


def test_a_panorama_gives_the_whole_room_also_when_reopened(tmp_path):
    state = reopened(generate(Request(image=PANORAMA, out=tmp_path, size=240, **QUICK)))
    scene, turns = state.scene, rot.about("y", np.radians([0, 90, 180, 270]))
    # The rendered room is 5.1 by 7.1 m and 2.75 m high.
    shell, eye = (
        [item for item in scene.objects if item.name in (*STRUCTURE, "door")],
        scene.T_world_camera[:3, 3],
    )
    low, high = np.percentile(
        [
            hit.point
            for ray in PanoramaLens(1, 1).rays(24, 12).reshape(-1, 3)
            if (hit := cast_ray(shell, eye, ray))
        ],
        [0, 100],
        axis=0,
    )
    assert_allclose(high - low, [5.1, 2.75, 7.1], rtol=0.2)
    cameras = scene.T_world_camera @ rot.rigid(turns, np.zeros(3))
    seen = render_draft(scene, state.animation[np.zeros(4, int)], cameras, 240)
    true = np.array([view_of(scene.photo, R, scene.lens.central_square, 240, 240) for R in turns])
    assert np.abs(seen[..., :3] - true.astype(float)).mean((1, 2, 3)).max() < 4
    assert np.abs(frames_of(tmp_path / "ego.mp4")[0] - true[0].astype(float)).mean() < 5


def test_a_depth_model_from_a_folder_shapes_the_scene_and_any_other_is_refused(take, depth_model, tmp_path):
    options = {"image": ROOM_PHOTO, "motion_only": True, **QUICK}
    other = generate(Request(depth_model=depth_model, out=tmp_path / "take", **options))
    spots = np.random.default_rng(0).uniform(0.1, 0.9, (20, 2))
    ours, theirs = (
        np.array([hit_at(reopened(own).scene, *uv).distance_m for uv in spots]) for own in (take, other)
    )
    assert np.isfinite(theirs).all() and np.abs(theirs / ours - 1).mean() > 0.02
    assert other.record["request"]["depth_model"] == "depth"
    with pytest.raises(Refusal, match="not a depth model"):
        generate(Request(depth_model="facebook/dinov2-small", out=tmp_path / "none", **options))


@pytest.mark.parametrize(("fps", "size"), [(16, 600), (24, 242)])
def test_a_smoother_or_larger_video_has_a_camera_for_each_frame_and_reuses_the_scene(
    take, tmp_path, fps, size, monkeypatch
):
    monkeypatch.setattr(scenes, "estimate_scene", None)
    monkeypatch.setattr(scenes, "reconstruct", None)
    made = generate(Request(image=ROOM_PHOTO, out=tmp_path / "take", fps=fps, size=size, **QUICK))
    assert frames_of(made.folder / "side_by_side.mp4").shape == (fps + 1, size, 2 * size, 3)
    assert iio.immeta(made.folder / "ego.mp4", plugin="FFMPEG")["fps"] == fps
    cameras = read_transforms(made.folder / "transforms.json")[0]
    on_head = np.linalg.inv(made.motion.Ts_world_head[::2]) @ cameras[:: fps // 8]
    assert len(cameras) == fps + 1 and np.ptp(on_head, axis=0).max() < 1e-4


def test_the_lifted_points_seen_from_a_frames_camera_make_that_frame(lifted):
    listed = json.loads((lifted / "transforms.json").read_bytes())
    cloud, (cameras, lens) = (
        trimesh.load(lifted / listed["ply_file_path"]),
        read_transforms(lifted / "transforms.json"),
    )
    assert all((lifted / frame["file_path"]).is_file() for frame in listed["frames"])
    for index in (0, 16):
        in_camera = (cloud.vertices - cameras[index, :3, 3]) @ cameras[index, :3, :3]
        uv = lens.project(in_camera)
        seen = np.flatnonzero(np.abs(uv - 0.5).max(1) < 0.49)
        # Solids have backs, so only the points nearest to the camera in each cell count.
        cells, depths, nearest = (
            (uv[seen] * 60).astype(int) @ [1, 60],
            -in_camera[seen, 2],
            np.full(60**2, np.inf),
        )
        np.minimum.at(nearest, cells, depths)
        seen = seen[depths < 1.05 * nearest[cells]]
        column, row = (uv[seen] * listed["w"]).astype(int).T
        frame = iio.imread(lifted / listed["frames"][index]["file_path"]).astype(int)
        assert len(seen) > 5_000 and np.median(np.abs(frame[row, column] - cloud.colors[seen, :3])) < 5


def test_the_splats_are_flat_discs_on_the_points_in_the_usual_layout(lifted):
    cloud, splats = (
        trimesh.load(lifted / "points.ply"),
        trimesh.load(lifted / "splats.ply").metadata["_ply_raw"]["vertex"]["data"],
    )

    def columns(prefix, count):
        return np.column_stack([splats[f"{prefix}_{n}"] for n in range(count)])

    assert_allclose(255 * (0.5 + 0.28209479 * columns("f_dc", 3)), cloud.colors[:, :3], atol=0.01)
    floor = np.abs(splats["y"]) < 0.001
    thin_axes = Rotation.from_quat(columns("rot", 4)[floor], scalar_first=True).as_matrix()[:, :, 2]
    assert floor.sum() > 10_000 and np.median(np.abs(thin_axes[:, 1])) > 0.99
    assert np.exp(columns("scale", 3)).max() < 0.3 and (splats["opacity"] > 2).all()


def test_a_take_with_only_a_motion_cannot_be_lifted(tmp_path):
    generate(Request(out=tmp_path / "take", motion_only=True, **QUICK))
    with pytest.raises(Refusal, match="nothing to lift"):
        lift(Lifting(take=tmp_path / "take", out=tmp_path / "scene"))
    assert not (tmp_path / "scene").exists()
