import pytest

from bcnet.driving.speed import SpeedController
from bcnet.practice.car import Car


@pytest.mark.parametrize("goal", [5, 20, 29])
@pytest.mark.parametrize("steps_per_message", [1, 5])
def test_reaches_the_speed_without_overshoot(goal, steps_per_message):
    car, controller, speeds = Car(0, 0, 0), SpeedController(goal), []
    for step in range(1500):
        if step % steps_per_message == 0:
            car.throttle = controller.throttle(car.mph)
        car.step()
        speeds.append(car.mph)
    assert speeds[-1] == pytest.approx(goal, abs=0.1)
    assert max(speeds) < goal + 1


def test_brakes_when_too_fast():
    assert SpeedController(10).throttle(30) == -1
