"""What a shard holds: one `tf.train.Example` per frame. See docs/formats.md.

Importing TensorFlow takes longer than converting a usual recording, so the messages are
declared here for protobuf itself. A test reads them back with TensorFlow.
"""

import math
import struct
from collections.abc import Sequence
from typing import IO, Any

import google_crc32c
import numpy as np
from google.protobuf import descriptor_pb2, message_factory, text_format

from bcnet.logs.table import ROW
from bcnet.rig import CAMERAS

FORMAT = "bcnet-shards"
VERSION = 1

IMAGE_FEATURES = tuple(f"image/{camera}" for camera in CAMERAS)
_MEASUREMENTS = ("steering", "throttle", "brake", "speed")

FRAME = np.dtype(
    [
        *ROW.descr,
        ("digest", "<u8", (len(CAMERAS),)),  # of each camera's JPEG; 0 where there is none
        ("shard", "<i4"),  # -1 in a recording that was not converted
        ("record", "<i4"),  # the frame's place in its shard...
        ("offset", "<i8"),  # ...and the byte at which it starts
    ]
)

_MESSAGES = """
name: "example.proto" syntax: "proto3"
message_type {name: "Bytes" field {name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES}}
message_type {name: "Floats" field {name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT}}
message_type {name: "Ints" field {name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64}}
message_type {name: "Feature"
  field {name: "bytes" number: 1 type_name: "Bytes"}
  field {name: "floats" number: 2 type_name: "Floats"}
  field {name: "ints" number: 3 type_name: "Ints"}}
message_type {name: "Entry"
  field {name: "key" number: 1 type: TYPE_STRING}
  field {name: "value" number: 2 type_name: "Feature"}}
message_type {name: "Features"
  field {name: "feature" number: 1 label: LABEL_REPEATED type_name: "Entry"}}
message_type {name: "Example" field {name: "features" number: 1 type_name: "Features"}}
"""
_Example: Any = message_factory.GetMessages(
    [text_format.Parse(_MESSAGES, descriptor_pb2.FileDescriptorProto())]
)["Example"]


def encode_frame(row: np.void, names: Sequence[str], jpegs: Sequence[bytes | None]) -> bytes:
    """A frame as a TFRecord record. What was not recorded is left out."""
    example = _Example()
    add = example.features.feature.add
    for camera, feature, name, jpeg in zip(CAMERAS, IMAGE_FEATURES, names, jpegs, strict=True):
        if jpeg:
            add(key=feature).value.bytes.value.append(jpeg)
            add(key=f"name/{camera}").value.bytes.value.append(name.encode(errors="replace"))
    drive, time, *measurements = row.item()
    add(key="drive").value.ints.value.append(drive)
    if not math.isnan(time):
        add(key="time_ms").value.ints.value.append(round(time * 1000))
    for key, value in zip(_MEASUREMENTS, measurements, strict=True):
        if not math.isnan(value):
            add(key=key).value.floats.value.append(value)
    payload = example.SerializeToString()
    length = struct.pack("<Q", len(payload))
    return b"".join((length, _checksum(length), payload, _checksum(payload)))


def read_record(file: IO[bytes]) -> bytes | None:
    """The next record's payload, or None at the end. Raises `ValueError` if it is corrupt."""
    header = file.read(12)
    if not header:
        return None
    if _checksum(header[:8]) == header[8:]:
        payload = file.read(struct.unpack("<Q", header[:8])[0])
        if _checksum(payload) == file.read(4):
            return payload
    raise ValueError("a record fails its checksum")


def jpeg_in(payload: bytes, camera: int) -> bytes:
    entries = _Example.FromString(payload).features.feature
    return next(e.value.bytes.value[0] for e in entries if e.key == IMAGE_FEATURES[camera])


def _checksum(content: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
