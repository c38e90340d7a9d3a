from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from diffusers import CogVideoXDDIMScheduler, DPMSolverMultistepScheduler
from tiny_models import TINY, inputs, scrambled
from torch.testing import assert_close

from egotwin_demo.model.config import Scales
from egotwin_demo.model.dit import PURE_NOISE, Dit, Noisy, UpperLayers
from egotwin_demo.model.video_vae import first_frame_only
from egotwin_demo.sampling.asynchronous import lockstep, motion_leads
from egotwin_demo.sampling.dual_clock import from_the_draft, hold_of
from egotwin_demo.sampling.guidance import TextEmbeddings, guidance_passes, guided_v
from egotwin_demo.sampling.sampler import Conditions, Sample, denoise_along
from egotwin_demo.sampling.schedule import CLEAN, denoise
from egotwin_demo.sampling.shortcuts import EXACT, FAST

COGVIDEOX_SCHEDULE = {
    "prediction_type": "v_prediction",
    "rescale_betas_zero_snr": True,
    "timestep_spacing": "trailing",
}


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def noise():
    return Sample.noise(TINY, torch.Generator().manual_seed(0), torch.device("cpu"))


@pytest.mark.parametrize(
    ("scales", "with_video"), [((1, 1, 1), 1), ((0, 0, 0), 1), ((4, 4, 4), 2), ((6, 3, 2), 3)]
)
def test_guidance_is_the_formula_and_runs_no_pass_of_no_weight(scales, with_video):
    config = replace(TINY, anchor=False)
    dit, (text, video, motion), scales = scrambled(Dit(config)), inputs(config), Scales(*scales)
    words = TextEmbeddings(text, torch.randn_like(text))
    unknown = Noisy(torch.randn_like(motion.latents), torch.tensor([PURE_NOISE]), motion.condition)
    blank, informed = video._replace(condition=first_frame_only(video.condition)), dit(text, video, motion)
    expected = []
    for side, others, weight in ((0, (blank, unknown), scales.motion), (1, (None, motion), scales.video)):
        worded, plain = (dit(each, *others)[side] for each in words)
        expected.append(plain + scales.text * (worded - plain) + weight * (informed[side] - worded))
    rows = []
    dit.register_forward_pre_hook(lambda _, given: rows.append(len(given[0]) * (given[1] is not None)))
    passes = guidance_passes(dit, words, motion, unknown.latents, video, scales)
    assert_close(list(guided_v(dit, passes)), expected, atol=1e-4, rtol=0)
    assert sum(rows) == with_video


def test_a_pass_for_the_motion_alone_stops_early_with_the_same_answer():
    dit, given = scrambled(Dit(TINY)), inputs(TINY)
    whole = dit(*given)[1]
    for unused in (dit.transformer_blocks[0].ff, dit.transformer_blocks[1]):
        unused.register_forward_pre_hook(lambda *_: pytest.fail("a layer ran for nothing"))
    assert_close(dit(*given, motion_alone=True)[1], whole)


def test_reused_upper_layers_add_what_they_last_did():
    dit, given, upper = scrambled(Dit(TINY)), inputs(TINY), UpperLayers(reuse=True)
    first = dit(*given, upper=upper)
    dit.transformer_blocks[1].register_forward_pre_hook(lambda *_: pytest.fail("it ran again"))
    assert_close(dit(*given, upper=upper), first, atol=1e-5, rtol=0)


def test_fifty_steps_are_cogvideoxs_step_for_step():
    scheduler = CogVideoXDDIMScheduler(snr_shift_scale=1.0, **COGVIDEOX_SCHEDULE)
    scheduler.set_timesteps(50)
    path = torch.tensor([clocks.video for clocks in lockstep(50)])[:, None]
    assert path[:-1].flatten().tolist() == scheduler.timesteps.tolist()
    ours = theirs = torch.randn(1, 30)
    for t, t_next in pairwise(path):
        v = torch.randn(1, 30)
        ours, theirs = denoise(ours, v, t, t_next)[0], scheduler.step(v, int(t), theirs).prev_sample.float()
        assert_close(ours, theirs, atol=1e-5, rtol=0)


def test_the_second_order_solver_is_dpm_solver_2m():
    betas = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}
    scheduler = DPMSolverMultistepScheduler(**betas, **COGVIDEOX_SCHEDULE)
    scheduler.set_timesteps(timesteps=list(range(959, 0, -40)))  # it has no true zero signal to start from
    path, last = torch.cat([scheduler.timesteps, torch.tensor([CLEAN])])[:, None], None
    ours = theirs = torch.randn(1, 30)
    for t, t_next in pairwise(path):
        v = torch.randn(1, 30)
        ours, last = denoise(ours, v, t, t_next, last)
        theirs = scheduler.step(v, int(t), theirs).prev_sample
        assert_close(ours, theirs, atol=1e-3, rtol=0)


@pytest.mark.parametrize("steps", [4, 20, 200])
def test_the_default_path_ends_with_both_modalities_denoising(steps):
    alone, together = motion_leads(steps)
    assert (
        alone[0] == (PURE_NOISE, PURE_NOISE) and together[0] == alone[-1] and together[-1] == (CLEAN, CLEAN)
    )
    assert len(alone) + len(together) - 2 == steps
    assert CLEAN < together[-2].motion < together[-2].video < PURE_NOISE


@pytest.mark.parametrize("shortcuts", [EXACT, FAST])
@pytest.mark.parametrize("shared", [True, False])
def test_given_latents_come_out_of_the_sampler_as_they_went_in(shared, shortcuts):
    dit, (text, video, motion) = scrambled(Dit(replace(TINY, shared_timestep=shared))), inputs(TINY)
    first = torch.randn(1, 3, 48)
    given = Conditions(
        TextEmbeddings(text, 0 * text), motion.condition, Scales(3, 2, 2), first, video.condition
    )
    sample = denoise_along(dit, noise(), replace(given, shortcuts=shortcuts), lockstep(7), lambda: None)
    assert_close(sample.motion[:, :3], first, atol=1e-3, rtol=0)
    assert sample.video.isfinite().all()


def test_the_dual_clock_holds_known_latents_from_step_4_to_9_and_carried_ones_to_the_end():
    dit, (text, video, _) = scrambled(Dit(TINY)), inputs(TINY)
    known = torch.zeros(1, 1, 11, 4, 4)
    known[..., :2] = 1
    hold, path = hold_of(video.latents, noise().video, known, carried=5), from_the_draft(50)
    assert [t for _, t in path] == [t for _, t in lockstep(50)[4:]]
    given = Conditions(TextEmbeddings(text, 0 * text), None, Scales(6), draft=video.condition, hold=hold)
    sample = replace(noise(), video=hold.noised(torch.tensor([path[0].video])))
    for index, step in enumerate(pairwise(path), start=5):
        sample = denoise_along(dit, sample, given, list(step), lambda: None)
        held = sample.video == hold.noised(torch.tensor([step[1].video]))
        assert held[:, :, :2].all() and not held[:, :, 2:, :, 2:].all()
        assert held[:, :, 2:, :, :2].all() == (index <= 9)
