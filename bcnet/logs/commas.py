"""Rows with more commas than columns: unquoted commas in folder names and in numbers."""

import re
from collections.abc import Callable, Sequence

from bcnet import rig
from bcnet.logs.names import IMAGE_SUFFIXES

_ENDS_AS_IMAGE = "(?i:" + "|".join(f"(?<={re.escape(end)})" for end in IMAGE_SUFFIXES) + ")"
# A folder's name takes in the pieces before the image's name, but never starts with a number.
_FOLDER = rf"(?![-+−\d.eE ]*+,)(?:[^,]*+(?!{_ENDS_AS_IMAGE}),)++"
_NO_IMAGE = "(?i:nan|none|null)?(?=,|$)"
_PATH = rf"(?>(?:{_FOLDER})??([^,]*+{_ENDS_AS_IMAGE}|{_NO_IMAGE}))"
_FRACTION = r",\d++(?<!0)"  # the simulator never ends one with 0
_EXPONENT = r"[eE]-\d++"
_PIECE = "[^,]*+"


def _number(before_fraction: str, whole: str) -> tuple[str, str]:
    """Patterns for a number in one piece, and in two."""
    return (
        rf"[-−]?(?:{whole}|[1-9]{_EXPONENT})",
        rf"[-−]?(?:{before_fraction}{_FRACTION}|[1-9]{_FRACTION}{_EXPONENT})",
    )


_SHARE, _UNDER_40 = _number("0", "[01]"), _number(r"[1-3]?\d", r"[1-3]?\d")
_NUMBERS = {"steering": _SHARE, "throttle": _SHARE, "brake": _SHARE, "speed": _UNDER_40}
_ANY_DECIMAL = r"[-−]?\d++,\d++(?:[eE][-+]?\d++)?"
# Each column of unknown content doubles the readings to try.
_MOST_UNKNOWN_NUMBERS = 4


class Ambiguous(ValueError):
    """A row that can be read in two ways."""


class CommaRows:
    """Finds the one way in which a row's pieces fill the columns."""

    def __init__(self, columns: Sequence[str]) -> None:
        def matcher(choices: list[Sequence[str]]) -> Callable[[str], re.Match[str] | None]:
            cells = (
                _PATH if column in rig.CAMERAS else f"({'|'.join(choice)})"
                for column, choice in zip(columns, choices, strict=True)
            )
            return re.compile(", *+".join(cells)).fullmatch

        unknown = (
            (_PIECE, _ANY_DECIMAL) if columns.count("") <= _MOST_UNKNOWN_NUMBERS else (_PIECE,)
        )
        choices = [_NUMBERS.get(column, unknown) for column in columns]
        self._first_reading = matcher([choice[::-1] for choice in choices])
        self._last_reading = matcher([*choices])
        self._undivided = matcher([[_PIECE]] * len(columns))
        # A spreadsheet gives every number a fraction, padded with zeros.
        self._padded = matcher([[_ANY_DECIMAL if column else _PIECE] for column in columns])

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
