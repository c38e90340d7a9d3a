"""Counts the notes that pictures get, as they are and turned by each quarter turn.

Run as `egotwin eval --only picture-notes PICTURE...`.
"""

from collections import Counter

import numpy as np

from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.scenes import picture_notes


def run(options: EvalOptions) -> None:
    paths, models, counts = options.inputs, load_models(options.model), Counter[tuple[int, str]]()
    for path in paths:
        pixels = read_photo(path).pixels
        for turns in range(4):
            photo = Photo(np.ascontiguousarray(np.rot90(pixels, turns)), None)
            notes = picture_notes(models, photo, models.estimate_geometry(photo.pixels, None))
            counts[90 * turns, " ".join(notes) or "no note"] += 1
    for (degrees, note), count in sorted(counts.items()):
        print(f"{degrees:3}°: {count} of {len(paths)}: {note}")
