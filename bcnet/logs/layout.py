"""A simulator log's columns and separator, and the splitting of a row by them."""

import csv
import functools
import itertools
import math
import operator
import re
from collections.abc import Sequence

from bcnet import rig
from bcnet.logs.builder import MEASUREMENTS
from bcnet.logs.commas import CommaRows
from bcnet.logs.names import IMAGE_END, is_image
from bcnet.logs.text import CUT_SHORT, is_absent, to_number

FIELDS = (*rig.CAMERAS, *MEASUREMENTS)

_SEPARATORS = ",;\t| "
_UNITS_AND_PUNCTUATION = re.compile(r"[(\[][^()\[\]]*[)\]]|[^a-z]")
_PICTURE = "(?:cam|camera|image|img|path|file|name|dir|frame|view)"
_TITLES = {
    "center": rf"{_PICTURE}*(?:center|centre|middle|front){_PICTURE}*",
    "left": rf"{_PICTURE}*left{_PICTURE}*",
    "right": rf"{_PICTURE}*right{_PICTURE}*",
    "steering": r"steer(?:ing)?(?:wheel)?(?:angles?|value)?(?:deg|degrees)?",
    "throttle": r"throttle|gas|accelerator",
    "brake": r"brakes?|braking|break|reverse",
    "speed": r"(?:speed|velocity)(?:mph)?",
}
# These count only where no column has a plainer title.
_VAGUE_TITLES = {"center": r"(?:image|img|file|path)(?:path|name|file)?", "steering": r"angles?"}

mentions_image = re.compile(IMAGE_END).search


class Layout:
    """`columns` holds one of `FIELDS` for each column, or "" for one that bcnet does not use."""

    def __init__(self, columns: Sequence[str], separator: str) -> None:
        self.columns, self.separator = tuple(columns), separator
        self._width = len(columns)
        self._cameras = [index for index, name in enumerate(columns) if name in rig.CAMERAS]
        self._needed = max(index for index, name in enumerate(columns) if name) + 1
        self._pick = operator.itemgetter(
            *(columns.index(field) if field in columns else -1 for field in FIELDS)
        )

    @functools.cached_property
    def _comma_rows(self) -> CommaRows:
        return CommaRows(self.columns)

    def split(self, line: str) -> tuple[str, ...]:
        """A cell for each of `FIELDS`. A row that does not fit raises `ValueError`."""
        cells = _cells(line, self.separator) if '"' in line else line.split(self.separator)
        if len(cells) != self._width or line.count(".jpg") != len(self._cameras):
            cells = self._fit(line, cells)
        cells.append("")  # stands for the fields that this log lacks
        return self._pick(cells)

    def _fit(self, line: str, cells: list[str]) -> list[str]:
        if self.separator == " ":
            cells = _cells(line.strip(), " ")
        while len(cells) > self._width and not cells[-1].strip():
            cells.pop()
        if len(cells) > self._width and self.separator == ",":
            line = line.replace('"', "").strip().rstrip(", ")
            spaced = line.split(", ")
            if len(spaced) == self._width and self._holds_images(spaced):
                return spaced
            if regrouped := self._comma_rows.split(line):
                return regrouped
            raise ValueError(
                f"{len(cells)} fields for {self._width} columns, and no reading as decimal "
                "commas with steering from -1 to 1 (not in degrees)"
            )
        if len(cells) > self._width:
            raise ValueError(f"{len(cells)} fields for {self._width} columns")
        if len(cells) < self._needed:
            raise ValueError(f"{CUT_SHORT}: it has {len(cells)} of {self._width} columns")
        if not self._holds_images(cells):
            raise ValueError("an image column holds no image's name")
        return cells

    def _holds_images(self, cells: list[str]) -> bool:
        found = False
        for index in self._cameras:
            if is_image(cells[index]):
                found = True
            elif cells[index] and not is_absent(cells[index]):
                return False
        return found


known_layout = functools.lru_cache(maxsize=256)(Layout)


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    # A spreadsheet that expects another separator saves each row as one quoted cell.
    return cells[0].split(separator) if len(cells) == 1 else cells


def separator_of(line: str) -> str:
    """What follows the first image's name in a row."""
    match = re.search(rf"""{IMAGE_END}"? *([,;\t|])""", line)
    return match[1] if match else next((each for each in "\t;," if each in line), " ")


def from_header(line: str) -> Layout | None:
    """The layout that a line of column titles gives, or None for any other line."""
    if mentions_image(line) or not re.search("(?i)steer|angle|throttle|speed", line):
        return None
    for separator in _SEPARATORS:
        titles = [_UNITS_AND_PUNCTUATION.sub("", cell.lower()) for cell in _cells(line, separator)]
        columns = [_field(title, _TITLES) for title in titles]
        vague = {field: title for field, title in _VAGUE_TITLES.items() if field not in columns}
        columns = [name or _field(t, vague) for name, t in zip(columns, titles, strict=True)]
        known = len(columns) - columns.count("")
        # Words with spaces between them are more often a title than a header.
        if known >= 2 and (separator != " " or known == len(columns) > 3):
            while not titles[len(columns) - 1]:
                columns.pop()
            return known_layout(tuple(columns), separator)
    return None


def _field(title: str, patterns: dict[str, str]) -> str:
    return next((field for field, pattern in patterns.items() if re.fullmatch(pattern, title)), "")


def from_rows(lines: Sequence[str]) -> Layout:
    """The simulator's own column order, with the unused columns around it that most rows have."""
    separator = separator_of(lines[0])
    # Where commas may be decimal marks, more fields do not mean more columns.
    plain = separator != "," or any(re.search(r", *-?\d+\.\d+ *,", line) for line in lines)
    candidates = [
        known_layout(("",) * before + cameras + MEASUREMENTS + ("",) * after, separator)
        for after, before, cameras in itertools.product(
            range(9 if plain else 1), range(3), (rig.CAMERAS, rig.CAMERAS[:1])
        )
    ]
    scores = {layout: sum(fits(layout, line) for line in lines) for layout in candidates}
    # A few broken rows may fit a wider layout, so the plainest that nearly does is preferred.
    return next(layout for layout in candidates if scores[layout] >= 0.6 * max(scores.values()))


def fits(layout: Layout, line: str) -> bool:
    """Whether the camera columns hold all of a row's images, and the steering column a number."""
    try:
        *paths, steering = layout.split(line)[: len(rig.CAMERAS) + 1]
    except ValueError:
        return False
    images = len(re.findall(rf"{IMAGE_END}(?![/\\])", line))
    return (
        is_image(paths[rig.CENTER])
        and sum(map(is_image, paths)) == images
        and math.isfinite(to_number(steering))
    )
