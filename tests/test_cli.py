import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOM_PHOTO

from egotwin_demo import Take
from egotwin_demo.cli import main


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--image", __file__], "test_cli.py could not be read as a photo"),
        (["--image", "nowhere.jpg"], "no photo at nowhere.jpg"),
        (["--prompt", " ... "], "The action is empty"),
        (["--prompt", "walk " * 999], "limit of 1000 characters"),
        (["--seconds", "86400"], "seconds must be from 1 to 60"),
        (["--seconds", "nan"], "seconds must be from 1 to 60"),
        (["--seed", "lucky"], "seed cannot be 'lucky': it must be a whole number"),
        (["--pose", "handstand"], "stand, sit or crouch"),
        (["--pose", "nowhere.bvh"], "no motion file at nowhere.bvh"),
        (["--mode", "tm2v"], "needs the option motion"),
        (["--video", "walk.mp4"], "leave out image"),
        (["--smplx", __file__], "not an SMPL-X model"),
        (["--model", "nowhere"], "not a model folder"),
        (["--colour", "red"], "--colour"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(tmp_path, capsys, options, cause):
    assert (
        main(
            [
                "generate",
                "--image",
                str(ROOM_PHOTO),
                "--prompt",
                "walk",
                "--out",
                str(tmp_path / "take"),
                *options,
            ]
        )
        == 1
    )
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_out_may_be_an_empty_folder_but_nothing_is_overwritten(tmp_path, capsys):
    command = [
        "generate",
        "--motion-only",
        "--prompt",
        "jump",
        "--pose",
        "Crouch",
        "--steps",
        "4",
        "--out",
        str(tmp_path),
    ]
    assert main(command) == 0
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert set(made) == {"motion.npz", "motion.bvh", "motion.glb", "motion_smplx.npz", "take.json"}
    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == made


def test_a_batch_survives_bad_lines_and_a_rerun_carries_on(tmp_path, capsys):
    def job(name, **options):
        return json.dumps(
            {"prompt": "挥手", "motion_only": True, "steps": 4, "out": str(tmp_path / name)} | options,
            ensure_ascii=False,
        )

    jobs = tmp_path / "jobs.jsonl"
    jobs.write_text(
        "\r\n".join([job("a"), "{broken", "", job("b", txt_scale=2), job("c", text_scale=6)]), "utf-8-sig"
    )
    assert main(["batch", str(jobs)]) == 1
    errors = capsys.readouterr().err
    assert (
        "line 2: This is not valid JSON" in errors
        and "line 4: There is no option called 'txt_scale'" in errors
    )
    first = Take.open(tmp_path / "a")
    assert Take.open(tmp_path / "c").record["request"]["text_scale"] == 6

    jobs.write_text("\n".join([job("a"), job("b")]), "utf-8")
    assert main(["batch", str(jobs)]) == 0
    assert Take.open(tmp_path / "a") == first and (tmp_path / "b/motion.npz").exists()


def test_doctor_passes_here(capsys):
    assert main(["doctor"]) == 0
    assert capsys.readouterr().out.count("ok ") == 4


def test_the_command_line_and_the_page_start_without_torch():
    check = "import sys, egotwin_demo.cli, egotwin_demo.ui.server; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_name_that_is_not_utf_8_is_read(take, tmp_path):
    pose = shutil.copy(take.folder / "motion.bvh", tmp_path / os.fsdecode(b"caf\xe9.bvh"))
    options = ["--motion-only", "--prompt", "jump", "--steps", "4", "--out", str(tmp_path / "take")]
    assert main(["generate", "--pose", str(pose), *options]) == 0
