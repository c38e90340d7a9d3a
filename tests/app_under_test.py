"""The app in a process of its own, and Chromium on it."""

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


@contextmanager
def browsing(address, *switches, script=""):
    """Fails if the page asks any other host for anything."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", *switches])
        page, hosts = browser.new_page(viewport={"width": 1400, "height": 900}), set()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: hosts.add(urlparse(request.url).hostname))
        page.add_init_script(script)
        page.goto(address)
        yield page
        browser.close()
    assert hosts <= {"127.0.0.1", None}
