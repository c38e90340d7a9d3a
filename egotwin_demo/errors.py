"""The one exception that users are meant to read."""

import zlib
from tokenize import TokenError
from zipfile import BadZipFile


class Refusal(ValueError):
    """Input that EgoTwin cannot use. The message is one sentence that names the cause."""


# All that NumPy raises on a damaged .npy or .npz, or on arrays of the wrong kind.
UNREADABLE_ARRAYS = (
    OSError,
    EOFError,
    BadZipFile,
    zlib.error,
    RuntimeError,
    SyntaxError,
    TokenError,
    MemoryError,
    ValueError,
    TypeError,
    LookupError,
)
