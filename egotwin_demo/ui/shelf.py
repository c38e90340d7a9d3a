"""The page's takes, kept in a temporary folder until newer ones push them out."""

import shutil
import tempfile
import uuid
from collections import deque
from pathlib import Path

_KEPT = 12


class Shelf:
    def __init__(self) -> None:
        self.root = tempfile.TemporaryDirectory(prefix="egotwin-")
        self.slots: deque[Path] = deque()

    def new_folder(self) -> Path:
        if len(self.slots) >= _KEPT:  # Gradio serves its own copies, so nothing on a page breaks
            shutil.rmtree(self.slots.popleft(), ignore_errors=True)
        slot = Path(self.root.name, uuid.uuid4().hex)
        self.slots.append(slot)
        return slot / "take"
