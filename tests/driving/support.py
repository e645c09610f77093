"""Small pilots, and the simulator's side of the protocol written out by hand."""

import base64
import contextlib
import io
import json

import av
import numpy as np
from PIL import Image
from websockets.sync.client import connect

from bcnet.driving.pilot import Pilot
from bcnet.models.signature import Signature


def pilot_of(steer, frame_size=(160, 320), **signature):
    """`steer` maps a batch of frames to a number, or a row of them, for each."""
    return Pilot(
        Signature(frame_size, **signature), lambda frames: np.c_[np.asarray(steer(frames))]
    )


def constant_pilot(steering, **signature):
    return pilot_of(lambda frames: np.full(len(frames), steering), **signature)


def save_small_model(path, seed=0):
    from bcnet.models.build import build_model

    model = build_model("compact", seed=seed)
    model.save(path)
    return model


def picture(seed=0, size=(320, 160)):
    """A JPEG of coloured blotches."""
    blotches = np.random.default_rng(seed).integers(0, 256, (10, 20, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(blotches).resize(size).save(file, "JPEG", quality=75)
    return file.getvalue()


def telemetry(jpeg=None, **values):
    image = base64.b64encode(picture() if jpeg is None else jpeg).decode()
    fields = {"steering_angle": "0.0000", "throttle": "0.0000", "speed": "9.0000", "image": image}
    return "42" + json.dumps(["telemetry", fields | values])


@contextlib.contextmanager
def simulator(port, **settings):
    """A connection that has been through the handshake."""
    url = f"ws://127.0.0.1:{port}/socket.io/?EIO=4&transport=websocket"
    with connect(url, proxy=None, ping_interval=None, **settings) as socket:
        opening = socket.recv(10)
        assert opening[0] == "0"
        assert json.loads(opening[1:]).keys() == {"sid", "upgrades", "pingInterval", "pingTimeout"}
        assert socket.recv(10) == "40"
        yield socket


def exchange(socket, message):
    """Send in the simulator's fragments, and return the steering and throttle as written."""
    socket.send(message[start : start + 1016] for start in range(0, len(message), 1016))
    reply = socket.recv(10)
    assert reply.startswith('42["steer",')
    fields = json.loads(reply[2:])[1]
    return fields["steering_angle"], fields["throttle"]


def play(path):
    """A video's frames as RGB, and their times."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    return [frame.to_ndarray(format="rgb24") for frame in frames], [frame.time for frame in frames]
