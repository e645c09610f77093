"""Cruise control."""

_PROPORTIONAL = 0.2  # throttle per mph of error
_INTEGRAL = 0.004  # likewise, per message: telemetry carries no clock


class SpeedController:
    """A PI controller from speed to throttle, of which the negative half brakes."""

    def __init__(self, mph: float) -> None:
        self._goal = mph
        self._held = 0.0

    def throttle(self, mph: float) -> float:
        error = self._goal - mph
        wanted = _PROPORTIONAL * error + self._held
        # Summing the error while the pedal is floored would overshoot after every start.
        if abs(wanted) < 1:
            self._held += _INTEGRAL * error
        return min(max(wanted, -1.0), 1.0)
