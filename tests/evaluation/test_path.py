import math

import pytest

from bcnet.evaluation.path import VirtualCar


@pytest.mark.parametrize("side", [1, -1])
def test_going_straight_leaves_a_bend_on_its_outside(side):
    radius, metres, car = 20, 7, VirtualCar()
    car.advance(metres, 0, side / radius)
    angle = metres / radius
    assert car.offset == pytest.approx(-side * (radius / math.cos(angle) - radius), abs=1e-3)
    assert car.heading == pytest.approx(-side * angle, abs=1e-4)


def test_turning_off_a_straight_follows_a_circle():
    car = VirtualCar()
    car.advance(5, 1 / 10, 0)
    assert car.offset == pytest.approx(10 - math.sqrt(10**2 - 5**2), abs=1e-3)
    assert not car.strayed
    car.advance(50, 1 / 10, 0)
    assert car.strayed and 2 <= car.offset < 2.2


def test_a_concentric_circle_keeps_its_offset():
    car = VirtualCar(offset=1.5)
    car.advance(100, 1 / 8.5, 1 / 10)
    assert (car.offset, car.heading) == pytest.approx((1.5, 0), abs=1e-9)
