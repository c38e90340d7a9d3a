"""That the benchmarks run and compare like with like. No time is asserted."""

import pytest
import torch

from egotwin_demo.bench.baseline import Baseline
from egotwin_demo.bench.full_size import Sampling, pass_tflop, random_dit
from egotwin_demo.cli import main
from egotwin_demo.model import device
from egotwin_demo.model.base_model import paper_config
from egotwin_demo.model.config import PAPER_DIT
from egotwin_demo.sampling.shortcuts import FAST


@torch.no_grad()
def test_our_sampler_gives_the_baselines_output_with_fewer_passes(base_model, monkeypatch):
    monkeypatch.setattr(device, "has_fast_bf16", lambda _: False)
    config, cpu = paper_config(str(base_model), base_model), torch.device("cpu")
    dit, sampling = random_dit(base_model, config.dit, cpu), Sampling(config, cpu)
    baseline = Baseline(dit)
    rows, (plain, ours, fast) = zip(
        sampling.row(baseline, baseline.blocks),
        sampling.row(dit, dit.transformer_blocks),
        sampling.row(dit, dit.transformer_blocks, FAST),
        strict=True,
    )
    torch.testing.assert_close((ours.video, ours.motion), (plain.video, plain.motion), atol=1e-3, rtol=1e-3)
    assert not torch.allclose(fast.video, ours.video) and fast.video.isfinite().all()
    assert [row["Passes' worth of video layers"].value for row in rows] == pytest.approx(
        [250, 150, 49], abs=1
    )
    assert pass_tflop(PAPER_DIT) == pytest.approx(149, abs=0.5)


@pytest.mark.parametrize("part", ["command-line", "scaling"])
def test_the_command_prints_a_table_of_the_jobs_asked_for(part, capsys):
    assert main(["bench", "--only", part, "--jobs", "convert, 1"]) == 0
    [row] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| convert")]
    assert all(float(cell) > 0 for cell in row.split("|")[2:-1])
