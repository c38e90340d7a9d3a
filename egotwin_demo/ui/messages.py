"""Refusals, shown beside the control that caused them."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from html import escape
from typing import Any

import gradio as gr

from egotwin_demo.errors import Refusal
from egotwin_demo.ui.studio import QUIET, Studio, Values, as_text


def alert(words: str) -> str:
    """For an HTML or a Markdown component."""
    return f'<span class="failure" role="alert">{as_text(words)}</span>'


class MessageLine:
    """A line that takes no room until one of its events has something to say."""

    def __init__(self, studio: Studio, name: str) -> None:
        self.studio = studio
        self.html = gr.HTML(padding=False, elem_classes="message", elem_id=f"{name}-message")

    def saying(self, words: str) -> Values:
        return {self.html: f'<span role="status">{escape(words)}</span>'}

    def warning(self, words: str) -> Values:
        return {self.html: alert(self.studio.without_paths(words))}

    def event(
        self, handler: Callable[..., Values | Iterator[Values]], inputs: Any, outputs: Iterable[Any] = ()
    ) -> dict[str, Any]:
        """Arguments for a listener. It clears the line, and shows there any `Refusal` from `handler`."""

        @wraps(handler)
        def handle(*arguments: Any) -> Iterator[Values]:
            try:
                result = handler(*arguments)
                updates = result if isinstance(result, Iterator) else iter([result])
                yield {self.html: ""} | next(updates, {})
                yield from updates
            except Refusal as refusal:
                yield self.warning(str(refusal))

        return {"fn": handle, "inputs": inputs, "outputs": list(dict.fromkeys([*outputs, self.html]))}


def check_as_typed(field: gr.Textbox, check: Callable[[str], object]) -> None:
    """A `Refusal` from `check` takes the place of the field's description."""

    def described(text: str) -> Any:
        try:
            check(text)
        except Refusal as refusal:
            return gr.update(info=f"**{refusal}**")  # page.css makes it red
        return gr.update(info=field.info)

    field.change(described, field, field, trigger_mode="always_last", **QUIET)
