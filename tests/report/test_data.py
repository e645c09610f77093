import dataclasses

import numpy as np
import pytest

from bcnet.records import Data, convert, read_data
from bcnet.report import charts
from bcnet.report.data import data_page
from bcnet.report.verdict import BAD, GOOD, WARNING
from tests.report.support import pictures, pixels, rows, words, write_degrees
from tests.support import shared, write_recording


def test_shows_each_camera_with_its_label_and_each_step(tmp_path):
    steering = [0.0] + [0.4] * 39
    write_recording(tmp_path / "drive", 40, steering=steering)
    convert([tmp_path / "drive"], tmp_path / "shards")
    page = data_page(read_data(tmp_path / "shards"))
    assert [picture[1:] for picture in pictures(page, "Cameras")] == [
        ("Left", "label +0.474"),
        ("Center", "label +0.400"),
        ("Right", "label +0.326"),
    ]
    steps = pictures(page, "From frame to example")
    assert [step.title for step in steps] == ["As recorded", "Cropped", "Mirrored", "Augmented"]
    assert [pixels(step).shape[0] for step in steps] == [160, 80, 80, 80]
    bars = [np.flatnonzero(pixels(step).min(axis=(0, 2)) > 220).mean() for step in steps]
    assert bars == pytest.approx([216.5, 216.5, 102.5, 126.5], abs=1)


def test_the_second_histogram_is_corrected_and_mirrored(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(charts, "histogram", lambda title, values, *_: drawn.append(values))
    data_page(read_data(write_recording(tmp_path, 5, steering=[0.4] * 5)))
    before, after = (np.unique(values.astype(float).round(3)).tolist() for values in drawn)
    assert (before, after) == ([0.4], [-0.474, -0.4, -0.326, 0.326, 0.4, 0.474])


def test_says_what_was_dropped_and_why(tmp_path):
    write_recording(tmp_path, 20, speed=[0] * 3 + [30] * 17)
    lost = sorted(tmp_path.glob("IMG/left_*"))[-1]
    lost.unlink()
    page = data_page(read_data(tmp_path))
    parked, *_, held, damaged = rows(page, "What was dropped")
    assert parked == ["parked or crawling", "3", "0.0 s"]
    assert held[:2] == ["held out for validation", "3"]  # a fifth of the 17 that drive
    assert lost.name in " ".join(damaged)
    assert page.verdict.level == WARNING


@pytest.mark.parametrize(
    ("settings", "level", "phrase"),
    [
        ({"rows": 6, "speed": 0}, BAD, "nothing is left to train on"),
        ({"rows": 1}, BAD, "the same in every frame"),
        ({"rows": 6, "steering": [-0.3] * 5 + [0]}, WARNING, "in the other direction"),
        ({"rows": 12, "steering": [0] * 10 + [0.3, -0.3]}, WARNING, "83% of the frames steer"),
    ],
)
def test_the_verdict_names_what_is_wrong(tmp_path, settings, level, phrase):
    page = data_page(read_data(write_recording(tmp_path, **settings)))
    assert page.verdict.level == level and page.verdict.next_steps
    assert phrase in words(page, tmp_path).partition("The data")[0]


def test_one_camera_in_degrees_with_no_clock_or_speed(tmp_path):
    page = data_page(read_data(write_degrees(tmp_path, [-40, 10, 25, 90, -5])))
    (camera,) = pictures(page, "Cameras")
    assert camera.caption.endswith("°")
    assert "Record recoveries" in " ".join(page.verdict.next_steps)
    assert "holds no speed" in words(page, tmp_path)


def test_a_donkey_tub(tmp_path):
    page = data_page(read_data(shared("recordings/donkey-tub-v2")))
    assert "only a centre camera" in words(page, tmp_path)


def test_a_hundred_thousand_frames_make_a_small_report(tmp_path):
    (part,) = read_data(write_recording(tmp_path, 4)).parts
    frames, names = np.tile(part.frames, 25_000), np.tile(part.names(), (25_000, 1))
    frames["time"] += np.arange(len(frames)) // 4 * 0.4
    frames["digest"] = np.arange(1, 300_001).reshape(-1, 3) << 32
    frames["steering"], frames["speed"] = (
        np.random.default_rng(0).uniform((-1, 5), (1, 30), (100_000, 2)).T
    )
    page = data_page(Data([dataclasses.replace(part, frames=frames, names=lambda: names)]))
    assert page.verdict.level == GOOD
    assert "Frames 100,000" in words(page, tmp_path)
    assert (tmp_path / "page.html").stat().st_size < 1e6


def test_thinning_a_line_keeps_its_spikes_and_gaps():
    y = np.zeros(100_000)
    y[[12_345, 77_777]], y[50_000:51_000] = (1, -2), np.nan
    x, thinned = charts.envelope(np.arange(len(y)), y)
    assert len(x) <= 2000 and np.isnan(thinned).any()
    assert x[[np.nanargmax(thinned), np.nanargmin(thinned)]] == pytest.approx(
        [12_345, 77_777], abs=100
    )
