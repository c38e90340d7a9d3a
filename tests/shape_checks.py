"""A plugin that checks the networks' and the samplers' annotations, tensor shapes included, at each call."""

from beartype import BeartypeConf, beartype
from jaxtyping import install_import_hook

checked = beartype(conf=BeartypeConf(is_pep484_tower=True))  # an int is a float, as for mypy
install_import_hook(["egotwin_demo.model", "egotwin_demo.sampling"], "shape_checks.checked")
