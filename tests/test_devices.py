"""Every mode runs on a simulated GPU."""

from functools import lru_cache

import numpy as np
import pytest
import torch
from conftest import ROOM_PHOTO, box_room
from simulated_device import DEVICE, DeviceError, SimulatedDevice

from egotwin_demo import CaptureRequest, Request, StageRequest, capture_motion, generate, stage_scene
from egotwin_demo.pipeline import loading
from egotwin_demo.resources import ASSETS
from egotwin_demo.scene.hub_depth import HubDepth

QUICK = {"seconds": 1, "steps": 4, "size": 240, "seed": 1, "prompt": "walk to the couch"}


@pytest.fixture(scope="module")
def own_caches(tmp_path_factory):
    """The models and scenes of other tests were made on the CPU, and stay theirs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(torch.backends.mps, "is_available", lambda: True)
        patch.setattr(loading, "_models_in", lru_cache(loading._models_in.__wrapped__))
        patch.setenv("EGOTWIN_SCENE_CACHE", str(tmp_path_factory.mktemp("scenes")))
        yield


@pytest.fixture
def device(own_caches):
    with SimulatedDevice() as simulated:
        yield
    assert simulated.calls > 0


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(2),
        lambda x: torch.cat([x.cpu(), x]),
        lambda x: torch.nn.Linear(2, 2)(x),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x[:1].numpy(),
        lambda x: np.asarray(2 * x),
        lambda x: x.double(),
        lambda x: torch.from_numpy(np.ones(2)).to(x.device),
        lambda x: torch.randn(2, device=x.device, generator=torch.Generator()),
    ],
)
def test_the_simulation_refuses_what_the_device_does(device, mistake):
    x = torch.ones(2, device=DEVICE)
    assert torch.nn.Linear(2, 2).to(DEVICE)(x * torch.tensor(2.0)).detach().cpu().numpy().shape == (2,)
    with pytest.raises(DeviceError):
        mistake(x)


def test_a_take_is_made_from_a_photo_continued_and_filmed_from_its_motion(device, tmp_path):
    first = generate(Request(image=ROOM_PHOTO, out=tmp_path / "a", **QUICK))
    later = {"continue_from": first.folder, "end_pose": "crouch", "fast": True}
    given = {"image": ROOM_PHOTO, "motion": first.folder}
    for name, options in (("later", later), ("given", given)):
        assert (generate(Request(out=tmp_path / name, **QUICK, **options)).folder / "ego.mp4").exists()


def test_a_panoramas_view_is_read_and_given_to_the_users_depth_model(device, depth_model):
    photo, known = box_room(3)
    ours = loading.load_models("compact").estimate_geometry.with_known_camera(
        photo, known.lens, known.up_in_camera
    )
    assert HubDepth(str(depth_model), DEVICE)(photo, ours).depth.shape == ours.depth.shape


def test_a_large_model_repaints(device, base_model, tmp_path):
    options = QUICK | {"model": "cogvideox", "base_model": base_model}
    assert (generate(Request(image=ROOM_PHOTO, out=tmp_path, **options)).folder / "ego.mp4").exists()


def test_a_body_follows_a_video(device, tmp_path):
    request = Request(video=ASSETS / "examples/walk.mp4", motion_only=True, out=tmp_path, **QUICK)
    assert generate(request).motion.is_sound


def test_a_person_is_captured(device, tmp_path):
    request = CaptureRequest(
        video=ASSETS / "examples/handshake.mp4", seconds=1, motion_only=True, out=tmp_path
    )
    assert capture_motion(request).motion.is_sound


def test_a_scene_is_staged(device, tmp_path):
    take = stage_scene(StageRequest(prompt="two people shake hands", seed=1, motion_only=True, out=tmp_path))
    assert (take.folder / "motion_a.npz").exists()
