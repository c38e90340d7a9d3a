"""Photos, a video or a wide panorama from one spot become a partial panorama, and then a whole room."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from egotwin_demo import Refusal, SceneRequest, prepare_scene
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.pipeline.sweep_inputs import Sweep, read_pictures
from egotwin_demo.pipeline.sweeps import estimate_sweep, scene_from_sweep
from egotwin_demo.reconstruction.point_map import look_up
from egotwin_demo.reconstruction.stitching.compositing import composited
from egotwin_demo.reconstruction.stitching.registration import registered
from egotwin_demo.reconstruction.stitching.views import View, levelled
from egotwin_demo.render.panorama import render_panorama
from egotwin_demo.render.scene import render_views
from egotwin_demo.rooms.generated import generated_room
from egotwin_demo.scene.camera import Lens, PanoramaLens, pixel_centres, sampled
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.panorama import view_of

LENS, SIDE = Lens.from_fov(70), 320
T_WORLD_PANORAMA = rot.rigid(rot.about("y", np.pi), np.array([0, 1.6, 0]))


def turns(*yaws):
    """R_panorama_view of a camera that looks a little down, and is not held quite straight."""
    return rot.about("y", np.radians(yaws)) @ rot.about("x", -0.25) @ rot.about("z", 0.03)


def degrees_between(R, other):
    return np.degrees(np.linalg.norm(rot.to_rotvec(R.mT @ other), axis=-1))


def saved(pictures, folder):
    paths = [folder / f"{index}.png" for index in range(len(pictures))]
    for picture, path in zip(pictures, paths, strict=True):
        Image.fromarray(picture).save(path)
    return paths


def difference(panorama, truth):
    pixels = cv2.resize(panorama.pixels, truth.shape[1::-1], interpolation=cv2.INTER_AREA)
    seen = cv2.resize(panorama.seen.astype(np.uint8), truth.shape[1::-1]) > 0
    return np.abs(pixels.astype(int) - truth)[seen].mean()


@pytest.fixture(scope="module")
def room():
    return generated_room("living-room", 1)


@pytest.fixture(scope="module")
def all_round(room):
    return render_panorama(room, T_WORLD_PANORAMA, 1536)


def photos_in(room, Rs, arm_m=0.0):
    return list(render_views(room, T_WORLD_PANORAMA @ rot.rigid(Rs, -arm_m * Rs[..., 2]), LENS, SIDE))


def test_a_rendered_panorama_shows_what_a_camera_there_sees(room, all_round):
    [R] = turns(130)
    assert (
        np.abs(view_of(all_round, R, LENS, SIDE, SIDE).astype(int) - photos_in(room, R[None])[0]).mean() < 3
    )


@pytest.mark.parametrize(("arm_m", "most_degrees"), [(0, 0.5), (0.15, 4)])
def test_turns_and_the_lens_are_found_in_any_order(room, arm_m, most_degrees):
    Rs = turns(0, 35, -35)
    views, _ = registered(photos_in(room, Rs, arm_m), [None] * 3)
    found = np.array([views[index].R_panorama_view for index in range(3)])
    assert degrees_between(found[0].T @ found, Rs[0].T @ Rs).max() < most_degrees
    assert views[0].lens.fov_degrees == pytest.approx(70, abs=2 * most_degrees)


def test_exposures_are_evened_out_across_the_panoramas_back(room, all_round):
    Rs = turns(150, 195)
    bright, dark = photos_in(room, Rs)
    panorama = composited([View(bright, LENS, Rs[0]), View((0.8 * dark).astype(np.uint8), LENS, Rs[1])])
    directions = -turns(130, 180, 215, 90, 0)[..., 2]
    assert look_up(panorama.seen, PanoramaLens(1, 1).project(directions)).tolist() == [1, 1, 1, 0, 0]
    left, right = (
        view_of(panorama.pixels, R, Lens.from_fov(10), 9, 9).mean()
        / view_of(all_round, R, Lens.from_fov(10), 9, 9).mean()
        for R in turns(130, 215)
    )
    assert left == pytest.approx(right, abs=0.06)


def test_levelling_ignores_one_wrong_up_and_faces_the_middle():
    Rs, tilt = turns(170, 200, 230, 260), rot.from_rotvec(np.array([0.3, 1.0, -0.2]))
    ups = [*Rs[:3, 1], np.array([0.6, 0.8, 0])]
    views = levelled([View(None, LENS, tilt @ R) for R in Rs], ups)
    assert (
        degrees_between(np.array([view.R_panorama_view for view in views]), turns(-45, -15, 15, 45)).max() < 1
    )


def test_a_video_gives_a_few_views_that_span_its_turn(all_round, tmp_path):
    with mp4_writer(tmp_path / "a.mp4", SIDE, SIDE, 16) as write:
        for R in turns(*np.linspace(40, -40, 24)):
            write(view_of(all_round, R, LENS, SIDE, SIDE))
    views = read_pictures([tmp_path / "a.mp4"], None).views
    assert 2 <= len(views) <= 4 and views[0].lens.fov_degrees == pytest.approx(70, abs=2)
    assert 55 < degrees_between(views[0].R_panorama_view, views[-1].R_panorama_view) < 83


def test_a_wide_panorama_is_unrolled_from_its_cylinder(all_round, tmp_path):
    right, down = np.moveaxis((pixel_centres(900, 200) - 0.5) * [900, 200] * np.radians(240) / 900, -1, 0)
    rays = np.stack([np.sin(right), -down, -np.cos(right)], -1)
    paths = saved([sampled(all_round, PanoramaLens(1, 1).project(rays))], tmp_path)
    views, panorama = read_pictures(paths, 240)
    assert difference(panorama, all_round) < 2
    assert panorama.seen.any(0).mean() == pytest.approx(240 / 360, abs=0.01)
    for picture, lens, R in views:
        assert np.abs(view_of(all_round, R, lens, *picture.shape[1::-1]).astype(int) - picture).mean() < 2


def test_a_tagged_part_of_a_sphere_keeps_its_place(all_round, tmp_path):
    sizes = {"FullPanoWidth": 1536, "CroppedAreaImageWidth": 768, "CroppedAreaImageHeight": 300}
    tags = " ".join(
        f'GPano:{name}Pixels="{size}"' for name, size in (sizes | {"CroppedAreaTop": 280}).items()
    )
    xmp = f'<x GPano:ProjectionType="equirectangular" {tags}/>'.encode()
    Image.fromarray(all_round[280:580, 384:1152]).save(tmp_path / "a.jpg", xmp=xmp, quality=95)
    panorama = read_pictures([tmp_path / "a.jpg"], None).panorama
    assert difference(panorama, all_round) < 2
    assert panorama.seen.mean() == pytest.approx(0.5 * 300 / 768, abs=0.005)


def test_what_cannot_be_joined_is_refused_with_the_cause(room, all_round, tmp_path):
    def refusal(*source, **options):
        with pytest.raises(Refusal) as raised:
            prepare_scene(SceneRequest(source=source, out=tmp_path / "scene", **options))
        return str(raised.value)

    paths = saved(photos_in(room, turns(0, 30, 180)), tmp_path)
    assert "2.png cannot be joined to the other photos: they don't overlap" in refusal(*paths)
    assert "Only a wide panorama" in refusal(*paths, fov=200)
    assert "There is no file" in refusal(paths[0], tmp_path / "missing.jpg")
    [near] = photos_in(room, turns(0), arm_m=1.0)
    assert "the camera moved" in refusal(*saved([*photos_in(room, turns(0)), near], tmp_path), fov=70)
    with mp4_writer(tmp_path / "still.mp4", SIDE, SIDE, 16) as write:
        for _ in range(20):
            write(near)
    assert "hardly turns" in refusal(tmp_path / "still.mp4")
    (tmp_path / "a.fbx").write_text("a mesh of another kind")
    assert "not a whole photo or video, or a mesh ending in .glb" in refusal(tmp_path / "a.fbx")


def test_what_the_photos_miss_is_furnished_and_what_they_saw_is_kept(room):
    """The depth network's place is taken by the true depth of a bare room, 5 m square."""
    Rs = turns(-20, 20)
    views = [View(picture, LENS, R) for picture, R in zip(photos_in(room, Rs), Rs, strict=True)]

    def true_geometry(picture, *_, **__):
        [R] = [view.R_panorama_view for view in views if view.picture is picture]
        rays = LENS.rays(96, 96) @ R.T
        depths = np.where(rays > 0, [2.5, 1.0, 2.5], [-2.5, -1.6, -2.5]) / rays
        floor = (depths.argmin(-1) == 1) & (rays[..., 1] < 0)
        return Geometry((depths.min(-1) / 1.6).astype(np.float32), floor.astype(np.float32), R[1], LENS)

    models = SimpleNamespace(estimate_geometry=true_geometry, segment_instances=lambda picture: [])
    panorama, estimate = estimate_sweep(models, Sweep(views))
    scene = scene_from_sweep(panorama, estimate)
    furniture = [
        item for item in scene.objects if item.origin == "made-up" and np.abs(item.centre).max() < 2.3
    ]
    in_panorama = (np.array([item.centre for item in furniture]) - scene.T_world_camera[:3, 3]) * [-1, 1, -1]
    assert len(furniture) > 3 and not look_up(panorama.seen, scene.lens.project(in_panorama)).any()
    well_inside = cv2.erode(panorama.seen.astype(np.uint8), np.ones((25, 25))) > 0
    assert_allclose(scene.photo[well_inside], panorama.pixels[well_inside])
    [R_back] = turns(180)
    [back] = render_views(scene, scene.T_world_camera @ rot.rigid(R_back, np.zeros(3))[None], LENS, SIDE)
    assert np.abs(view_of(scene.photo, R_back, LENS, SIDE, SIDE).astype(int) - back).mean() < 3
