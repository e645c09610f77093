"""A small steering server that keeps what it hears."""

import base64
import contextlib
import io
import json
import threading

import numpy as np
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.practice.drivers import follow_asphalt


def steer_message(steering, throttle):
    return "42" + json.dumps(["steer", {"steering_angle": steering, "throttle": throttle}])


def drive_by_sight(fields, mark="."):
    frame = np.array(Image.open(io.BytesIO(base64.b64decode(fields["image"]))))
    steering = follow_asphalt(frame[None])[0, 0]
    throttle = 0.2 + 0.5 * (20 - float(fields["speed"].replace(mark, ".")))
    return steer_message(*(f"{number:.4f}".replace(".", mark) for number in (steering, throttle)))


@contextlib.contextmanager
def steering_server(answer):
    """Yields its address and a list of the path asked for, then each message's fragments.

    `answer` maps telemetry to a reply, or to None to hang up.
    """
    heard = []
    finished = threading.Event()

    def talk(socket):
        heard.append(socket.request.path)
        socket.send('0{"sid":"a","upgrades":[],"pingInterval":25000,"pingTimeout":60000}')
        socket.send("40")
        with contextlib.suppress(ConnectionClosed):
            while True:
                heard.append(list(socket.recv_streaming()))
                message = "".join(heard[-1])
                if message.startswith("42"):
                    if (reply := answer(json.loads(message[2:])[1])) is None:
                        break
                    socket.send(reply)
        finished.set()

    with serve(talk, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.socket.getsockname()[1]}", heard
        finished.wait(5)
