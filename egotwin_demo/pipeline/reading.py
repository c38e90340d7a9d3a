"""What each part of a script asks of the scene."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from egotwin_demo.pipeline.loading import load_models
from egotwin_demo.pipeline.script import Part, nearest_action, without_subject
from egotwin_demo.planning.intents import Intent, read_intent
from egotwin_demo.planning.navigation import Gait
from egotwin_demo.planning.waypoints import Waypoints
from egotwin_demo.reconstruction.nouns import NOUNS
from egotwin_demo.scene.scene import Scene

# Actions that cover ground, with their usual speed in metres a second.
_GAITS = {
    "jog": 2.2,
    "run": 2.8,
    "sprint": 3.6,
    "march": 1.0,
    "strut": 1.0,
    "sneak": 0.7,
    "limp": 0.7,
    "stagger": 0.7,
}
_NOT_STRAIGHT = ("left", "right", "circle", "back")


class Task(NamedTuple):
    """A part of the script with its intent. A `gait` is given if the part itself covers ground."""

    part: Part
    intent: Intent
    gait: Gait | None
    sits: bool
    waypoints: Waypoints = ()


def _gait(text: str, action: str) -> Gait | None:
    if action in _GAITS:
        return Gait(action, _GAITS[action])
    if not action.startswith(("walk", "take a few")):
        return None
    return (
        Gait(text if " while " in text else action)
        if action.startswith("walk") and not any(map(action.count, _NOT_STRAIGHT))
        else Gait()
    )


def _tasks(parts: list[Part], scene: Scene) -> Iterator[Task]:
    # Whatever model makes the take, the compact one's multilingual encoder reads the words.
    models, names = (
        load_models("compact"),
        {*NOUNS, *(item.name for item in scene.objects), "fruit"} - {"object", "wall"},
    )
    nearest = partial(nearest_action, models)
    for part in parts:
        intent = read_intent(
            without_subject(part.bare), names, models.sentence_embeddings, lambda text: nearest(text)[0]
        )
        action = nearest(intent.rest.rsplit(" it", 1)[0] if intent.nouns else part.bare)[1]
        yield Task(part, intent, _gait(part.bare, action), action in ("sit", "sit down"))


def sceneless_tasks(parts: list[Part]) -> list[Task]:
    """With every thing that the words name left to the model to mime."""
    return [
        Task(part._replace(target=None), Intent("none"), _gait(part.bare, part.action), False)
        for part in parts
    ]


def read_tasks(parts: list[Part], scene: Scene, target: tuple[float, float] | None) -> list[Task]:
    """A `target` goes to the first part that covers ground or needs a thing, or else to the first of all."""
    tasks = list(_tasks(parts, scene))
    if target:
        aimed = next((n for n, task in enumerate(tasks) if task.gait or task.intent.verb != "none"), 0)
        tasks[aimed] = tasks[aimed]._replace(part=tasks[aimed].part._replace(target=target))
    return tasks


def with_waypoints(tasks: list[Task], waypoints: Waypoints | None) -> list[Task]:
    """They come first. A first part that only covers ground, as "jog" does, is that route."""
    if not waypoints:
        return tasks
    first = tasks[0]
    if first.gait and first.intent.verb == "none" and not first.part.target:
        return [first._replace(intent=Intent("go"), waypoints=waypoints), *tasks[1:]]
    return [Task(Part("follow the waypoints", None), Intent("go"), first.gait, False, waypoints), *tasks]
