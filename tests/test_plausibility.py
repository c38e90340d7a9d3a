"""A picture that shows no room is still made into one, but with a note."""

import cv2
import numpy as np
import pytest
from conftest import ROOM_PHOTO, STREET_PHOTO
from PIL import Image

from egotwin_demo import Request, generate
from egotwin_demo.cli import main
from egotwin_demo.formats.photo import Photo, read_photo
from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.scenes import picture_notes


def notes_on(pixels):
    models, pixels = load_models("compact"), np.ascontiguousarray(pixels)
    return " ".join(
        picture_notes(models, Photo(pixels, None), models.estimate_geometry(pixels, 70, quick=True))
    )


def screenshot():
    page = np.full((480, 640, 3), 255, np.uint8)
    page[:40], page[40:, :120] = (30, 60, 100), 230
    for top in range(80, 460, 30):
        cv2.putText(page, "The quick brown fox jumps", (140, top), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0))
    return page


@pytest.mark.parametrize("photo", [ROOM_PHOTO, STREET_PHOTO])
def test_a_turned_photo_is_told_from_an_upright_one_even_with_no_floor(photo):
    pixels = read_photo(photo).pixels
    assert notes_on(pixels[: len(pixels) * 6 // 10]) == ""
    assert "sideways" in notes_on(np.rot90(pixels)) and "upside down" in notes_on(np.rot90(pixels, 2))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.full((300, 400, 3), 250, np.uint8), "it is blank"),
        (screenshot(), "a screenshot"),
        (np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8), "No room or ground"),
    ],
    ids=["blank", "screenshot", "noise"],
)
def test_a_picture_of_no_place_is_named(pixels, cause):
    assert cause in notes_on(pixels)


def test_the_note_stays_with_the_scene(take, tmp_path, capsys, no_things):
    Image.new("RGB", (400, 300)).save(photo := tmp_path / "black.png")
    assert main(["scene", str(photo), "--out", str(tmp_path / "scene")]) == 0
    assert "it is black" in capsys.readouterr().out
    made = generate(Request(image=photo, prompt="nod", seconds=1, motion_only=True, out=tmp_path / "take"))
    assert "it is black" in " ".join(made.notes) and "picture" not in " ".join(take.notes)
