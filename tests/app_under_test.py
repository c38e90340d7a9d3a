"""The app in a process of its own, and browsers on it."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlparse

from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

PATIENCE_MS = 120_000


class App(NamedTuple):
    address: str
    takes: Path
    passwords: dict


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def running_app(home, *options):
    port = free_port()
    script, takes = Path(__file__).parents[1] / "app.py", home / "takes"
    command = [sys.executable, script, "--port", str(port), "--takes", takes, *options]
    settings = os.environ | {"TMPDIR": str(home), "BROWSER": "true"}
    with subprocess.Popen(command, cwd=home, env=settings, stdout=subprocess.PIPE, text=True) as app:
        try:
            said = ""
            while "EgoTwin is at" not in said:
                line = app.stdout.readline()
                assert line, "the app stopped"
                said += line
            yield App(
                f"http://127.0.0.1:{port}", takes, dict(re.findall(r"name: (\S+), password: (\S+)", said))
            )
        finally:
            app.kill()


def launch_chromium(playwright, *switches):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium on the PATH"
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", *switches])


@contextmanager
def firefox_on(address, home):
    """Playwright drives only its own build of Firefox, so the system's is driven by Marionette."""
    firefox = shutil.which("firefox") or shutil.which("firefox-esr")
    assert firefox, "these tests need Firefox on the PATH"
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(home)}
    options = {
        "headless": True,
        "prefs": saving,
        "workspace": str(home),
        "gecko_log": str(home / "gecko.log"),
    }
    browser = Marionette(bin=firefox, app="fxdesktop", port=free_port(), **options)
    try:
        browser.start_session({"strictFileInteractability": False})  # Gradio hides its file inputs
        browser.timeout.implicit = PATIENCE_MS / 1000
        browser.set_window_rect(width=1280, height=900)
        browser.navigate(address)
        yield browser
    finally:
        browser.cleanup()


@contextmanager
def tab_on(address, context, script=""):
    """Fails if the page asks any other host for anything, or one of its scripts fails."""
    page, hosts, errors = context.new_page(), set(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("request", lambda request: hosts.add(urlparse(request.url).hostname))
    page.on("pageerror", lambda error: errors.append(error))
    page.add_init_script(script)
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert hosts <= {"127.0.0.1", None} and not errors


@contextmanager
def browsing(address, *switches):
    with (
        sync_playwright() as playwright,
        launch_chromium(playwright, *switches) as browser,
        tab_on(address, browser) as page,
    ):
        yield page
