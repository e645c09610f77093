import json

import numpy as np
import pytest

from bcnet.errors import BcnetError
from bcnet.evaluation.laps import FRAMES_PER_SECOND, LapOptions, drive_laps
from tests.practice.drivers import follow_asphalt

MOUNTAIN = LapOptions(track="mountain")


def always(steering):
    return lambda frames: np.full((len(frames), 1), steering)


@pytest.fixture(scope="module")
def good_lap():
    return drive_laps(follow_asphalt, MOUNTAIN)


def test_a_driver_who_looks_at_the_road_laps_it(good_lap):
    assert good_lap.completed
    assert good_lap.completion == 1
    assert good_lap.mean_offset < 0.3
    assert good_lap.mph == pytest.approx(30)
    assert "completed 1 lap of the mountain practice track (forward, 30 mph)" in good_lap.describe()
    assert json.loads(json.dumps(good_lap.to_json()))["max_offset"] == good_lap.max_offset


def test_two_laps_in_reverse_are_twice_as_long_and_turn_the_other_way(good_lap):
    result = drive_laps(follow_asphalt, LapOptions("mountain", direction="reverse", laps=2))
    assert result.completed
    assert result.distance[-1] == pytest.approx(2 * good_lap.distance[-1], abs=1)
    assert result.steering.mean() == pytest.approx(-good_lap.steering.mean(), rel=0.1)


@pytest.mark.parametrize("track", ["lake", "mountain"])
@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_never_steering_leaves_the_road(track, direction):
    result = drive_laps(always(0.0), LapOptions(track=track, direction=direction))
    assert not result.completed
    assert result.completion < 0.15
    assert result.max_offset > 2.5
    assert "left the road after" in result.describe()


def test_mirrored_steering_leaves_the_road():
    assert drive_laps(lambda frames: -follow_asphalt(frames), MOUNTAIN).completion < 0.1


def test_positive_steering_leaves_on_the_right():
    assert drive_laps(always(0.2)).offset[-1] > 3


def test_weaving_shows_as_sway(good_lap):
    weave = iter(0.4 * np.sin(np.arange(10_000) * 2 * np.pi / FRAMES_PER_SECOND))
    result = drive_laps(lambda frames: follow_asphalt(frames) + next(weave), MOUNTAIN)
    assert result.completed
    assert result.sway > 2 * good_lap.sway


@pytest.mark.parametrize("steering", [np.nan, np.inf])
def test_steering_that_is_not_finite_fails(steering):
    result = drive_laps(always(steering))
    assert not result.completed
    assert "not a number" in result.describe()
    json.dumps(result.to_json(), allow_nan=False)


def test_on_frame_sees_what_the_model_saw():
    given, seen = [], []

    def steer(frames):
        given.append(frames)
        return np.array([[0.25, 0.9]])

    result = drive_laps(steer, on_frame=lambda *pair: seen.append(pair))
    assert (given[0].shape, given[0].dtype) == ((1, 160, 320, 3), np.uint8)
    np.testing.assert_array_equal([frame for frame, _ in seen], np.concatenate(given))
    assert {steering for _, steering in seen} == {0.25}
    assert len(result.offset) == len(seen) + 1


@pytest.mark.parametrize(
    "mistake",
    [{"track": "moon"}, {"direction": "both"}, {"speed": 31}, {"speed": np.nan}, {"laps": 0}],
)
def test_options_refuse(mistake):
    with pytest.raises(BcnetError, match=next(iter(mistake))):
        LapOptions(**mistake)
