"""The page: what to make on the left, and what was made on the right."""

from pathlib import Path
from typing import Any

import gradio as gr

from egotwin_demo.ui.api import add_api
from egotwin_demo.ui.capture_panel import CapturePanel
from egotwin_demo.ui.compare_panel import ComparePanel
from egotwin_demo.ui.create_panel import CreatePanel
from egotwin_demo.ui.extend_panel import extend_panel
from egotwin_demo.ui.history_panel import HistoryPanel
from egotwin_demo.ui.reword_panel import reword_panel
from egotwin_demo.ui.stage_panel import StagePanel
from egotwin_demo.ui.studio import QUIET, RAW, Studio
from egotwin_demo.ui.viewer import Viewer


def _hold_uploads(studio: Studio, control: gr.File | gr.Image) -> None:
    def hold(given: dict[str, Any] | list[dict[str, Any]] | None, visit: gr.Request) -> None:
        for number, upload in enumerate([given] if isinstance(given, dict) else given or []):
            studio.on_show(visit, (control, number), Path(upload["path"]))

    control.upload(hold, control, **RAW)


def _signed_in(visit: gr.Request) -> gr.HTML:
    sign_out = '<a href="logout?all_session=false">Sign out</a>'
    return gr.HTML(f"Signed in as <b>{visit.username}</b> · {sign_out}", visible=bool(visit.username))


def build_page(studio: Studio) -> gr.Blocks:
    with gr.Blocks(title="EgoTwin", analytics_enabled=False, fill_width=True) as page:
        add_api(studio)  # first, so that its endpoints get their plain names
        gr.HTML(
            "<h1>EgoTwin</h1> A photo and a sentence become a first-person video and the body that saw it.",
            padding=False,
            elem_id="title",
        )
        account = gr.HTML(visible=False, padding=False, elem_id="account")
        with gr.Row():
            with gr.Column(scale=3, min_width=330, elem_id="controls"), gr.Tabs() as tabs:
                with gr.Tab("Create", id="create"):
                    create = CreatePanel(studio)
                with gr.Tab("Capture"):
                    capture = CapturePanel(studio)
                with gr.Tab("Stage"):
                    stage = StagePanel(studio)
                with gr.Tab("Compare") as comparing:
                    compare = ComparePanel(studio)
                with gr.Tab("History") as remembering:
                    history = HistoryPanel(studio)
            with gr.Column(scale=4, min_width=330, elem_id="viewer"):
                viewer = Viewer(studio, history.delete)
                reword_panel(studio, viewer, extend_panel(studio, viewer))
        page.load(_signed_in, None, account, **QUIET)
        create.wire(viewer)
        capture.wire(viewer, create, tabs)
        stage.wire(viewer)
        compare.wire(viewer, create)
        history.wire(viewer, create, stage, compare, [comparing.select, remembering.select])
        viewer.resume_on_load(page)
        for block in list(page.blocks.values()):
            if isinstance(block, gr.File | gr.Image) and block.visible and block.interactive is not False:
                _hold_uploads(studio, block)
    return page
