"""The page's queue, its temporary files, its logins and its API."""

import os
import shutil
import subprocess
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from app_under_test import browsing, free_port, running_app
from conftest import ROOM_PHOTO
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from starlette.datastructures import Headers

from egotwin_demo import Refusal, Take
from egotwin_demo.formats.scene_folder import SCENE_FILES
from egotwin_demo.pipeline.take import MOTION, PHOTO
from egotwin_demo.ui.differences import differences
from egotwin_demo.ui.history import History
from egotwin_demo.ui.jobs import Jobs
from egotwin_demo.ui.offered_models import OfferedModels
from egotwin_demo.ui.orders import Order
from egotwin_demo.ui.origins import OwnOriginOnly
from egotwin_demo.ui.scene_sources import SceneSource, write_scene_zip
from egotwin_demo.ui.scratch import Scratch
from egotwin_demo.ui.settings import asked_in, values_of
from egotwin_demo.ui.studio import Studio
from egotwin_demo.ui.timeline import plan_options

OLD_NAME = "20260101-120000-000abcd"


def test_sessions_take_turns_and_one_failure_or_cancel_stops_no_other():
    jobs, order, gate = Jobs(), [], threading.Event()

    def noting(name):
        return lambda job: (gate.wait(), order.append(name), name)[-1]

    greedy = jobs.submit("greedy", [noting(f"greedy {n}") for n in range(3)])
    [broken] = jobs.submit("broken", [lambda job: 1 / 0])
    [gone] = jobs.submit("gone", [noting("gone")])
    [patient] = jobs.submit("patient", [noting("patient")])
    assert [jobs.ahead_of(job) for job in (patient, *greedy)] == [3, 0, 4, 5]
    jobs.cancel("gone")
    with pytest.raises(Refusal, match="many takes waiting"):
        jobs.submit("greedy", [noting("more")] * 10)
    gate.set()
    greedy[-1].done.wait()
    assert order == ["greedy 0", "patient", "greedy 1", "greedy 2"]
    assert (patient.result, gone.result) == ("patient", None) and "ZeroDivisionError" in broken.failure


def test_a_cancelled_order_still_joins_what_it_has_made():
    jobs, reached, gate = Jobs(), threading.Event(), threading.Event()

    def slow(job):
        reached.set()
        gate.wait()
        job.progress(0.5, "Performing")

    works = [lambda job: "A", slow, lambda job: "C", lambda job: "joined"]
    order = Order("three", None, jobs.submit("tab", works), dict)
    unbegun = Order("two", None, jobs.submit("tab", works[2:]), dict)
    reached.wait()
    order.cancel()
    unbegun.cancel()
    gate.set()
    unbegun.jobs[-1].done.wait()
    assert [job.result for job in order.jobs + unbegun.jobs] == ["A", None, None, "joined", None, None]


@pytest.mark.parametrize(
    ("asked", "file", "row"),
    [
        ({"image": PHOTO}, PHOTO, "| Photo | one photo | another photo |"),
        ({"motion": MOTION}, MOTION, "| Motion | one motion file | another motion file |"),
        ({"mode": "capture"}, MOTION, "| Capture | one captured motion | another captured motion |"),
    ],
)
def test_two_takes_that_differ_only_in_a_file_are_told_apart(tmp_path, asked, file, row):
    takes = [Take(tmp_path / name, {"request": asked}) for name in "ab"]
    for take in takes:
        (take.folder / "source").mkdir(parents=True)
        (take.folder / file).write_text(take.folder.name)
    assert differences(takes).splitlines()[2:] == [row]
    assert differences(takes[:1] * 2) == "Their settings are the same."


def test_a_timeline_and_a_lens_come_back_from_their_take(take, tmp_path):
    rows = [["Walk forward.", 3], ["open the door", ""]]
    (tmp_path / "source").mkdir()
    options = plan_options([*rows, ["", ""]], tmp_path / "source")
    values = values_of(take.record["request"] | options | {"prompt": "", "fov": 70}, tmp_path)
    assert (values["use_timeline"], values["timeline"], values["fov"]) == (True, rows, "70")


def test_a_mesh_finds_the_files_that_were_uploaded_with_it(tmp_path):
    uploads = [tmp_path / "1/room.mtl", tmp_path / "2/room.obj"]
    for path in uploads:
        path.parent.mkdir()
        path.write_text(path.name)
    [mesh] = SceneSource.of_uploads(*uploads).request.source
    assert (mesh.read_text(), mesh.with_suffix(".mtl").read_text()) == ("room.obj", "room.mtl")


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


@pytest.fixture
def studio(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    monkeypatch.setenv("EGOTWIN_SCENE_CACHE", str(tmp_path / "scenes"))  # deleting would empty the shared one
    return Studio(tmp_path / "my takes", OfferedModels(tmp_path / "my runs/first"))


def test_a_trained_folder_is_first_in_the_menu_and_is_found_again_by_its_takes_record(studio):
    models = studio.models
    assert list(models.by_name) == ["first (yours)", "compact", "cogvideox"]
    assert [models.name_of(name) for name in ("first", "compact", "other")] == [
        "first (yours)",
        "compact",
        None,
    ]


def test_a_takes_zip_serves_as_a_scene_and_other_files_say_why_not(take, tmp_path):
    take.write_zip(tmp_path / "take.zip")
    folder = SceneSource.of_uploads(tmp_path / "take.zip").prepared()
    assert {path.name for path in folder.iterdir()} == set(SCENE_FILES)
    assert (folder / "scene.glb").read_bytes() == (take.folder / "source/scene/scene.glb").read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("notes.txt", "no scene")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "take.zip").read_bytes()[:5000])
    for name, cause in (("other.zip", "holds no scene.json"), ("cut.zip", "could not be read as a ZIP")):
        with pytest.raises(Refusal, match=cause):
            (source := SceneSource.of_uploads(tmp_path / name)).prepared()
        assert not source.folder.exists()


def test_deletions_are_undone_last_first_until_they_are_purged(studio, take):
    history = History(studio.takes)
    first, second = history.keep(take), history.keep(take)
    waiting_job_has = studio.take_to_continue(SimpleNamespace(username=None), first.folder.name)
    history.delete(second.folder.name)
    os.utime(history.deleted()[0], (1000, 1000))
    history.delete(first.folder.name)
    assert not history.takes() and len(waiting_job_has.motion) == len(take.motion)
    studio.purge_deleted(older_than_s=3600)
    assert history.restore() == first and not history.deleted()


def test_a_deleted_takes_photo_leaves_the_scene_cache(studio, take, tmp_path, monkeypatch):
    history, cache = History(studio.takes), tmp_path / "cache"
    monkeypatch.setenv("EGOTWIN_SCENE_CACHE", str(cache))
    for name in ("scene-own", "scene-other"):
        shutil.copytree(take.folder / "source/scene", cache / name)
    shutil.copyfile(ROOM_PHOTO, cache / "scene-other/photo.jpg")
    history.delete(history.keep(take).folder.name)
    assert [entry.name for entry in cache.iterdir()] == ["scene-other"]


def test_messages_show_no_folder_of_the_server(studio):
    message = (
        f"{studio.takes}/users/ann/a and {studio.models.own} lack source/x.npz ('/opt/b/c'); see org/name."
    )
    assert studio.without_paths(message) == "a and first lack source/x.npz ('c'); see org/name."


@pytest.mark.parametrize(
    ("listening_on", "headers", "accepted"),
    [
        ("127.0.0.1", {"host": "localhost:9000", "origin": "http://localhost:9000"}, True),
        ("127.0.0.1", {"host": "[::1]:7860"}, True),
        ("127.0.0.1", {"host": "localhost:7860", "origin": "http://localhost:3000"}, False),
        ("127.0.0.1", {"host": "localhost:7860", "origin": "null"}, False),
        ("127.0.0.1", {"host": "other.test:7860", "origin": "http://other.test:7860"}, False),
        ("127.0.0.1", {"host": "localhost", "sec-fetch-site": "same-site", "sec-fetch-dest": "video"}, False),
        (
            "127.0.0.1",
            {"host": "localhost", "sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
            True,
        ),
        ("127.0.0.1", {"host": "192.0.2.1:7860"}, False),
        ("0.0.0.0", {"host": "192.0.2.1:7860"}, True),
        ("0.0.0.0", {"host": "other.test"}, False),
        ("127.0.0.1", {"host": "twin.test", "origin": "https://twin.test"}, True),
    ],
)
def test_only_our_own_host_and_origin_are_accepted(listening_on, headers, accepted):
    assert OwnOriginOnly(None, listening_on, "https://twin.test").accepts(Headers(headers), "GET") == accepted


@pytest.fixture(scope="module")
def app(take, tmp_path_factory):
    """Ann has a take from before this start."""
    home = tmp_path_factory.mktemp("shared app")
    shutil.copytree(take.folder, home / "takes/users/ann" / OLD_NAME)
    with running_app(home, "--users", "ann,bob") as running:
        yield running


def client_of(app, name, **options):
    return Client(app.address, auth=(name, app.passwords[name]), verbose=False, **options)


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


def test_a_file_is_its_users_alone_and_goes_with_its_take(app):
    name = OLD_NAME.replace("abcd", "dcba")
    copy = shutil.copytree(app.takes / "users/ann" / OLD_NAME, app.takes / "users/ann" / name)
    (copy / "source/scene/photo.jpg").unlink()  # or its scene would leave the cache that all tests share
    ann, bob = (client_of(app, user, download_files=False) for user in ("ann", "bob"))
    api, photo = f"{app.address}/gradio_api", {"files": ("room.jpg", ROOM_PHOTO.read_bytes())}
    [upload] = httpx.post(f"{api}/upload", files=photo, cookies=ann.cookies).json()
    copies = [ann.predict(name, file, api_name="/download")["path"] for file in ("ego.mp4", "take.zip")]

    def status(client, path, route="file=", **headers):
        return httpx.get(f"{api}/{route}{path}", cookies=client.cookies, headers=headers).status_code

    for path in (upload, *copies):
        assert (status(ann, path), status(bob, path), status(bob, path, "file/")) == (200, 403, 403)
    assert status(ann, upload, host="other.test") == status(ann, upload, origin="http://127.0.0.1:1") == 403
    as_input = {"data": [{"path": upload, "meta": {"_type": "gradio.FileData"}}, {}]}
    assert httpx.post(f"{api}/call/capture", json=as_input, cookies=bob.cookies).status_code == 403
    ann.predict(name, api_name="/delete")
    assert all(status(ann, path) == 403 and not Path(path).exists() for path in copies)
    assert not list(app.takes.rglob(name))


NGINX = """daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; %s server {
    listen 127.0.0.1:%d ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; client_max_body_size 1g;
    location / { proxy_pass %s; proxy_http_version 1.1; proxy_buffering off; }
} }"""


def test_behind_an_https_proxy_a_user_signs_in_watches_a_take_and_signs_out(take, tmp_path):
    shutil.copytree(take.folder, tmp_path / "takes/users/egotwin" / OLD_NAME)
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    nginx, port = shutil.which("nginx") or "/usr/sbin/nginx", free_port()
    folders = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    with running_app(tmp_path, "--public-url", url := f"https://127.0.0.1:{port}") as app:
        (tmp_path / "nginx.conf").write_text(NGINX % (folders, port, app.address))
        proxy = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        try:
            with browsing(url, "--ignore-certificate-errors", "--disable-3d-apis") as page:
                page.get_by_label("username").fill("egotwin")
                page.get_by_label("password").fill(app.passwords["egotwin"])
                page.get_by_role("button", name="Login").click()
                page.get_by_text("Signed in as egotwin").wait_for()
                page.locator("#photo input[type=file]").set_input_files(ROOM_PHOTO)
                page.wait_for_function("() => document.querySelector('#photo img')?.naturalWidth > 0")
                page.get_by_role("tab", name="History").click()
                page.locator("#history .thumbnail-item").click()
                page.wait_for_function("() => document.querySelector('#take video')?.videoWidth > 0")
                page.get_by_role("link", name="Sign out").click()
                page.get_by_role("button", name="Login").wait_for()
        finally:
            proxy.kill()


@pytest.mark.parametrize(
    "option", ["image", "pose", "end_pose", "model", "base_model", "out", "smplx", "scene", "plan"]
)
def test_the_api_takes_no_path_on_the_server(app, option):
    with pytest.raises(AppError, match="cannot name a file|must be one of"):
        client_of(app, "bob").predict({"prompt": "wave", option: str(ROOM_PHOTO)}, api_name="/generate")


def test_the_api_refuses_in_a_plain_sentence(app):
    with pytest.raises(AppError) as refusal:
        client_of(app, "bob").predict({"prompt": "wave", "seed": "<a & b>"}, api_name="/generate")
    assert refusal.value.message == "The value of seed cannot be '<a & b>': it must be a whole number."


def test_the_api_takes_a_scene_and_a_plan_as_uploads(app, take, tmp_path):
    scene = write_scene_zip(take.folder / "source/scene", tmp_path / "room.zip")
    (plan := tmp_path / "plan.json").write_text('{"segments": [{"action": "look at the sofa"}]}')
    uploads = {"scene": handle_file(scene), "plan": handle_file(plan)}
    made = client_of(app, "bob").predict({"motion_only": True, "steps": 4}, **uploads, api_name="/generate")
    assert made["plan"]["segments"][0]["object"].startswith("sofa")
    assert values_of(made["request"], None)["source"] == "file"


def test_eight_clients_at_once_each_get_their_own_take(app):
    def ask(seed):
        options = {"prompt": "wave", "seed": seed, "seconds": 1, "steps": 4, "motion_only": True}
        made = client_of(app, "bob").predict(options, image=handle_file(ROOM_PHOTO), api_name="/generate")
        return made["seed"], made["take"]

    with ThreadPoolExecutor(8) as clients:
        seeds, names = zip(*clients.map(ask, range(8)), strict=True)
    assert seeds == tuple(range(8)) and len(set(names)) == 8
