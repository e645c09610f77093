import math

import numpy as np
import pytest

from bcnet.practice import DIRECTIONS, TRACK_NAMES
from bcnet.practice.car import Car
from bcnet.practice.track import Place, load_track
from bcnet.rig import SIMULATOR


def run(car, seconds):
    for _ in range(round(50 * seconds)):
        car.step()


def test_the_lake_turns_mostly_left_and_the_mountain_is_tighter():
    lake, mountain = load_track("lake"), load_track("mountain")
    assert 700 < lake.length < 800
    assert lake.curvatures.sum() * lake.spacing == pytest.approx(-math.tau)
    assert (lake.curvatures < -0.005).sum() > 4 * (lake.curvatures > 0.005).sum() > 0
    tightest = np.abs(mountain.curvatures).max()
    assert 2 * np.abs(lake.curvatures).max() < tightest < 0.8 * SIMULATOR.curvature(1)


@pytest.mark.parametrize("name", TRACK_NAMES)
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_car_is_found_where_it_was_put(name, direction):
    track = load_track(name, direction)
    for index in range(1, len(track.points), 37):
        place = Place(index * track.spacing, 2.4 * math.sin(index), 0.3 * math.cos(index))
        assert track.locate(track.car_at(place)) == pytest.approx(place, abs=0.01)


def test_full_right_lock_drives_the_bicycle_models_circle():
    car = Car(0, 0, 0, steering=3.0)
    car.cruise(10)
    radius = 2.87 / math.tan(math.radians(25))
    for _ in range(8):
        run(car, 1)
        assert math.hypot(car.x, car.y + radius) == pytest.approx(radius, abs=0.001)
    assert car.heading == pytest.approx(-8 * 4.4704 / radius)


def test_throttle_reaches_top_speed_and_the_brake_stops_without_reversing():
    car = Car(0, 0, 0, throttle=1.0)
    run(car, 5)
    assert car.mph == pytest.approx(30)
    car.throttle = -1.0
    run(car, 5)
    assert car.speed == 0
