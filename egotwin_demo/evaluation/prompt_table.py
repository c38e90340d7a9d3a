"""How often takes do what everyday prompts ask, by the kinematic rules."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.controls import spoiled_motion
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.physics import physics_row
from egotwin_demo.evaluation.report import Figure, Row, Table, mean_of
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.training.motion_data.archive import load_clips
from egotwin_demo.training.motion_data.captions import known_actions, tidy

PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
# CMU's descriptions of clips that hold just what a rule asks for.
_CAPTURED = {
    **{
        "walk": "walk",
        "walk slowly": "slow walk",
        "walk quickly": "walk fast|quick walk",
        "run": "run|run/jog",
    },
    **{"walk backwards": "walk(ing)? backwards", "jump": "jump|high jump", "jump forward": "forward jump"},
    **{"turn left": "walk, 90-degree left turn", "turn right": "walk, 90-degree right turn", "bow": "bow"},
    **{
        "kick": ".*kick ball|front kick",
        "wave": "wav(e|ing).*",
        "sit": "(medium|low) sit",
        "punch": "boxing",
    },
    **{"drink": "drink.*", "dance": "salsa dance|indian dance", "sweep": "sweep.*", "march": "march(ing)?"},
    **{"pick up": "pick.*", "throw": "throw.*", "crawl": "walk crawl", "lie down": "lay down.*"},
}


class Attempt(NamedTuple):
    action: str
    prompt: str
    motion: Motion

    @property
    def done(self) -> bool:
        return does(self.action, self.motion)


def unseen(prompts: Mapping[str, list[str]]) -> list[tuple[str, str]]:
    """Without the prompts that are, word for word, a phrase of the training captions."""
    phrases = {phrase.lower() for action in known_actions() for phrase in action.phrases}
    plain = lambda text: re.sub(r"\b(my|your|his|her)\b", "the", text.lower().strip(" .!。"))  # noqa: E731
    return [
        (action, prompt) for action, own in prompts.items() for prompt in own if plain(prompt) not in phrases
    ]


def attempts(candidate: Candidate, prompts: list[tuple[str, str]]) -> list[Attempt]:
    return [
        Attempt(
            action,
            prompt,
            candidate.motion(prompt, preset_pose("sit" if action == "stand up" else "stand"), seed),
        )
        for seed, (action, prompt) in enumerate(tqdm(prompts, "prompts", leave=False, mininterval=10))
    ]


def percent(passed: list[bool]) -> Figure | None:
    return mean_of(100 * np.array(passed))


def _captured(mocap: Path) -> list[Attempt]:
    """For each described clip, a stretch of up to five seconds that passes its rule if any does."""
    found = []
    for clip in load_clips(mocap) if mocap.exists() else ():
        for action, pattern in _CAPTURED.items():
            if re.fullmatch(pattern, tidy(clip.description)):
                ends = range(len(clip.motion), min(2 * MOTION_FPS, len(clip.motion)) - 1, -MOTION_FPS)
                parts = [
                    Attempt(action, clip.description, clip.motion[max(end - WINDOW_POSES, 0) : end])
                    for end in ends
                ]
                found.append(next((part for part in parts if part.done), parts[0]))
    return found


def _done(made: list[Attempt]) -> Figure | None:
    return percent([attempt.done for attempt in made])


def _crossed(made: list[Attempt]) -> list[Attempt]:
    others = made[len(made) // 3 + 1 :] + made
    return [own._replace(motion=other.motion) for own, other in zip(made, others, strict=False)]


def _physics(made: list[Attempt]) -> Row:
    return physics_row([attempt.motion for attempt in made], [attempt.action for attempt in made])


def prompt_tables(name: str, candidate: Candidate, split: str, mocap: Path, most: int) -> list[Table]:
    prompts = unseen(PROMPTS[split])
    prompts = prompts[:: -(-len(prompts) // most)]
    english, real, rng = attempts(candidate, prompts), _captured(mocap), np.random.default_rng(0)
    groups = {"English": english, "of those, sequences": [a for a in english if "," in a.action]}
    for language, table in PROMPTS["languages"].items():
        groups[language] = attempts(candidate, [(action, own[0]) for action, own in table.items()][:most])

    missed = "; ".join(f'"{attempt.prompt}"' for attempt in english if not attempt.done) or "none"
    notes = ["Control: each take judged by the rule of another prompt.", f"Missed in English: {missed}"]
    following = Table(
        f"Done as asked, in % of {len(prompts)} unseen English prompts ({split}), and others", notes
    )
    physics = Table(
        "The English prompts' takes on their feet",
        ["Control: first poses, shaken, dragged, and lifted or sunk."],
    )
    if real:
        following.rows[f"{len(real)} captured clips"] = {"English": _done(real)}
        physics.rows[f"{len(real)} captured clips"] = _physics(real)
    following.rows["control"] = {column: _done(_crossed(made)) for column, made in groups.items()}
    following.rows[name] = {column: _done(made) for column, made in groups.items()}
    physics.rows["control"] = _physics([a._replace(motion=spoiled_motion(a.motion, rng)) for a in english])
    physics.rows[name] = _physics(english)

    unknown = Table("Noted as far from all that the model knows", [])
    for kind, texts in (
        ("everyday prompts", [text for _, text in prompts]),
        ("control: impossible ones", PROMPTS["unknown"][split]),
    ):
        unknown.rows[kind] = {
            "%": percent([bool(read_script(text, candidate.models).notes) for text in texts])
        }
    return [following, physics, unknown]
