"""Hands that open, carry and touch things in a generated room."""

from dataclasses import replace

import numpy as np
import pytest

from egotwin_demo import Request, generate
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import WRISTS
from egotwin_demo.evaluation.prompt_table import PROMPTS
from egotwin_demo.formats.scene_folder import write_scene
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.missing import queries_for
from egotwin_demo.pipeline.reading import read_tasks
from egotwin_demo.pipeline.script import Part, read_script
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.planning.doors import openness
from egotwin_demo.planning.grounding import Grounding
from egotwin_demo.planning.navigation import Gait
from egotwin_demo.planning.plan import Infeasible
from egotwin_demo.planning.referents import Referents, gap_m
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.reconstruction.queries import Query
from egotwin_demo.rooms.generated import generated_room
from egotwin_demo.scene.raycast import cast_ray


@pytest.fixture(scope="module")
def kitchen():
    return generated_room("kitchen", 0)


def task_of(scene, text, target=None):
    return read_tasks([Part(text, None)], scene, target)[0]


def at_the_start(scene):
    return Targets.of(InitialState.in_scene(scene, preset_pose("stand")).animation)


def planned(scene, *texts):
    """All the segments' targets, and the last one's object."""
    targets, item = at_the_start(scene), None
    for text in texts:
        around = Surroundings(scene, targets[-1:])
        own, item, *_ = Grounding(
            around, task_of(scene, text).intent, Gait(), last=item and item.id
        ).grounded()
        targets = targets.followed_by(own)
    return targets, scene.by_id[item.id]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("grab the orange cushion", ("pick_up", "pillow")),
        ("pick up the bottle of soap", ("pick_up", "bottle")),
        ("take the red magnet off the fridge", ("pick_up", "magnet", "fridge")),
        ("open the top dresser drawer", ("open", "drawer", "dresser")),
        ("take a sip from the mug", ("drink", "cup")),
        ("put it on the table", ("put_down", "table")),
        ("turn the light on", ("light_on", "light switch")),
        ("walk to the piano", ("go", "piano")),
        ("打开冰箱", ("open", "fridge")),
        ("abre la nevera", ("open", "fridge")),
        ("raise the left arm", None),
        ("sit on the floor", None),
        ("play the guitar", None),
        ("sidestep to the left", None),
        ("spin around in place", None),
        ("jump as high as you can", None),
        ("take a quick glance to your right", None),
        ("hold still for a photo", None),
        ("grab a stapler", ("pick_up", "stapler")),
        ("open fridge", ("open", "fridge")),
    ],
)
def test_the_verb_and_its_things_are_read(kitchen, text, wanted):
    intent = task_of(kitchen, text).intent
    assert (None if intent.verb == "none" else (intent.verb, *intent.nouns)) == wanted


def test_everyday_actions_go_looking_for_no_thing(kitchen):
    for action in ("turn left", "spin", "jump", "crouch", "sidestep left", "kneel", "raise both arms"):
        assert [text for text in PROMPTS["test"][action] if task_of(kitchen, text).intent.nouns] == []


def test_a_thing_that_is_picked_up_and_drunk_from_takes_two_segments():
    parts = read_script("pick up the cup and drink from it", load_models("compact")).parts
    assert [part.text for part in parts] == ["pick up the cup", "drink from it"]


def test_places_and_landmarks_choose_among_things_of_a_kind(kitchen):
    referents = Referents(Surroundings(kitchen, at_the_start(kitchen)))

    def meant(text):
        return referents.named(task_of(kitchen, text).intent.mentions)[0]

    assert meant("open the top drawer").centre[1] > meant("open the bottom drawer").centre[1] + 0.3
    assert gap_m(meant("go to the table"), meant("pick up the cup on the table").centre) < 0.15
    above, below = (meant(f"open the cabinet door {side} the sink") for side in ("above", "under"))
    assert above.centre[1] > 1.3 and below.centre[1] < 0.8


@pytest.mark.parametrize("name", ["fridge", "door", "drawer", "cabinet"])
def test_a_front_opens_and_shuts_with_a_hand_on_its_handle(kitchen, name):
    targets, front = planned(kitchen, f"open the {name}", "close it")
    Ts = targets.world.displacement_of(front.id)
    amounts = np.array([openness(front, T) for T in Ts]) / front.joint.travel
    assert amounts.max() > 0.45 and amounts[-1] == pytest.approx(0, abs=1e-6)
    handles = (Ts @ np.append(front.handle.centre, 1))[:, None, :3]
    gaps_m = np.linalg.norm(targets.Ts_world_wrist[..., :3, 3] - handles, axis=-1).min(1)
    assert gaps_m[1:][np.abs(np.diff(amounts)) > 1e-6].max() < 0.16


def test_what_is_shut_in_is_taken_only_once_it_is_opened(kitchen):
    with pytest.raises(Infeasible, match="shut"):
        planned(kitchen, "take a bottle out of the fridge")
    targets, item = planned(kitchen, "open the fridge", "take a bottle out of the fridge with the left hand")
    assert list(targets.world.holding[-1]) == [item.id, ""]
    assert gap_m(next(one for one in kitchen.objects if one.name == "fridge"), item.centre) == 0


def test_a_switch_changes_the_light_and_a_door_is_walked_through(kitchen):
    assert planned(kitchen, "turn off the light")[0].world.exposure[-1] < 0.5
    targets, door = planned(kitchen, "walk through the door")
    assert (targets.stance[-1] - door.centre) @ door.handle.outwards < -0.5


def test_a_thing_that_a_photos_scene_lacks_is_looked_for_again(kitchen):
    tasks = [task_of(kitchen, "pick up the green stapler", (0.2, 0.3)), task_of(kitchen, "wave")]
    assert queries_for(kitchen, tasks) == (Query("stapler", "green stapler", "carry", (0.2, 0.3)),)


def test_a_thing_that_is_only_like_the_named_one_is_looked_past_and_then_noted(kitchen):
    def seen(*names):
        objects = [replace(item, origin="photo") for item in kitchen.objects if item.name in names]
        return replace(kitchen, objects=tuple(objects))

    fronts, task = seen("cabinet door"), task_of(kitchen, "knock on the door")
    assert [query.name for query in queries_for(fronts, [task])] == ["door"]
    assert not queries_for(seen("cabinet door", "door"), [task])
    referents = Referents(Surroundings(kitchen, at_the_start(kitchen)))
    assert "the cabinet door stands in" in referents.substitution(fronts.objects[0], "door")
    assert referents.substitution(fronts.objects[0], "cabinet") is None


def test_a_made_up_thing_in_a_photos_scene_is_noted(kitchen):
    scene = replace(kitchen, photo=np.zeros((4, 4, 3), np.uint8))
    bottle = next(item for item in scene.objects if item.name == "bottle")
    around = Surroundings(scene, at_the_start(kitchen))
    assert "a made-up bottle stands in" in Referents(around).substitution(bottle, "bottle")
    assert Referents(around, last=bottle.id).substitution(bottle, "bottle") is None


def test_one_take_carries_a_bottle_to_the_table_and_opens_the_fridge(kitchen, tmp_path):
    write_scene(kitchen, tmp_path / "kitchen")
    prompt = (
        "pick up the bottle on the counter, turn round, walk to the table, put it down, then open the fridge"
    )
    take = generate(
        Request(scene=tmp_path / "kitchen", prompt=prompt, out=tmp_path / "a", seed=0, motion_only=True)
    )
    segments, animation = take.record["plan"]["segments"], reopened(take).animation
    assert [segment["done"] for segment in segments] == [True] * 5
    bottle, table = (kitchen.by_id[segments[number]["object"]] for number in (0, 2))
    Ts = animation.world.displacement_of(bottle.id)
    centres = (Ts @ np.append(bottle.centre, 1))[:, :3]
    gaps_m = np.linalg.norm(animation.motion.positions[:, WRISTS] - centres[:, None], axis=-1).min(1)
    assert gaps_m[1:][np.linalg.norm(np.diff(centres, axis=0), axis=1) > 1e-4].max() < 0.17
    under = cast_ray([table], centres[-1], np.array([0, -1.0, 0]))
    assert under.distance_m == pytest.approx(np.ptp(bottle.bounds[:, 1]) / 2, abs=0.01)

    later = generate(Request(continue_from=take.folder, prompt="wave", out=tmp_path / "b", motion_only=True))
    np.testing.assert_allclose(reopened(later).animation.world.at(-1)[bottle.id], Ts[-1], atol=1e-5)
