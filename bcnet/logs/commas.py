"""Rows with more commas than columns: unquoted commas in folder names and in numbers."""

import re
from collections.abc import Sequence

from bcnet import rig
from bcnet.logs.names import IMAGE_SUFFIXES

_ENDS_AS_IMAGE = "(?i:" + "|".join(f"(?<={re.escape(end)})" for end in IMAGE_SUFFIXES) + ")"
# A folder's name takes in the pieces before the image's name, but never starts with a number.
_PATH = (
    rf"(?>(?:(?![-+\d.eE ]*+,)(?:[^,]*+(?!{_ENDS_AS_IMAGE}),)++)??([^,]*+{_ENDS_AS_IMAGE}|(?=,|$)))"
)
# The simulator never ends a fraction with 0. "~" stands where a pattern is made greedy or lazy.
_FRACTION = r"(?:,\d++(?<!0))?~"
_SMALL = rf"[1-9]{_FRACTION}[eE]-\d++"
_SHARE = rf"([-−]?(?:0{_FRACTION}|1|{_SMALL}))"
_SPEED = rf"([-−]?(?:[1-3]?\d{_FRACTION}|{_SMALL}))"
_NUMBERS = {"steering": _SHARE, "throttle": _SHARE, "brake": _SHARE, "speed": _SPEED}
_PIECE = "([^,]*+)"
_PIECE_OR_NUMBER = r"([^,]*+(?:(?<=\d),\d++)?~)"
_PADDED_NUMBER = r"([-−]?\d++,\d++(?:[eE][-+]?\d++)?)"
# Each column of unknown content doubles the readings to try.
_MOST_UNKNOWN_NUMBERS = 4


class Ambiguous(ValueError):
    """A row that can be read in two ways."""


class CommaRows:
    """Finds the one way in which a row's pieces fill the columns."""

    def __init__(self, columns: Sequence[str]) -> None:
        def pattern(numbers: dict[str, str], other: str) -> str:
            cells = dict.fromkeys(rig.CAMERAS, _PATH) | numbers
            return ", *+".join(cells.get(column, other) for column in columns)

        few_unknown = columns.count("") <= _MOST_UNKNOWN_NUMBERS
        decimal = pattern(_NUMBERS, _PIECE_OR_NUMBER if few_unknown else _PIECE)
        self._first_reading = re.compile(decimal.replace("~", "")).fullmatch
        self._last_reading = re.compile(decimal.replace("~", "?")).fullmatch
        self._undivided = re.compile(pattern({}, _PIECE)).fullmatch
        self._padded = re.compile(
            pattern(dict.fromkeys(_NUMBERS, _PADDED_NUMBER), _PIECE)
        ).fullmatch

    def split(self, line: str) -> list[str] | None:
        """The row's cells, or None if it has no reading."""
        first = self._first_reading(line)
        if not first:
            match = self._undivided(line) or self._padded(line)
            return list(match.groups()) if match else None
        # The two patterns try the same readings in opposite orders, so they agree on a sole one.
        cells, last = first.groups(), self._last_reading(line)
        if last and last.groups() != cells:
            raise Ambiguous(
                f"ambiguous decimal commas: the numbers may be {_numbers(cells)} or "
                f"{_numbers(last.groups())}; put a space after each comma between columns"
            )
        return list(cells)


def _numbers(cells: Sequence[str]) -> str:
    numbers = [cell for cell in cells if re.fullmatch(r"[-−\d,eE]+", cell)]
    return f"({' '.join(numbers).replace(',', '.')})"
