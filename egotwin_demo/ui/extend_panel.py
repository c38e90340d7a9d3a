"""Goes on from the take on show, at its end or at any moment of it."""

from collections.abc import Iterator

import gradio as gr

from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.settings import SHARED
from egotwin_demo.ui.studio import QUEUED, Studio, Values
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import generating

_INHERITED = (*SHARED, "video_scale", "motion_scale")
_AT_THE_PLAYHEAD = """(take, action, seconds) =>
    [take, action, seconds, parseFloat(document.querySelector("#transport output")?.value ?? 0)]"""


def extend_panel(studio: Studio, viewer: Viewer) -> gr.Textbox:
    """Returns the field for what happens next."""
    with viewer.tabs, gr.Tab("Extend or redo"):
        action = gr.Textbox(
            label="What happens next",
            placeholder="turn around and sit down",
            info="The result is a new take that opens with this one",
        )
        seconds = gr.Slider(
            0, 30, 0, step=0.5, label="For how long", info="0 is five seconds, or as long as the action needs"
        )
        with gr.Row():
            extend, redo = (
                gr.Button("Extend from the end", variant="primary"),
                gr.Button("Redo from the playhead"),
            )
        line = MessageLine(studio, "extend")
    moment = gr.Number(None, visible=False)

    def go_on(name: str, words: str, length: float, at: float | None, visit: gr.Request) -> Iterator[Values]:
        history = studio.history(visit)
        earlier = studio.take_to_continue(visit, name)
        asked = earlier.record["request"]
        options = {name: asked[name] for name in _INHERITED if asked.get(name) is not None}
        options |= studio.models.options(studio.models.name_of(asked.get("model")) or "compact")
        options |= {"continue_from": earlier.folder, "continue_at": at, "keep_earlier": True}
        work = generating(history.new_folder(), options | {"prompt": words or "", "seconds": length or None})
        yield from viewer.running(visit, words, [work])

    going_on = line.event(go_on, [viewer.shown, action, seconds, moment], viewer.outputs) | QUEUED
    gr.on([extend.click, action.submit], **going_on)
    redo.click(js=_AT_THE_PLAYHEAD, **going_on)
    return action
