"""Whether walks in imported meshes hit a surface: `egotwin eval --only mesh-walks MESH...`.

A walk hits if at any pose a bone passes through a triangle of the file itself, before any simplification.
What is under 16 cm is stepped over, and does not count.
"""

import sys
from pathlib import Path

import numpy as np

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.skeleton import JOINT_NAMES, PARENTS
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.folders import temporary_folder
from egotwin_demo.formats.mesh_file import read_mesh_file
from egotwin_demo.formats.scene_folder import read_scene
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.reconstruction.mesh_import.rays import RayCaster
from egotwin_demo.reconstruction.mesh_import.viewpoints import standing_spots
from egotwin_demo.scene.floor_map import FloorMap

PROMPTS = ("walk forward", "walk forward", "turn left, then walk forward", "walk backwards", "run forward")
IS_ARM = np.array([name.endswith(("ForeArm", "Hand")) for name in JOINT_NAMES[1:]])


def crossing_bones(positions: np.ndarray, caster: RayCaster) -> np.ndarray:
    starts, bones = positions[:, list(PARENTS[1:])], positions[:, 1:] - positions[:, list(PARENTS[1:])]
    distances = caster.cast(starts, rot.unit(bones)).distances
    heights = starts[..., 1] + distances.clip(0, 9) * rot.unit(bones)[..., 1]
    return ((distances < np.linalg.norm(bones, axis=-1)) & (heights > 0.16)).any(0)


def walks_in(mesh: Path, folder: Path) -> list[tuple[bool, bool, float]]:
    """The first is from the scene's own start, and the others from random free floor at random headings."""
    scene = read_scene(prepare_scene(SceneRequest(source=mesh, out=folder / "scene")))
    parts = [part.mesh.transformed(scene.T_world_file) for part in read_mesh_file(mesh) if part.opacity > 0.5]
    caster, floor = RayCaster(np.concatenate([part.triangles for part in parts])), FloorMap.of(scene.objects)
    spots = standing_spots(floor, RayCaster(np.concatenate([item.triangles for item in scene.objects])))
    spots, rng, walks = spots[floor.clearance(spots)[:, 0] > 0.35], np.random.default_rng(0), []
    for seed, prompt in enumerate(PROMPTS):
        start_at = (*rng.choice(spots)[::2], rng.uniform(0, 360)) if seed else None
        options = {"prompt": prompt, "seed": seed, "start_at": start_at, "motion_only": True}
        positions = generate(
            Request(scene=folder / "scene", out=folder / str(seed), **options)
        ).motion.positions
        crossing = crossing_bones(positions, caster)
        travel_m = np.linalg.norm(positions[:, 0, ::2] - positions[0, 0, ::2], axis=1).max()
        walks.append((crossing[~IS_ARM].any(), crossing[IS_ARM].any(), travel_m))
        if crossing.any():
            print(mesh.name, options, np.array(JOINT_NAMES[1:])[crossing], file=sys.stderr)
    return walks


def run(options: EvalOptions) -> None:
    print("| Mesh | Walks | Trunk, head or leg hits | Arm hits | Median distance |\n|---|---|---|---|---|")
    for mesh in options.inputs:
        with temporary_folder() as folder:
            body, arm, travel_m = np.array(walks_in(mesh, folder)).T
        counts = f"{len(body)} | {body.sum():.0f} | {arm.sum():.0f}"
        print(f"| {mesh.name} | {counts} | {np.median(travel_m):.1f} m |", flush=True)
