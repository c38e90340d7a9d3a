"""The page, in real Chromium."""

import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlparse

import pytest
from conftest import ROOM_PHOTO
from gradio_client import Client
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 180_000
PLAYING = """() => {
    const v = document.querySelector('#take video');
    return v && v.videoWidth == 960 && v.currentTime > 0.5;
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = tmp_path_factory.mktemp("app")
    command = [sys.executable, Path(__file__).parents[1] / "app.py", "--port", str(port)]
    settings = os.environ | {"GRADIO_TEMP_DIR": str(home), "TMPDIR": str(home), "BROWSER": "true"}
    with subprocess.Popen(command, cwd=home, env=settings, stdout=subprocess.PIPE, text=True) as app:
        try:
            assert any("EgoTwin is at" in line for line in app.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            app.kill()


@pytest.fixture
def page(address):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page, hosts = browser.new_page(viewport={"width": 1400, "height": 900}), set()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: hosts.add(urlparse(request.url).hostname))
        page.goto(address)
        yield page
        browser.close()
    assert hosts <= {"127.0.0.1", None}


def upload(page, path):
    with page.expect_response(
        lambda response: "/upload" in response.url and response.request.method == "POST"
    ):
        page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_label("Remove Image").wait_for()


def test_from_upload_to_a_playing_video_and_a_download(page):
    upload(page, ROOM_PHOTO)
    page.get_by_label("sit", exact=True).check()
    page.get_by_label("Action").fill("stand up <b>now</b>")
    page.get_by_text("Guidance, length and seed").click()
    page.get_by_role("textbox", name="Seed").fill("7")
    page.get_by_role("button", name="Generate").click()
    page.wait_for_function(PLAYING)
    with page.expect_download() as download:
        page.locator("a[download='take.zip']").click()
    with zipfile.ZipFile(download.value.path()) as whole:
        request = json.loads(whole.read("take.json"))["request"]
        assert {"ego.mp4", "motion.npz", "source/photo.png"} <= set(whole.namelist())
    assert (request["prompt"], request["pose"], request["seed"]) == ("stand up <b>now</b>", "sit", 7)


def test_an_iphone_photo_gets_a_preview(page, tmp_path):
    Image.open(ROOM_PHOTO).resize((400, 300)).save(tmp_path / "phone.HEIC")
    upload(page, tmp_path / "phone.HEIC")
    page.wait_for_function("() => [...document.images].some(image => image.naturalWidth == 400)")


def test_an_example_takes_one_click(page):
    page.get_by_text("jog down the street").click()
    page.wait_for_function(PLAYING)
    expect(page.get_by_label("Action")).to_have_value("jog down the street")


def test_bad_input_gets_a_sentence_and_the_inputs_stay(page, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a photo")
    upload(page, tmp_path / "notes.jpg")
    page.get_by_role("button", name="Generate").click()
    page.get_by_text("The action is empty").first.wait_for()
    page.get_by_label("Action").fill("walk")
    page.get_by_role("button", name="Generate").click()
    page.get_by_text("notes.jpg could not be read as a photo").first.wait_for()
    expect(page.get_by_label("Action")).to_have_value("walk")


def test_the_api_reads_no_pose_file_that_was_not_uploaded(address, take):
    client, path = Client(address, verbose=False), take.folder / "motion.bvh"
    parameters = client.view_api(return_format="dict")["named_endpoints"]["/generate"]["parameters"]
    values = [str(path) if p["label"] == "Start pose" else p["parameter_default"] for p in parameters]
    with pytest.raises(AppError, match="Choose a start pose"):
        client.predict(*values, api_name="/generate")


def upload_file(page, control, path):
    page.locator(f"#{control} input[type=file]").set_input_files(path)
    page.locator(f"#{control} a[download]").wait_for()


def request_of_the_take(page):
    page.get_by_role("button", name="Generate").click()
    with page.expect_download() as download:
        page.locator("a[download='take.json']").click()
    return json.loads(download.value.path().read_bytes())["request"]


def test_a_pose_from_a_file_is_shown_before_it_is_used(page, take):
    upload(page, ROOM_PHOTO)
    page.get_by_label("from a file").check()
    upload_file(page, "pose-file", take.folder / "motion.bvh")
    first = page.locator("#pose img").get_attribute("src")
    page.get_by_label("number input for Frame").fill("70")
    expect(page.locator("#pose img")).not_to_have_attribute("src", first, timeout=PATIENCE_MS)
    page.get_by_label("Action").fill("jump")
    assert request_of_the_take(page)["pose"] == "source/pose.npz"


def test_the_other_two_modes_show_their_own_inputs_and_make_takes(page, take):
    upload(page, ROOM_PHOTO)
    page.get_by_label("a photo and my motion").check()
    upload_file(page, "motion", take.folder / "motion.glb")
    expect(page.get_by_label("from a file")).to_be_hidden()
    page.get_by_label("Action").fill("walk")
    assert request_of_the_take(page)["mode"] == "tm2v"
    page.reload()
    page.get_by_label("my first-person video").check()
    upload_file(page, "video", take.folder / "ego.mp4")
    page.get_by_label("Action").fill("walk")
    assert request_of_the_take(page)["mode"] == "tv2m"
