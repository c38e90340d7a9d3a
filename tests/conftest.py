import hashlib

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from egotwin_demo import Lifting, Request, StageRequest, generate, lift, stage_scene
from egotwin_demo.body.motion import Motion
from egotwin_demo.reconstruction.instances import InstanceSegmenter
from egotwin_demo.resources import ASSETS
from egotwin_demo.scene.camera import Lens, facing_forward
from egotwin_demo.scene.geometry import Geometry
from egotwin_demo.scene.raycast import cast_ray

pytest_plugins = ["training_data", "tiny_models", "nymeria_data"]

ROOM_PHOTO = ASSETS / "examples/living_room.jpg"
STREET_PHOTO = ASSETS / "examples/street.jpg"
EYE_M = 1.6
# Each of these groups shares a costly fixture, and is long enough that it should start first.
LONG_GROUPS = (("test_page", "test_base_training"), ("test_training", "test_evaluation"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests all run in one process."""
    places = {name: place for place, group in enumerate(LONG_GROUPS) for name in group}
    items.sort(key=lambda item: places.get(item.path.stem, len(LONG_GROUPS)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(str(places.get(item.path.stem, item.path.stem))))


@pytest.fixture(scope="session", autouse=True)
def scene_cache(tmp_path_factory, worker_id):
    """One for the whole run, so that each photo is prepared once, and never the user's own."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "scene cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EGOTWIN_SCENE_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def pictures_read_once():
    """OWL-ViT's and SAM's encoders take ten seconds a picture, and many tests use the same few."""
    read, readings = InstanceSegmenter._read, {}

    def remembered(segmenter, picture, on_step):
        key = segmenter, picture.shape, hashlib.sha256(picture.tobytes()).digest()
        if key not in readings:
            readings[key] = read(segmenter, picture, on_step)
        return readings[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InstanceSegmenter, "_read", remembered)
        yield


@pytest.fixture
def no_things(monkeypatch):
    """For a test with a photo of its own, whose objects do not matter."""
    monkeypatch.setattr("egotwin_demo.pipeline.scene_estimate.find_instances", lambda *_: [])


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def random_rotations(rng, *shape):
    return Rotation.random(int(np.prod(shape)), rng=rng).as_matrix().reshape(*shape, 3, 3)


def random_motion(rng, frames=13):
    return Motion(rng.normal(size=(frames, 3)), random_rotations(rng, frames, 23))


def box_room(ahead_m, side_m=2.0, pitch_degrees=10):
    """A photo of an empty box with blotchy walls, and its exact geometry."""
    lens, pitch = Lens.from_fov(80, 4, 3), np.radians(pitch_degrees)
    up = np.array([0, np.cos(pitch), np.sin(pitch)])
    rays = lens.rays(320, 240) @ facing_forward(up).T
    gaps = np.where(rays > 0, [side_m, 2.6 - EYE_M, ahead_m], [side_m, EYE_M, 1])
    depth = (gaps / np.maximum(np.abs(rays), 1e-9)).min(-1)
    points = rays * depth[..., None] + [0, EYE_M, 0]
    cells = np.floor(points * 4 + 0.5).astype(int) % 16
    photo = np.random.default_rng(0).integers(40, 255, (16, 16, 16, 3), np.uint8)[
        tuple(cells.transpose(2, 0, 1))
    ]
    return photo, Geometry(depth / EYE_M, (points[..., 1] < 0.01).astype(float), up, lens)


def hit_at(scene, u, v):
    """What a point of the scene's first view shows."""
    R_world_camera, eye = scene.T_world_camera[:3, :3], scene.T_world_camera[:3, 3]
    return cast_ray(scene.objects, eye, R_world_camera @ scene.lens.rays_at(np.array([u, v])))


@pytest.fixture(scope="session")
def take(tmp_path_factory):
    out = tmp_path_factory.mktemp("takes") / "main job"
    return generate(
        Request(image=ROOM_PHOTO, prompt="walk forward, then turn left and wave", out=out, seed=1)
    )


@pytest.fixture(scope="session")
def staged_scene(tmp_path_factory):
    prompt, out = "two people shake hands, slow push in", tmp_path_factory.mktemp("scenes") / "handshake"
    return stage_scene(StageRequest(prompt=prompt, out=out, seed=1, first_person="b"))


@pytest.fixture(scope="session")
def lifted(take, tmp_path_factory):
    out = tmp_path_factory.mktemp("lifted") / "100% room"
    lift(Lifting(take=take.folder, out=out))
    return out
