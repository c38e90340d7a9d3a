"""Makes a take's motion segment by segment: grounds each from where the body has got to, and samples it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import ConstraintKind, Constraints
from egotwin_demo.body.motion import CARRIED_POSES, MOTION_FPS, WINDOW_POSES
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.model.config import POSES_PER_FRAME, TIME_COMPRESSION
from egotwin_demo.pipeline.generation.ending import Ending, with_time_to_end
from egotwin_demo.pipeline.generation.refinement import refined
from egotwin_demo.pipeline.generation.sampled import Sampled
from egotwin_demo.pipeline.generation.timeline import Segment, has_time_for, plan_segments
from egotwin_demo.pipeline.generation.video_sampler import Frame
from egotwin_demo.pipeline.generation.window_sampler import WindowSampler
from egotwin_demo.pipeline.initial_state import InitialState
from egotwin_demo.pipeline.models import Models
from egotwin_demo.pipeline.reading import Task, read_tasks, sceneless_tasks, with_waypoints
from egotwin_demo.pipeline.request import LIMITS, Request, poses_in
from egotwin_demo.pipeline.script import Part, Script, read_script
from egotwin_demo.planning.grounding import Grounded, Grounding
from egotwin_demo.planning.navigation import Gait, sitting_down
from egotwin_demo.planning.paces import free_metres, travel, turn_by
from egotwin_demo.planning.plan import Infeasible, Outcome
from egotwin_demo.planning.posture import constraints_for, gaze_rotations
from egotwin_demo.planning.repetitions import COUNTERS
from egotwin_demo.planning.surroundings import Surroundings
from egotwin_demo.planning.targets import Targets
from egotwin_demo.scene.animation import Animation
from egotwin_demo.scene.objects import Seat
from egotwin_demo.scene.obstacles import Obstacles

_FREE_POSES, _POSES_TO_END = 36, 40
_LOWEST_STANDING_HEAD_M = 1.35
_HEAD_KINDS = [ConstraintKind.GROUND_PATH, ConstraintKind.HEAD_HEIGHT, ConstraintKind.HEAD_ROTATION]
_SPEEDS_M_S = (0.2, 4.0)
_IN_PLACE_S = 4.0
_REPEATING_POSES, _HALF_POSES, _TRIES = 64, 28, 3
_HURRIES = (1.0, 1.2, 1.45)


class MotionGenerator:
    """`progress` is called at every denoising step, with the share that is done.

    Given the `frames` up to the first pose, the DiT draws the video too.
    """

    def __init__(
        self,
        models: Models,
        script: Script,
        request: Request,
        seed: int,
        state: InitialState,
        progress: Callable[[float], None] = lambda share: None,
        frames: Sequence[Frame] = (),
        ending: Ending | None = None,
    ) -> None:
        self.models, self.script, self.request, self.state = models, script, request, state
        self.ending, self.progress = ending, progress
        self.sampler = WindowSampler(models, request, seed, state, self._on_step, frames, script.keyframes)
        self.targets = Targets.of(state.animation[-1:])  # one for each pose of the take so far
        self.outcomes: list[Outcome] = []
        self.notes: set[str] = set()
        self.most_poses = request.poses if request.seconds else poses_in(LIMITS["seconds"][1])
        self.poses = min(max(request.poses, poses_in(self.script.least_seconds)), self.most_poses)
        self._last_object: str | None = None
        self._done, self._step = 0.0, 0.0

    def sample(self) -> Sampled:
        scene = self.state.scene
        can_steer = scene is not None and not self.models.config.root_centric
        tasks = read_tasks(self.script.parts, scene, self.request.target) if scene and can_steer else []
        tasks = tasks and with_waypoints(tasks, self.request.waypoints)
        if self.script.mimed and any(map(self._needs_scene, tasks)):
            self.notes.add("An edit leaves the scene's things as they were, so what is done to one is mimed.")
            tasks = []
        if any(map(self._needs_scene, tasks)):
            self._do_tasks(tasks)
        elif any(part.is_exact for part in self.script.parts) and not self.models.config.root_centric:
            self._do_tasks(sceneless_tasks(self.script.parts))
        else:
            self._do_script()
        sampler = self.sampler
        return Sampled(
            sampler.motion,
            sampler.contacts,
            self.targets[: self.poses],
            self.script.keyframes,
            self.outcomes,
            self.notes | sampler.notes,
            sampler.generated[: self.poses // POSES_PER_FRAME + 1],
            sampler.drawn,
        )

    def _on_step(self) -> None:
        self._done += self._step * (1 - self._done)  # how many windows are to come is not known
        self.progress(self._done)

    def _record(self, text: str, first: int, item: str | None = None, done: bool = True) -> None:
        start, end = (
            min(pose, self.most_poses - 1) / MOTION_FPS for pose in (first - 1, len(self.targets) - 1)
        )
        self.outcomes.append(Outcome(text, start, min(end, (self.poses - 1) / MOTION_FPS), item, done))

    def _do_script(self) -> None:
        """Nothing in it refers to the scene, so the model has all of the take to arrange it in."""
        self.notes.update(self.script.notes)
        if not (has_time := has_time_for(self.script, self.poses)):
            self.notes.add("There is too little time for every part of the action; make the take longer.")
        segments = plan_segments(self.script, self.poses, self.sampler.carried)
        self._step = 2 / (len(segments) * self.sampler.steps)
        for action, own in groupby(
            with_time_to_end(segments) if self.ending else segments, lambda segment: segment.action
        ):
            first = len(self.targets)
            for segment in own:
                self._act_freely(segment, self.ending)
            if action:
                self._record(action, first, done=has_time)

    def _do_tasks(self, tasks: list[Task]) -> None:
        self._step, asked = 1.2 / (len(tasks) * self.sampler.steps), self.poses
        for number, task in enumerate(tasks, start=1):
            first, item, reason = len(self.targets), None, None
            if first >= self.most_poses:
                reason = "the take ended before it; make the take longer"
            else:
                item, reason = self._do_task(task, len(tasks) - number)
            if reason is None and len(self.targets) > self.most_poses + TIME_COMPRESSION:
                seconds = math.ceil(len(self.targets) / MOTION_FPS)
                reason = f"it needs until about {seconds} s; make the take longer"
            if reason:
                self.notes.add(f'Segment {number}, "{task.part.text[:80]}", was not done: {reason}.')
            self.poses = min(max(self.poses, len(self.targets)), self.most_poses)
            self._record(task.part.text, first, item, reason is None)
        self.poses = min(
            max(self.poses, len(self.targets) + _POSES_TO_END * bool(self.ending)), self.most_poses
        )
        if len(self.targets) < self.poses:
            first = len(self.sampler.motion)
            self._act(Part("stay still", None), self.poses - len(self.targets), self.ending)
            if tasks[-1].part.amounts.degrees and not self.ending:  # or the hips would drift off the angle
                self.sampler.complete_turn(0, len(self.sampler.motion) - first)
        if self.poses > asked:
            self.notes.add(
                f"The take lasts {(self.poses - 1) / MOTION_FPS:g} s, to give the body time for all of it."
            )

    def _needs_scene(self, task: Task) -> bool:
        """Without a thing to do it to, "drink" or "pick something up" is the model's to mime."""
        verb, has_thing = (
            task.intent.verb,
            bool(task.intent.nouns or self._last_object or self.targets.world.holding[-1].any()),
        )
        return bool(
            task.part.target
            or task.waypoints
            or verb != "none"
            and (has_thing or verb in ("go_through", "light_on", "light_off"))
        )

    def _do_task(self, task: Task, tasks_left: int) -> tuple[str | None, str | None]:
        """Returns the id of the object that it was done to, and the reason if it was not done."""
        scene, first = self.state.scene, len(self.targets)
        last = scene.by_id.get(self._last_object or "") if scene else None
        if task.intent.verb == "none" and (task.part.target or task.sits and last and last.seat):
            task = task._replace(
                intent=task.intent._replace(verb="sit" if task.sits else "go" if task.gait else "at")
            )
        grounded, reason = None, None
        if self._needs_scene(task):
            try:
                grounded = self._grounded(task, tasks_left)
            except Infeasible as infeasible:
                reason = str(infeasible)
        if grounded:
            self._follow(grounded.targets)
            self._last_object = grounded.item.id if grounded.item else None
            reason = grounded.shortfall
            if grounded.seat:
                self._sit(grounded.seat)
        wanted = round(task.part.seconds * MOTION_FPS) if task.part.seconds else 0
        if task.part.is_exact and (grounded is None or grounded.then_acts) and reason is None:
            self.notes.update(task.part.notes)
            reason = self._do_exactly(task.part, task.gait or Gait())
        elif grounded is None or grounded.then_acts:
            self.notes.update(task.part.notes if reason is None else ())
            rest = self.poses - len(self.targets) if not tasks_left and not self.ending else 0
            self._act(task.part, wanted or max(_FREE_POSES, rest), None)
            wanted = 0
        elif task.part.is_exact:
            self.notes.add(
                f'In "{task.part.text[:80]}" the thing decides the motion, so the number was ignored.'
            )
        if (spare := first + wanted - len(self.targets)) > 0:
            self._act(Part("stay still", None), spare, None)
        return (grounded.item.id if grounded and grounded.item else None), reason

    def _stand_up(self) -> None:
        if self.sampler.motion.positions[-1, HEAD, 1] < _LOWEST_STANDING_HEAD_M:
            self._act(Part("stand up", "stay still"), _FREE_POSES, None)

    def _obstacles(self) -> Obstacles | None:
        if self.state.scene is None or self.request.ignore_obstacles:
            return None
        return Surroundings(self.state.scene, self.targets[-1:]).obstacles()

    def _do_exactly(self, part: Part, gait: Gait) -> str | None:
        """An action with a distance, an angle or a count, or on the spot. Returns why, if it was not done."""
        amounts, times = part.amounts, max(round(part.amounts.times or 1), 1)
        if not (amounts.metres or amounts.degrees or part.in_place):
            return self._repeat(part, times)
        self._stand_up()
        if part.in_place:
            self._step_in_place(gait.text, part.seconds or _IN_PLACE_S)
        if amounts.degrees:
            self._turn(np.radians(amounts.degrees * times) * (-1 if amounts.direction == "right" else 1))
        if not amounts.metres:
            return None
        metres, direction = amounts.metres * times, None if amounts.degrees else amounts.direction
        if part.seconds:
            gait = gait._replace(
                speed_m_s=float(np.clip(metres / max(part.seconds - 0.75, 0.25), *_SPEEDS_M_S))
            )
        obstacles = self._obstacles()
        free_m = free_metres(self.targets, metres, direction, obstacles) if obstacles else metres
        if free_m:
            self._follow(travel(self.targets, free_m, direction, gait, part.action.startswith("sidestep")))
        return f"there is room for only {free_m:.1f} m" if free_m < metres else None

    def _step_in_place(self, text: str, seconds: float) -> None:
        """The model cannot, so it walks off and is then held back."""
        first, poses = len(self.sampler.motion), min(poses_in(max(seconds, 1)), self.most_poses)
        for segment in plan_segments(Script(text, [Part(text, None)]), poses, self.sampler.carried):
            self.sampler.add(text, self.targets.world[np.full(segment.poses - self.sampler.carried, -1)])
        self.sampler.hold_back(len(self.sampler.motion) - first)
        self._track(len(self.sampler.motion) - first)

    def _turn(self, radians: float) -> None:
        first = len(self.sampler.motion)
        self._follow(turn_by(self.targets, radians))
        if len(self.targets) <= self.most_poses:
            self.sampler.complete_turn(radians, len(self.sampler.motion) - first)

    def _repeat(self, part: Part, times: int) -> str | None:
        """The model goes on until there are enough, and is cut off there. Returns why, if it failed."""
        if (counter := COUNTERS.get(part.action)) is None:
            for _ in range(times):
                self._act(Part(part.bare, part.afterwards), _FREE_POSES, None)
            self.notes.add(
                f'"{part.text[:80]}" was started {times} times, but such an action is not counted.'
            )
            return None
        first = len(self.targets) - 1

        def ends() -> list[int]:
            return [first + end for end in counter.ends(self.sampler.motion[first - len(self.targets) :])]

        idle = 0
        while (count := len(ends())) < times and idle < _TRIES and len(self.targets) < self.most_poses:
            self._rewind(max([first, *ends()]))
            for text in counter.halves or (part.bare,):
                self._act(Part(text, None), _HALF_POSES if counter.halves else _REPEATING_POSES, None)
            idle += len(ends()) <= count
        for _ in range(_TRIES if len(ends()) >= times else 0):
            self._rewind(ends()[:times][-1])
            self._act(Part("stay still", None), MOTION_FPS, None)
            if len(ends()) <= times:
                break
        return None if len(ends()) == times else f"the body did it {len(ends())} times"

    def _rewind(self, last: int) -> None:
        """Drops the poses after the frame of the video that has the pose `last`."""
        kept = math.ceil(last / POSES_PER_FRAME) * POSES_PER_FRAME + 1
        if (dropped := len(self.targets) - kept) > 0 and (kept == 1 or kept >= CARRIED_POSES):
            self.targets = self.targets[:kept]
            self.sampler.rewind(dropped)

    def _grounded(self, task: Task, tasks_left: int) -> Grounded:
        """At the slowest pace that fits the time that there is."""
        assert self.state.scene is not None
        gait, part = task.gait or Gait(), task.part
        only_looks = task.intent.verb in ("look", "point", "towards", "drink")
        if not only_looks:
            self._stand_up()
        around = Surroundings(self.state.scene, self.targets[-1:])
        budget = (
            part.seconds * MOTION_FPS
            if part.seconds
            else self.most_poses - len(self.targets) - _FREE_POSES * tasks_left
        )
        for hurry in _HURRIES:
            hurried = gait._replace(speed_m_s=hurry * gait.speed_m_s)
            grounding = Grounding(
                around, task.intent, hurried, part.target, self._last_object, task.waypoints
            )
            grounded = grounding.grounded()
            if len(grounded.targets) + _FREE_POSES * bool(grounded.seat or grounded.then_acts) <= budget:
                break
        if note := grounding.substitution(grounded.item):
            self.notes.add(note)
        return grounded

    def _follow(self, targets: Targets) -> None:
        """Samples the poses under these targets, in as few windows as hold them."""
        if not len(targets):
            return
        if self.sampler.motion.positions[-1, HEAD, 1] < _LOWEST_STANDING_HEAD_M:
            self._stay_low(targets)
            return
        constraints = constraints_for(targets, self.state.T_head_camera)
        count = math.ceil(len(targets) / (WINDOW_POSES - CARRIED_POSES))
        for tokens in np.array_split(np.arange(len(targets)).reshape(-1, TIME_COMPRESSION), count):
            if len(self.targets) < self.most_poses:
                own = slice(tokens.min(), tokens.max() + 1)
                texts, counts = np.unique(targets.text[own], return_counts=True)
                self.sampler.add(str(texts[counts.argmax()]), targets.world[own], constraints[own])
            self.targets = self.targets.followed_by(targets[tokens.ravel()])

    def _stay_low(self, targets: Targets) -> None:
        """A body that is seated stays so, and only its head and hands follow the targets."""
        first, drop = (
            len(self.targets),
            preset_pose("stand").positions[0, HEAD, 1] - self.sampler.motion.positions[-1, HEAD, 1],
        )
        self._act(Part("stay still", None), len(targets), None)
        lowered = rot.rigid(np.eye(3), np.array([0, -drop, 0]))
        pointing = (targets.world.holding == "")[..., None, None]
        targets = replace(
            targets,
            Ts_world_wrist=np.where(pointing, lowered @ targets.Ts_world_wrist, targets.Ts_world_wrist),
        )
        self.targets = self.targets[:first].followed_by(
            replace(targets, heading=np.full(len(targets), self.targets.heading[-1]))
        )

    def _sit(self, seat: Seat) -> None:
        """Along a path of the head, which would otherwise dive towards the knees or into a table."""
        if len(self.targets) >= self.most_poses:
            return
        targets, heads, pelvis = sitting_down(self.targets, seat)
        gaze = gaze_rotations(targets, heads, self.state.T_head_camera)
        constraints = replace(Constraints.none(len(targets)), Ts_world_head=rot.rigid(gaze, heads))
        constraints.mask[:, _HEAD_KINDS] = True
        self.sampler.add("sit down", targets.world, constraints)
        self.sampler.settle(pelvis, len(targets))
        sampled = self.targets.along_with(self.sampler.motion[-len(targets) - 1 :])
        self.targets = self.targets.followed_by(sampled.looking_at(targets.look_at))

    def _act(self, part: Part, poses: int, ending: Ending | None) -> None:
        script = Script(part.text, [part._replace(seconds=None)])
        for segment in plan_segments(script, max(poses, 8) + 1, self.sampler.carried):
            self._act_freely(segment, ending)

    def _act_freely(self, segment: Segment, ending: Ending | None) -> None:
        """The model chooses the path, and is stopped before walls and furniture."""
        if len(self.targets) >= self.most_poses:
            return
        poses, obstacles = segment.poses - self.sampler.carried, self._obstacles()
        world, to_end = self.targets.world[np.full(poses, -1)], self.poses - len(self.targets)
        self.sampler.add(segment.text, world, None, obstacles, (to_end, ending) if ending else None)
        self._track(poses)

    def _track(self, poses: int) -> None:
        self.targets = self.targets.followed_by(self.targets.along_with(self.sampler.motion[-poses - 1 :]))


def generate_motion(
    models: Models, request: Request, seed: int, state: InitialState, ending: Ending | None = None
) -> Animation:
    """The request's prompt as an animation, with no take written."""
    script = read_script(request.prompt, models)
    sampled = MotionGenerator(models, script, request, seed, state, ending=ending).sample()
    return refined(sampled, state, request, ending)[0]
