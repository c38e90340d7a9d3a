"""Which actions a spliced window holds."""

from random import Random

from egotwin_demo.training.motion_data.gestures import GESTURES

# Captured arm work that can be grafted onto a walk or a seated body.
ARM_WORK = ("drink", "eat", "phone", "talk", "type")
LOW_POSTURES = ("sit", "crouch", "kneel", "sit_floor", "lie", "crawl")
# How often each action is drawn, and the fewest poses that it can be done in.
ACTIONS: dict[str, tuple[float, int]] = {
    **dict.fromkeys(GESTURES, (0.8, 24)),
    **dict.fromkeys(ARM_WORK, (0.4, 48)),
    **{"walk": (14, 20), "run": (5, 22), "steps": (1.5, 20), "walk_back": (3, 22), "stand": (2.5, 12)},
    **{"sidestep": (3.5, 24), "walk_to": (4.5, 30), "veer": (0.8, 32), "circle": (2.5, 68)},
    **{"turn": (11, 19), "turn_around": (4, 27), "spin": (2, 48), "styled": (11, 36), "activity": (22, 44)},
    **{"jump": (4.5, 25), "jump_forward": (2.2, 26), "kick": (5, 24), "pick_up": (3, 34), "bow": (1.5, 32)},
    **{"punch": (2.5, 24), "throw": (2.5, 26), "jumping_jacks": (2, 40), "squats": (1.2, 44)},
    **{"sit": (5, 25), "crouch": (4.5, 18), "kneel": (2, 28), "sit_floor": (1.5, 42), "lie": (4, 56)},
    **{"crawl": (2.5, 60), "stand_up": (0, 20), "drink": (2, 44)},
    **{
        "wave": (6, 24),
        "look": (5, 20),
        "look_around": (2.5, 40),
        "look_down": (1.8, 22),
        "look_up": (1.8, 22),
    },
    **{"reach": (2.2, 24), "open_door": (2, 30), "raise_hand": (2.5, 24), "raise_both": (1.3, 24)},
    **{"clap": (1.5, 28), "point": (1.3, 24)},
}
_RISING_POSES = {"lie": 48, "sit_floor": 36}


def fewest_poses(plan: list[str], posture: str) -> list[int]:
    needs = []
    for action in plan:
        needs.append(_RISING_POSES.get(posture, 20) if action == "stand_up" else ACTIONS[action][1])
        posture = action if action in LOW_POSTURES else posture
    return needs


def draw_action(rng: Random) -> str:
    return rng.choices(list(ACTIONS), [weight for weight, _ in ACTIONS.values()])[0]


def draw_plan(posture: str, poses: int, rng: Random) -> list[str]:
    """Up to four actions that fit in the time, with standing up put in where it is needed."""
    wanted = rng.choices((1, 2, 3, 4), (54, 26, 17, 3))[0]
    for attempt in range(200):
        plan: list[str] = []
        now, count = posture, max(1, wanted - attempt // 30)
        while len(plan) < count:
            action = draw_action(rng)
            if now != "stand" and rng.random() < 0.55:
                action = rng.choice(("stand_up", "stand_up", "stand_up", now, rng.choice(ARM_WORK)))
            in_place = action == now or action in (*GESTURES, *ARM_WORK) and now not in ("lie", "crawl")
            if now != "stand" and not in_place and action != "stand_up":
                plan.append("stand_up")
            plan.append(action)
            now = action if action in LOW_POSTURES else now if in_place else "stand"
        if sum(fewest_poses(plan, posture)) <= poses + 4:
            return plan
    return [posture if posture != "stand" else rng.choice(("walk", "turn", "run", "wave", "look"))]
