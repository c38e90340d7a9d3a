"""Reads a prompt as shots, each with words for the two characters and for the camera."""

import re
from typing import NamedTuple

_CUTS = re.compile(r"[;；\n]|\b(?:then )?cut(?:s|ting)? to\b", re.IGNORECASE)
_CLAUSES = re.compile(
    r"[,，.:!()]|\s[-–—]\s|(?=\b(?:seen|shot|filmed|viewed) (?:from|over|in|with)\b)"
    r"|(?=\b(?:with|while|as|and|in) (?:the |an? )?(?:[\w-]+ )?"
    r"(?:cam(?:era|\b)|shot|dolly|push|pull|orbit|zoom|we\b))",
    re.IGNORECASE,
)
_OF_THE_CAMERA = re.compile(
    r"\b(cam(?:era\w*)?|lens|shots?|angle|view\w*|seen|filmed|fram\w+|dolly\w*|zoom\w*|orbit\w*|track\w*|truck\w*|crane\w*"
    r"|arc(?:s|ing)?|pan|pans"
    r"|tripod|static|locked|steadicam|ots|close-?up|wide\w*|tight(?:er|en\w*)?|overhead|aerial|top-down|lateral|over.(the|his|her|one's).shoulder"
    r"|(push|creep|clos|mov|eas|drift)\w*[ -](in|closer)|(pull|back|draw)\w*[ -](out|back|away)"
    r"|we \w+|circl\w+ (a?round|them)|360|from (above|below|behind|the ground)"
    r"|looking (up|down) (at|on) them)\b|镜头|摄影机|机位",
    re.IGNORECASE,
)
# Within a clause about the people, who may themselves back away, close in or circle.
_ONLY_OF_THE_CAMERA = re.compile(
    r"\b(over.(the|his|her|one's).shoulder|from (above|below|the ground)|close-?up|overhead|top-down|aerial"
    r"|([\w-]+[ -])?(shot|angle)$|dolly\w*|zoom\w*|orbit\w*"
    r"|steadicam|ots|(slow )?push-in|filmed|seen from)\b|镜头|摄影机|机位",
    re.IGNORECASE,
)
_ABOUT_PEOPLE = re.compile(
    r"^\W*(?:and )?(?:two|they|both|one|s?he|an? (?:man|woman|couple|person))\b(?![ -]shot)(?!.*\bcamera\b)",
    re.IGNORECASE,
)
_ON_TO_THE_ACTION = re.compile(
    r"\b(?:of|on|as|from|a?round|with|see|behind|alongside|beside|at|while|over|follow\w*|track\w*"
    r"|circl\w+|orbit\w*)\s+"
    r"(?=(?:an?|two|both|one|s?he|they|him|her|the (?:two|pair|couple)) "
    r"(?!shoulder|low|high|wide|close|tripod|crane|balcony|drone|distance|shot)\w)",
    re.IGNORECASE,
)
_ONLY_MANNER = re.compile(
    r"\b(the|an?|slow\w*|gentl\w+|quick\w*|smooth\w*|low|high|two|in|out|off)\b|-", re.IGNORECASE
)
_EACH = re.compile(
    r"^(?:one(?: person)?|the first|a) (.+?),? (?:while|whereas) "
    r"(?:the other(?: one)?|the second|another|b) (.+)$",
    re.IGNORECASE,
)


class ShotText(NamedTuple):
    """Empty where the model is free to choose."""

    a: str
    b: str
    camera: str


def _parted(shot: str, needs_action: bool) -> tuple[str, str]:
    """The words for the action, and those for the camera."""
    clauses = [clause.strip() for clause in _CLAUSES.split(shot) if clause.strip()]
    filming = [
        clause for clause in clauses if _OF_THE_CAMERA.search(clause) and not _ABOUT_PEOPLE.search(clause)
    ]
    action, camera = ", ".join(c for c in clauses if c not in filming), ", ".join(filming)
    if not camera and (found := _ONLY_OF_THE_CAMERA.search(action)):  # "two people talk over the shoulder"
        return action[: found.start()].strip() or action, action[found.start() :]
    if not action and (found := _ON_TO_THE_ACTION.search(camera)):  # "push in on two rivals"
        return camera[found.end() :], camera[: found.end()] + "them"
    if not action and needs_action:  # "low angle fistfight"
        action = " ".join(_ONLY_MANNER.sub("", _OF_THE_CAMERA.sub("", camera)).replace(",", " ").split())
    return action, re.sub(r"^(with|while|as|and|in) ", "", camera)


def read_screenplay(prompt: str) -> list[ShotText]:
    """A shot that names no action carries on that of the one before."""
    shots: list[ShotText] = []
    for shot in [part for part in _CUTS.split(prompt) if any(map(str.isalpha, part))] or [""]:
        action, camera = _parted(shot, not shots)
        if each := _EACH.match(action):
            shots.append(ShotText(each[1], each[2], camera))
        else:
            shots.append(
                ShotText(action, action, camera) if action or not shots else shots[-1]._replace(camera=camera)
            )
    return shots
