"""EgoTwin: a first-person photo and an action in words become a video and the wearer's motion."""

from egotwin_demo.errors import Refusal
from egotwin_demo.pipeline.capture import capture_motion
from egotwin_demo.pipeline.capture_request import CaptureRequest
from egotwin_demo.pipeline.convert import Conversion, convert
from egotwin_demo.pipeline.edit import EditRequest, edit
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.lift import Lifting, lift
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.scene_request import SceneRequest, prepare_scene
from egotwin_demo.pipeline.stage import stage_scene
from egotwin_demo.pipeline.stage_request import StageRequest
from egotwin_demo.pipeline.take import Take

__all__ = [
    "CaptureRequest",
    "Conversion",
    "EditRequest",
    "Lifting",
    "Refusal",
    "Request",
    "SceneRequest",
    "StageRequest",
    "Take",
    "capture_motion",
    "convert",
    "edit",
    "generate",
    "lift",
    "prepare_scene",
    "stage_scene",
]
