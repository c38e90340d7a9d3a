"""What every job runs within."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from threadpoolctl import ThreadpoolController

from egotwin_demo.pipeline.memory import out_of_memory_refused
from egotwin_demo.pipeline.take import staged


def one_blas_thread() -> AbstractContextManager[object]:
    """NumPy's matrices are small here, and its idle threads spin on the cores that torch and OpenGL need."""
    return ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1)


@contextmanager
def job_into(out: Path) -> Iterator[Path]:
    """Yields the folder to fill."""
    with one_blas_thread(), out_of_memory_refused(), staged(out) as folder:
        yield folder
