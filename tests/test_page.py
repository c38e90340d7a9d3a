"""The page, in real Chromium."""

import io
import json
import re
import time
import zipfile

import numpy as np
import pytest
import torch
from app_under_test import PATIENCE_MS, browsing, running_app
from conftest import ROOM_PHOTO
from PIL import Image
from playwright.sync_api import expect

from egotwin_demo.ui.history import History

expect.set_options(timeout=PATIENCE_MS)
VIDEO = "document.querySelector('#take video')"
PAUSED = "addEventListener('playing', (event) => event.target.pause(), true)"
SMALL = {"seconds": 1, "size": 240, "steps": 4, "seed": 7}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def page(app, request):
    # Without a GPU, a 3D view and a looping video take the cores that the app needs.
    watched = "playback" in request.node.name
    switches, script = ([], "") if watched else (["--disable-3d-apis"], PAUSED)
    with browsing(app.address, *switches, script=script) as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def says(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def order(page, words):
    return page.locator(".order").filter(has_text=words)


def action(page):
    return page.get_by_role("textbox", name="Action")


def outlined(page, name):
    return page.locator("#overlay .outline").filter(has_text=name).first


def upload_photo(page, path):
    with page.expect_response(lambda answer: "/upload" in answer.url and answer.request.method == "POST"):
        page.locator("#photo input[type=file]").set_input_files(path)
    page.get_by_label("Remove Image").wait_for()


def restore(page, tmp_path, prompt, **options):
    """A small take's settings, by dropping in a take.json."""
    (tmp_path / "take.json").write_text(json.dumps({"request": SMALL | options | {"prompt": prompt}}))
    if not page.locator("#record").is_visible():
        page.get_by_role("button", name="Length, seed and size").click()
    page.locator("#record input[type=file]").set_input_files(tmp_path / "take.json")
    expect(action(page)).to_have_value(prompt)


def set_up(page, tmp_path, prompt, **options):
    upload_photo(page, ROOM_PHOTO)
    restore(page, tmp_path, prompt, **options)


def made(page, app, button="Generate"):
    count = len(History(app.takes).takes())
    press(page, button)
    wait_until(lambda: len(History(app.takes).takes()) > count)
    newest = History(app.takes).takes()[0]
    expect(page.locator(".order")).to_have_count(0)
    says(page, "Made in")
    return newest


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def set_slider(page, label, value):
    """A frame after a tab or fold first opens, Gradio resets its sliders. No hand is that quick."""
    number = page.get_by_label(f"number input for {label}", exact=True)
    number.wait_for()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    number.fill(value)
    number.blur()
    expect(page.get_by_label(f"range slider for {label}", exact=True)).to_have_value(value)


def test_from_upload_to_playback_and_a_download(page, app, tmp_path):
    set_up(page, tmp_path, "stand up <b>now</b>", pose="sit", seconds=2)
    expect(page.locator("#pose_picker").get_by_label("sit")).to_be_checked()
    action(page).press("Enter")
    page.wait_for_function(f"{VIDEO}?.videoWidth == 480 && {VIDEO}.currentTime > 0.3")

    page.get_by_label("Time", exact=True).fill("8")
    press(page, "One frame on")
    page.keyboard.press(".")
    expect(page.locator("#transport output")).to_have_text("1.25 s")
    page.get_by_label("Speed", exact=True).select_option("0.5×")
    page.get_by_label("Loop", exact=True).uncheck()
    page.wait_for_function(f"{VIDEO}.playbackRate == 0.5 && !{VIDEO}.loop && {VIDEO}.paused")

    canvas = page.locator("#room-view canvas")
    canvas.scroll_into_view_if_needed()
    expect(canvas).to_have_attribute("data-seconds", "1.28")  # a quarter into the frame
    standing = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), float)
    page.locator("#segments button").first.click()
    canvas.scroll_into_view_if_needed()
    expect(canvas).to_have_attribute("data-seconds", "0.03")
    seated = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), float)
    is_coloured = np.ptp(seated, axis=-1) > 20
    assert is_coloured.mean() > 0.3 and np.abs(standing - seated).mean() > 1
    expect(page.locator("#segments tbody td")).to_have_text(
        ["stand up <b>now</b>", "0.0 s", "2.0 s", "", "yes", "Reword"]
    )

    open_tab(page, "The network's own video")
    page.wait_for_function("document.querySelector('#generated video')?.duration > 2")
    open_tab(page, "Files")
    page.locator("#files a[download='motion_smplx.npz']").wait_for()
    with page.expect_download() as download:
        page.locator("#downloads a[download='take.zip']").click()
    with zipfile.ZipFile(download.value.path()) as whole:
        request = json.loads(whole.read("take.json"))["request"]
        assert {"ego.mp4", "motion.npz", "source/photo.png"} <= set(whole.namelist())
    assert (request["prompt"], request["pose"], request["seed"]) == ("stand up <b>now</b>", "sit", 7)


def test_a_click_on_the_photo_sets_the_target_and_marks_it(page, app, tmp_path):
    restore(page, tmp_path, "walk", target=[0.2, 0.9])
    upload_photo(page, ROOM_PHOTO)
    outlined(page, "sofa").wait_for()
    photo, mark = page.locator("#overlay"), page.locator("#overlay .mark")
    expect(mark).to_have_attribute("style", re.compile("left: 20%"))  # the photo came after its target
    box = photo.bounding_box()
    spot = {"x": box["width"] / 2, "y": 0.9 * box["height"]}
    photo.click(position=spot)
    expect(mark).not_to_have_attribute("style", re.compile("left: 20%"))
    assert made(page, app).record["request"]["target"] == pytest.approx([0.5, 0.9], abs=0.01)
    photo.click(position=spot)
    expect(mark).to_have_count(0)

    outlined(page, "sofa").click()
    press(page, "look at the sofa")
    [looked] = made(page, app).outcomes
    assert looked.action == "look at the sofa" and looked.object.startswith("sofa")


def test_a_generated_room_is_pointed_at_and_comes_back_from_the_history_as_a_zip(page, app, tmp_path):
    restore(page, tmp_path, "unused")
    page.get_by_label("generated room").check()
    expect(page.locator("#photo")).to_be_hidden()
    thing = page.locator("#first-view .outline").last
    name = thing.inner_text()
    thing.click()
    press(page, f"look at the {name}")
    first = made(page, app)
    assert first.outcomes[0].object.startswith(name.replace(" ", "_"))

    open_tab(page, "History")
    page.locator("#history .thumbnail-item").first.click()
    open_tab(page, "Create")
    expect(page.get_by_label("mesh or files")).to_be_checked()
    expect(page.locator("#first-view .outline[aria-pressed=true]")).to_have_text(name)
    assert np.allclose(made(page, app).motion.positions, first.motion.positions, atol=1e-5)
    in_the_room = made(page, app, "jog down the street")  # an example's words, in the user's own scene
    assert in_the_room.record["request"]["image"] is None


def test_bad_input_gets_a_sentence_and_the_inputs_stay(page, tmp_path):
    page.get_by_label("my motion", exact=True).check()  # which prepares no scene
    Image.open(ROOM_PHOTO).resize((400, 300)).save(tmp_path / "phone.HEIC")
    upload_photo(page, tmp_path / "phone.HEIC")
    page.wait_for_function("() => [...document.images].some(image => image.naturalWidth == 400)")
    page.get_by_label("Remove Image").click()
    page.get_by_label("my words").check()
    (tmp_path / "notes.jpg").write_text("not a photo")
    upload_photo(page, tmp_path / "notes.jpg")
    expect(page.locator("#things")).to_contain_text("notes.jpg could not be read as a photo")
    press(page, "Generate")
    page.get_by_text("The action is empty").first.wait_for()
    action(page).fill("walk")
    press(page, "Generate")
    says(page, "notes.jpg could not be read as a photo")
    expect(action(page)).to_have_value("walk")


def test_every_mode_has_an_example_that_takes_one_click(page, app, tmp_path):
    restore(page, tmp_path, "unused")
    expect(page.locator(".examples button").first).to_contain_text("pick up the bottle")
    assert made(page, app, "sit on the couch").outcomes[0].object.startswith("sofa")
    page.get_by_label("my motion", exact=True).check()
    expect(page.locator("#pose_picker")).to_be_hidden()
    assert made(page, app, "dance in the living room").record["request"]["mode"] == "tm2v"
    page.get_by_label("my video").check()
    expect(page.locator("#photo")).to_be_hidden()
    assert made(page, app, "walk along the street").record["request"]["mode"] == "tv2m"
    open_tab(page, "Stage")
    staged = made(page, app, "two people shake hands, slow push in")
    page.wait_for_function(f"{VIDEO}?.videoWidth == 832")
    open_tab(page, "History")
    page.locator("#history .thumbnail-item").filter(has_text="shake hands").first.click()
    open_tab(page, "Stage")
    expect(page.get_by_label("Scene seed")).to_have_value(str(staged.seed))


def test_a_capture_goes_on_to_be_the_start_pose_of_a_loop(page, app, tmp_path):
    set_up(page, tmp_path, "jump")
    open_tab(page, "Capture")
    set_slider(page, "Seconds to read", "1")
    captured = made(page, app, "a staged handshake")
    page.get_by_role("button", name="Several people").click()
    press(page, "Show who is there")
    page.get_by_label("number 2").wait_for()
    press(page, "Start a take from one of its poses")
    expect(page.locator("#pose_picker").get_by_label("from a file")).to_be_checked()
    first = page.locator("#pose img").get_attribute("src")
    expect(page.get_by_label("number input for Frame", exact=True)).to_have_attribute(
        "max", str(len(captured.motion) - 1)
    )
    set_slider(page, "Frame", "10")
    expect(page.locator("#pose img")).not_to_have_attribute("src", first)
    page.get_by_label("a loop").check()
    ends = made(page, app).motion.Rs_parent_joint[[0, -1], 1:]
    assert np.allclose(ends, captured.motion.Rs_parent_joint[10, 1:], atol=1e-3)

    open_tab(page, "Capture")
    page.get_by_label("Look at second").fill("0.5")
    expect(page.get_by_label("number 2")).to_have_count(0)
    press(page, "See it through their eyes")  # while another take is on show
    with page.expect_download() as download:
        page.locator("#controls a[download='motion.npz']:visible").click()
    assert download.value.path().read_bytes() == (captured.folder / "motion.npz").read_bytes()


def type_in_cell(page, row, column, text):
    page.locator(f"#timeline [data-row='{row}'][data-col='{column}']:visible").last.click()
    page.keyboard.type(text, delay=60)
    expect(page.locator("#timeline textarea:focus")).to_have_value(text)
    page.keyboard.press("Enter")


def test_a_timeline_is_one_take_that_can_be_extended_reworded_and_made_again(page, app, tmp_path):
    set_up(page, tmp_path, "unused")
    page.get_by_role("button", name="Timeline").click()
    page.get_by_label("Use the timeline").check()
    for row, (words, seconds) in enumerate([("Nod.", "1"), ("turn left, then jump", "2"), ("wave", "1")]):
        type_in_cell(page, row, 0, words)
        type_in_cell(page, row, 1, seconds)
    first = made(page, app)
    assert [own[:3] for own in first.outcomes] == [
        ("Nod.", 0, 1),
        ("turn left, then jump", 1, 3),
        ("wave", 3, 4),
    ]
    open_tab(page, "Extend or redo")
    page.get_by_label("What happens next").fill("shrug")
    set_slider(page, "For how long", "1")
    longer = made(page, app, "Extend from the end").motion
    assert len(longer) == 81 and np.allclose(longer.positions[:65], first.motion.positions, atol=1e-4)

    expect(page.get_by_label("Time", exact=True)).to_have_attribute("max", "40")
    open_tab(page, "Files")
    page.get_by_role("button", name="Reword").nth(2).click()
    expect(page.get_by_label("What happens next")).to_have_value("wave, then shrug")
    page.get_by_label("What happens next").fill("clap")
    redone = made(page, app, "Redo from the playhead")
    assert [own.action for own in redone.outcomes] == ["Nod.", "turn left, then jump", "clap"]
    assert np.allclose(redone.motion.positions[:49], first.motion.positions[:49], atol=1e-4)

    open_tab(page, "History")
    page.locator("#history .thumbnail-item").filter(has_text="clap").first.click()
    open_tab(page, "Create")
    expect(page.get_by_label("its earlier take")).to_be_checked()
    assert np.allclose(made(page, app).motion.positions, redone.motion.positions, atol=1e-4)


def test_variations_and_a_sweep_play_in_step_and_only_what_is_picked_is_kept(page, app, tmp_path):
    set_up(page, tmp_path, "wave")
    count = len(History(app.takes).takes())
    press(page, "Four variations")
    page.wait_for_function(f"{VIDEO}?.videoWidth == 1440")
    seed = page.locator("#differences tbody td").nth(3).inner_text()
    page.get_by_role("button", name="Keep C").dblclick()
    expect(page.get_by_role("button", name="Kept C")).to_be_disabled()
    assert page.evaluate(f"{VIDEO}.videoWidth") == 1440
    assert [take.seed for take in History(app.takes).takes()[: -count or None]] == [int(seed)]

    open_tab(page, "Compare")
    page.get_by_label("Values").fill("0, 4")
    press(page, "Run the sweep")
    expect(page.locator("#differences tbody")).to_have_text("Text guidance 0.0 4.0", use_inner_text=True)
    press(page, "Keep A")
    says(page, "Kept A")
    open_tab(page, "Create")
    open_tab(page, "Compare")
    expect(page.get_by_label("Take A")).to_have_value(re.compile(f"seed {seed}"))
    expect(page.get_by_label("Take B")).to_have_value(re.compile("seed 7 · text 0"))
    press(page, "Compare the two")
    says(page, "The two play in step")
    expect(page.locator("#differences")).to_contain_text(seed)


def test_each_job_waits_its_turn_has_its_own_cancel_and_survives_a_reload(page, app, tmp_path):
    count = len(History(app.takes).takes())
    set_up(page, tmp_path, "walk in a circle", seconds=60, steps=200)
    press(page, "Generate")
    expect(order(page, "circle")).to_contain_text("Performing")
    restore(page, tmp_path, "bow")
    page.get_by_role("button", name="Generate", exact=True).dblclick()
    expect(order(page, "bow")).to_contain_text("Waiting, with 1 ahead")
    page.reload()
    order(page, "circle").get_by_role("button", name="Cancel").click()
    says(page, "Made in")
    expect(page.locator("#segments button").first).to_have_text("bow")
    assert len(History(app.takes).takes()) == count + 1 and not list(app.takes.glob(".egotwin-*"))

    set_up(page, tmp_path, "squat", size=1440, fps=24, seconds=3)
    press(page, "Generate")
    says(page, "The body is made")
    press(page, "Cancel")
    says(page, "Cancelled")
    expect(page.locator("#segments button").first).to_have_text("bow")
    page.wait_for_function(f"{VIDEO}?.videoWidth == 480")


def test_a_closed_tab_leaves_its_take_in_the_history(page, app, tmp_path):
    set_up(page, tmp_path, "kneel down", seconds=2, steps=20, text_scale=3.5)
    press(page, "Generate")
    page.locator(".order").wait_for()
    page.goto("about:blank")
    wait_until(
        lambda: "kneel down" in [take.record["request"]["prompt"] for take in History(app.takes).takes()]
    )
    newest = History(app.takes).takes()[0]

    page.goto(app.address)
    open_tab(page, "History")
    page.locator("#history .thumbnail-item").first.click()
    says(page, "Seed 7")
    press(page, "Download all")
    with page.expect_download() as download:
        page.locator("a[download='takes.zip']").click()
    assert f"{newest.folder.name}/take.json" in zipfile.ZipFile(download.value.path()).namelist()
    open_tab(page, "Create")
    expect(action(page)).to_have_value("kneel down")
    page.locator("#photo img").wait_for()


def test_delete_acts_on_the_take_on_show_and_can_be_undone(page, app, tmp_path):
    restore(page, tmp_path, "nod")
    page.get_by_label("generated room").check()  # a photo would leave the scene cache with its take
    original = made(page, app)
    open_tab(page, "History")
    expect(page.get_by_label("All takes")).to_have_value(re.compile("nod"))
    open_tab(page, "Extend or redo")
    page.get_by_label("What happens next").fill("shrug")
    set_slider(page, "For how long", "1")
    longer = made(page, app, "Extend from the end")
    video = page.locator("#take video").get_attribute("src")
    assert page.request.get(video).ok
    page.get_by_role("button", name=re.compile("Delete.*shrug")).click()
    says(page, re.compile("Deleted.*shrug"))
    assert original.folder.exists() and not longer.folder.exists() and not page.request.get(video).ok
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_disabled()
    press(page, "Undo the last deletion")
    says(page, "It is back")
    assert History(app.takes).takes()[0] == longer
    page.wait_for_function("() => document.querySelector('#history img')?.naturalWidth > 0")


def test_the_first_screen_holds_all_that_a_take_needs_and_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    for part in ("#photo", "#pose_picker", "#action", "#scales", "#take", "#controls button.primary"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 375, "height": 740})
    page.get_by_role("button", name="Generate").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_menu_states_a_large_models_terms_and_fetches_nothing_unasked(page, tmp_path):
    restore(page, tmp_path, "walk", steps=12, motion_scale=3.3)
    page.get_by_label("generated room").check()
    press(page, "Model ▼")
    page.get_by_label("cogvideox").check()
    expect(page.locator("#about-model")).to_contain_text(re.compile("22 GB.*24 GB.*CogVideoX License"))
    expect(page.get_by_label("number input for Steps")).to_have_value("50")
    expect(page.get_by_label("number input for Motion guidance")).to_have_value("3.3")
    if has_gpu := torch.cuda.is_available():
        page.get_by_role("button", name="Accept its licence").wait_for()
    else:
        expect(page.locator("#about-model")).to_contain_text("needs a CUDA GPU")
    press(page, "Generate")
    expect(page.locator(".toast-body.error")).to_contain_text(
        "not been downloaded" if has_gpu else "CUDA GPU"
    )


def test_a_trained_folder_is_in_the_menu_and_its_take_is_extended_restored_and_cancelled(
    paper_model, take, tmp_path
):
    with (
        running_app(tmp_path, "--model", paper_model) as app,
        browsing(app.address, "--disable-3d-apis", script=PAUSED) as page,
    ):
        expect(page.get_by_label("paper (yours)")).to_be_checked()
        set_up(page, tmp_path, "wave", model=str(paper_model))
        first = made(page, app)
        open_tab(page, "Extend or redo")
        page.get_by_label("What happens next").fill("nod")
        set_slider(page, "For how long", "1")
        longer = made(page, app, "Extend from the end")
        page.get_by_label("compact", exact=True).check()
        open_tab(page, "History")
        page.locator("#history .thumbnail-item").filter(has_text="wave").click()
        open_tab(page, "Create")
        expect(page.get_by_label("paper (yours)")).to_be_checked()
        set_slider(page, "Steps", "200")
        press(page, "Generate")
        expect(order(page, "wave")).to_contain_text("Performing")
        press(page, "Cancel")
        says(page, "Cancelled")
    assert first.record["request"]["text_scale"] == 6 and len(longer.motion) == 33
    assert first.record["weights"] == longer.record["weights"] != take.record["weights"]
