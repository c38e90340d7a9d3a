"""Makes one span of the take on show again, with other words."""

from collections.abc import Iterator

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.studio import QUEUED, QUIET, Studio, Values
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import editing


def reword_panel(studio: Studio, viewer: Viewer, next_action: gr.Textbox) -> None:
    """A segment's "Reword" fills this in. It also offers the words from there on in `next_action`."""
    with viewer.tabs, gr.Tab("Reword", id="reword"):
        action = gr.Textbox(
            label="What happens instead",
            info="The result is a new take, the same outside this span. To change what is done to a thing, "
            "use “Redo from the playhead”",
        )
        with gr.Row():
            start = gr.Number(0, label="Span starts at second", min_width=130)
            end = gr.Number(1, label="Span ends at second", min_width=130)
        again = gr.Button("Make this span again", variant="primary")
        line = MessageLine(studio, "reword")

    def offer(name: str, visit: gr.Request, event: gr.EventData) -> Values:
        outcomes = studio.history(visit).open(name).outcomes
        if (number := getattr(event, "segment", -1)) not in range(len(outcomes)):
            raise Refusal("The take on show has no such segment.")
        own, rest = outcomes[number], ", then ".join(later.action for later in outcomes[number:])
        tab = {viewer.tabs: gr.Tabs(selected="reword")}
        return {action: own.action, start: own.start, end: own.end, next_action: rest} | tab

    def remake(name: str, words: str, start_s: float, end_s: float, visit: gr.Request) -> Iterator[Values]:
        take = studio.take_to_continue(visit, name)
        asked = take.record["request"]
        options = {"take": take.folder, "prompt": words or "", "start": start_s or 0, "end": end_s or 0}
        # A repainted take's steps are the repainting's, and an edit is not repainted.
        if (model := studio.models.name_of(asked.get("model"))) not in (None, "cogvideox"):
            options |= {name: asked.get(name) for name in ("steps", "text_scale")}
            options["model"] = studio.models.options(model)["model"]
        yield from viewer.running(visit, words, [editing(studio.history(visit).new_folder(), options)])

    offered = [action, start, end, next_action, viewer.tabs]
    viewer.segments.click(**line.event(offer, viewer.shown, offered), trigger_mode="always_last", **QUIET)
    remaking = line.event(remake, [viewer.shown, action, start, end], viewer.outputs)
    gr.on([again.click, action.submit], **remaking, **QUEUED)
