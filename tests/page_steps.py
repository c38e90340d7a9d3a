"""What a user does on the page, for its tests."""

import json
import time

from app_under_test import PATIENCE_MS
from playwright.sync_api import expect

expect.set_options(timeout=PATIENCE_MS)
VIDEO = "document.querySelector('#take video')"
SMALL = {"seconds": 1, "size": 240, "steps": 4, "seed": 7, "text_scale": 1}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def unfold(page, name):
    page.get_by_role("button", name=name).first.click()


def says(page, words, place="#status"):
    expect(page.locator(place)).to_contain_text(words)


def order(page, words):
    return page.locator(".order").filter(has_text=words)


def action(page):
    return page.get_by_role("textbox", name="Action")


def outlined(page, name):
    return page.locator("#overlay .outline").filter(has_text=name).first


def upload(page, place, path):
    page.locator(f"{place} input[type=file]").set_input_files(path)
    page.locator(f"{place} :is(.file-preview, [aria-label='Remove Image'])").first.wait_for()


def restore(page, prompt, **options):
    """A small take's settings, by dropping in a take.json."""
    record = json.dumps({"request": SMALL | options | {"prompt": prompt}}).encode()
    action(page).wait_for()
    if not page.locator("#record").is_visible():
        unfold(page, "Length, seed and size")
    file = {"name": "take.json", "mimeType": "application/json", "buffer": record}
    page.locator("#record input[type=file]").set_input_files(file)
    expect(action(page)).to_have_value(prompt)


def in_a_room(page, prompt, **options):
    restore(page, prompt, **options)
    page.get_by_label("generated room").check()


def made(page, app, button="Generate"):
    count = len(app.takes())
    press(page, button)
    wait_until(lambda: len(app.takes()) > count)
    return on_show(page, app.takes()[0])


def on_show(page, take):
    expect(page.locator(f"#downloads[data-take='{take.folder.name}']")).to_be_visible()
    return take


def reopen(page, take_words, then_tab="Create"):
    open_tab(page, "History")
    before = page.evaluate("document.querySelector('#downloads a')?.getAttribute('href') ?? ''")
    page.locator("#history .thumbnail-item").filter(has_text=take_words).first.click()
    expect(page.locator("#downloads a").first).not_to_have_attribute("href", before)
    open_tab(page, then_tab)


def downloaded(page, link):
    with page.expect_download() as download:
        page.locator(link).click()
    return download.value.path()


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


def type_in_cell(page, row, column, text):
    page.locator(f"#timeline [data-row='{row}'][data-col='{column}']:visible").last.click()
    page.keyboard.type(text, delay=30)
    expect(page.locator("#timeline textarea:focus")).to_have_value(text)
    page.keyboard.press("Enter")


def extended(page, app, words):
    open_tab(page, "Extend or redo")
    page.get_by_label("What happens next").fill(words)
    set_slider(page, "For how long", "1")
    return made(page, app, "Extend from the end")
