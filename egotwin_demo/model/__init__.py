"""The networks, their sizes and their files."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
