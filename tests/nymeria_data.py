"""Small sequences in Nymeria's layout, whose frames show their own time and where a ray ahead lands."""

import json

import cv2
import numpy as np
import pytest
from aria_vrs import write_vrs
from scipy.spatial.transform import Rotation

from egotwin_demo import Request, generate
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.motion import resampled
from egotwin_demo.body.skeleton import HEAD
from egotwin_demo.cli import main

SIDE, FOCAL = 704, 300
DEVICE_START_S, TIMECODE_START_S = 140.0, 5000.25  # of the first pose
R_XSENS_OURS = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])  # Z up, facing +X
R_DEVICE_SENSOR = Rotation.from_rotvec([0.67, 0.08, 0.05])
R_HEAD_CAMERA = rot.about("y", np.pi) @ rot.about("x", -0.2)
MARK = (0.8, 0.3)  # in fractions of the undistorted frame
CALIBRATION = {
    "DeviceClassInfo": {"BuildVersion": "DVT-S", "DeviceClass": "Aria"},
    "OriginSpecification": {"ChildLabel": "camera-slam-left", "Type": "Custom"},
    "CameraCalibrations": [
        {
            "Calibrated": True,
            "Label": "camera-rgb",
            "SerialNumber": "0",
            # For the whole sensor, which is binned from its central 2,816 pixels.
            "Projection": {
                "Name": "FisheyeRadTanThinPrism",
                "Params": [4 * FOCAL, 1439.5, 1439.5, 0.4, *[0] * 11],
            },
            "T_Device_Camera": {
                "Translation": [0, 0, 0],
                "UnitQuaternion": [R_DEVICE_SENSOR.as_quat()[3], R_DEVICE_SENSOR.as_quat()[:3].tolist()],
            },
        }
    ],
}


def red_at(seconds):
    return 20 + 200 * np.abs((seconds + 0.3) % 4 - 2) / 2


def _raw_frame(seconds):
    right, down = 2 * MARK[0] - 1, 2 * MARK[1] - 1
    angle = np.arctan(np.hypot(right, down))
    x, y = (SIDE - 1) / 2 + FOCAL * (angle + 0.4 * angle**3) * rot.unit(np.array([right, down]))
    upright = np.full((SIDE, SIDE, 3), (round(red_at(seconds)), 40, 40), np.uint8)
    return np.rot90(cv2.circle(upright, (round(x), round(y)), 8, (255, 255, 255), -1))


def write_sequence(folder, motion, person, place):
    fast = resampled(motion, 16, 240)
    seconds = np.arange(len(fast)) / 240
    world = R_XSENS_OURS @ fast.Rs_world_joint @ R_XSENS_OURS.T
    wxyz, stamps = (
        Rotation.from_matrix(world).as_quat(scalar_first=True),
        (1e6 * (TIMECODE_START_S + seconds)),
    )
    wxyz[300, 9], stamps[500] = 0, stamps[500] + 3000  # the two defects that real files have
    (folder / "body").mkdir(parents=True)
    np.savez(
        folder / "body/xdata.npz",
        timestamps_us=stamps.astype(np.int64),
        segment_tXYZ=(fast.positions @ R_XSENS_OURS.T).reshape(len(fast), -1),
        segment_qWXYZ=wxyz.reshape(len(fast), -1),
    )
    (folder / "metadata.json").write_text(json.dumps({"fake_name": person, "location": place}))

    # The head's recording starts after the body's, and runs on past it.
    ticks = np.arange(0.25, seconds[-1] + 0.5, 1 / 30)
    frames = [(round(1e9 * (DEVICE_START_S + t)), _raw_frame(t)) for t in ticks]
    clock = [(round(1e9 * (DEVICE_START_S + t)), round(1e9 * (TIMECODE_START_S + t))) for t in ticks[::3]]
    write_vrs(folder / "recording_head/data/data.vrs", CALIBRATION, frames, clock)
    R_camera_sensor = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
    sensors = (
        rot.about("z", 1.0) @ R_XSENS_OURS @ fast.Rs_world_joint[:, HEAD] @ R_HEAD_CAMERA @ R_camera_sensor
    )
    rows = np.column_stack(
        [1e6 * (DEVICE_START_S + seconds), (Rotation.from_matrix(sensors) * R_DEVICE_SENSOR.inv()).as_quat()]
    )
    (folder / "recording_head/mps/slam").mkdir(parents=True)
    header = "graph_uid,tracking_timestamp_us," + ",".join(f"q{axis}_world_device" for axis in "xyzw")
    np.savetxt(
        folder / "recording_head/mps/slam/closed_loop_trajectory.csv",
        rows,
        "a-b,%d" + ",%.9f" * 4,
        header=header,
        comments="",
    )

    (folder / "narration").mkdir()
    rows = [
        (0, 5, "before the camera"),
        (0.5, 5.5, '"C walks, and C\'s head turns."'),
        (2, 7, "C looks up."),
        (1.5, 1, "backwards"),
        (5, 10, "past the end"),
    ]
    lines = [f"1,{DEVICE_START_S + start},{DEVICE_START_S + end},{text}" for start, end, text in rows]
    (folder / "narration/atomic_action.csv").write_text(
        "\r\n".join(["request_id,start_time,end_time,Describe my atomic actions", *lines]), "utf-8-sig"
    )


@pytest.fixture(scope="session")
def recorded_motion(tmp_path_factory):
    prompt, out = "look around, then look up, then walk", tmp_path_factory.mktemp("motion")
    return generate(Request(prompt=prompt, seconds=7.5, seed=0, motion_only=True, out=out)).motion


@pytest.fixture(scope="session")
def nymeria_cache(tmp_path_factory, recorded_motion):
    pytest.importorskip("projectaria_tools", reason="it is built for Python 3.12 at the latest")
    root = tmp_path_factory.mktemp("nymeria")
    for person, place in (("a", "Loc_01"), ("b", "Loc_02")):
        write_sequence(root / f"download/20230607_s0_{person}_act0_x", recorded_motion, person, place)
    assert main(["data", "--source", str(root / "download"), "--cache", str(root / "cache")]) == 0
    return root / "cache"
