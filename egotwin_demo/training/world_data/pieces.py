"""The pieces of furniture in a generated place, as the scene network should see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP, bearing
from egotwin_demo.rooms.floor_plan import Slot
from egotwin_demo.scene.labels import Label

# By the kind of a model, or the name of a parametric piece.
LABELS = {
    name: label
    for label, names in {
        Label.WALL: "door frame, light switch, tiles",
        Label.RUG: "rug",
        Label.WINDOW: "window",
        Label.PICTURE: "picture",
        Label.CURTAIN: "curtain",
        Label.DOOR: "door",
        Label.BED: "bed",
        Label.SOFA: "sofa, armchair",
        Label.CHAIR: "chair, bench",
        Label.STOOL: "stool",
        Label.TABLE: "table, low_table, desk",
        Label.COUNTER: "counter, kitchen_unit",
        Label.WALL_CABINET: "kitchen_wall_unit, hood",
        Label.CHEST: "cabinet, dresser, nightstand, wardrobe",
        Label.SHELF: "shelf, bookcase",
        Label.FRIDGE: "fridge",
        Label.STOVE: "stove, appliance",
        Label.TV: "tv, monitor",
        Label.LAMP: "lamp, floor_lamp, table_lamp",
        Label.PLANT: "plant, small_plant, tree",
        Label.PILLOW: "pillow",
        Label.CEILING_LIGHT: "ceiling light, ceiling_light",
        Label.CAR: "car",
    }.items()
    for name in names.split(", ")
}
_MOST_IN_A_PHOTO = 256


class Piece(NamedTuple):
    label: Label
    slot: Slot | None  # its box, if that is worth learning


def _joined(first: Piece, second: Piece) -> Slot | None:
    """The box of two kitchen units that stand side by side with their fronts flush."""
    a, b = first.slot, second.slot
    if not (a and b and first.label == second.label and first.label in (Label.COUNTER, Label.WALL_CABINET)):
        return None
    T_a_b = np.linalg.inv(a.T_world_piece) @ b.T_world_piece
    (x, y, z), (width, height, depth) = T_a_b[:3, 3], a.size
    gaps_m = (abs(x) - (width + b.size[0]) / 2, abs(y), abs(z), *np.abs(a.size - b.size)[1:])
    if T_a_b[0, 0] < 0.99 or max(gaps_m) > 0.03:
        return None
    left, right = min(-width / 2, x - b.size[0] / 2), max(width / 2, x + b.size[0] / 2)
    return a.beside(((left + right) / 2, 0, 0), (right - left, height, depth))


def with_runs_joined(pieces: Sequence[Piece]) -> tuple[list[Piece], Int[Array, " pieces"]]:
    """The pieces that are left, and the place of each given one among them."""
    kept: list[Piece] = []
    numbers = []
    for piece in pieces:
        joins = ((number, slot) for number, other in enumerate(kept) if (slot := _joined(other, piece)))
        number, slot = next(joins, (len(kept), piece.slot))
        kept[number : number + 1] = [Piece(piece.label, slot)]
        numbers.append(number)
    return kept, np.array(numbers)


def pieces_in_view(
    pieces: Sequence[Piece], numbers: Int[Array, "rows columns"], T_world_camera: Float[Array, "4 4"]
) -> tuple[UInt8[Array, "rows columns"], Float[Array, "256 7"]]:
    """The pixels' pieces, numbered anew with 0 for none, and each one's box, which is zeros if it has none.

    A box is the middle of its bottom face, its size and its yaw, in camera heights, in the levelled camera.
    """
    shown = np.union1d(0, np.flatnonzero(np.bincount(numbers.ravel())))[:_MOST_IN_A_PHOTO]
    renumbered, boxes = np.zeros(len(pieces), np.uint8), np.zeros((_MOST_IN_A_PHOTO, 7), np.float32)
    renumbered[shown] = np.arange(len(shown))
    R_level_world = rot.between(T_world_camera[1, :3], UP) @ T_world_camera[:3, :3].T
    for row, number in enumerate(shown):
        if slot := pieces[number].slot:
            at = R_level_world @ (slot.T_world_piece - T_world_camera)[:3, 3]
            yaw = bearing(R_level_world @ slot.T_world_piece[:3, 2])
            boxes[row] = [*np.append(at, slot.size) / T_world_camera[1, 3], yaw]
    return renumbered[numbers], boxes
