"""The parts of a take's display that are plain HTML. page.js and room_view.js bring them to life."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from egotwin_demo.pipeline.take import Take

TRANSPORT = """<div id="transport" data-fps="{fps:g}">
<button data-do="back" aria-label="One frame back">‹ Frame</button>
<button data-do="play" aria-label="Play or pause">Pause</button>
<button data-do="on" aria-label="One frame on">Frame ›</button>
<input type="range" aria-label="Time" min="0" max="1" step="1" value="0"><output>0.00 s</output>
<label><input type="checkbox" checked> Loop</label>
<select aria-label="Speed"><option>0.25×<option>0.5×<option selected>1×<option>2×</select></div>"""
_MAIN_DOWNLOADS = ("take.zip", "ego.mp4", "body.mp4", "shot.mp4", "motion.glb", "motion.bvh", "scene.glb")


def _url(path: Path) -> str:
    """Relative, since a proxy may serve the page under any path."""
    return "gradio_api/file=" + quote(path.as_posix())


def download_links(take: Take, folder: Path) -> str:
    """`folder` holds the served copies of its files."""
    links = (
        f'<a href="{_url(folder / name)}" download="{name}">{name}</a>'
        for name in _MAIN_DOWNLOADS
        if (folder / name).exists()
    )
    return f'<div id="downloads" data-take="{take.folder.name}">Download {" ".join(links)}</div>'


def room_view(glb: Path) -> str:
    return (
        f'<div id="room-view" data-glb="{_url(glb)}"><canvas aria-label="The take in 3D"></canvas>'
        "<p>Drag to turn, and scroll to zoom. It follows the video.</p></div>"
    )


def segment_table(take: Take) -> str:
    """Empty for a take that has no plan."""
    rows = ""
    for number, own in enumerate(take.outcomes):
        rows += (
            f'<tr data-start="{own.start:g}"><td><button>{escape(own.action)}</button></td>'
            f"<td>{own.start:.1f} s</td><td>{own.end:.1f} s</td>"
            f"<td>{escape((own.object or '').replace('_', ' '))}</td>"
            + ("<td>yes</td>" if own.done else '<td class="failure">no</td>')
            + f'<td><button data-reword="{number}">Reword</button></td></tr>'
        )
    head = "".join(f"<th>{title}</th>" for title in ("Segment", "Start", "End", "Object", "Done", ""))
    return rows and f'<table id="segments"><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>'
