"""Plays the Udacity simulator's part: connects to a steering server and lets it drive."""

import base64
import dataclasses
import json
import time
from dataclasses import dataclass

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from bcnet import limits
from bcnet.errors import BcnetError
from bcnet.practice.car import STEP_SECONDS
from bcnet.practice.lap import Lap, LapResult
from bcnet.practice.options import ConnectOptions, LapOptions
from bcnet.progress import progress_bar
from bcnet.rig import SIMULATOR

__all__ = ["ConnectOptions", "drive_connected"]

_PING_SECONDS = 25.0
_FRAGMENT_CHARACTERS = 1016


def drive_connected(
    connection: ConnectOptions, course: LapOptions | None = None, progress: bool = False
) -> LapResult:
    """Let a server drive `course` from a standing start.

    Its throttle sets the speed, so `course.speed` is unused: the result holds the mean speed.
    """
    course = course or LapOptions()
    lap = Lap(course)
    url = f"ws://{connection.address}/socket.io/?EIO=4&transport=websocket"
    try:
        with connect(
            url,
            proxy=None,
            compression=None,
            ping_interval=None,
            max_size=limits.WEBSOCKET_MESSAGE_BYTES,
        ) as socket:
            _Session(socket, lap, connection).run(progress)
    except ConnectionClosed:
        raise BcnetError(
            f"{connection.address}: the server hung up after {lap.whole_metres} m"
        ) from None
    except (OSError, WebSocketException) as error:
        cause = getattr(error, "strerror", None) or error
        raise BcnetError(
            f"{connection.address}: cannot connect ({cause}); is bcnet-drive running there?"
        ) from None
    result = lap.result()
    speed = min(max(round(float(result.mph.mean()), 1), 1.0), SIMULATOR.top_speed_mph)
    return dataclasses.replace(result, options=dataclasses.replace(course, speed=speed))


@dataclass
class _Session:
    socket: ClientConnection
    lap: Lap
    options: ConnectOptions
    triggers: int = 1
    """Telemetry messages owed: for the socket opening, for the `0` packet and for each reply."""
    unanswered: int = 0

    def run(self, progress: bool) -> None:
        lap = self.lap
        next_ping = 0.0
        deadline = time.monotonic()
        with progress_bar("Being driven", int(lap.length), "m", show=progress) as bar:
            while not lap.outcome:
                if lap.seconds >= next_ping:
                    self.socket.send("2")
                    next_ping += _PING_SECONDS
                if self.triggers and lap.frame_is_due:
                    self._send_telemetry()
                deadline = (time.monotonic() if self.options.fast else deadline) + STEP_SECONDS
                # Physics never waits: the step takes the controls as they were when it began.
                lap.step()
                self._listen(deadline)
                bar.update(lap.whole_metres - bar.n)
        self.socket.send("41")
        self.socket.send("1")

    def _listen(self, deadline: float) -> None:
        while self.unanswered > 0 or not self.options.fast:
            try:
                message = self.socket.recv(timeout=max(deadline - time.monotonic(), 0))
            except TimeoutError:
                return
            if message[:1] == "0":
                self.triggers += 1
            elif isinstance(message, str) and message.startswith("42"):
                self._obey(message)

    def _obey(self, message: str) -> None:
        try:
            event, fields = json.loads(message[2:])
            if event == "steer":
                self.lap.control(
                    *(self._read(fields[key]) for key in ("steering_angle", "throttle"))
                )
        except (ValueError, TypeError, KeyError):
            raise BcnetError(
                f"{self.options.address}: the simulator could not read the reply {message[:80]!r}; "
                "steering_angle and throttle must be numbers in strings"
            ) from None
        if event in ("steer", "manual"):
            self.triggers += 1
            self.unanswered = max(self.unanswered - 1, 0)

    def _send_telemetry(self) -> None:
        car = self.lap.car
        fields = {
            "steering_angle": self._write(car.steering * SIMULATOR.full_lock_degrees),
            "throttle": self._write(car.throttle),
            "speed": self._write(car.mph),
            "image": base64.b64encode(self.lap.jpeg()).decode(),
        }
        message = "42" + json.dumps(["telemetry", fields], separators=(",", ":"))
        starts = range(0, len(message), _FRAGMENT_CHARACTERS)
        self.socket.send(message[start : start + _FRAGMENT_CHARACTERS] for start in starts)
        self.triggers -= 1
        self.unanswered += 1

    def _write(self, number: float) -> str:
        return f"{number:.4f}".replace(".", "," if self.options.decimal_commas else ".")

    def _read(self, text: object) -> float:
        """As .NET reads it: the other mark only groups digits, so `0.25` can silently be 25."""
        if not isinstance(text, str):
            raise TypeError(text)
        grouping = "." if self.options.decimal_commas else ","
        return float(text.replace(grouping, "").replace(",", "."))
