import json
import pkgutil
import shutil
from importlib import import_module

import imageio.v3 as iio
import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from training_data import train
from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.cli import main
from egotwin_demo.evaluation import paper_table, studies, video_networks
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.controls import spoiled_motion
from egotwin_demo.evaluation.distances import frechet, retrieved
from egotwin_demo.evaluation.hands import hand_score
from egotwin_demo.evaluation.options import STUDIES
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.physics import floats, foot_slide_cm_s, jerk
from egotwin_demo.evaluation.prompt_table import PROMPTS, unseen
from egotwin_demo.evaluation.report import bootstrapped, mean_of
from egotwin_demo.evaluation.tracking import path_errors
from egotwin_demo.evaluation.word_vectors import WordVectors
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.resources import WEIGHTS


def standing(poses=81):
    pose = preset_pose("stand")
    return Motion(pose.pelvis.repeat(poses, 0), pose.Rs_parent_joint.repeat(poses, 0))


@pytest.mark.parametrize("rows", [6, 200])
def test_the_frechet_distance_is_the_textbook_one(rng, rows):
    a, b = rng.normal(size=(rows, 10)) @ rng.normal(size=(10, 10)), rng.normal(1, 2, (rows + 3, 10))
    first, second = np.cov(a.T), np.cov(b.T)
    textbook = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(
        first + second - 2 * sqrtm(first @ second).real
    )
    assert frechet(a, b) == pytest.approx(textbook, rel=1e-4) and frechet(a, a) == pytest.approx(0, abs=1e-8)


def test_r_precision_is_one_when_matched_and_chance_when_not(rng):
    texts = rng.normal(size=(400, 8))
    assert retrieved(texts + 0.01, texts).mean() == 1
    assert retrieved(rng.normal(size=(400, 8)), texts).mean() == pytest.approx(3 / 32, abs=0.04)


def test_both_kinds_of_interval_agree_on_a_mean(rng):
    values = rng.normal(3, 2, 400)
    assert_allclose(bootstrapped(lambda rows: values[rows].mean(), 400), mean_of(values), rtol=0.2)


def test_the_hand_score_averages_both_sides():
    in_view = np.array([[[1, 1], [1, 0], [0, 0]]], bool)
    assert hand_score(in_view, in_view) == 1
    assert hand_score(np.array([[[1, 0], [0, 0], [0, 1]]], bool), in_view) == pytest.approx((2 / 3 + 0) / 2)


def test_physics_measures_what_was_done_to_a_motion(take, rng):
    dragged = standing().shifted(np.outer(np.arange(81) / 16, [0, 0, 1]))
    assert foot_slide_cm_s(dragged) == pytest.approx(100) and foot_slide_cm_s(standing()) is None
    assert floats(standing().shifted(np.array([[0, 0.05, 0]]))) and not floats(take.motion)
    assert jerk(spoiled_motion(take.motion, rng)).mean() > 5 * jerk(take.motion).mean()


def test_every_prompt_has_a_rule_that_standing_still_fails():
    actions = {
        action
        for table in (PROMPTS["test"], PROMPTS["tuning"], *PROMPTS["languages"].values())
        for action in table
    }
    assert {action for action in actions if does(action, standing())} == {"stand still"}
    assert unseen({"walk": ["Walk forward.", "mosey northwards"]}) == [("walk", "mosey northwards")]


def test_rules_know_sides_and_order(take):
    assert does("turn left, wave", take.motion) and does("turn right, wave", take.motion.mirrored())
    assert not does("turn right", take.motion) and not does("wave, turn left", take.motion)


def test_the_camera_is_found_from_the_pixels_and_a_wrong_path_is_told_apart(take):
    video = iio.imread(take.folder / "ego.mp4", plugin="FFMPEG")[:22]
    cameras, lens = read_transforms(take.folder / "transforms.json")
    metres, radians = path_errors(video, cameras[:22], lens)
    assert metres < 0.15 and radians < 0.08
    swerving = (
        rot.rigid(rot.about("y", -0.05 * np.arange(22)), np.outer(np.arange(22), [0.1, 0, 0])) @ cameras[0]
    )
    assert min(path_errors(video, swerving, lens)) > 0.3
    assert np.isfinite(path_errors(0 * video, cameras[:22], lens)).all()


def test_glove_files_are_read(tmp_path):
    (tmp_path / "glove.txt").write_text("walk 1 0 2\nleft -1 3 0\n", "utf-8")
    words = WordVectors(str(tmp_path / "glove.txt"))
    vectors = words.table[words.rows(["Walk far LEFT"])][0]
    assert_allclose(vectors[:3] / vectors[0, 0], [[1, 0, 2], [-1, 3, 0], [0, 0, 0]], atol=1e-6)


def test_an_onnx_network_gets_whole_videos_from_minus_one_to_one(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 13]>
    mean (float[1, 3, 41, 224, 224] video) => (float[1, 3] logits) {
        logits = ReduceMean <axes = [2, 3, 4], keepdims = 0> (video)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "i3d.onnx")
    features, about = video_networks.clip_features(tmp_path / "i3d.onnx")
    assert_allclose(features(np.full((41, 32, 32, 3), [255, 0, 51], np.uint8)), [1, -1, -0.6], atol=0.01)
    assert "i3d.onnx" in about


@torch.no_grad()
def test_a_clip_folder_scores_text_against_frames(tmp_path, rng):
    tokens = ["<|startoftext|>", "<|endoftext|>", *(c + end for c in "abcd" for end in ("", "</w>"))]
    CLIPTokenizer({token: index for index, token in enumerate(tokens)}, []).save_pretrained(tmp_path)
    tiny = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = tiny | {"vocab_size": len(tokens), "bos_token_id": 0, "eos_token_id": 1}
    CLIPModel(
        CLIPConfig(text_config=text, vision_config=tiny | {"image_size": 32, "patch_size": 16})
    ).save_pretrained(tmp_path)
    similarity, _ = video_networks.text_similarity(str(tmp_path), None)
    video = rng.integers(256, size=(6, 48, 48, 3), dtype=np.uint8)
    first, second = similarity([video, video], ["abc", "d"])
    assert first != second and abs(first) < 1


def tables(text):
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")
    ]
    figures = {}
    for row in rows:
        if not row[0]:
            columns = row
        elif row[0] != "---":
            for column, cell in zip(columns[1:], row[1:], strict=True):
                if cell:
                    figures.setdefault((row[0], column), float(cell.split()[0]))
    return figures


def test_eval_prints_all_nine_metrics_and_the_control_scores_badly(cache, capsys, monkeypatch):
    monkeypatch.setitem(PROMPTS, "languages", {"Chinese": PROMPTS["languages"]["Chinese"]})
    monkeypatch.setattr(  # a second of each video is enough to track
        paper_table, "path_errors", lambda video, cameras, lens: path_errors(video[:9], cameras[:9], lens)
    )
    assert main(["eval", "--cache", str(cache), "--most", "2"]) == 0
    printed = capsys.readouterr().out
    figures = tables(printed)
    for metric in "I-FID FVD CLIP-SIM M-FID R-Precision MM-Dist TransErr RotErr HandScore".split():  # noqa: SIM905
        assert all(np.isfinite(figures[row, metric]) for row in ("held-out data", "control", "compact †"))
    assert figures["control", "Jerk, m/s³"] > 5 * figures["compact", "Jerk, m/s³"]
    assert figures["held-out capture", "Nearest training window, cm"] < 0.5  # here both splits are one
    assert "stand-in" in printed and "by construction" in printed


def test_eval_without_data_names_the_command_that_makes_it(tmp_path, capsys):
    assert main(["eval", "--cache", str(tmp_path)]) == 1
    assert "egotwin data" in capsys.readouterr().err


def test_evaluators_train_and_a_model_with_every_switch_on_is_measured(cache, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("egotwin_demo.training.commands.write_samples", lambda *_: None)
    config = json.loads((WEIGHTS / "config.json").read_bytes()) | {"root_centric": True}
    config["dit"] |= {"layers": 1, "motion_layers": 1, "video_pixels": 32}
    config["dit"] |= {"anchor": False, "interaction_mask": False, "shared_timestep": True}
    (tmp_path / "config.json").write_text(json.dumps(config))
    shutil.copy(WEIGHTS / "video_vae.safetensors", tmp_path)
    for stage in ("motion-vae", "joint", "evaluators"):
        assert train(cache, tmp_path, stage, "--steps", "2", "--batch", "2") == 0
    options = "--only", "motion", "--most", "2", "--model", tmp_path, "--evaluators", tmp_path
    assert main(["eval", "--cache", *map(str, (cache, *options))]) == 0
    assert tables(capsys.readouterr().out)[str(tmp_path), "MM-Dist"] > 0
    trial = paper_table.read_trials(cache)[0]
    motion, video = Candidate(load_models(str(tmp_path)), steps=4).take(
        trial.caption, trial.motion[:1], trial.video[0], trial.lens, 0
    )
    assert len(motion) == 81 and video.shape == trial.video.shape


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "nonsense"], "no table or study"),
        (["--only", "homes"], "needs photos"),
        (["--only", "ablations"], "needs the option out"),
        (["--only", "headcam", "nowhere"], "no file or folder at nowhere"),
    ],
)
def test_a_study_says_what_it_lacks(capsys, arguments, cause):
    assert main(["eval", *arguments]) == 1 and cause in capsys.readouterr().err


def test_every_study_is_offered_and_one_runs_on_its_inputs(take, tmp_path, capsys):
    modules = {module.name for module in pkgutil.iter_modules(studies.__path__)}
    assert modules == {name.replace("-", "_") for name in STUDIES}
    assert all(callable(import_module(f"{studies.__name__}.{name}").run) for name in modules)
    shutil.copy(take.folder / "motion.bvh", tmp_path)
    assert main(["eval", "--only", "motion-files", str(tmp_path)]) == 0
    assert tables(capsys.readouterr().out)["motion.bvh", "Worst limb, °"] < 1
