"""The web page."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
