import dataclasses

import numpy as np
import pytest

from bcnet.evaluation import evaluate
from bcnet.evaluation.laps import LapOptions, drive_laps, seen_at
from bcnet.records import read_data
from bcnet.report.evaluation import evaluation_page
from bcnet.report.laps import laps_page
from bcnet.report.page import Chart
from bcnet.report.verdict import BAD, GOOD, WARNING
from bcnet.rig import DEGREES
from tests.driving.support import constant_pilot, pilot_of
from tests.practice.drivers import follow_asphalt
from tests.report.support import blocks, pictures, pixels, rows, words, write_degrees
from tests.support import write_recording


def named(pilot, name):
    return dataclasses.replace(pilot, name=name)


def page_for(data, *pilots):
    return evaluation_page(data, pilots, {pilot.name: evaluate(pilot, data) for pilot in pilots})


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return read_data(write_recording(tmp_path_factory.mktemp("drive"), 21, steering=[0] * 21))


def test_compares_models_and_judges_the_best(straight, tmp_path):
    page = page_for(straight, named(constant_pilot(0.2), "bad"), named(constant_pilot(0), "good"))
    assert page.verdict.headline == "The best of 2 models, good, stays on the path."
    assert page.verdict.level == WARNING and "too short to tell" in words(page, tmp_path)
    assert [(row[0], row[4]) for row in rows(page, "Scores")[:2]] == [("bad", "2"), ("good", "0")]
    steering, offsets = blocks(page, "Steering and path", Chart)
    assert list(steering.legend) == [*offsets.legend, "the driver"] == ["good", "bad", "the driver"]
    first, second = pictures(page, "Worst moments of bad")
    assert (first.title, second.title) == (
        "1. At 0.8 s, strayed right",
        "2. At 1.7 s, strayed right",
    )
    assert np.abs(pixels(second) - straight.pixels(17)).mean() < 3
    assert "bad: an export has no gradients" in words(page, tmp_path)


def test_a_few_strays_ask_for_recoveries_and_many_for_more_laps(straight):
    pilot = constant_pilot(0.2)
    result = evaluate(pilot, straight)
    many = evaluation_page(straight, [pilot], {pilot.name: result}).verdict
    assert many.level == BAD and "recoveries" not in " ".join(many.next_steps)
    longer = dataclasses.replace(result, replay=dataclasses.replace(result.replay, seconds=100))
    advice = " ".join(evaluation_page(straight, [pilot], {pilot.name: longer}).verdict.next_steps)
    assert "recoveries on the approach to these 2 places" in advice and "0.8 s, 1.7 s" in advice


def test_without_a_replay_the_worst_moments_are_the_largest_errors(tmp_path):
    angles = np.zeros(80)
    angles[[10, 11, 60]] = 50, 60, -90
    data = read_data(write_degrees(tmp_path, angles, size=(16, 16)))
    page = page_for(data, constant_pilot(1, frame_size=(16, 16), steering_unit=DEGREES))
    first, second = pictures(page, "Worst moments")
    assert (first.title, second.title) == ("1. At row 60", "2. At row 11")
    assert first.caption == "driver -90.0°, model +1.0°\n60.jpg"
    assert page.verdict.level == BAD and "the same answer" in page.verdict.headline
    assert "no path to replay" in words(page, tmp_path)


def test_many_models_are_all_scored_and_the_best_are_drawn(tmp_path):
    data = read_data(write_recording(tmp_path, 2, steering=[0, 0]))
    page = page_for(data, *(named(constant_pilot(n / 20), f"m{n}") for n in range(9, 0, -1)))
    assert len(rows(page, "Scores")) == 10
    assert list(blocks(page, "Steering and path", Chart)[1].legend) == [
        f"m{n}" for n in range(1, 8)
    ]


@pytest.fixture(scope="module")
def lap():
    frames = []
    result = drive_laps(
        follow_asphalt, LapOptions("mountain"), lambda frame, _: frames.append(frame)
    )
    return result, frames


def test_a_moment_of_a_lap_is_rendered_as_it_was_seen(lap):
    result, frames = lap
    for sample in (0, int(np.abs(result.offset).argmax())):
        again = seen_at(result, sample).astype(int)
        assert (
            np.abs(again - frames[sample]).mean() < 0.6 * np.abs(again - frames[sample + 6]).mean()
        )


def test_laps_are_compared_and_judged(lap, tmp_path):
    blind, sighted = named(constant_pilot(0), "blind"), named(pilot_of(follow_asphalt), "sighted")
    crash = drive_laps(blind.predict, LapOptions("mountain"))
    page = laps_page([blind, sighted], {"blind": [crash], "sighted": [lap[0]]})
    assert page.verdict.level in (GOOD, WARNING)
    assert "sighted, keeps to the road" in words(page, tmp_path)
    end = pictures(page, "Worst moments of blind")[0]
    assert end.title == f"1. At {crash.distance[-1]:.0f} m, forward"
    assert laps_page([blind], {"blind": [crash]}).verdict.level == BAD


def test_a_model_that_answers_no_number_still_gets_a_lap_report(tmp_path):
    pilot = constant_pilot(np.nan)
    page = laps_page([pilot], {pilot.name: [drive_laps(pilot.predict)]})
    assert "not a number" in words(page, tmp_path)
