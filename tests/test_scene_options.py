"""`egotwin scene`, the scene cache, and takes with a scene folder, a start, a plan or a lens."""

import json
import shutil

import imageio.v3 as iio
import numpy as np
import pytest
from conftest import ROOM_PHOTO
from numpy.testing import assert_allclose

from egotwin_demo import Refusal, Request, Take, generate
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.cli import main
from egotwin_demo.formats.scene_folder import SCENE_FILES, read_scene
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline import scene_cache as cache
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.scene.floor_map import FloorMap
from egotwin_demo.scene.routes import Routes

QUICK = {"prompt": "nod", "seconds": 1, "steps": 4, "seed": 0}


def egotwin(*arguments):
    return main(list(map(str, arguments)))


def contents(scene):
    return {name: (scene / name).read_bytes() for name in SCENE_FILES if (scene / name).exists()}


def written(path, value):
    path.write_text(json.dumps(value))
    return path


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    out = tmp_path_factory.mktemp("scenes") / "my kitchen"
    assert egotwin("scene", "--room", "kitchen", "--seed", 1, "--out", out) == 0
    return out


def test_a_photos_scene_folder_gives_the_photos_take(take, tmp_path):
    assert egotwin("scene", ROOM_PHOTO, "--out", tmp_path / "scene") == 0
    assert contents(tmp_path / "scene") == contents(take.folder / "source/scene")
    from_photo, from_folder = (
        generate(Request(out=tmp_path / f"from {option}", motion_only=True, **{option: path}, **QUICK))
        for option, path in (("image", ROOM_PHOTO), ("scene", tmp_path / "scene"))
    )
    assert_allclose(from_folder.motion.positions, from_photo.motion.positions, atol=1e-6)


def test_a_take_in_a_generated_room_holds_it_and_eases_to_the_lens(kitchen, tmp_path):
    options = "--prompt", "nod", "--seconds", 2, "--steps", 4, "--size", 240, "--lens", 100
    assert egotwin("generate", "--scene", kitchen, *options, "--out", tmp_path) == 0
    take, frames = Take.open(tmp_path), json.loads((tmp_path / "transforms.json").read_bytes())["frames"]
    assert take.record["request"]["scene"] == "source/scene" and "kitchen" not in json.dumps(take.record)
    assert contents(tmp_path / "source/scene") == contents(kitchen)
    assert_allclose(
        read_transforms(tmp_path / "transforms.json")[0][0], read_scene(kitchen).T_world_camera, atol=0.02
    )
    degrees = [2 * np.degrees(np.arctan(120 / frame["fl_x"])) for frame in frames]
    assert_allclose([degrees[0], degrees[-1]], [75, 100], atol=0.1)
    for name in ("ego.mp4", "ego_generated.mp4"):
        video = iio.imread(tmp_path / name, plugin="FFMPEG")
        assert len(video) == 17 and video.std((1, 2, 3)).min() > 10


def test_a_take_starts_where_it_is_told_but_not_in_furniture(kitchen, tmp_path):
    scene = read_scene(kitchen)
    floor = FloorMap.of(scene.objects)
    roomy = floor.points[(floor.clearances_m[0] > 0.5) & (np.linalg.norm(floor.points, axis=-1) < 1.5)][0]
    options = "generate", "--scene", kitchen, "--prompt", "nod", "--seconds", 1, "--motion-only"
    assert egotwin(*options, "--start-at", roomy[0], roomy[2], -90, "--out", tmp_path / "a") == 0
    motion = Take.open(tmp_path / "a").motion
    assert_allclose(motion.positions[0, HEAD, ::2], roomy[::2], atol=0.01)
    assert np.degrees(rot.heading(motion.Rs_world_joint[0, HEAD])) == pytest.approx(-90, abs=1)
    fridge = next(item for item in scene.objects if item.name == "fridge")
    for x, z in (fridge.centre[::2], (500, 500)):
        with pytest.raises(Refusal, match="no free floor"):
            generate(Request(scene=kitchen, start_at=(x, z, 0), out=tmp_path / "b", **QUICK))


def test_the_body_goes_through_waypoints_round_the_furniture_and_names_one_that_it_misses(kitchen, tmp_path):
    floor = FloorMap.of(read_scene(kitchen).objects)
    spots = Routes(floor, np.zeros(3)).spots
    roomy = spots[(floor.clearance(spots)[:, 0] > 0.4) & (np.linalg.norm(spots, axis=1) < 2.5), ::2]
    waypoints = roomy[[roomy[:, 0].argmax(), roomy[:, 1].argmax()]]
    options = "generate", "--scene", kitchen, "--motion-only", "--steps", 4, "--seed", 0, "--waypoints"
    assert egotwin(*options, *waypoints.flat, "--prompt", "walk", "--out", tmp_path / "a") == 0
    take = Take.open(tmp_path / "a")
    heads = take.motion.positions[:, HEAD]
    gaps_m = np.linalg.norm(heads[:, None, ::2] - waypoints, axis=-1)
    assert gaps_m.min(0).max() < 0.2 and gaps_m[:, 0].argmin() < gaps_m[:, 1].argmin()
    assert floor.clearance(heads)[:, 1].min() > 0.1
    assert [(own.action, own.done) for own in take.outcomes] == [("walk", True)]

    assert egotwin(*options, 0, -500, "--prompt", "nod", "--out", tmp_path / "b") == 0
    take = Take.open(tmp_path / "b")
    assert [own.done for own in take.outcomes] == [False, True]
    assert "no way leads to waypoint 1" in " ".join(take.notes)


def test_a_plan_is_done_in_order_and_what_it_moved_stays_moved(kitchen, tmp_path):
    segments = [{"action": "wave", "seconds": 2}, {"action": "open the fridge"}]
    plan = written(tmp_path / "plan.json", {"segments": segments})
    first = generate(Request(scene=kitchen, plan=plan, motion_only=True, seed=0, out=tmp_path / "a"))
    waved, opened = first.record["plan"]["segments"]
    assert (waved["start"], waved["end"], waved["object"], opened["start"]) == (0, 2, None, 2)
    assert opened["done"] and opened["object"].startswith("fridge_door")
    kept = Request(**first.record["request"], out="again")
    assert json.loads((first.folder / kept.plan).read_bytes())["segments"] == segments

    ajar = reopened(first).animation.world.displacements[opened["object"]][-1]
    options = {"continue_from": first.folder, "keep_earlier": True, "motion_only": True}
    both = generate(Request(out=tmp_path / "b", **options, **QUICK))
    swings = reopened(both).animation.world.displacements[opened["object"]]
    assert len(swings) == len(first.motion) + 16 and np.abs(ajar - np.eye(4)).max() > 0.5
    assert_allclose(swings[[0, -1]], [np.eye(4), ajar], atol=1e-5)
    assert both.outcomes[:2] == first.outcomes and both.outcomes[2].start == (len(first.motion) - 1) / 16


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"segments": []}, "not a plan: segments"),
        ({"segments": [{"action": "wave", "seconds": 0}]}, "number 1, seconds"),
    ],
)
def test_a_plan_that_cannot_be_used_says_why(tmp_path, plan, cause):
    with pytest.raises(Refusal, match=cause):
        generate(Request(plan=written(tmp_path / "plan.json", plan), motion_only=True, out=tmp_path / "take"))


def test_a_batch_line_takes_a_scene_and_a_plan_and_notices_when_they_change(kitchen, tmp_path, capsys):
    plan = written(tmp_path / "plan.json", {"segments": [{"action": "nod", "seconds": 1}]})
    job = {"scene": str(kitchen), "plan": str(plan), "start_at": [0, 0, 45], "lens": 90, "motion_only": True}
    jobs = written(tmp_path / "jobs.jsonl", job | {"steps": 4, "out": str(tmp_path / "take")})
    assert egotwin("batch", jobs) == egotwin("batch", jobs) == 0 and "skipped" in capsys.readouterr().out
    written(plan, {"segments": [{"action": "jump"}]})
    assert egotwin("batch", jobs) == 1 and "its plan changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scene"], "Give either a file"),
        (["scene", "--room", "attic"], "room cannot be 'attic'"),
        (["scene", "nowhere.glb"], "nowhere.glb"),
        (["generate", "--prompt", "nod", "--scene", "nowhere"], "no scene or mesh at nowhere"),
        (["generate", "--prompt", "nod", "--scene", ROOM_PHOTO.parent], "scene.json is missing"),
        (["generate", "--prompt", "nod", "--scene", "a", "--image", "b"], "leave out image"),
        (["generate", "--prompt", "nod", "--motion-only", "--start-at", 0, 0, 0], "needs one"),
        (["generate", "--prompt", "nod", "--motion-only", "--waypoints", 0, 1], "need one"),
        (["generate", "--prompt", "nod", "--scene", "a", "--waypoints", 0, 1, 2], "two numbers"),
    ],
)
def test_a_scene_that_cannot_be_used_gets_one_sentence(tmp_path, capsys, arguments, cause):
    assert egotwin(*arguments, "--out", tmp_path / "out") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())


def test_the_cache_builds_once_mends_damage_and_drops_the_oldest(kitchen, tmp_path, monkeypatch):
    monkeypatch.setenv("EGOTWIN_SCENE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MOST_CACHED_SCENES", 2)
    scene, built = read_scene(kitchen), []

    def ask(key):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        made = cache.cached_scene(key, lambda: built.append(key) or scene, tmp_path / "out")
        assert made.by_id.keys() == scene.by_id.keys()

    for key in "aa":
        ask(key)
    next(tmp_path.glob("cache/scene-*/scene.glb")).write_bytes(b"glTF")
    for key in "abacab":
        ask(key)
    assert built == list("aabcb")
