"""A take's speed and foot contacts, in plotly."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import MOTION_FPS, Motion
from egotwin_demo.formats.motion_npz import read_motion_npz
from egotwin_demo.pipeline.take import MOTION
from egotwin_demo.stage.representation import STAGE_FPS

_COLOURS = ("#2b9ac7", "#e2543a")
_GREY = "#8b8f99"
# Colours that read on a light page and on a dark one.
_LAYOUT = {
    "template": "none",
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"color": _GREY},
    "showlegend": False,
}
_GRID = "rgba(139,143,153,0.3)"


def _cast_of(folder: Path) -> tuple[list[Motion], float]:
    if (folder / MOTION).exists():
        return [read_motion_npz(folder / MOTION)], MOTION_FPS
    return [read_motion_npz(folder / f"motion_{who}.npz") for who in "ab"], STAGE_FPS


def gait_figure(folder: Path) -> go.Figure:
    cast, fps = _cast_of(folder)
    contacts = detect_contacts(cast[0]).reshape(-1, 2, 2).max(2)
    seconds = np.arange(len(cast[0])) / fps
    figure = make_subplots(2, 1, shared_xaxes=True, row_heights=[0.7, 0.3])
    for motion, colour in zip(cast, _COLOURS, strict=False):
        speed = np.linalg.norm(np.diff(motion.pelvis[:, ::2], axis=0), axis=1) * fps
        figure.add_scatter(
            x=seconds[1:].tolist(),
            y=speed.round(2).tolist(),
            line={"color": colour},
            name="m/s",
            row=1,
            col=1,
        )
    for name, down in zip(("left foot down", "right foot down"), contacts.T, strict=True):
        figure.add_scatter(
            x=seconds.tolist(),
            y=[name if on else None for on in down],
            mode="lines",
            line={"color": _COLOURS[0], "width": 16},
            name="",
            row=2,
            col=1,
        )
    figure.update_xaxes(gridcolor=_GRID).update_yaxes(gridcolor=_GRID, automargin=True)
    figure.update_xaxes(title="seconds", row=2).update_yaxes(title="speed, m/s", rangemode="tozero", row=1)
    return figure.update_layout(_LAYOUT | {"height": 340, "margin": {"l": 10, "r": 10, "t": 10, "b": 45}})
