"""The answers to one connection's messages, with no socket involved."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bcnet.driving import protocol
from bcnet.driving.pilot import Pilot
from bcnet.driving.speed import SpeedController

_MOST_CAUSES_TOLD = 10


class Answer(NamedTuple):
    text: str
    frame: np.ndarray | None = None
    """What the model steered by, if it did."""


class Conversation:
    """An old connection can overlap a new one, so each has its own state."""

    def __init__(self, pilot: Pilot, mph: float, notify: Callable[[str], object]) -> None:
        self._pilot = pilot
        self._speed = SpeedController(mph)
        self._notify = notify
        self._decimal_mark: str | None = None
        self._causes_told: set[str] = set()
        self.steering = 0.0
        self.frames = 0
        self.bad_frames = 0

    def answer(self, message: str) -> Answer | None:
        """Each telemetry message gets one answer: none stalls the simulator, two double it up."""
        if message.startswith(protocol.PING):
            return Answer(protocol.PONG + message[1:])
        if not message.startswith(protocol.TELEMETRY):
            return None
        try:
            return self._steer(message)
        except protocol.BadTelemetry as cause:
            self._count_bad_frame(str(cause))
            return Answer(protocol.steer(self.steering, 0.0, self._decimal_mark))

    def _steer(self, message: str) -> Answer:
        fields = protocol.read_fields(message)
        if not fields:
            return Answer(protocol.MANUAL)
        self._decimal_mark = protocol.read_decimal_mark(fields) or self._decimal_mark
        mph = protocol.read_speed(fields)
        frame = protocol.read_frame(fields, self._pilot.signature.frame_size)
        steering = float(self._pilot.predict(frame[None])[0, 0])
        if not math.isfinite(steering):
            raise protocol.BadTelemetry("the model's answer to it is not a finite number")
        self.steering = min(max(steering, -1.0), 1.0)
        self.frames += 1
        throttle = self._speed.throttle(mph)
        return Answer(protocol.steer(self.steering, throttle, self._decimal_mark), frame)

    def _count_bad_frame(self, cause: str) -> None:
        self.bad_frames += 1
        if cause not in self._causes_told and len(self._causes_told) < _MOST_CAUSES_TOLD:
            self._causes_told.add(cause)
            self._notify(f"Coasting past a bad frame: {cause}.")
