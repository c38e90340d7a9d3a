"""Where the shipped assets and weights lie."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent

ASSETS = _ROOT / "assets"
WEIGHTS = _ROOT / "weights"
BUILT_IN_MODELS = ("compact", "cogvideox")


def model_folder(name: str) -> Path:
    """`cogvideox` repaints what the compact weights make."""
    return WEIGHTS if name in BUILT_IN_MODELS else Path(name)
