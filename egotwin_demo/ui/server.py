"""Serves the page, privately."""

import secrets
import signal
import threading
from contextlib import suppress

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.resources import ASSETS
from egotwin_demo.ui.page import build_page

_LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]")
_CSS = """
#take { aspect-ratio: 2 / 1; }
.gradio-container { width: 100%; max-width: 1500px !important; margin: auto; }
"""
# Some browsers give an iPhone's IMG_0001.HEIC no media type, and Gradio then refuses the upload.
_HEAD = """<script>
const storedType = Object.getOwnPropertyDescriptor(Blob.prototype, "type").get;
Object.defineProperty(File.prototype, "type", {
    get() { return /[.]hei[cf]$/i.test(this.name) ? "image/heic" : storedType.call(this); },
});
</script>"""


def _warm_up() -> None:
    from egotwin_demo.pipeline.models import load_models

    with suppress(Refusal):  # the first take meets the same problem, and shows it on the page
        load_models("compact").load_all()


def serve(host: str, port: int) -> None:
    login = None if host in _LOOPBACK else ("egotwin", secrets.token_urlsafe(12))
    if login:
        print("Other machines can reach this page. User name: {}, password: {}".format(*login), flush=True)
    page = build_page()
    # System fonts: Gradio's default ones come from another host.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    try:
        page.launch(
            server_name=host,
            server_port=port,
            auth=login,
            share=False,
            inbrowser=True,
            ssr_mode=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            max_file_size="1gb",
            allowed_paths=[str(ASSETS / "examples")],
            theme=theme,
            css=_CSS,
            head=_HEAD,
            prevent_thread_lock=True,
            quiet=True,
        )
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}; choose another port with --port.") from error
    print(f"EgoTwin is at {page.local_url}", flush=True)
    threading.Thread(target=_warm_up, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary takes are removed
    page.block_thread()
