"""The things that a take names or clicks and that its photo's scene lacks."""

from collections.abc import Sequence

from egotwin_demo.pipeline.reading import Task
from egotwin_demo.planning.referents import gap_m, is_portable, may_be_called, opens, shown_at, stands_in
from egotwin_demo.reconstruction.nouns import NOUNS
from egotwin_demo.reconstruction.queries import Query, Use
from egotwin_demo.scene.objects import STRUCTURE, SceneObject
from egotwin_demo.scene.scene import Scene

_USES: dict[str, Use] = {"pick_up": "carry", "drink": "carry", "open": "open"}
_UNNAMED = {"carry": "object", "open": "cabinet door"}
_THERE_M = 1.0
_DETECTED_AS = {"freezer": "fridge", "oven": "stove"}


def _has(scene: Scene, task: Task, use: Use) -> bool:
    shown = [item for item in scene.objects if item.origin == "photo"]
    fits = {"carry": is_portable, "open": opens}.get(use, lambda item: True)
    named = [
        item
        for noun in task.intent.nouns[:1]
        for item in shown
        if may_be_called(item, noun) and (task.part.target or not stands_in(item, noun))
    ]

    def is_meant(item: SceneObject) -> bool:
        is_part = use == "open" and any(gap_m(one, item.centre) < 0.05 for one in named if not opens(one))
        return fits(item) and (item in named or is_part or not task.intent.nouns)

    def is_there(item: SceneObject) -> bool:
        return not landmarks or any(gap_m(one, item.centre) < _THERE_M for one in landmarks)

    landmarks = [item for item in shown if any(may_be_called(item, noun) for noun in task.intent.nouns[1:2])]
    meant = [item for item in shown if is_meant(item) and (task.part.target or is_there(item))]
    return bool(shown_at(meant, task.part.target) if task.part.target else meant)


def _query(scene: Scene, task: Task) -> Query | None:
    use, mentions, point = _USES.get(task.intent.verb, "other"), task.intent.mentions, task.part.target
    if not mentions:
        is_needed = point and use != "other" and not _has(scene, task, use)
        return Query(_UNNAMED[use], _UNNAMED[use], use, point) if is_needed else None
    name = _DETECTED_AS.get(mentions[0].name, mentions[0].name)
    if task.intent.verb in ("none", "put_down", "close") or name in STRUCTURE or _has(scene, task, use):
        return None
    return Query(
        _UNNAMED[use] if use == "open" and name not in NOUNS else name, mentions[0].phrase, use, point
    )


def queries_for(scene: Scene, tasks: Sequence[Task]) -> tuple[Query, ...]:
    return tuple(dict.fromkeys(query for task in tasks if (query := _query(scene, task))))
