import concurrent.futures
import contextlib
import io
import queue
import re
import socket
import struct
import threading

import numpy as np
import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus

from bcnet import limits
from bcnet.driving.server import DriveOptions, drive
from bcnet.errors import BcnetError
from bcnet.practice.client import ConnectOptions, drive_connected
from bcnet.practice.options import LapOptions
from tests.driving.support import constant_pilot, exchange, picture, pilot_of, simulator, telemetry
from tests.practice.drivers import follow_asphalt


@contextlib.contextmanager
def serving(pilot, notices=None, **options):
    addresses, stop = queue.Queue(), threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        server = pool.submit(
            drive,
            pilot,
            DriveOptions(port=0, **options),
            on_ready=lambda *address: addresses.put(address),
            notify=([] if notices is None else notices).append,
            stop=stop,
        )
        try:
            host, port = addresses.get(timeout=10)
            assert host == "127.0.0.1"
            yield port
        finally:
            stop.set()
            server.result()


def assert_nothing_more_was_sent(connection):
    connection.send("2")
    assert connection.recv(10) == "3"


def test_the_model_sees_pillows_pixels():
    seen = []
    pilot = pilot_of(lambda frames: seen.append(frames[0]) or [0.25])
    with serving(pilot) as port, simulator(port) as connection:
        assert float(exchange(connection, telemetry(picture(3)))[0]) == 0.25
    np.testing.assert_array_equal(seen[-1], Image.open(io.BytesIO(picture(3))))


def test_answers_manual_mode_and_pings_and_nothing_else():
    with serving(constant_pilot(0)) as port, simulator(port) as connection:
        for message in ('42["telemetry",null]', '42["telemetry",{}]', '42["telemetry"]'):
            connection.send(message)
            assert connection.recv(10) == '42["manual",{}]'
        for message in ("", "3", "40", "41", '42["other",{}]', "nonsense", b"\x00\x01"):
            connection.send(message)
        assert_nothing_more_was_sent(connection)
        connection.send("1")
        with pytest.raises(ConnectionClosed):
            connection.recv(10)


def test_follows_the_decimal_mark_even_through_whole_numbers():
    whole = {"steering_angle": "0", "throttle": "0", "speed": "9"}
    with serving(constant_pilot(-0.25), speed=10) as port, simulator(port) as connection:
        unknown = exchange(connection, telemetry(**whole))
        assert not re.search("[.,]", "".join(unknown))
        assert list(map(float, unknown)) == [-0.25, 0.2]
        steering, throttle = exchange(connection, telemetry(**whole | {"speed": "29,5000"}))
        assert re.fullmatch("-0,250*", steering) and re.fullmatch("-1,0+", throttle)
        assert exchange(connection, telemetry(**whole))[0] == steering
        with simulator(port) as other:
            assert re.fullmatch(r"-0\.250*", exchange(other, telemetry())[0])


def test_each_bad_frame_gets_one_coasting_reply():
    jpeg = picture()
    size_at = jpeg.index(b"\xff\xc0") + 5
    enormous = jpeg[:size_at] + struct.pack(">HH", 60_000, 60_000) + jpeg[size_at + 4 :]
    bad = [
        *map(telemetry, (b"", b"not a JPEG", jpeg[:2000], picture(size=(64, 64)), enormous)),
        *(telemetry(image=image) for image in ("A", "é", None, 7, [])),
        *(telemetry(speed=speed) for speed in ("fast", "NaN", "Infinity", None)),
        *('42["telemetry",' + rest for rest in ("", "7]", '{"speed":"1"}]', "[" * 100_000)),
    ]
    notices = []
    with serving(constant_pilot(0.5), notices) as port, simulator(port) as connection:
        exchange(connection, telemetry())
        for message in bad:
            assert list(map(float, exchange(connection, message))) == [0.5, 0]
        assert_nothing_more_was_sent(connection)
        assert float(exchange(connection, telemetry())[1]) > 0
    assert sum("60000x60000" in line for line in notices) == 1
    assert sum("not a whole JPEG" in line for line in notices) == 1
    assert f"2 good frames and {len(bad)} bad" in notices[-1]


@pytest.mark.parametrize(("answer", "sent"), [(7, 1), (-7, -1), (np.nan, 0), (np.inf, 0)])
def test_steering_is_always_within_full_lock(answer, sent):
    with serving(constant_pilot(answer)) as port, simulator(port) as connection:
        assert float(exchange(connection, telemetry())[0]) == sent


def test_overlapping_connections_have_their_own_speed_control():
    with serving(constant_pilot(0), speed=10) as port, simulator(port) as old:
        throttles = [float(exchange(old, telemetry())[1]) for _ in range(5)]
        assert throttles[0] < throttles[-1]
        with simulator(port) as new:
            assert float(exchange(new, telemetry())[1]) == throttles[0]
            assert float(exchange(old, telemetry())[1]) > throttles[-1]
            old.socket.shutdown(socket.SHUT_RDWR)
            assert float(exchange(new, telemetry())[1]) == throttles[1]


def test_a_message_over_the_limit_ends_only_its_connection():
    with serving(constant_pilot(0)) as port:
        with simulator(port) as connection, pytest.raises(ConnectionClosed):
            connection.send("2" + "x" * limits.WEBSOCKET_MESSAGE_BYTES)
            connection.recv(10)
        with simulator(port) as connection:
            assert_nothing_more_was_sent(connection)


def test_web_pages_are_refused():
    with serving(constant_pilot(0)) as port:
        with pytest.raises(InvalidStatus, match="403"), simulator(port, origin="https://a.example"):
            pass
        with simulator(port, origin=f"http://127.0.0.1:{port}") as connection:
            assert_nothing_more_was_sent(connection)


def test_drives_the_practice_simulator_round_a_lap():
    with serving(pilot_of(follow_asphalt), speed=25) as port:
        connection = ConnectOptions(f"127.0.0.1:{port}", fast=True, decimal_commas=True)
        result = drive_connected(connection, LapOptions("mountain"))
    assert result.completed
    assert result.mph[-1] == pytest.approx(25, abs=0.2)


@pytest.mark.parametrize(
    ("signature", "cause"),
    [({"frame_size": (120, 160)}, "160x120"), ({"steering_unit": "degrees"}, "degrees")],
)
def test_refuses_a_model_for_another_car(signature, cause):
    with pytest.raises(BcnetError, match=cause):
        drive(constant_pilot(0, **signature), DriveOptions(port=0))
