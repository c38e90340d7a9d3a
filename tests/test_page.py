"""The page, in real browsers. Its server runs in this process, so that a test can hold a job at any stage."""

import gc
import io
import json
import re
import shutil
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
import torch
from app_under_test import firefox_on, free_port, launch_chromium, tab_on
from conftest import ROOM_PHOTO
from page_steps import (
    SMALL,
    VIDEO,
    action,
    downloaded,
    extended,
    in_a_room,
    made,
    on_show,
    open_tab,
    order,
    outlined,
    press,
    reopen,
    restore,
    says,
    set_slider,
    type_in_cell,
    unfold,
    upload,
    wait_until,
)
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from egotwin_demo import Refusal
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.formats.ffmpeg import transcode
from egotwin_demo.formats.footage import Footage
from egotwin_demo.pipeline.generation.window_sampler import WindowSampler
from egotwin_demo.ui import works
from egotwin_demo.ui.create_panel import EXAMPLES
from egotwin_demo.ui.history import History
from egotwin_demo.ui.jobs import Job
from egotwin_demo.ui.offered_models import OfferedModels
from egotwin_demo.ui.server import launch
from egotwin_demo.ui.studio import Studio

pytestmark = pytest.mark.filterwarnings("ignore:::gradio.utils", "ignore:::gradio.queueing")
SCREEN = {"width": 1280, "height": 800}
# Without a GPU, a 3D view and a looping video take the cores that the app needs.
IDLE = """addEventListener("playing", (event) => event.target.pause(), true);
const contextOf = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
  return kind == "webgl2" ? null : contextOf.call(this, kind, ...rest);
};"""


class App(NamedTuple):
    address: str
    studio: Studio

    def takes(self):
        return History(self.studio.takes).takes()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", "")
        studio = Studio(tmp_path_factory.mktemp("app") / "takes")
        served = launch(studio, "127.0.0.1", port := free_port())
        yield App(f"http://127.0.0.1:{port}", studio)
        studio.jobs.stop(seconds=60)
        served.close(verbose=False)
        gc.unfreeze()


@pytest.fixture(scope="module")
def chromium(app):
    """One context, whose cache makes each page after the first load faster."""
    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        yield browser.new_context(viewport=SCREEN)


@pytest.fixture
def page(app, chromium, monkeypatch):
    """Its takes go without the network's own video, which is half of a small take's time."""
    with_video = WindowSampler._with_video

    def motion_alone(sampler, *arguments):
        sampler.request = sampler.request.model_copy(update={"motion_only": True})
        return with_video(sampler, *arguments)

    monkeypatch.setattr(WindowSampler, "_with_video", motion_alone)
    with tab_on(app.address, chromium, IDLE) as opened:
        yield opened


@pytest.fixture(autouse=True)
def empty_history(app):
    app.studio.jobs.stop(seconds=60)
    shutil.rmtree(app.studio.takes, ignore_errors=True)
    gc.freeze()  # as the app does, or each full collection walks all of the libraries


@contextmanager
def held_at(stage, after=0):
    """Jobs wait at this stage until the block ends or they are cancelled, but for the first `after`."""
    report, numbers, ended = Job.progress, {}, threading.Event()

    def waiting(job, fraction, name):
        report(job, fraction, name)
        while name == stage and numbers.setdefault(job, len(numbers)) >= after and not ended.wait(0.05):
            report(job, fraction, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "progress", waiting)
        try:
            yield
        finally:
            ended.set()


def requested(page, button, call="generate"):
    """The request that a press gives to the pipeline, which is spared the work."""
    requests = []

    def refuse(request, *_):
        requests.append(request)
        raise Refusal("It was only noted.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(works, call, refuse)
        press(page, button)
        says(page, "only noted")
    return requests[0]


def assert_same_motion(take, other):
    assert np.allclose(take.motion.positions, other.motion.positions, atol=1e-4)


def pixels_of(part):
    return np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("RGB"), float)


def test_from_upload_to_playback_a_download_and_the_same_take_again(app, chromium):
    with tab_on(app.address, chromium) as page:
        page.set_viewport_size({"width": 1280, "height": 300})  # the 3D view is not drawn out of sight
        restore(page, "stand up <b>now</b>", pose="sit", seconds=2, fov=70)
        upload(page, "#photo", ROOM_PHOTO)
        expect(page.locator("#pose_picker").get_by_label("sit")).to_be_checked()
        action(page).press("Enter")
        page.evaluate("scrollTo(0, 0)")
        page.wait_for_function(f"{VIDEO}?.videoWidth == 480 && {VIDEO}.currentTime > 0.1", polling=100)
        page.get_by_label("Time", exact=True).fill("8")
        press(page, "One frame on")
        page.keyboard.press(".")
        expect(page.locator("#transport output")).to_have_text("1.25 s")
        page.get_by_label("Speed", exact=True).select_option("0.5×")
        page.get_by_label("Loop", exact=True).uncheck()
        page.wait_for_function(f"{VIDEO}.playbackRate == 0.5 && !{VIDEO}.loop && {VIDEO}.paused")

        page.set_viewport_size(SCREEN)
        page.evaluate("scrollTo(0, 0)")
        for part in ("#source", "#photo", "#pose_picker", "#action", "#scales", "#take", "#downloads"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        for part in (page.get_by_label("my words"), page.get_by_role("button", name="Generate")):
            expect(part).to_be_in_viewport(ratio=1)

        canvas = page.locator("#room-view canvas")
        expect(canvas).to_have_attribute("data-seconds", "1.28")  # a quarter into the frame
        standing = pixels_of(canvas)
        page.locator("#segments button").first.click()
        expect(canvas).to_have_attribute("data-seconds", "0.03")
        seated = pixels_of(canvas)
        assert (np.ptp(seated, axis=-1) > 20).mean() > 0.3 and np.abs(standing - seated).mean() > 1
        cells = ["stand up <b>now</b>", "0.0 s", "2.0 s", "", "yes", "Reword"]
        expect(page.locator("#segments tbody td")).to_have_text(cells)

        open_tab(page, "The network's own video")
        page.wait_for_function("document.querySelector('#generated video')?.duration > 2")
        open_tab(page, "Files")
        page.locator("#files a[download='motion_smplx.npz']").wait_for()
        with zipfile.ZipFile(downloaded(page, "#downloads a[download='take.zip']")) as whole:
            request = json.loads(whole.read("take.json"))["request"]
            assert {"ego.mp4", "motion.npz", "source/photo.png"} <= set(whole.namelist())
        assert (request["prompt"], request["pose"], request["seed"]) == ("stand up <b>now</b>", "sit", 7)

        page.set_viewport_size({"width": 375, "height": 740})
        expect(page.get_by_role("tab", name="Extend or redo")).to_be_visible()  # and not under "…"
        reword = page.locator("#segments [data-reword]").bounding_box()
        assert (
            max(page.evaluate("document.documentElement.scrollWidth"), reword["x"] + reword["width"]) <= 375
        )

    with held_at("Performing"), tab_on(app.address, chromium, IDLE) as page:
        reopen(page, "stand up")
        press(page, "Generate")
        order(page, "stand up").wait_for()
    wait_until(lambda: len(app.takes()) == 2)  # a closed tab stops no job
    again, first = app.takes()
    assert_same_motion(again, first)
    assert again.record["request"] == first.record["request"] and request["fov"] == 70


def test_the_main_flow_works_in_firefox(app, tmp_path):
    (record := tmp_path / "take.json").write_text(json.dumps({"request": SMALL | {"prompt": "unused"}}))
    with firefox_on(app.address, tmp_path) as firefox:
        find, xpath = partial(firefox.find_element, "css selector"), partial(firefox.find_element, "xpath")
        xpath("//button[contains(., 'Length, seed and size')]").click()
        find("#record input[type=file]").send_keys(str(record))
        find("#record-message [role=status]")
        find("#photo input[type=file]").send_keys(str(ROOM_PHOTO))
        xpath("//button[@class='outline'][span='sofa']").click()
        xpath("//button[.='look at the sofa']").click()
        xpath("//button[normalize-space()='Generate']").click()
        assert find("#segments td:nth-child(4)").text.startswith("sofa")
        wait_until(lambda: find("#take video").get_property("currentTime") > 0.1)
        find("#segments button").click()
        find("#transport [data-do=on]").click()
        assert find("#transport output").text == "0.13 s"
        find("#downloads a[download='motion.bvh']").click()
        saved, bvh = tmp_path / "motion.bvh", (app.takes()[0].folder / "motion.bvh").read_bytes()
        wait_until(lambda: saved.exists() and saved.read_bytes() == bvh)


def test_a_target_outlasts_its_photo_being_added_and_a_photo_outlasts_an_example(page, tmp_path):
    restore(page, "walk", target=[0.2, 0.9])
    (own := tmp_path / "my room.jpg").write_bytes(ROOM_PHOTO.read_bytes() + b"mine")
    upload(page, "#photo", own)
    outlined(page, "sofa").wait_for()
    photo, mark = page.locator("#overlay"), page.locator("#overlay .mark")
    expect(mark).to_have_attribute("style", re.compile("left: 20%"))
    box = photo.bounding_box()
    spot = {"x": box["width"] / 2, "y": 0.9 * box["height"]}
    photo.click(position=spot)
    request = requested(page, "jog down the street")
    assert request.target == pytest.approx([0.5, 0.9], abs=0.01)
    assert (request.prompt, request.image.name) == ("jog down the street", own.name)
    photo.click(position=spot)
    expect(mark).to_have_count(0)


def test_a_floor_plan_takes_waypoints_which_the_body_walks_and_history_brings_back(page, app):
    in_a_room(page, "walk", seconds=2)
    page.locator("#first-view .outline").first.wait_for()
    page.locator("#show-plan input").check()
    plan, field = page.locator("#route-plan svg"), page.locator("#waypoints textarea")
    start = plan.locator(".start").bounding_box()
    page.mouse.click(start["x"] + start["width"] / 2, start["y"] - 25)
    says(page, "A click on a waypoint removes it", "#route-caption")
    plan.click(position={"x": 8, "y": 8})
    says(page, "No way leads to waypoint 2", "#route-caption")
    plan.locator(".waypoint").last.click()
    expect(plan.locator(".waypoint")).to_have_count(1)
    waypoint = np.array(field.input_value().split(","), float)
    take = made(page, app)
    heads = take.motion.positions[:, HEAD, ::2]
    assert waypoint[1] > 0.5 and np.linalg.norm(heads - waypoint, axis=1).min() < 0.25

    open_tab(page, "Route")
    page.get_by_label("Time", exact=True).fill(str(len(heads) // 2))
    x, y = (-100 * heads[-1]).round().astype(int)
    expect(page.locator("#take-plan .playhead")).to_have_attribute("transform", f"translate({x} {y})")

    page.get_by_label("photo", exact=True).check()
    expect(field).to_have_value("")
    reopen(page, "walk")
    expect(page.get_by_label("mesh or files")).to_be_checked()
    expect(plan.locator(".waypoint")).to_have_count(1)
    assert np.array(field.input_value().split(","), float) == pytest.approx(waypoint)


def test_each_message_is_beside_its_control(page, tmp_path):
    press(page, "Generate")
    says(page, "Add a photo first", "#generate-message")
    (notes := tmp_path / "notes.jpg").write_text("not a photo")
    upload(page, "#photo", notes)
    says(page, "notes.jpg could not be read as a photo", "#things")
    restore(page, "walk")
    press(page, "Generate")
    says(page, "notes.jpg could not be read as a photo", "#generate-message")
    expect(page.locator("#generate-message")).to_be_in_viewport()
    page.get_by_label("Remove Image").click()

    page.get_by_role("textbox", name="Seed").fill("seven")
    says(page, "cannot be 'seven': it must be a whole number", "#seed")
    page.locator("#record input[type=file]").set_input_files(notes)
    says(page, "is not a take's take.json", "#record-message")
    (broken := tmp_path / "a long walk.bvh").write_text("HIERARCHY")
    page.locator("#pose_picker").get_by_label("from a file").check()
    upload(page, "#pose-file", broken)
    says(page, "a long walk.bvh", "#pose-message")
    assert page.locator("#pose-file .stem").bounding_box()["width"] > 40  # and not only ".bvh"
    page.get_by_label("my motion", exact=True).check()
    upload(page, "#motion", broken)
    says(page, "a long walk.bvh", "#motion-message")
    Image.open(ROOM_PHOTO).resize((400, 300)).save(tmp_path / "phone.HEIC")
    upload(page, "#photo", tmp_path / "phone.HEIC")
    page.wait_for_function("() => document.querySelector('#photo img')?.naturalWidth == 400")

    for tab, button, place, words in [
        ("Capture", "Capture the motion", "capture", "Add a video or a photo first"),
        ("Compare", "Compare the two", "compare", "Choose two takes"),
        ("History", "Download all", "history", "Your history is empty"),
        ("Extend or redo", "Extend from the end", "extend", "Make or open a take first"),
    ]:
        open_tab(page, tab)
        press(page, button)
        says(page, words, f"#{place}-message")
    expect(page.locator(".toast-body")).to_have_count(0)


def test_a_part_of_a_long_video_is_chosen_and_its_lift_stays_with_it(page, app, tmp_path):
    restore(page, "unused", mode="tv2m")
    long = tmp_path / "long.mp4"
    late = "fps=8,scale=-2:180,trim=duration=2,tpad=start_duration=198"
    assert not transcode(EXAMPLES / "walk.mp4", long, ["-vf", late, "-preset", "ultrafast"]).returncode
    page.get_by_label("For seconds").first.fill("0")
    upload(page, "#footage", long)
    says(page, "lasts 200 s. Choose a part of at most 180 s", "#footage-message")
    page.get_by_label("From second").first.fill("198.5")
    says(page, "It lasts 200", "#footage-message")
    take = made(page, app, "walk along the street")
    part = Footage.at(take.folder / "source/video.mp4")
    assert part.seconds == pytest.approx(1.5, abs=0.2) and next(part.frames()).std() > 10  # the rest is black

    other = History(app.studio.takes).keep(take)
    open_tab(page, "Files")
    with held_at("Lifting the scene"):
        page.get_by_role("button", name="Lift to 3D").click()
        order(page, "Lift").wait_for()
        reopen(page, "walk", "Files")
        on_show(page, other)
    says(page, "It has no scene")
    on_show(page, take)
    page.locator("a[download='scene.zip']").wait_for()
    reopen(page, "walk", "Files")
    expect(page.locator("a[download='scene.zip']")).to_have_count(0)


def test_a_staged_scene_shows_its_first_person_view_and_is_asked_for_again(page, app):
    open_tab(page, "Stage")
    page.get_by_label("B's").check()
    first = made(page, app, "two people shake hands, slow push in")
    page.wait_for_function(f"{VIDEO}?.videoWidth == 832 && document.querySelector('#eyes video')?.duration")
    page.reload()
    reopen(page, "shake hands", "Stage")
    again = requested(page, "Stage it", "stage_scene").model_dump(mode="json", exclude={"out"})
    assert again.items() <= (first.record["request"] | {"seed": first.seed}).items()


def test_a_capture_is_lined_up_filmed_and_started_from(page, app):
    restore(page, "jump")
    open_tab(page, "Capture")
    page.locator("#filmed").get_by_label("For seconds").fill("1")
    with held_at("Loading the models"):
        press(page, "a staged handshake")
        order(page, "Capture").wait_for()
        page.get_by_role("button", name="Capture the motion").dblclick()
        unfold(page, "Several people")
        press(page, "Show who is there")
        order(page, "Who is there").wait_for()
    page.get_by_label("number 2").check()
    [captured] = app.takes()
    line_up = page.locator("#line-up img").get_attribute("src")
    page.get_by_label("Look at second").fill("0.5")
    expect(page.locator("#line-up img")).not_to_have_attribute("src", line_up)
    expect(page.get_by_label("the largest")).to_be_checked()

    press(page, "Start a take from one of its poses")
    expect(page.locator("#pose_picker").get_by_label("from a file")).to_be_checked()
    first = page.locator("#pose img").get_attribute("src")
    set_slider(page, "Frame", "10")
    expect(page.locator("#pose img")).not_to_have_attribute("src", first)
    page.get_by_label("generated room").check()
    page.get_by_label("a loop").check()
    ends = made(page, app).motion.Rs_parent_joint[[0, -1], 1:]
    assert np.allclose(ends, captured.motion.Rs_parent_joint[10, 1:], atol=1e-3)

    open_tab(page, "Capture")
    press(page, "See it through their eyes")  # while another take is on show
    filming = requested(page, "dance in the living room")  # which brings a photo, and leaves the motion
    assert (filming.mode, filming.image.name) == ("tm2v", "living_room.jpg")
    assert filming.motion.read_bytes() == (captured.folder / "motion.npz").read_bytes()


def test_a_timeline_is_one_take_that_can_be_reworded_and_made_again(page, app):
    in_a_room(page, "unused")
    unfold(page, "Timeline")
    page.get_by_label("Use the timeline").check()
    type_in_cell(page, 0, 1, "soon")
    says(page, "Give the seconds in the timeline as a number", "#timeline-message")
    type_in_cell(page, 0, 1, "1")
    type_in_cell(page, 1, 0, "nod, then jump")
    page.locator("#timeline [data-row='2'][data-col='0']:visible").last.click()
    page.locator("#timeline [data-row='2'] .cell-menu-button:visible").last.click()
    expect(page.get_by_role("menuitem", name="Delete row")).to_be_visible()
    expect(page.get_by_role("menuitem", name="column")).to_have_count(0)
    page.get_by_role("menuitem", name="Delete row").click()
    first = made(page, app)
    assert [own[:3] for own in first.outcomes] == [("walk forward", 0, 1), ("nod, then jump", 1, 3)]

    expect(page.get_by_label("Time", exact=True)).to_have_attribute("max", "24")
    page.get_by_role("button", name="Reword").first.click()
    expect(page.get_by_label("What happens instead")).to_have_value("walk forward")
    page.get_by_label("What happens instead").fill("shrug")
    reworded = made(page, app, "Make this span again")
    assert [own[:3] for own in reworded.outcomes] == [("shrug", 0, 1), ("nod, then jump", 1, 3)]
    gaps_m = np.abs(reworded.motion.positions - first.motion.positions).max((1, 2))
    assert gaps_m[16:].max() < 1e-4 < gaps_m[8]

    page.get_by_role("button", name="Reword").nth(1).click()
    expect(page.get_by_label("Span ends at second")).to_have_value("3")
    open_tab(page, "Extend or redo")
    expect(page.get_by_label("What happens next")).to_have_value("nod, then jump")
    page.get_by_label("What happens next").fill("clap")
    set_slider(page, "For how long", "1")
    redone = made(page, app, "Redo from the playhead")
    assert [own.action for own in redone.outcomes] == ["shrug", "clap"]
    assert np.allclose(redone.motion.positions[:17], reworded.motion.positions[:17], atol=1e-4)

    reopen(page, "clap")
    expect(page.get_by_label("its earlier take")).to_be_checked()
    assert_same_motion(made(page, app), redone)


def test_variations_outlast_a_reload_and_a_cancel_and_each_is_kept_once(page, app):
    in_a_room(page, "wave")
    with held_at("Performing", after=3):
        press(page, "Four variations")
        expect(order(page, "4 takes")).to_contain_text("Step 4 of 5")
        page.reload()
        press(page, "Cancel")
        page.wait_for_function(f"{VIDEO}?.videoWidth == 1440")
    expect(page.get_by_role("button", name=re.compile("Keep [A-D]"))).to_have_count(3)
    seed = page.locator("#differences tbody td").nth(3).inner_text()
    open_tab(page, "History")
    page.get_by_role("button", name="Keep C").dblclick()
    expect(page.locator("#history .thumbnail-item")).to_contain_text(f"seed {seed}")
    page.reload()
    expect(page.get_by_role("button", name="Kept C")).to_be_disabled()
    page.wait_for_function(f"{VIDEO}?.videoWidth == 1440")
    assert [take.seed for take in app.takes()] == [int(seed)]

    in_a_room(page, "wave")
    open_tab(page, "Compare")
    page.get_by_label("Values").fill("1, 4")
    press(page, "Run the sweep")
    expect(page.locator("#differences tbody")).to_have_text("Text guidance 1 4", use_inner_text=True)
    press(page, "Keep B")
    says(page, "Kept B")
    open_tab(page, "Create")
    open_tab(page, "Compare")
    expect(page.get_by_label("Take B")).to_have_value(re.compile("seed 7 · text 4"))
    press(page, "Compare the two")
    says(page, "The two play in step")
    says(page, seed, "#differences")
    reopen(page, "text 4")


def test_each_job_waits_its_turn_has_its_own_cancel_and_survives_a_reload(page, app):
    in_a_room(page, "spin")
    page.locator("#first-view .outline").first.wait_for()
    with held_at("Filming", after=1):
        with held_at("Performing"):
            for words in ("spin", "bow", "squat"):
                action(page).fill(words)
                page.get_by_role("button", name="Generate", exact=True).dblclick()
                order(page, words).wait_for()
            expect(order(page, "bow")).to_contain_text("Waiting, with 1 ahead")
            page.reload()
            open_tab(page, "History")
            order(page, "spin").get_by_role("button", name="Cancel").click()
            expect(page.locator(".order")).to_have_count(2)
        expect(page.locator("#history .thumbnail-item")).to_contain_text("bow")
        expect(order(page, "squat")).to_contain_text("Filming")
        says(page, "The body is made")
        press(page, "Cancel")
        says(page, "Cancelled")
    [bowed] = app.takes()
    on_show(page, bowed)
    served = page.locator("#room-view").get_attribute("data-glb")
    assert page.request.get(f"{app.address}/{served}").body() == (bowed.folder / "motion.glb").read_bytes()

    video = page.locator("#take video").get_attribute("src")
    assert page.request.get(video).ok
    page.get_by_role("button", name=re.compile("Delete.*bow")).click()
    says(page, re.compile("Deleted.*bow"))
    assert not app.takes() and not page.request.get(video).ok
    press(page, "Undo the last deletion")
    on_show(page, bowed)
    assert not list(app.studio.takes.glob(".egotwin-*"))
    press(page, "Download all")
    with zipfile.ZipFile(downloaded(page, "a[download='takes.zip']")) as whole:
        assert f"{bowed.folder.name}/take.json" in whole.namelist()


def test_the_menu_keeps_the_users_scales_and_says_what_a_large_model_needs(page):
    set_slider(page, "Motion guidance", "3.3")
    unfold(page, "Model ▼")
    unfold(page, "Length, seed and size")
    expect(page.get_by_label("24", exact=True)).to_be_checked()
    page.get_by_label("cogvideox").check()
    says(page, re.compile("22 GB.*24 GB.*CogVideoX License"), "#about-model")
    expect(page.get_by_label("number input for Steps")).to_have_value("50")
    expect(page.get_by_label("number input for Motion guidance")).to_have_value("3.3")
    if has_gpu := torch.cuda.is_available():
        page.get_by_role("button", name="Accept its licence").wait_for()
    else:
        says(page, "needs a CUDA GPU", "#about-model")
    in_a_room(page, "walk", model="cogvideox")
    press(page, "Generate")
    says(page, "not been downloaded" if has_gpu else "CUDA GPU", "#generate-message")


def test_a_tiny_cogvideox_take_is_extended_restored_and_cancelled(page, app, base_model, monkeypatch):
    monkeypatch.setattr(app.studio, "models", OfferedModels(base_model=str(base_model)))
    in_a_room(page, "wave", model="cogvideox")
    first = made(page, app)
    longer = extended(page, app, "nod")
    assert len(longer.motion) == 33
    assert np.allclose(longer.motion.positions[:17], first.motion.positions, atol=1e-4)
    assert "+" in first.record["weights"] and longer.record["weights"] == first.record["weights"]
    page.reload()
    reopen(page, "wave")
    unfold(page, "Model ▼")
    expect(page.get_by_label("cogvideox")).to_be_checked()
    with held_at("Filming"):
        press(page, "Generate")
        expect(order(page, "wave")).to_contain_text("Filming")
        press(page, "Cancel")
        says(page, "Cancelled")
    assert len(app.takes()) == 2
    on_show(page, first)
