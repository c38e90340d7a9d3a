"""An Aria recording's colour camera, upright and without its fisheye, and its clock."""

from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.scene.camera import Lens
from egotwin_demo.training.recorded_data.recording import CLIP_PIXELS

# The widest square whose corners the fisheye's 110° still reach.
ARIA_LENS = Lens.from_fov(90)
# The sensor has OpenCV's axes and lies on its side. Our camera is upright, with OpenGL's.
_R_SENSOR_CAMERA = np.array([[0.0, -1, 0], [-1, 0, 0], [0, 0, -1]])
_LABEL = "camera-rgb"
_MOST_OFF_NS = 35_000_000  # half a frame at 15 fps, the slowest that Nymeria has


class AriaCamera:
    def __init__(self, vrs: Path) -> None:
        from projectaria_tools.core import data_provider

        try:
            self.provider = data_provider.create_vrs_data_provider(str(vrs))
            self.stream = self.provider.get_stream_id_from_label(_LABEL)
            sensor = self.provider.get_device_calibration().get_camera_calib(_LABEL)
            self.R_device_camera: Float[Array, "3 3"] = (
                sensor.get_transform_device_camera().to_matrix()[:3, :3] @ _R_SENSOR_CAMERA
            )
        except (RuntimeError, AttributeError) as error:  # what is absent comes back as None
            raise Refusal(f"{vrs.name} is damaged, or has no calibrated colour camera.") from error
        rays = ARIA_LENS.rays(CLIP_PIXELS, CLIP_PIXELS).reshape(-1, 3) @ _R_SENSOR_CAMERA.T
        pixels = np.array([sensor.project_no_checks(ray) for ray in rays], np.float32)
        self._halved_pixels = pixels.reshape(CLIP_PIXELS, CLIP_PIXELS, 2) / 2

    def device_ns(self, timecode_ns: int) -> int:
        if (converted := self.provider.convert_from_timecode_to_device_time_ns(int(timecode_ns))) < 0:
            raise Refusal("The head's recording has no timecode to align the body with.")
        return converted

    def frame_at(self, device_ns: int) -> UInt8[Array, "480 480 3"] | None:
        """None where the camera dropped frames."""
        from projectaria_tools.core.sensor_data import TimeDomain, TimeQueryOptions

        image, about = self.provider.get_image_data_by_time_ns(
            self.stream, int(device_ns), TimeDomain.DEVICE_TIME, TimeQueryOptions.CLOSEST
        )
        if not image.is_valid() or abs(about.capture_timestamp_ns - device_ns) > _MOST_OFF_NS:
            return None
        # Halved first, or sampling one pixel in six would alias.
        return cv2.remap(cv2.pyrDown(image.to_numpy_array()), self._halved_pixels, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
