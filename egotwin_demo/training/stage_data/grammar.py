"""Film grammar: the cameras that the stage model learns from."""

import tomllib
from pathlib import Path
from random import Random

import numpy as np
from jaxtyping import Float

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.ground import UP
from egotwin_demo.body.smoothing import smoothed_keeping_ends
from egotwin_demo.scene.camera import aimed
from egotwin_demo.stage.representation import FILM_LENS
from egotwin_demo.stage.toric import apart, to_toric

WORDING = tomllib.loads(Path(__file__).with_name("shots.toml").read_text("utf-8"))
Heads = Float[Array, "poses 2 3"]
Cameras = Float[Array, "poses 4 4"]


def _framed(centres: Float[Array, "poses 3"], heads: Heads, lower: float = 0.11, aside: float = 0) -> Cameras:
    """Midway between the heads, and a little under them so that they sit in the upper part."""
    between = rot.unit(rot.unit(heads - centres[:, None]).sum(1))
    gaze = smoothed_keeping_ends(between, 4) - lower * UP
    return aimed(centres, centres + gaze @ rot.about("y", aside))


def _holds_both(cameras: Cameras, heads: Heads) -> bool:
    return bool(np.abs(to_toric(cameras, heads, FILM_LENS).on_screen - 0.5).max() < 0.38)


def _centres(move: str, height: str, heads: Heads, rng: Random) -> Float[Array, "poses 3"] | None:
    time = np.linspace(0, 1, len(heads))
    progress, middle = (time + rot.ease(time)) / 2, smoothed_keeping_ends(heads.mean(1), 14)
    line = smoothed_keeping_ends(heads[:, 1] - heads[:, 0], 12) * [1, 0, 1]
    side, rise = (
        rng.choice((1, -1)),
        {"eye": rng.uniform(-0.03, 0.08), "low": -0.4, "high": rng.uniform(0.45, 0.75)}[height],
    )
    if move == "over_the_shoulder":
        near = rng.randrange(2)
        away = rot.unit(line) * (2 * near - 1)
        if (away @ away[0]).min() < 0.5:
            return None
        behind = rng.uniform(1.0, 1.3) * away + side * rng.uniform(0.45, 0.6) * np.cross(away, UP)
        return smoothed_keeping_ends(heads[:, near], 8) + behind + UP * (0.08 + 0.9 * rise)

    across = np.cross(rot.unit(line[rng.randrange(len(line))]), UP) * side
    turn = rng.gauss(0, 0.25) + (move == "orbit") * rng.choice((1, -1)) * rng.uniform(1.3, 1.9) * (
        progress - 0.5
    )
    outwards = rot.apply(rot.about("y", turn), across)
    travels = np.linalg.norm(middle[-1] - middle[0]) > 1.5
    if move == "two_shot":
        middle = np.broadcast_to(middle.mean(0), middle.shape)
    elif move == "track" and not travels:
        middle = middle + rng.choice((1, -1)) * rng.uniform(1.6, 2.2) * np.outer(
            progress - 0.5, np.cross(across, UP)
        )
    profile = rng.uniform(1.8, 2.3) ** (
        {"push_in": 1 - progress, "pull_out": progress}.get(move, 0 * progress)
    )
    for nearest_m in rng.uniform(2.0, 2.6 if np.ptp(profile) else 4.4) * 1.12 ** np.arange(14):
        distance = (nearest_m * profile)[:, None]
        centres = middle + distance * outwards + UP * rise * np.minimum(distance, 5)
        centres[:, 1] = np.maximum(centres[:, 1], 0.4)
        if _holds_both(_framed(centres[::4], heads[::4]), heads[::4]):
            return centres
    return None


def _wording(move: str, height: str, rng: Random) -> str:
    words = rng.choice(WORDING["moves"][move])
    words = (
        words if words.startswith(("the", "from", "on", "seen")) else rng.choice(WORDING["manners"]) + words
    )
    if height == "eye":
        return words
    parts = [words] * (move != "two_shot" or rng.random() < 0.4) + [rng.choice(WORDING["heights"][height])]
    return rng.choice((", ", " ")).join(rng.sample(parts, len(parts)))


def draw_shot(heads: Heads, rng: Random) -> tuple[Cameras, str] | None:
    """None if no camera of the kind that was drawn can frame these two from clear of their line."""
    move, height = rng.choice(list(WORDING["moves"])), rng.choices(("eye", "low", "high"), (64, 18, 18))[0]
    for _ in range(4):
        if (centres := _centres(move, height, heads, rng)) is not None:
            cameras = _framed(centres, heads, rng.uniform(0.08, 0.15), rng.gauss(0, 0.025))
            on_the_line = apart(to_toric(cameras, heads, FILM_LENS).on_screen, FILM_LENS) < 0.05
            if (
                _holds_both(cameras, heads)
                and on_the_line.mean() < 0.25
                and np.linalg.norm(heads - centres[:, None], axis=-1).min() > 0.9
            ):
                return cameras, _wording(move, height, rng)
    return None
