"""The simulator's dialect of Socket.IO, as text. See docs/driving.md."""

import base64
import json
import math
import uuid
from typing import Any

import numpy as np
import simplejpeg

from bcnet.logs.images import describe_size

PING, PONG = "2", "3"
CLOSE = "1"
TELEMETRY = '42["telemetry"'
MANUAL = '42["manual",{}]'

_MEASUREMENTS = ("speed", "steering_angle", "throttle")


class BadTelemetry(Exception):
    """A message that cannot be steered by. Its text is the cause."""


def handshake() -> tuple[str, str]:
    """The simulator never asks to join the namespace, so it is told that it has."""
    settings = {"sid": uuid.uuid4().hex, "upgrades": [], "pingInterval": 25000}
    return "0" + _compact(settings | {"pingTimeout": 60000}), "40"


def read_fields(message: str) -> dict[str, Any]:
    """A telemetry message's values. There are none while a person drives."""
    try:
        _, *payload = json.loads(message[2:])
    except (ValueError, RecursionError):
        raise BadTelemetry("it is not JSON") from None
    fields = payload[0] if payload else None
    if not isinstance(fields, dict | None):
        raise BadTelemetry("it holds no named values")
    return fields or {}


def read_decimal_mark(fields: dict[str, Any]) -> str | None:
    """The mark that the simulator's system uses, unless every number is whole."""
    texts = [value for name in _MEASUREMENTS if isinstance(value := fields.get(name), str)]
    return next((mark for text in texts for mark in ",." if mark in text), None)


def read_speed(fields: dict[str, Any]) -> float:
    try:
        speed = float(str(fields.get("speed")).replace(",", "."))
    except ValueError:
        speed = math.nan
    if not math.isfinite(speed):
        raise BadTelemetry("its speed is not a number")
    return speed


def read_frame(fields: dict[str, Any], frame_size: tuple[int, int]) -> np.ndarray:
    """The image as RGB uint8. Its header decides whether it is decoded at all."""
    try:
        jpeg = base64.b64decode(fields["image"])
        size = simplejpeg.decode_jpeg_header(jpeg)[:2]
        if size != frame_size:
            raise BadTelemetry(
                f"its image is {describe_size(size)}, "
                f"but the model takes {describe_size(frame_size)}"
            )
        return simplejpeg.decode_jpeg(jpeg)
    except (KeyError, TypeError, ValueError):
        raise BadTelemetry("its image is not a whole JPEG") from None


def steer(steering: float, throttle: float, decimal_mark: str | None) -> str:
    values = {"steering_angle": steering, "throttle": throttle}
    return "42" + _compact(["steer", {k: _spell(v, decimal_mark) for k, v in values.items()}])


def _spell(number: float, decimal_mark: str | None) -> str:
    if decimal_mark:
        return f"{number:.8f}".replace(".", decimal_mark)
    # The wrong mark is misread with no error. An exponent reads alike on every system.
    return f"{round(number * 1e8)}E-8"


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
