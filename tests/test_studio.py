"""The page's queue, its temporary files, its logins and its API."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from app_under_test import running_app
from conftest import ROOM_PHOTO
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from egotwin_demo import Refusal
from egotwin_demo.ui.history import History
from egotwin_demo.ui.jobs import Jobs
from egotwin_demo.ui.scratch import Scratch
from egotwin_demo.ui.settings import asked_in, values_of

OLD_NAME = "20260101-120000-000abcd"


def test_sessions_take_turns_and_one_failure_or_cancel_stops_no_other():
    jobs, order, gate = Jobs(), [], threading.Event()

    def noting(name):
        return lambda job: (gate.wait(), order.append(name), name)[-1]

    greedy = jobs.submit("greedy", [noting(f"greedy {n}") for n in range(3)])
    [broken] = jobs.submit("broken", [lambda job: 1 / 0])
    [gone] = jobs.submit("gone", [noting("gone")])
    [patient] = jobs.submit("patient", [noting("patient")])
    assert jobs.turns_before("patient") == 3
    jobs.cancel("gone")
    with pytest.raises(Refusal, match="many takes waiting"):
        jobs.submit("greedy", [noting("more")] * 10)
    gate.set()
    greedy[-1].done.wait()
    assert order == ["greedy 0", "patient", "greedy 1", "greedy 2"]
    assert (patient.result, gone.result) == ("patient", None) and "ZeroDivisionError" in broken.failure


def test_the_quota_takes_the_oldest_temporary_files_and_spares_fresh_ones(monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    scratch = Scratch()
    folders = [scratch.new_folder() for _ in range(4)]
    for tab, folder in enumerate(folders):
        scratch.hold(tab, folder)
    for folder, changed in zip(folders, (1000, 2000, 3000, None), strict=True):
        (folder / "file").write_bytes(bytes(10**6))
        for path in (folder / "file", folder):
            os.utime(path, changed and (changed, changed))
    scratch.trim(2.5e6)
    assert [folder.exists() for folder in folders] == [False, False, True, True]
    scratch.trim(0)
    assert [folder.exists() for folder in folders] == [False, False, False, True]


def test_temporary_files_go_once_no_tab_shows_them_and_no_job_can_need_them(monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    busy_since = time.time()
    scratch = Scratch(lambda: busy_since)
    sent, replaced, shared, shown = (scratch.new_folder() for _ in range(4))
    (gradios_own := scratch.folder / "preview").mkdir()
    for tab, folder in (("a", replaced), ("a", shared), ("b", shared), ("a", shown)):
        scratch.hold(tab, folder / "file")
    scratch.trim()
    assert sent.exists() and replaced.exists()
    busy_since += 600
    scratch.trim()
    assert set(scratch.folder.iterdir()) == {shared, shown, gradios_own}


def test_a_history_opens_only_its_own_takes_and_passes_over_damaged_ones(take, tmp_path):
    history = History(tmp_path / "mine")
    kept = history.keep(take)
    shutil.copytree(take.folder, tmp_path / OLD_NAME)
    (history.folder / OLD_NAME).mkdir()
    (history.folder / OLD_NAME / "take.json").write_text('{"format_version": 1}')
    assert [own.folder for own in history.takes()] == [kept.folder]
    for name in (f"../{OLD_NAME}", str(take.folder), ".", ["x"]):
        with pytest.raises(Refusal, match="not in your history"):
            history.delete(name)


@pytest.mark.parametrize("content", ["", "[]", '{"request": 3}', '{"request": {"prompt": "walk", "fps": 9}}'])
def test_a_damaged_take_json_restores_nothing(content, tmp_path):
    (tmp_path / "take.json").write_text(content)
    with pytest.raises(Refusal):
        values_of(asked_in(tmp_path / "take.json"), None)


@pytest.fixture(scope="module")
def app(take, tmp_path_factory):
    """Ann has a take from before this start."""
    home = tmp_path_factory.mktemp("shared app")
    shutil.copytree(take.folder, home / "takes/users/ann" / OLD_NAME)
    with running_app(home, "--users", "ann,bob") as running:
        yield running


def client_of(app, name):
    return Client(app.address, auth=(name, app.passwords[name]), verbose=False)


def test_each_user_sees_only_their_own_history_and_no_file_by_its_path(app):
    ann, bob = client_of(app, "ann"), client_of(app, "bob")
    assert OLD_NAME in [own["take"] for own in ann.predict(api_name="/history")]
    assert Path(ann.predict(OLD_NAME, "motion.bvh", api_name="/download")).read_text().startswith("HIERARCHY")
    assert OLD_NAME not in [own["take"] for own in bob.predict(api_name="/history")]
    for endpoint, *arguments in (
        ("/download", OLD_NAME),
        ("/delete", OLD_NAME),
        ("/generate", {"prompt": "wave", "continue_from": OLD_NAME}),
    ):
        with pytest.raises(AppError, match="not in your history"):
            bob.predict(*arguments, api_name=endpoint)
    record = app.takes / "users/ann" / OLD_NAME / "take.json"
    assert httpx.get(f"{app.address}/gradio_api/file={record}", cookies=bob.cookies).status_code == 403
    assert httpx.get(f"{app.address}/config").status_code == 401


@pytest.mark.parametrize("option", ["image", "pose", "end_pose", "model", "base_model", "out", "smplx"])
def test_the_api_takes_no_path_on_the_server(app, option):
    with pytest.raises(AppError, match="cannot name a file|must be one of"):
        client_of(app, "bob").predict({"prompt": "wave", option: str(ROOM_PHOTO)}, api_name="/generate")


def test_eight_clients_at_once_each_get_their_own_take(app):
    def ask(seed):
        options = {"prompt": "wave", "seed": seed, "seconds": 1, "steps": 4, "motion_only": True}
        made = client_of(app, "bob").predict(options, image=handle_file(ROOM_PHOTO), api_name="/generate")
        return made["seed"], made["take"]

    with ThreadPoolExecutor(8) as clients:
        seeds, names = zip(*clients.map(ask, range(8)), strict=True)
    assert seeds == tuple(range(8)) and len(set(names)) == 8
