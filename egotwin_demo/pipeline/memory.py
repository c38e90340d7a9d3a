"""Running out of memory ends one job with advice, and frees what the job held."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from egotwin_demo.errors import Refusal

_TAKE_ADVICE = (
    "close other programs that use it and try again, since a large model is fitted to what is free; "
    "or make the take shorter or smaller, or with the compact model"
)


@contextmanager
def out_of_memory_refused(advice: str = _TAKE_ADVICE) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch raises a plain RuntimeError on the CPU and on MPS, and may not have been imported at all.
        said = str(error).lower()
        if not (isinstance(error, MemoryError) or "out of memory" in said or "can't allocate memory" in said):
            raise
        traceback.clear_frames(error.__traceback__)
        if models := sys.modules.get("egotwin_demo.pipeline.large_models"):
            models.unload_large_model()
        which = "GPU's" if "cuda" in said else "machine's"
        raise Refusal(f"The {which} memory ran out: {advice}.") from None
