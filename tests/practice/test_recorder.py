import csv
import datetime
import math

import numpy as np
import pytest
from PIL import Image

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.practice import TRACK_NAMES
from bcnet.practice.driver import make_drives
from bcnet.practice.recorder import RecordOptions, record
from bcnet.practice.track import load_track

SHORT = RecordOptions(track="mountain", direction="forward", recoveries=2)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    record(folder, SHORT)
    return folder


def read_log(folder):
    return list(csv.reader((folder / "driving_log.csv").read_text().splitlines()))


def offsets(drive, *track):
    return np.array([load_track(*track).locate(car).offset for car in drive])


def test_the_log_is_the_simulators_with_a_clock_gap_before_each_recovery(recording):
    rows = read_log(recording)
    assert {len(row) for row in rows} == {7}
    assert [name.split("_")[0] for name in rows[0][:3]] == ["IMG/center", "IMG/left", "IMG/right"]
    assert {recording / name for row in rows for name in row[:3]} == set(recording.glob("IMG/*"))
    with Image.open(recording / rows[-1][2]) as image:
        assert image.size == (320, 160)
    form = "IMG/center_%Y_%m_%d_%H_%M_%S_%f.jpg"
    times = [datetime.datetime.strptime(row[0], form) for row in rows]
    gaps = np.array([gap.total_seconds() for gap in np.diff(times)])
    assert (gaps > 10).sum() == 2
    assert gaps[gaps < 10] == pytest.approx(0.1)


def test_the_logged_steering_and_speed_add_up_to_one_clockwise_turn(recording):
    lap = read_log(recording)[: len(make_drives(SHORT)[0])]
    steering, _, _, mph = np.array([row[3:] for row in lap], float).T
    turns = np.tan(np.radians(25 * steering)) / 2.87 * mph * 0.44704 * 0.1
    assert turns.sum() == pytest.approx(math.tau, abs=0.05)


def test_a_recording_is_never_overwritten(recording):
    before = read_log(recording)
    with pytest.raises(BcnetError, match="already holds a recording"):
        record(recording)
    assert read_log(recording) == before


def test_an_interrupted_recording_has_no_log_and_a_rerun_gives_the_same_bytes(
    recording, tmp_path, monkeypatch
):
    open_file = storage.open_file

    def open_until_interrupted(path, mode):
        if len(list(tmp_path.glob("IMG/*"))) == 10:
            raise KeyboardInterrupt
        return open_file(path, mode)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "open_file", open_until_interrupted)
        record(tmp_path, SHORT)
    assert not (tmp_path / "driving_log.csv").exists()

    assert record(tmp_path, SHORT) == len(read_log(recording))
    for path in [recording / "driving_log.csv", *recording.glob("IMG/*")]:
        assert (tmp_path / path.relative_to(recording)).read_bytes() == path.read_bytes()


def test_another_seed_steers_differently_on_a_clock_of_its_own(recording, tmp_path):
    record(tmp_path, RecordOptions(track="mountain", direction="forward", recoveries=0, seed=1))
    ours, theirs = read_log(recording), read_log(tmp_path)
    assert not {row[0] for row in ours} & {row[0] for row in theirs}
    assert ours[50][3] != theirs[50][3]


@pytest.mark.parametrize("track", TRACK_NAMES)
@pytest.mark.parametrize("speed", [10, 30])
def test_the_driver_holds_the_centre_with_a_slight_wander(track, speed):
    options = RecordOptions(track=track, speed=speed, recoveries=0)
    for direction, drive in zip(options.directions, make_drives(options), strict=True):
        assert 0.05 < np.abs(offsets(drive, track, direction)).max() < 0.2
        assert len(drive) == pytest.approx(load_track(track).length / (speed * 0.044704), rel=0.01)


def test_recoveries_show_only_the_way_back_from_each_edge():
    _, *recoveries = make_drives(RecordOptions(direction="forward", recoveries=6))
    paths = [offsets(drive, "lake") for drive in recoveries]
    assert [np.sign(path[0]) for path in paths] == [1, -1] * 3
    for path in map(np.abs, paths):
        assert 2 < path[0] <= path.max() < 3
        assert path[-1] < 0.5


@pytest.mark.parametrize("track", TRACK_NAMES)
def test_keyboard_steering_is_mostly_zeros_and_still_laps(track):
    drive = make_drives(RecordOptions(track=track, keyboard=True))[0]
    steering = np.array([car.steering for car in drive])
    assert (steering == 0).mean() > 0.55
    assert np.abs(steering[steering != 0]).min() >= 0.15
    assert np.abs(offsets(drive, track)).max() < 0.6


def test_the_default_recording_is_about_1300_rows():
    assert 1200 <= sum(map(len, make_drives(RecordOptions()))) <= 1400


@pytest.mark.parametrize(
    "mistake", [{"direction": "up"}, {"speed": 0}, {"laps": 1.5}, {"recoveries": -1}, {"seed": -1}]
)
def test_options_refuse(mistake):
    with pytest.raises(BcnetError, match=next(iter(mistake))):
        RecordOptions(**mistake)
