"""Stage: two characters and a film camera."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from egotwin_demo.pipeline.take import Take
from egotwin_demo.ui.messages import MessageLine
from egotwin_demo.ui.scratch import copy_into
from egotwin_demo.ui.studio import QUEUED, QUIET, Studio, Values, uploaded
from egotwin_demo.ui.viewer import Viewer
from egotwin_demo.ui.works import staging

_EXAMPLES = (
    "two people shake hands, slow push in",
    "a couple dances, the camera circles them",
    "they argue, wide shot; cut to over the shoulder",
)


class StagePanel:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.prompt = gr.Textbox(
            label="Scene",
            info='What they do, then the shot. "Cut to" starts another. Empty: the model chooses',
            placeholder=_EXAMPLES[0],
        )
        self.stage = gr.Button("Stage it", variant="primary")
        self.line = MessageLine(studio, "stage")
        with gr.Row(elem_classes="examples"):
            self.examples = [gr.Button(example, size="sm", min_width=0) for example in _EXAMPLES]
        self.eyes = gr.Radio(
            [("no", ""), ("A's", "a"), ("B's", "b")],
            value="",
            label="A first-person view too",
            info="A wears blue, and B red",
        )
        self.seed = gr.Textbox(label="Scene seed", placeholder="Empty: a new one each time")
        with gr.Accordion("Keep my characters, and make only the camera", open=False), gr.Row():
            self.cast = {
                who: gr.File(
                    label=f"{who.upper()}: a motion file", height=120, min_width=140, elem_id=f"cast-{who}"
                )
                for who in "ab"
            }

    @property
    def inputs(self) -> set[Any]:
        return {self.prompt, self.seed, self.eyes, *self.cast.values()}

    def restored(self, visit: gr.Request, take: Take) -> Values:
        """The controls of a staged scene. Empty for any other take."""
        asked = take.record["request"]
        if asked["mode"] != "stage":
            return {}
        values: Values = {
            self.prompt: asked["prompt"],
            self.seed: str(take.seed),
            self.eyes: asked.get("first_person") or "",
        }
        for who, file in self.cast.items():
            motion = take.folder / f"motion_{who}.npz"
            is_given = asked.get(who) and motion.exists()
            values[file] = copy_into(self.studio.folder_on_show(visit, file), motion) if is_given else None
        return values

    def wire(self, viewer: Viewer) -> None:
        def stage(values: Values, visit: gr.Request) -> Iterator[Values]:
            options = {
                "prompt": values[self.prompt] or "",
                "seed": (values[self.seed] or "").strip() or None,
                "first_person": values[self.eyes] or None,
            }
            options |= {
                who: uploaded(values[file], "a motion") for who, file in self.cast.items() if values[file]
            }
            work = staging(self.studio.history(visit).new_folder(), options)
            yield from viewer.running(visit, values[self.prompt] or "A staged scene", [work])

        staged = self.line.event(stage, self.inputs, viewer.outputs) | QUEUED
        gr.on([self.stage.click, self.prompt.submit], **staged)
        for button in self.examples:
            button.click(lambda words: words, button, self.prompt, **QUIET).then(**staged)
