"""Kills, full disks, lost renderers and missing networks lose no finished take and leave no part of one."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import ROOM_PHOTO
from PIL import Image

from egotwin_demo import Refusal, Take, folders, generate
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.cli import main
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.formats.mp4 import mp4_writer
from egotwin_demo.pipeline.take import staged
from egotwin_demo.render.body_view import render_body_view
from egotwin_demo.render.gl import context, on_gl_thread
from egotwin_demo.scene.camera import USUAL_LENS

EGOTWIN = [sys.executable, "-m", "egotwin_demo"]
QUICK = {"prompt": "wave", "motion_only": True, "steps": 4, "seconds": 1}


def run(*arguments, limits=(), **settings):
    def cap():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, most in dict(limits).items():
            resource.setrlimit(kind, (most, most))

    command = [*EGOTWIN, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | settings, preexec_fn=cap, capture_output=True, text=True)


def assert_refused(done, cause):
    assert done.returncode == 1 and cause in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_a_killed_batch_keeps_its_finished_take_and_a_rerun_carries_on(tmp_path, monkeypatch):
    jobs, first, second = (tmp_path / name for name in ("jobs.jsonl", "first", "second"))
    second.mkdir()
    slow = {"seconds": 60, "steps": 200, "out": str(second)}
    jobs.write_text("\n".join(json.dumps(QUICK | own) for own in ({"out": str(first)}, slow)))
    with subprocess.Popen([*EGOTWIN, "batch", jobs], stdout=subprocess.DEVNULL) as batch:
        while not list(second.glob("*/made")):
            assert batch.poll() is None
            time.sleep(0.05)
        batch.kill()
    finished = Take.open(first)
    assert all(map(folders.is_temporary, second.iterdir()))
    monkeypatch.setattr(folders, "_SECONDS_TO_LOCK", 0)
    jobs.write_text("\n".join(json.dumps(QUICK | {"out": str(out)}) for out in (first, second)))
    assert main(["batch", str(jobs)]) == 0
    assert Take.open(first) == finished and len(Take.open(second).motion) == 17
    assert not list(tmp_path.rglob(".egotwin-*"))


def test_a_folder_in_use_is_not_swept(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_SECONDS_TO_LOCK", -1)
    with folders.temporary_folder(tmp_path) as first, folders.temporary_folder(tmp_path):
        assert first.is_dir()


def test_what_appears_in_out_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(Refusal, match="not an empty folder"), staged(tmp_path) as folder:
        (folder / "take.json").write_text("ours")
        (tmp_path / "take.json").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def test_a_full_disk_gets_a_sentence_and_leaves_nothing(take, tmp_path):
    done = run(
        "convert", take.folder / "motion.npz", tmp_path / "a.glb", limits={resource.RLIMIT_FSIZE: 20_000}
    )
    assert_refused(done, "could not be written")
    with pytest.raises(Refusal, match="full disk"), staged(tmp_path / "take") as folder:
        (folder / "ego.mp4").symlink_to("/dev/full")
        with mp4_writer(folder / "both.mp4", 128, 64, 8, [folder / "ego.mp4"]) as write:
            for _ in range(500):
                write(np.zeros((64, 128, 3), np.uint8))
    assert not list(tmp_path.iterdir())


def test_a_lost_renderer_fails_one_job_and_is_started_again():
    pose = preset_pose("stand")
    before = next(render_body_view(pose, pose.Ts_world_head, USUAL_LENS, 64))
    with pytest.raises(Refusal, match="renderer failed"):
        on_gl_thread(lambda: context().enable_direct(0xFFFF))()
    assert (next(render_body_view(pose, pose.Ts_world_head, USUAL_LENS, 64)) == before).all()


def test_a_line_that_crashes_stops_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "egotwin_demo.pipeline.batch.generate", lambda job: generate(job) if job.seed else 1 / 0
    )
    lines = [json.dumps(QUICK | {"seed": seed, "out": str(tmp_path / str(seed))}) for seed in (0, 1)]
    (tmp_path / "jobs").write_text("\n".join(lines))
    assert main(["batch", str(tmp_path / "jobs")]) == 1
    assert "line 1: EgoTwin failed" in capsys.readouterr().err and Take.open(tmp_path / "1").seed == 1


@pytest.mark.skipif(sys.platform != "linux", reason="EGL is how Linux finds OpenGL")
def test_with_no_opengl_it_names_what_to_install(tmp_path):
    options = "--image", ROOM_PHOTO, "--prompt", "wave", "--out", tmp_path / "take"
    assert_refused(run("generate", *options, __EGL_VENDOR_LIBRARY_FILENAMES="none"), "apt install libegl1")


def test_offline_it_works_after_a_first_run_and_before_one_says_what_to_do(take, tmp_path):
    options = (
        "generate",
        "--image",
        ROOM_PHOTO,
        "--prompt",
        "wave",
        "--motion-only",
        "--out",
        tmp_path / "take",
    )
    assert_refused(run(*options, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)), "connect to the internet")
    assert run(*options, HF_HUB_OFFLINE="1").returncode == 0


def past_the_limits(folder):
    Image.new("1", (20000, 20000)).save(folder / "huge.png")
    (folder / "long.bvh").write_text(
        "HIERARCHY ROOT a { OFFSET 0 0 0 } MOTION Frames: 999999999 Frame Time: 0.1"
    )
    for name in ("vast.bvh", "jobs.jsonl"):
        with (folder / name).open("wb") as file:
            file.truncate(5 * 10**9)  # sparse
    transcode(
        ROOM_PHOTO.with_name("walk.mp4"),
        folder / "slow.mp4",
        ["-vf", "setpts=900*PTS,scale=64:64", "-r", "0.05"],
    )
    take = ["generate", "--prompt", "walk", "--out", folder / "take"]
    return [
        ([*take, "--image", folder / "huge.png"], "120 megapixels"),
        (["convert", folder / "long.bvh", folder / "a.npz"], "100000 frames"),
        (["convert", folder / "vast.bvh", folder / "a.npz"], "500 MB"),
        (["batch", folder / "jobs.jsonl"], "50 MB"),
        ([*take, "--video", folder / "slow.mp4"], "180 s"),
    ]


def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_work(tmp_path):
    for arguments, cause in past_the_limits(tmp_path):
        limits = {resource.RLIMIT_DATA: 10**9, resource.RLIMIT_CPU: 20}
        assert_refused(run(*arguments, limits=limits, OPENBLAS_NUM_THREADS="1"), cause)
