"""What to record, what to drive and where to connect."""

import re
from dataclasses import dataclass

from bcnet.errors import BcnetError
from bcnet.practice import DIRECTIONS, TRACK_NAMES
from bcnet.rig import SIMULATOR

MOST_LAPS = 100
MOST_RECOVERIES = 1000

# Stricter than `ports.split_address`, as this host goes into a URL.
_HOST = r"([\w-]{1,63}\.)*[\w-]{1,63}|\[[\da-fA-F]*:[\da-fA-F:]+\]"  # a name, IPv4 or [IPv6]


@dataclass(frozen=True)
class LapOptions:
    """Laps for a model to drive."""

    track: str = "lake"
    """One of `TRACK_NAMES`."""
    speed: float = SIMULATOR.top_speed_mph
    """In mph."""
    direction: str = "forward"
    """`forward` (anticlockwise on the lake track) or `reverse`."""
    laps: int = 1
    """How many times round."""

    def __post_init__(self) -> None:
        _check_course(self, DIRECTIONS)


@dataclass(frozen=True)
class RecordOptions:
    """A recording for the built-in driver to make. The defaults are enough to learn a lap from."""

    track: str = "lake"
    """One of `TRACK_NAMES`."""
    direction: str = "both"
    """`forward` (anticlockwise on the lake track), `reverse` or `both`."""
    speed: float = SIMULATOR.top_speed_mph
    """In mph."""
    laps: int = 1
    """In each direction."""
    recoveries: int = 6
    """Clips in each direction that start at the road's edge and return to its centre."""
    keyboard: bool = False
    """Steer in short taps with zeros between, as people do with arrow keys."""
    seed: int = 0
    """Decides the driver's wander and taps, and where the recoveries start."""

    def __post_init__(self) -> None:
        _check_course(self, (*DIRECTIONS, "both"))
        _check_count("recoveries", self.recoveries, 0, MOST_RECOVERIES)
        _check_count("seed", self.seed, 0, 2**63 - 1)

    @property
    def directions(self) -> tuple[str, ...]:
        return DIRECTIONS if self.direction == "both" else (self.direction,)


@dataclass(frozen=True)
class ConnectOptions:
    """How to stand in for the simulator."""

    address: str = "127.0.0.1:4567"
    """The steering server's `HOST:PORT`."""
    decimal_commas: bool = False
    """Write and read numbers as the simulator does on a system with decimal commas."""
    fast: bool = False
    """Skip the idle time between a reply and the next frame. A late reply still costs road."""

    def __post_init__(self) -> None:
        host, _, port = self.address.rpartition(":")
        if not (re.fullmatch(_HOST, host) and port.isdecimal() and 0 < int(port) < 2**16):
            raise BcnetError(f"address must be HOST:PORT, not {self.address!r}")


def _check_course(options: LapOptions | RecordOptions, directions: tuple[str, ...]) -> None:
    _check_choice("track", options.track, TRACK_NAMES)
    _check_choice("direction", options.direction, directions)
    _check_count("laps", options.laps, 1, MOST_LAPS)
    if not 1 <= options.speed <= SIMULATOR.top_speed_mph:
        raise BcnetError(
            f"speed must be from 1 to {SIMULATOR.top_speed_mph:g} mph, not {options.speed:g}"
        )


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise BcnetError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _check_count(name: str, value: int, least: int, most: int) -> None:
    if not (isinstance(value, int) and least <= value <= most):
        raise BcnetError(f"{name} must be a whole number from {least} to {most}, not {value}")
