import numpy as np
import pytest

import bcnet
from bcnet.logs.table import ROW
from bcnet.pipeline.labels import not_driving, smooth_steering
from tests.support import shared


def table(rows, **columns):
    frames = np.zeros(rows, ROW)
    frames["time"], frames["speed"], frames["throttle"] = np.arange(rows) / 10, 30, 1
    for name, values in columns.items():
        frames[name] = values
    return frames


def dropped(frames):
    return np.logical_or.reduce(list(not_driving(frames, 2.0).values()))


def test_smoothing_is_a_gaussian_over_time_within_each_drive():
    random = np.random.default_rng(0)
    time, drive = random.uniform(0.03, 0.2, 80).cumsum(), np.arange(80) // 50
    steering = random.uniform(-1, 1, 80)
    apart = np.abs(time[:, None] - time) / 0.3
    weights = np.exp(-0.5 * apart**2) * (apart <= 3) * (drive[:, None] == drive)
    smoothed = smooth_steering(table(80, time=time, drive=drive, steering=steering), 0.3)
    np.testing.assert_allclose(smoothed, weights @ steering / weights.sum(axis=1))


def test_no_smoothing_keeps_the_steering():
    frames = table(5, steering=[0, 1, 0, -1, 0])
    assert smooth_steering(frames, 0).tolist() == [0, 1, 0, -1, 0]


def test_smoothing_keeps_real_hairpins():
    frames = bcnet.read_data(shared("recordings/track2-stretch")).frames
    second = np.ones(round(1 / np.median(np.diff(frames["time"]))))
    recorded = np.convolve(frames["steering"], second / len(second), "same")
    hairpins = np.abs(recorded) > 0.6
    assert hairpins.sum() > 20
    kept = smooth_steering(frames, 0.3)[hairpins] / recorded[hairpins]
    assert kept.mean() > 0.9
    assert not dropped(frames)[hairpins & (frames["speed"] > 2)].any()


def test_parked_frames_go_and_a_slow_lap_stays():
    frames = table(100, speed=[0] * 20 + [10] * 80, steering=0.1)
    assert np.flatnonzero(dropped(frames)).tolist() == list(range(20))
    assert not_driving(frames, 0) == {}


def test_a_three_point_turn_goes():
    speed = [30] * 10 + [8] * 15 + [1] + [6] * 15 + [1] + [8] * 15 + [30] * 10
    back = (np.arange(67) >= 25) & (np.arange(67) < 41)
    steering = np.where(np.array(speed) < 30, np.where(back, -1, 1), 0)
    frames = table(67, speed=speed, steering=steering, brake=back, throttle=~back)
    assert np.flatnonzero(dropped(frames)).tolist() == list(range(10, 57))


@pytest.mark.parametrize("columns", [{"brake": 1, "throttle": 0}, {"speed": np.nan}])
def test_braking_and_an_unknown_speed_drop_nothing(columns):
    assert not dropped(table(30, **columns)).any()
