"""The simulator's car as a bicycle model. Metres east and north; headings run anticlockwise."""

import math
from dataclasses import dataclass

from bcnet.rig import METRES_PER_SECOND_PER_MPH, SIMULATOR

STEP_SECONDS = 0.02

_ACCELERATION = 5.0  # m/s² at full throttle or full brake
_DRAG = 0.12  # the share of its speed that a coasting car loses in a second
_TOP_SPEED = SIMULATOR.top_speed_mph * METRES_PER_SECOND_PER_MPH


@dataclass
class Car:
    """The centre camera is above (`x`, `y`), the point that moves along the heading."""

    x: float
    y: float
    heading: float
    speed: float = 0.0
    """In metres a second."""
    steering: float = 0.0
    throttle: float = 0.0
    """Negative brakes. There is no reverse gear."""

    @property
    def mph(self) -> float:
        return self.speed / METRES_PER_SECOND_PER_MPH

    def cruise(self, mph: float) -> None:
        """Be at a speed, with the throttle that holds it."""
        self.speed = mph * METRES_PER_SECOND_PER_MPH
        self.throttle = self.speed * _DRAG / _ACCELERATION

    def step(self) -> None:
        """Move on by `STEP_SECONDS`."""
        self.steering = min(max(self.steering, -1.0), 1.0)
        self.throttle = min(max(self.throttle, -1.0), 1.0)
        gain = (self.throttle * _ACCELERATION - self.speed * _DRAG) * STEP_SECONDS
        self.speed = min(max(self.speed + gain, 0.0), _TOP_SPEED)
        travel = self.speed * STEP_SECONDS
        turn = -SIMULATOR.curvature(self.steering) * travel
        self.x += travel * math.cos(self.heading + turn / 2)
        self.y += travel * math.sin(self.heading + turn / 2)
        self.heading += turn
