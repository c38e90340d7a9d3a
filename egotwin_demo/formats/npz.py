"""Opens an .npz that someone else wrote: with no pickles, and only if it unpacks to a size that we accept."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from egotwin_demo.errors import Refusal

MAX_MEGABYTES = 500


def open_npz(path: Path) -> NpzFile:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * MAX_MEGABYTES * 10**6:
            raise Refusal(f"unpacked, {path.name} is larger than the limit of {2 * MAX_MEGABYTES} MB")
    return np.load(path)
