import numpy as np
import pytest

import bcnet
from bcnet.logs.table import ROW
from bcnet.pipeline.examples import select_examples, with_data_defaults
from bcnet.pipeline.split import hold_out
from tests.support import write_recording

SMALL = (24, 48)


def drive(steering):
    frames = np.zeros(len(steering), ROW)
    frames["steering"] = steering
    return frames


def test_a_fifth_is_held_out_in_stretches_with_a_gap():
    held, beside = hold_out(drive(np.random.default_rng(0).normal(size=1500)), 0.2)
    assert held.sum() == 300
    assert np.count_nonzero(np.diff(held)) <= 10
    distances = np.abs(np.flatnonzero(~held & ~beside)[:, None] - np.flatnonzero(held))
    assert distances.min() > 5


def test_stretches_do_not_keep_time_with_the_laps():
    laps = drive(np.tile([1.0] * 75 + [0.0] * 150 + [1.0] * 75, 5))
    held, _ = hold_out(laps, 0.2)
    assert laps["steering"][held].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("rows", [1, 2, 3, 7, 59, 61])
@pytest.mark.parametrize("share", [0, 0.2, 0.9])
def test_short_recordings_keep_a_row_to_train_on(rows, share):
    held, beside = hold_out(drive(np.zeros(rows)), share)
    assert (~held & ~beside).any()
    assert held.any() == (share > 0 and rows > 1)


def test_a_slow_recovery_clip_appended_to_a_fast_log_is_trained_on(tmp_path):
    fast = write_recording(tmp_path / "fast", 200, size=SMALL)
    clip = write_recording(tmp_path / "clip", 25, seed=1, size=SMALL, steering=[0.8] * 25, speed=4)
    for image in (clip / "IMG").iterdir():
        image.rename(fast / "IMG" / image.name)
    with (fast / "driving_log.csv").open("a") as log:
        log.write((clip / "driving_log.csv").read_text())
    training = select_examples(bcnet.read_data(fast), None, bcnet.DataOptions()).training
    assert training.targets[training.rows >= 200, 0] == pytest.approx([0.8] * 75)


def test_validation_has_recorded_centre_frames_that_training_never_sees(tmp_path):
    steering = np.linspace(-0.5, 0.5, 30).round(3) ** 2
    lap = write_recording(tmp_path / "lap", 30, size=SMALL, steering=steering)
    other = write_recording(tmp_path / "other", 10, seed=1, size=SMALL)
    chosen = select_examples(
        bcnet.read_data([other, lap]), bcnet.read_data(lap), bcnet.DataOptions()
    )
    assert set(chosen.training.rows) == set(range(10))
    assert not chosen.validation.cameras.any()
    assert chosen.validation.targets[:, 0] == pytest.approx(steering[chosen.validation.rows])
    assert "30 also in the validation data" in chosen.notes()[-1]


def test_parked_frames_are_not_held_out(tmp_path):
    speed = [30] * 20 + [0] * 20 + [30] * 20
    data = bcnet.read_data(
        write_recording(tmp_path, 60, size=SMALL, steering=[0] * 60, speed=speed)
    )
    validation = select_examples(data, None, bcnet.DataOptions()).validation
    assert data.frames["speed"][validation.rows].tolist() == [30] * 8


def test_a_parked_recording_is_refused_with_the_cause(tmp_path):
    data = bcnet.read_data(write_recording(tmp_path, 10, size=SMALL, speed=0))
    with pytest.raises(bcnet.BcnetError, match=r"nothing is left.*parked"):
        select_examples(data, None, bcnet.DataOptions())


def test_the_correction_follows_from_the_geometry(tmp_path):
    data = bcnet.read_data(write_recording(tmp_path, 2))
    wheel_angle = np.degrees(np.arctan(2.87 * 2 * 0.815 / 12**2))
    correction = with_data_defaults(bcnet.DataOptions(), data).correction
    assert correction == pytest.approx(wheel_angle / 25, abs=1e-3)
