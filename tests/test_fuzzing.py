"""Seeded damage to what our own parsers read. Each input is read or refused, and nothing else is raised."""

import json
import shutil
from contextlib import suppress
from random import Random

import pytest

from egotwin_demo import Refusal, Request, StageRequest, Take
from egotwin_demo.formats.motion_file import read_motion
from egotwin_demo.model.config import load_config
from egotwin_demo.pipeline.batch import _request_in
from egotwin_demo.pipeline.generation.timeline import plan_segments
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.reading import read_tasks
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.planning.plan import read_plan
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.stage.screenplay import read_screenplay
from egotwin_demo.training.recorded_data.own_folder import _captions
from egotwin_demo.ui.settings import asked_in, values_of

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e999,
    float("nan"),
    10**30,
    "",
    "\0",
    "\ud800",
    "x" * 5000,
    [],
    [[]],
    {},
    {"a": 1},
]
ODD_WORDS = [
    "{",
    "}",
    "",
    "-1",
    "0",
    "nan",
    "inf",
    "1e999",
    "9" * 30,
    "JOINT",
    "End",
    "CHANNELS",
    "MOTION",
    ",",
    '"',
]
PIECES = ["walk", "then", "and", ",", ";", ".", "for 3 s", "for 0 s", "for 999 s", "cut to", "while", "("]
PIECES += ["the couch", "向左转", "，", "close-up", "🙂", "\u202e", "sit on"]


def spoiled_json(value, rng):
    """One value somewhere is replaced or dropped."""
    if not isinstance(value, dict) or not value or rng.random() < 0.05:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value))
    rest = {name: own for name, own in value.items() if name != key}
    return rest if rng.random() < 0.15 else rest | {key: spoiled_json(value[key], rng)}


def spoiled_text(text, rng, reach):
    words = text.split(" ")
    for _ in range(rng.randint(1, 3)):
        words[rng.randrange(min(reach, len(words)))] = rng.choice(ODD_WORDS + words[:reach])
    return " ".join(words)


def outcomes(attempt, count):
    """Whether some were read, and whether some were refused."""
    read = 0
    for seed in range(count):
        with suppress(Refusal):
            attempt(Random(seed))
            read += 1
    return read > 0, read < count


def test_bvh(take, tmp_path):
    header, rows = (take.folder / "motion.bvh").read_text().split("Frames: 81")
    text = header + "Frames: 3" + "\n".join(rows.split("\n")[:5])

    def attempt(rng):
        (tmp_path / "a.bvh").write_text(spoiled_text(text.replace("\t", "").replace("\n", " \n"), rng, 450))
        assert read_motion(tmp_path / "a.bvh").motion.is_sound

    assert all(outcomes(attempt, 400))


def test_job_lines():
    job = Request(prompt="walk", image="a.jpg", out="take", target=(0.5, 0.5)).model_dump(mode="json")
    assert all(outcomes(lambda rng: _request_in(json.dumps(spoiled_json(job, rng))).model_dump_json(), 1500))


def test_take_json(take, tmp_path):
    shutil.copy(take.folder / "motion.npz", tmp_path)
    record = take.record | {"request": take.record["request"] | {"image": None}}

    def attempt(rng):
        (tmp_path / "take.json").write_text(json.dumps(spoiled_json(record, rng)))
        with suppress(Refusal):
            values_of(asked_in(tmp_path / "take.json"), None)
        opened = Take.open(tmp_path)
        assert " ".join([str(opened.seed), *opened.notes]) and len(reopened(opened).animation) == 81

    assert all(outcomes(attempt, 800))


def test_plans(tmp_path):
    def attempt(rng):
        segment = spoiled_json({"action": "sit down", "seconds": 3, "target": [0.5, 0.5]}, rng)
        (tmp_path / "plan.json").write_text(json.dumps({"segments": [segment]}))
        assert read_plan(tmp_path / "plan.json").segments[0].action

    assert all(outcomes(attempt, 200))


def test_model_config(tmp_path):
    stored = json.loads((WEIGHTS / "config.json").read_bytes())

    def attempt(rng):
        (tmp_path / "config.json").write_text(json.dumps(spoiled_json(stored, rng)))
        assert isinstance(hash(load_config(tmp_path)), int)

    assert all(outcomes(attempt, 300))


def test_caption_tables(tmp_path):
    def attempt(rng):
        text = spoiled_text("start_time , end_time , text \n 0 , 5 , walk \n 4.5 , 20 , sit down \n", rng, 30)
        (tmp_path / "a.csv").write_text(text)
        assert all(isinstance(pose, int) and words for pose, words in _captions(tmp_path / "a.csv", 400))

    assert all(outcomes(attempt, 500))


@pytest.mark.parametrize("seed", range(3))
def test_prompts(seed, take):
    rng, models, scene = Random(seed), load_models("compact"), reopened(take).scene
    for _ in range(25):
        prompt = " ".join(["a", *rng.choices(PIECES, k=rng.randint(1, 12))])
        poses = rng.choice((17, 81, 91, 961))
        segments = plan_segments(script := read_script(prompt, models), poses, 1)
        assert sum(segment.poses - 9 for segment in segments) + 9 >= poses and all(
            segment.text for segment in segments
        )
        assert read_screenplay(StageRequest(prompt=prompt, out="-").prompt)
        tasks = read_tasks(script.parts, scene, None)
        assert [task.part for task in tasks] == script.parts
        assert "couch" in prompt or not any("sofa" in task.intent.nouns for task in tasks)
