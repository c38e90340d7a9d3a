"""The one GL context, and the thread that owns it. Any thread may submit work."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial, wraps
from importlib import import_module
from typing import Any

import moderngl

from egotwin_demo.errors import Refusal

_worker = ThreadPoolExecutor(1, "gl")
_kept: list[Any] = []
_MOST_EGL_DEVICES = 32

if sys.platform == "linux":
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # pyrender draws into our context through PyOpenGL


def while_the_context_lasts[R](function: Callable[..., R]) -> Callable[..., R]:
    """A cache for what lives in the context, and has to be made again if that is lost."""
    _kept.append(cached := cache(function))
    return cached


def _watched[R](job: Callable[[], R]) -> R:
    """A driver that was reset draws nothing and raises nothing, so it is asked."""
    gl = context()
    try:
        result = job()
        if (fault := gl.error) == "GL_NO_ERROR":
            return result
    except Exception as error:
        if type(error).__module__.lstrip("_").split(".")[0] not in ("moderngl", "OpenGL"):
            raise
        fault = type(error).__name__
    for cached in _kept:
        cached.cache_clear()
    gl.release()
    raise Refusal(f"The renderer failed ({fault}) and has been started again; try once more.")


def on_gl_thread[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def submit(*args: P.args, **kwargs: P.kwargs) -> R:
        return _worker.submit(_watched, partial(function, *args, **kwargs)).result()

    return submit


@while_the_context_lasts
def context() -> moderngl.Context:
    """On the first device that works. EGL may list one that cannot be opened, as in a container."""
    # transformers imports Triton, whose own LLVM crashes the process if it loads after Mesa's.
    with suppress(ImportError):
        import_module("triton")
    egl: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
    devices: list[dict[str, Any]] = [egl | {"device_index": index} for index in range(_MOST_EGL_DEVICES)]
    errors = []
    for options in devices if sys.platform == "linux" else [{}]:
        try:
            return moderngl.create_context(330, True, **options)
        except Exception as error:  # glcontext raises nothing narrower
            errors.append(error)
    raise Refusal(
        f"OpenGL 3.3 could not start ({errors[0]}); on Debian or Ubuntu, run: "
        "sudo apt install libegl1 libgl1 libgl1-mesa-dri"
    ) from errors[0]


@on_gl_thread
def renderer_name() -> str:
    return str(context().info["GL_RENDERER"])
