"""Serves the page, privately."""

import atexit
import gc
import re
import secrets
import sys
import threading
import time
import webbrowser
from pathlib import Path

import gradio as gr
from fastapi import Depends
from platformdirs import user_data_path
from starlette.middleware import Middleware

from egotwin_demo.errors import Refusal
from egotwin_demo.ui.file_access import FileOwnership, OwnFilesOnly
from egotwin_demo.ui.history import UNDO_SECONDS
from egotwin_demo.ui.jobs import EVENT_THREADS, Job
from egotwin_demo.ui.offered_models import OfferedModels
from egotwin_demo.ui.origins import LOOPBACK, OwnOriginOnly, origin_of
from egotwin_demo.ui.page import build_page
from egotwin_demo.ui.studio import Studio

_SCRIPTS = ("page.js", "pointing.js", "floor_plan.js", "room_view.js")
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")


def _warm_up(job: Job) -> None:
    """A trial of all that a take needs. It is a job, since two threads on an MPS device abort the process."""
    from egotwin_demo.doctor import check_up

    for passed, finding in check_up():
        job.progress(0, "Starting")
        if not passed:  # the first take meets the problem again, and shows it on the page
            print(f"No take can be made yet. {finding}", file=sys.stderr, flush=True)
    gc.freeze()  # or every full collection walks the libraries' million objects, for a fifth of a second
    atexit.register(gc.unfreeze)  # or Triton reports its frozen objects as leaks


def _purge_deleted_takes(studio: Studio) -> None:
    while True:
        studio.purge_deleted(UNDO_SECONDS)
        time.sleep(60)


def _logins(local_only: bool, users: str | None) -> list[tuple[str, str]] | None:
    """New passwords at every start, so that none is stored."""
    if users is None and local_only:
        return None
    names = dict.fromkeys(name.strip().lower() for name in (users or "egotwin").split(","))
    if not all(map(_NAME.fullmatch, names)):
        raise Refusal("A user's name is up to 32 letters, digits, - and _, with commas between names.")
    logins = [(name, secrets.token_urlsafe(12)) for name in names]
    for name, password in logins:
        print(f"User name: {name}, password: {password}", flush=True)
    return logins


def launch(
    studio: Studio, host: str, port: int, users: str | None = None, public_url: str | None = None
) -> gr.Blocks:
    """Returns once the page is being served."""
    public_origin = origin_of(public_url) if public_url else None
    login, here = _logins(host in LOOPBACK and not public_url, users), Path(__file__).parent
    page = build_page(studio)
    # System fonts: Gradio's default ones come from another host.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    try:
        page.launch(
            server_name=host,
            server_port=port,
            auth=login,
            share=False,
            root_path=public_url,
            trusted_origins=public_origin,
            app_kwargs={
                "middleware": [
                    Middleware(OwnOriginOnly, host, public_origin),
                    Middleware(FileOwnership, studio.scratch),
                ],
                "dependencies": [Depends(OwnFilesOnly(studio.scratch))],
            },
            ssr_mode=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=["api"],
            max_file_size="1gb",
            max_threads=EVENT_THREADS,
            state_session_capacity=200,
            theme=theme,
            css_paths=here / "page.css",
            head="".join(f"<script>{(here / name).read_text('utf-8')}</script>" for name in _SCRIPTS),
            prevent_thread_lock=True,
            quiet=True,
        )
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}; choose another port with --port.") from error
    return page


def serve(
    host: str,
    port: int,
    takes: Path | None,
    users: str | None,
    models: OfferedModels,
    public_url: str | None = None,
) -> None:
    studio = Studio((takes or user_data_path("egotwin") / "takes").absolute(), models)
    page = launch(studio, host, port, users, public_url)
    print(f"Takes are kept in {studio.takes}\nEgoTwin is at {public_url or page.local_url}", flush=True)
    if not public_url:
        webbrowser.open(str(page.local_url))
    studio.jobs.submit("warm-up", [_warm_up])
    threading.Thread(target=_purge_deleted_takes, args=[studio], daemon=True).start()
    try:
        page.block_thread()
    finally:
        studio.jobs.stop(seconds=5)
        studio.purge_deleted(older_than_s=0)
