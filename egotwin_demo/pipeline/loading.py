"""From a model's name to its networks, which are kept for the next take."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from egotwin_demo.model.base_model import COGVIDEOX, at_trained_width, fetch_base, paper_config, stored_base
from egotwin_demo.model.config import PAPER_DIT, ModelConfig, load_config
from egotwin_demo.model.device import best_device
from egotwin_demo.model.placement import check_device, has_fp8
from egotwin_demo.pipeline.large_models import LargeModels
from egotwin_demo.pipeline.models import Models, one_at_a_time
from egotwin_demo.resources import WEIGHTS, model_folder
from egotwin_demo.scene.hub_depth import HubDepth


@lru_cache(maxsize=3)
def _models_in(folder: Path, config: ModelConfig, fp8: bool = False) -> Models:
    return LargeModels(folder, config, fp8) if config.base_model else Models(folder, config)


def load_models(name: str, base_model: str | None = None, fast: bool = False) -> Models:
    """`base_model` takes the place of the one that a folder names, as when that has moved."""
    folder = model_folder(name)
    config = load_config(folder)
    if not config.base_model:
        return _models_in(folder, config)
    config = replace(config, base_model=base_model or config.base_model)
    return _models_in(folder, config, fast and has_fp8(best_device()))


def base_for_this_device(base_model: str | None) -> Path:
    """Nothing is downloaded for a machine that cannot run it."""
    if stored_base(base_model or COGVIDEOX) is None:
        check_device(PAPER_DIT, best_device())
    return fetch_base(base_model or COGVIDEOX)


def load_repainter(base_model: str | None, fast: bool) -> Models:
    folder, device = base_for_this_device(base_model), best_device()
    config = paper_config(base_model or COGVIDEOX, folder)
    check_device(config.dit, device)
    config = replace(config, dit=at_trained_width(config.dit, folder))
    return _models_in(WEIGHTS, config, fast and has_fp8(device))


@lru_cache(maxsize=1)
def load_depth_model(name: str) -> HubDepth:
    with one_at_a_time:
        return HubDepth(name, best_device())
