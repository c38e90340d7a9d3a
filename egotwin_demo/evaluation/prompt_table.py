"""How often takes do what everyday prompts ask, by the kinematic rules."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from egotwin_demo.body.motion import MOTION_FPS, WINDOW_POSES, Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.performances import Candidate
from egotwin_demo.evaluation.physics import physics_row
from egotwin_demo.evaluation.report import Figure, Table, mean_of
from egotwin_demo.pipeline.script import read_script
from egotwin_demo.training.motion_data.captions import known_actions, tidy
from egotwin_demo.training.motion_data.cmu import load_clips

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


def _real_passes(mocap: Path) -> Iterator[bool]:
    """Whether any stretch of up to five seconds of a described clip pass its rule: a check on the rules."""
    for clip in load_clips(mocap):
        for action, pattern in _CAPTURED.items():
            if re.fullmatch(pattern, tidy(clip.description)):
                ends = range(len(clip.motion), min(2 * MOTION_FPS, len(clip.motion)) - 1, -MOTION_FPS)
                yield any(does(action, clip.motion[max(end - WINDOW_POSES, 0) : end]) for end in ends)


def prompt_tables(candidates: Mapping[str, Candidate], split: str, mocap: Path, most: int) -> list[Table]:
    prompts = unseen(PROMPTS[split])
    prompts = prompts[:: -(-len(prompts) // most)]
    foreign = {
        language: [(action, own[0]) for action, own in table.items()][:most]
        for language, table in PROMPTS["languages"].items()
    }
    real = list(_real_passes(mocap)) if mocap.exists() else []
    english = Table(
        f"Done as asked, in % of {len(prompts)} unseen prompts ({split})",
        ["Control: each take judged by the rule of another prompt."],
    )
    others = Table("Done as asked, in % of prompts in other languages", [])
    physics = Table("The takes of the English prompts on their feet", [])
    unknown = Table("Flagged as far from all that the model knows, in %", [])
    if real:
        english.rows[f"{len(real)} captured clips, by their descriptions"] = {"All": percent(real)}
    for name, candidate in candidates.items():
        made = attempts(candidate, prompts)
        done = [attempt.done for attempt in made]
        in_order = np.array(["," in attempt.action for attempt in made])
        crossed = [
            does(a.action, b.motion) for a, b in zip(made, made[len(made) // 3 :] + made, strict=False)
        ]
        english.rows[f"control for {name}"] = {"All": percent(crossed)}
        english.rows[name] = {
            "All": percent(done),
            "One action": percent(list(np.compress(~in_order, done))),
            "Sequences": percent(list(np.compress(in_order, done))),
        }
        missed = [f'"{attempt.prompt}"' for attempt, passed in zip(made, done, strict=True) if not passed]
        english.notes.append(f"Missed by {name}: {'; '.join(missed) or 'none'}")
        physics.rows[name] = physics_row([a.motion for a in made], [a.action for a in made])
        translated = {language: attempts(candidate, own) for language, own in foreign.items()}
        others.rows[name] = {language: percent([a.done for a in own]) for language, own in translated.items()}
        others.rows[f"control for {name}"] = {
            language: percent([does(a.action, b.motion) for a, b in zip(own, own[3:] + own, strict=False)])
            for language, own in translated.items()
        }
        flagged = {
            kind: percent([bool(read_script(text, candidate.models).notes) for text in texts])
            for kind, texts in (
                ("Everyday prompts", [text for _, text in prompts]),
                ("Impossible ones", PROMPTS["unknown"][split]),
            )
        }
        unknown.rows[name] = flagged
    return [english, others, physics, unknown]
