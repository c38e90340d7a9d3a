"""Writes the least of a VRS file that projectaria_tools takes for an Aria recording."""

import json
import struct

import cv2

RGB, CLOCK = (214, 1), (285, 1)
_CONFIGURATION, _DATA = 2, 3
_TYPES = {"I": "uint32_t", "q": "int64_t", "d": "double"}
_LAYOUTS = {
    RGB: (2, {"image_width": "I", "image_height": "I", "nominal_rate": "d"}, {"capture_timestamp_ns": "q"}),
    CLOCK: (1, {"stream_id": "I"}, {"monotonic_timestamp_ns": "q", "real_timestamp_ns": "q"}),
}


def _text(words):
    return struct.pack("<I", len(words.encode())) + words.encode()


def _tags(tags):
    return struct.pack("<I", len(tags)) + b"".join(_text(key) + _text(value) for key, value in tags.items())


def _layout(fields, *strings):
    pieces, offset = [], 0
    for name, code in fields.items():
        pieces.append({"name": name, "type": f"DataPieceValue<{_TYPES[code]}>", "offset": offset})
        offset += struct.calcsize(code)
    pieces += [{"name": name, "type": "DataPieceString", "index": 0} for name in strings]
    return json.dumps({"data_layout": pieces})


def _description(calibration):
    body = struct.pack("<I", len(_LAYOUTS))
    for stream, (version, configuration, data) in _LAYOUTS.items():
        formats = {
            f"DL:Configuration:{version}:0": _layout(
                configuration, "mode" if stream == CLOCK else "description"
            ),
            f"DL:Data:{version}:0": _layout(data),
            f"RF:Configuration:{version}": "data_layout",
            f"RF:Data:{version}": f"data_layout/size={8 * len(data)}" + "+image/jpg" * (stream == RGB),
            "VRS_Recordable_Flavor": "device/aria",
        }
        body += struct.pack("<iH", *stream) + _tags({}) + _tags(formats)
    return body + _tags({"device_type": "Aria", "calib_json": json.dumps(calibration)})


def write_vrs(path, calibration, frames, clock):
    """`frames` are (device ns, RGB pixels), and `clock` is (device ns, timecode ns)."""
    side = len(frames[0][1])
    data = [(ns / 1e9, CLOCK, _DATA, struct.pack("<qq", ns, timecode)) for ns, timecode in clock]
    for ns, pixels in frames:
        jpeg = cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
        data.append((ns / 1e9, RGB, _DATA, struct.pack("<q", ns) + jpeg))
    description = _description(calibration)
    records = [
        (0.0, (2, 0), _DATA, description),
        (0.0, RGB, _CONFIGURATION, struct.pack("<IIdII", side, side, 30, 0, 0)),
        (0.0, CLOCK, _CONFIGURATION, struct.pack("<III", 1, 0, 8) + b"TIMECODE"),
        *sorted(data),
    ]
    parts, previous = [], 0
    for seconds, stream, kind, body in records:
        version = _LAYOUTS[stream][0] if stream in _LAYOUTS else 2
        header = 32 + len(body), previous, stream[0], version, seconds, stream[1], kind, 0, 0
        parts.append(struct.pack("<IIiIdHBBI", *header) + body)
        previous = header[0]
    offsets = 0, 80, 80 + 32 + len(description)  # there is no index, so the reader builds one
    path.parent.mkdir(parents=True)
    path.write_bytes(
        struct.pack("<8sQIIqqq24x8s", b"VisionRe", 1, 80, 32, *offsets, b"cordVRS1") + b"".join(parts)
    )
