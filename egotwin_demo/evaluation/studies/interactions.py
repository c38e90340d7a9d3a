"""How often hands do what was asked, and how well they hold what moves.

Run as `egotwin eval --only interactions [INPUT...] --out OUT`. A photo gets its tasks in
home_tasks.toml, by name and by click. A mesh gets tasks on some of its own objects, and so do generated
rooms if there is no input.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import trimesh

from egotwin_demo.body.hands import PALM
from egotwin_demo.body.motion import MOTION_FPS
from egotwin_demo.body.skeleton import CONTACT_JOINTS, SIDES, WRISTS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.formats.scene_folder import read_scene
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.pipeline.stored_state import reopened
from egotwin_demo.pipeline.take import Take
from egotwin_demo.planning.referents import is_called, is_portable, opens
from egotwin_demo.rooms.layout import KINDS
from egotwin_demo.scene.objects import SceneObject

TASKS = tomllib.loads(Path(__file__).with_name("home_tasks.toml").read_text("utf-8"))
ROOM_SEEDS = (11, 12)


class Trial(NamedTuple):
    options: dict
    boxes: list[list[float]] | None = None  # the right answers in a photo
    name: str | None = None  # the right answer elsewhere


def photo_trials(photo: Path) -> Iterator[Trial]:
    for task in TASKS[photo.stem]:
        yield Trial({"image": photo, "prompt": task["action"]}, task["boxes"])
        yield Trial({"image": photo, "prompt": task["action"], "target": task["target"]}, task["boxes"][:1])


def scene_trials(folder: Path) -> Iterator[Trial]:
    """Two things to open, two to pick up and one to touch, from the first room and not from a cupboard."""
    scene, rng = read_scene(folder), Random(0)
    low, high = next(item for item in scene.objects if item.name == "floor").bounds[:, ::2]
    here = [
        item
        for item in scene.objects
        if ((low - 0.1 < item.centre[::2]) & (item.centre[::2] < high + 0.1)).all()
    ]
    shut = [scene.by_id[item.parent].bounds for item in here if opens(item) and item.parent]
    loose = [item for item in here if not any((item.centre.clip(*one) == item.centre).all() for one in shut)]
    large = [item for item in here if item.name in ("table", "sofa", "bed", "window", "desk", "dresser")]
    for verb, items, count in (
        ("open", filter(opens, here), 2),
        ("pick up", filter(is_portable, loose), 2),
        ("touch", large, 1),
    ):
        names = sorted({item.name for item in items})
        for name in rng.sample(names, min(count, len(names))):
            yield Trial({"scene": folder, "prompt": f"{verb} the {name}"}, name=name)


def is_right(item: SceneObject, trial: Trial) -> bool:
    if trial.boxes is None:
        return is_called(item, str(trial.name))
    if item.box is None:
        return False
    middle = np.reshape(item.box, (2, 2)).mean(0)
    return any((np.abs(middle.clip(box[:2], box[2:]) - middle) < 0.02).all() for box in trial.boxes)


def hold(state: InitialState, item: SceneObject) -> dict[str, float]:
    """The nearer palm's greatest gap while the thing moves, and whether both are in view as it starts."""
    animation = state.animation
    motion, Ts = animation.motion, animation.world.displacement_of(item.id)
    moving = np.flatnonzero(np.abs(np.diff(Ts, axis=0)).max((1, 2)) > 1e-4)
    if not len(moving):
        return {}
    offsets = np.einsum("phij,hj->phi", motion.Rs_world_joint[:, WRISTS], [PALM[side] for side in SIDES])
    palms = (motion.positions[:, WRISTS] + offsets)[moving]
    at_rest = (palms - Ts[moving, None, :3, 3]) @ Ts[moving, :3, :3]
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(item.triangles))
    nearest, gaps_m, _ = trimesh.proximity.closest_point_naive(mesh, at_rest.reshape(-1, 3))
    hand, first = gaps_m[:2].argmin(), moving[0]
    points = np.array([palms[0, hand], Ts[first, :3, :3] @ nearest[hand] + Ts[first, :3, 3]])
    T_world_camera = state.cameras(motion)[first]
    seen = (points - T_world_camera[:3, 3]) @ T_world_camera[:3, :3]
    gap_m = gaps_m.reshape(-1, 2).min(1).max()
    in_view = (np.abs(seen[:, :2]).max(1) < -seen[:, 2] * animation.lens_tangents[first]).all()
    return {"palm_gap_cm": 100 * gap_m, "palm_within_3_cm": gap_m < 0.03, "in_view": in_view}


def measure(take: Take, trial: Trial) -> dict[str, float]:
    state, segment = reopened(take), take.record["plan"]["segments"][0]
    assert state.scene is not None
    item = state.scene.by_id.get(segment["object"])
    if not (segment["done"] and item):
        return {"done": False, "done_to_the_right_thing": False}
    steps_m = np.linalg.norm(np.diff(take.motion.positions[:, CONTACT_JOINTS], axis=0), axis=-1)
    slide_cm_s = 100 * MOTION_FPS * steps_m.min(1).mean()  # of the slowest heel or toe
    row = {"done": True, "done_to_the_right_thing": is_right(item, trial), "foot_slide_cm_s": slide_cm_s}
    return row | hold(state, item)


def trials(out: Path, inputs: list[Path]) -> Iterator[Trial]:
    for path in inputs:
        if path.stem in TASKS:
            yield from photo_trials(path)
        else:
            yield from scene_trials(prepare_scene(SceneRequest(source=path, out=out / path.stem)))
    for kind, seed in [(kind, seed) for kind in KINDS for seed in ROOM_SEEDS if not inputs]:
        yield from scene_trials(prepare_scene(SceneRequest(room=kind, seed=seed, out=out / f"{kind}-{seed}")))


def run(options: EvalOptions) -> None:
    assert options.out is not None
    out, inputs = options.out, options.inputs
    groups: dict[str, list[dict[str, float]]] = {}
    for number, trial in enumerate(trials(Path(out), list(map(Path, inputs)))):
        take = generate(Request(out=Path(out, str(number)), seed=number, motion_only=True, **trial.options))
        row = measure(take, trial)
        groups.setdefault("by click" if "target" in trial.options else "by name", []).append(row)
        notes = [note for note in take.notes if "not done" in note]
        print(
            number,
            *trial.options.values(),
            {name: round(float(row[name]), 1) for name in row},
            *notes,
            flush=True,
        )
    for group, rows in groups.items():
        for name in dict.fromkeys(name for row in rows for name in row):
            values = [row[name] for row in rows if name in row]
            print(f"{group}: {name} {np.mean(values):.2f} over {len(values)}")
