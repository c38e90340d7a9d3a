"""Constraints on the head and the wrists, and weights from before there were wrists."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from egotwin_demo import Request
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.constraints import WRIST_KINDS, ConstraintKind, Constraints
from egotwin_demo.body.contacts import detect_contacts
from egotwin_demo.body.motion import Motion
from egotwin_demo.body.poses import preset_pose
from egotwin_demo.body.skeleton import WRISTS
from egotwin_demo.model.checkpoint import load_network
from egotwin_demo.model.cogvideox import trained_tensors
from egotwin_demo.model.dit import Dit
from egotwin_demo.pipeline.generation.window import Window
from egotwin_demo.pipeline.models import Models
from egotwin_demo.resources import WEIGHTS
from egotwin_demo.sampling.asynchronous import lockstep
from egotwin_demo.sampling.sampler import Sample, denoise_along
from egotwin_demo.training.state import restore_state, store_state

OLD_CHANNELS = 856


@pytest.fixture(scope="module")
def compact():
    return Models(WEIGHTS)


def random_constraints(seed: int, mask=None) -> Constraints:
    rng = np.random.default_rng(seed)
    Ts = rot.rigid(rot.from_rotvec(rng.normal(size=(72, 3, 3))), rng.normal(size=(72, 3, 3)))
    return Constraints(
        Ts[:, 0], Ts[:, 1:], rng.random((72, len(ConstraintKind))) < 0.4 if mask is None else mask
    )


def window_from(models: Models, pose: Motion) -> Window:
    carried = pose[np.zeros(9, int)]
    return Window(models, carried, detect_contacts(carried))


def test_tokens_are_the_same_wherever_in_the_world_the_window_is(compact):
    pose, given = preset_pose("stand"), random_constraints(0)
    T = rot.rigid(rot.about("y", 2.0), np.array([3.0, 0, -1]))
    moved = Constraints(T @ given.Ts_world_head, T @ given.Ts_world_wrist, given.mask)
    here = window_from(compact, pose).constrained(given)
    assert torch.allclose(window_from(compact, pose.transformed(T)).constrained(moved), here, atol=1e-3)


@pytest.mark.parametrize("kind", sorted(set(ConstraintKind) - {ConstraintKind.POSE, ConstraintKind.ACTING}))
def test_a_value_counts_only_where_its_mask_is_set(compact, kind):
    window, mask = window_from(compact, preset_pose("stand")), Constraints.none(72).mask
    mask[20:30, kind] = True
    first, second = random_constraints(1, mask), random_constraints(2, mask)
    assert not torch.equal(window.constrained(first), window.constrained(second))
    second.Ts_world_head[20:30], second.Ts_world_wrist[20:30] = (
        first.Ts_world_head[20:30],
        first.Ts_world_wrist[20:30],
    )
    assert torch.equal(window.constrained(first), window.constrained(second))


def test_weights_without_wrist_channels_load_and_ignore_wrists(compact, tmp_path):
    stored = load_file(WEIGHTS / "dit.safetensors")
    stored["motion_known.weight"] = stored["motion_known.weight"][:, :OLD_CHANNELS].contiguous()
    save_file(stored, tmp_path / "dit.safetensors")
    embed = load_network(Dit(compact.config.dit), tmp_path / "dit.safetensors").motion_known
    tokens = window_from(compact, preset_pose("stand")).constrained(random_constraints(3))
    weight = stored["motion_known.weight"] * stored["motion_known.weight.int8_scale"]
    assert tokens[..., OLD_CHANNELS:].any()
    assert torch.allclose(embed(tokens), tokens[..., :OLD_CHANNELS] @ weight.T + embed.bias, atol=1e-4)
    on_a_base = trained_tensors(tmp_path / "dit.safetensors")["motion_known.weight"]
    assert on_a_base.shape == embed.weight.shape and not on_a_base[:, OLD_CHANNELS:].any()


def test_a_run_without_wrist_channels_resumes(compact, tmp_path):
    old, new = (torch.nn.Linear(n, 4) for n in (OLD_CHANNELS, compact.dit.motion_known.in_features))
    before, after = (torch.optim.AdamW(network.parameters()) for network in (old, new))
    old(torch.ones(OLD_CHANNELS)).sum().backward()
    before.step()
    store_state(old, [before], 7, 1.0, tmp_path / "state.safetensors", writes=True)
    assert restore_state(new, [after], tmp_path / "state.safetensors")[0] == 7
    assert torch.equal(new.weight[:, :OLD_CHANNELS], old.weight) and not new.weight[:, OLD_CHANNELS:].any()
    assert after.state[new.weight]["exp_avg"].shape == new.weight.shape


@pytest.mark.parametrize(("side", "place"), [(0, (0.2, 1.6, 0.3)), (1, (-0.2, 1.2, 0.45))])
def test_the_shipped_model_takes_a_wrist_most_of_the_way_to_its_goal(compact, tmp_path, side, place):
    window, goal = window_from(compact, preset_pose("stand")), Constraints.none(72)
    goal.Ts_world_wrist[:, side, :3, 3] = place
    goal.mask[24:, WRIST_KINDS[side]] = True
    free = window.conditions("stand still", Request(prompt="stand still", out=tmp_path, motion_only=True))

    @torch.no_grad()
    def miss_m(given) -> float:
        noise = Sample.noise(compact.config.dit, torch.Generator().manual_seed(0), compact.device)
        sample = denoise_along(compact.dit, noise, given, lockstep(compact.config.steps), lambda: None)
        return np.linalg.norm(window.decoded(sample)[0].positions[48:, WRISTS[side]] - place, axis=-1).mean()

    assert miss_m(replace(free, constraints=window.constrained(goal))) < 0.5 * miss_m(free)
