import functools

import pytest

from bcnet.cli.practice import make_parser
from tests.practice.servers import drive_by_sight, steering_server
from tests.support import assert_refused, bcnet


def test_records_once(tmp_path):
    flags = ["-o", tmp_path / "drive", "--track=mountain", "--direction=reverse", "--keyboard"]
    result = bcnet("practice", *flags)
    assert result.returncode == 0, result.stderr
    steering = [line.split(",")[3] for line in (tmp_path / "drive/driving_log.csv").open()]
    assert f"Recorded {len(steering)} rows of the mountain practice track" in result.stdout
    assert "won't drive the Unity simulator" in result.stdout
    assert steering.count("0") > len(steering) / 2
    assert_refused(bcnet("practice", *flags), tmp_path / "drive", "already holds")


def test_connects_and_reports_the_lap():
    with steering_server(functools.partial(drive_by_sight, mark=",")) as (address, _):
        flags = ["--connect", address, "--track=mountain", "--fast", "--decimal_commas"]
        result = bcnet("practice", *flags)
    assert "completed 1 lap of the mountain practice track" in result.stdout, result.stderr


def test_connect_defaults_to_the_simulators_address():
    assert make_parser().read(["--connect"]).connect == "127.0.0.1:4567"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "--connect is required"),
        (["-o", "drive", "--speed=99"], "speed must be from 1 to 30 mph"),
        (["-o", "drive", "--fast"], "--fast applies only with --connect"),
        (["--connect=nowhere", "--seed=1"], "--seed applies only with -o"),
        (["--connect=nowhere"], "HOST:PORT"),
        (["--connect=[zz:zz]:4567"], "HOST:PORT"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(tmp_path, flags, words):
    assert_refused(bcnet("practice", *flags, cwd=tmp_path), words)
    assert not list(tmp_path.iterdir())


def test_help_loads_no_numpy():
    result = bcnet("practice", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "lake,mountain" in result.stdout
    assert "bcnet.practice.options" in result.stderr
    assert "numpy" not in result.stderr
