import json
import queue
import socket
import threading

import pytest

from bcnet.driving import server
from bcnet.driving.pilot import Pilot
from bcnet.errors import BcnetError
from bcnet.models.signature import Signature
from bcnet.practice import lap
from bcnet.practice.client import ConnectOptions, drive_connected
from bcnet.practice.options import LapOptions
from bcnet.rig import SIMULATOR
from tests.practice.drivers import follow_asphalt
from tests.practice.servers import drive_by_sight, steer_message, steering_server

MOUNTAIN = LapOptions(track="mountain")


def drive(answer, fast=True, **options):
    with steering_server(answer) as (address, heard):
        return drive_connected(ConnectOptions(address, fast=fast, **options), MOUNTAIN), heard


def telemetry(heard):
    return [json.loads("".join(parts)[2:])[1] for parts in heard[1:] if parts[0][:2] == "42"]


def test_a_server_drives_a_lap_in_the_simulators_dialect():
    result, heard = drive(drive_by_sight)
    assert result.completed
    assert result.mean_offset < 0.3
    assert result.mph[0] == 0
    assert result.options.speed == pytest.approx(20, abs=0.5)

    assert heard[0] == "/socket.io/?EIO=4&transport=websocket"
    assert heard[1] == ["2"]
    assert heard.count(["2"]) == 1 + len(result.mph) / lap.FRAMES_PER_SECOND // 25
    assert heard[-2:] == [["41"], ["1"]]
    assert ["40"] not in heard
    assert max(len(part) for parts in heard[1:] for part in parts) == 1016
    messages = telemetry(heard)
    assert list(messages[0]) == ["steering_angle", "throttle", "speed", "image"]
    assert {type(value) for fields in messages for value in fields.values()} == {str}
    degrees = max(float(fields["steering_angle"]) for fields in messages)
    assert degrees == pytest.approx(25 * result.steering.max(), abs=1)


@pytest.mark.parametrize("decimal_commas", [False, True])
def test_bcnet_drive_laps_at_the_speed_it_was_given(decimal_commas):
    signature = Signature(SIMULATOR.frame_size)
    ports, stop = queue.Queue(), threading.Event()
    thread = threading.Thread(
        target=server.drive,
        args=(Pilot(signature, follow_asphalt), server.DriveOptions(port=0, speed=22)),
        kwargs={"on_ready": lambda host, port: ports.put(port), "stop": stop},
    )
    thread.start()
    try:
        address = f"127.0.0.1:{ports.get(timeout=30)}"
        result = drive_connected(ConnectOptions(address, decimal_commas, fast=True), MOUNTAIN)
    finally:
        stop.set()
        thread.join()
    assert result.completed
    assert result.mean_offset < 0.3
    assert result.mph[-1] == pytest.approx(22, abs=0.3)


def test_a_server_that_never_steers_hears_two_frames_and_the_car_stands(monkeypatch):
    monkeypatch.setattr(lap, "_STALL_SECONDS", 1.0)
    result, heard = drive(lambda fields: "3", fast=False)
    assert len(telemetry(heard)) == 2
    assert "stood still after 0 m" in result.describe()


def test_a_manual_reply_triggers_telemetry_too():
    result, heard = drive(lambda fields: '42["manual",{}]')
    assert result.outcome == lap.STALLED
    assert len(telemetry(heard)) > 50


@pytest.mark.parametrize(("reply", "understood"), [("0,25", 0.25), ("0.25", 1.0)])
def test_with_decimal_commas_a_point_is_misread(reply, understood):
    result, heard = drive(lambda fields: steer_message(reply, "1"), decimal_commas=True)
    assert telemetry(heard)[0]["speed"] == "0,0000"
    assert result.steering[-1] == understood


@pytest.mark.parametrize("reply", [steer_message(0.1, 0.5), steer_message("left", "1"), "42["])
def test_a_reply_that_the_simulator_cannot_read_is_named(reply):
    with pytest.raises(BcnetError, match="could not read the reply"):
        drive(lambda fields: reply)


def test_steering_that_is_not_finite_fails():
    result, _ = drive(lambda fields: steer_message("nan", "1"))
    assert result.outcome == lap.NOT_FINITE


def test_a_server_that_hangs_up():
    with pytest.raises(BcnetError, match="hung up"):
        drive(lambda fields: None)


def test_nobody_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(BcnetError, match="is bcnet-drive running"):
            drive_connected(ConnectOptions(f"127.0.0.1:{reserved.getsockname()[1]}"))


@pytest.mark.parametrize("address", ["", "4567", "host", "host:0", "host:65536", "a..b:1", "a/b:1"])
def test_addresses_refused(address):
    with pytest.raises(BcnetError, match="HOST:PORT"):
        ConnectOptions(address)
