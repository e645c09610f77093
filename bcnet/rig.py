"""A car's cameras and geometry."""

import math
from dataclasses import dataclass

CAMERAS = ("center", "left", "right")
CENTER, LEFT, RIGHT = range(3)

METRES_PER_SECOND_PER_MPH = 0.44704

# Steering is logged as a share of full lock (-1 to 1) or in degrees of the steering wheel.
NORMALISED, DEGREES = "normalised", "degrees"
# The recorded value that a network learns as 1.
STEERING_SCALE = {NORMALISED: 1.0, DEGREES: 90.0}


@dataclass(frozen=True)
class Rig:
    """Three parallel pinhole cameras on a bicycle-model car. Lengths are in metres."""

    frame_size: tuple[int, int]
    """Height and width in pixels."""
    focal_length: float
    """In pixels."""
    horizon_row: float
    bonnet_row: int
    """The first row that shows the car itself."""
    camera_height: float
    side_camera_offset: float
    wheelbase: float
    width: float
    full_lock_degrees: float
    """The wheel angle at a steering of 1. Positive steers right."""
    top_speed_mph: float

    @property
    def pitch(self) -> float:
        """How far the cameras point down, in radians."""
        return math.atan((self.frame_size[0] / 2 - self.horizon_row) / self.focal_length)

    @property
    def camera_offsets(self) -> tuple[float, float, float]:
        """How far to the right of the car's centre each of `CAMERAS` is."""
        return 0.0, -self.side_camera_offset, self.side_camera_offset

    def steering_toward(self, right: float, ahead: float) -> float:
        """The steering whose arc passes through a point (pure pursuit)."""
        curvature = 2 * right / (right**2 + ahead**2)
        return math.degrees(math.atan(self.wheelbase * curvature)) / self.full_lock_degrees

    def curvature(self, steering: float) -> float:
        """One over the turning radius, positive to the right."""
        return math.tan(math.radians(steering * self.full_lock_degrees)) / self.wheelbase


SIMULATOR = Rig(
    frame_size=(160, 320),
    focal_length=138.6,
    horizon_row=60.2,
    bonnet_row=135,
    camera_height=1.27,
    side_camera_offset=0.815,
    wheelbase=2.87,
    width=2.0,
    full_lock_degrees=25.0,
    top_speed_mph=30.0,
)
