"""Puts a CogVideoX transformer's tensors into our DiT, with what was trained on top of them."""

from pathlib import Path

import torch
from jaxtyping import Float
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from egotwin_demo.errors import Refusal
from egotwin_demo.model.base_model import trained_grid
from egotwin_demo.model.config import DitConfig
from egotwin_demo.model.constraints import with_wrist_channels
from egotwin_demo.model.dit import Dit

Tensors = dict[str, Tensor]
LORA_DOWN, LORA_UP = ".lora_A.default.weight", ".lora_B.default.weight"  # as peft names them
_PLACES = "patch_embed.pos_embedding"


def is_motion(name: str) -> bool:
    return "motion" in name


def our_name(theirs: str) -> str:
    return theirs.replace("ff.net.0.proj", "ff.widen").replace("ff.net.2", "ff.narrow")


def _read(*paths: Path) -> Tensors:
    """Mapped, not copied."""
    try:
        return {our_name(name): tensor for path in paths for name, tensor in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise Refusal(f"A weights file in {paths[0].parent} is missing, cut short or damaged.") from error


def _central_square(
    places: Float[Tensor, "1 trained width"], config: DitConfig, trained: tuple[int, int]
) -> Float[Tensor, "1 tokens width"]:
    """The learnt positions are a table of text, then frames of rows of columns."""
    (frames, rows, columns), top, left = config.token_grid, config.first_row, config.first_column
    text, video = (
        places[:, : config.text_tokens],
        places[:, config.text_tokens :].unflatten(1, (-1, *trained)),
    )
    return torch.cat([text, video[:, :frames, top : top + rows, left : left + columns].flatten(1, 3)], dim=1)


def trained_tensors(path: Path) -> Tensors:
    return {name: with_wrist_channels(t) for name, t in _read(path).items()} if path.exists() else {}


def with_lora_merged(tensors: Tensors) -> Tensors:
    """Adapters are trained at a scale of one."""
    merged = {name: tensor for name, tensor in tensors.items() if not name.endswith((LORA_DOWN, LORA_UP))}
    for layer in (name.removesuffix(LORA_DOWN) for name in tensors if name.endswith(LORA_DOWN)):
        weight, up, down = (tensors[layer + part] for part in (".weight", LORA_UP, LORA_DOWN))
        merged[layer + ".weight"] = torch.addmm(weight.float(), up.float(), down.float()).to(weight.dtype)
    return merged


def _new_motion_branch(dit: Dit) -> Tensors:
    """It starts out leaving the base's clock as it is."""
    new = {}
    for name, module in dit.named_modules():
        if is_motion(name) and isinstance(module, nn.Linear | nn.LayerNorm):
            module.to_empty(device="cpu").reset_parameters()
            for key, tensor in module.state_dict().items():
                modulates = name.endswith((".linear", "motion_linear_1"))
                new[f"{name}.{key}"] = tensor.zero_() if modulates else tensor
    return new


def load_cogvideox(base: Path, config: DitConfig, trained: Tensors, dtype: torch.dtype) -> Dit:
    """Matrices come in `dtype`. Every tensor must have its place, and every place its tensor."""
    with torch.device("meta"):
        dit = Dit(config)
    tensors = _read(*sorted((base / "transformer").glob("*.safetensors")))
    try:
        tensors[_PLACES] = _central_square(tensors[_PLACES], config, trained_grid(base))
        tensors = with_lora_merged(tensors | (trained or _new_motion_branch(dit)))
    except (LookupError, RuntimeError) as error:
        raise Refusal(f"The base model in {base} does not fit this model's config.json.") from error
    places, shapes = ({name: t.shape for name, t in own.items()} for own in (dit.state_dict(), tensors))
    if odd := sorted(name for name in places.keys() | shapes.keys() if places.get(name) != shapes.get(name)):
        cause = "is missing" if odd[0] not in shapes else "has no place of its shape"
        raise Refusal(f"The weights do not fit the model: {odd[0]} {cause} ({len(odd)} tensors differ).")
    dit.load_state_dict(
        {name: t.to(dtype if t.ndim > 1 else torch.float32) for name, t in tensors.items()}, assign=True
    )
    return dit.eval().requires_grad_(False)
