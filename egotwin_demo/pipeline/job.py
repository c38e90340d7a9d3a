"""What every job runs within."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import ThreadpoolController

from egotwin_demo.pipeline.memory import out_of_memory_refused
from egotwin_demo.pipeline.take import staged


@contextmanager
def job_into(out: Path) -> Iterator[Path]:
    """Yields the folder to fill.

    NumPy's BLAS gets one thread: its matrices are small here, and its idle threads spin on the cores
    that torch, OpenGL and the encoders need.
    """
    numpys_own = ThreadpoolController().select(prefix="libscipy_openblas")
    with numpys_own.limit(limits=1), out_of_memory_refused(), staged(out) as folder:
        yield folder
