"""A log's lines and numbers, read within the limits on their length and count."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from bcnet import limits
from bcnet.errors import BcnetError

CUT_SHORT = "the row is cut short"
NO_IMAGE_NAMED = "not a driving log, or not saved as UTF-8: none of its first lines names an image"

_BLOCK_CHARACTERS = 2**18
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_NUMBER_SPELLINGS = str.maketrans("−–－,．", "---..", "'")
_ABSENT = {"", "na", "n/a", "#n/a", "nan", "none", "null"}

is_filler = re.compile(r"""[\s,;|"\x1a]*$|\s*"?(#|sep=)""").match


class Block(NamedTuple):
    """Consecutive lines, without their line ends."""

    first_number: int
    lines: list[str]
    unterminated: bool
    """The file ends in the last of these lines, with no line end."""


def open_text(path: Path) -> TextIO:
    # Only file names and numbers matter, so a folder's name may come out garbled.
    return open(path, encoding="utf-8-sig", errors="replace")


def read_blocks(path: Path) -> Iterator[Block]:
    number = 1
    with open_text(path) as file:
        while text := file.read(_BLOCK_CHARACTERS):
            text += file.readline(limits.LINE_CHARACTERS + 1)
            if number == 1:
                _refuse_workbook(path, text)
            # Joining files leaves their byte-order marks in the middle.
            lines = text.replace("\ufeff", "").removesuffix("\n").split("\n")
            if max(map(len, lines)) > limits.LINE_CHARACTERS:
                at = next(i for i, line in enumerate(lines) if len(line) > limits.LINE_CHARACTERS)
                raise BcnetError(
                    f"{path}:{number + at}: the line is longer than the limit of "
                    f"{limits.LINE_CHARACTERS:,} characters"
                )
            yield Block(number, lines, not text.endswith("\n"))
            number += len(lines)


def first_lines(path: Path) -> list[str]:
    """Enough of a file to tell what it is."""
    return next((block.lines for block in read_blocks(path)), [])


def count_lines(*paths: Path) -> int:
    """A quick first pass, so that an oversized log is refused before it fills the memory."""
    count = 0
    for path in paths:
        for block in read_blocks(path):
            count += len(block.lines)
            refuse_if_too_long(path, count - 1)  # one line may be a header
    return count


def refuse_if_too_long(path: Path, rows: int) -> None:
    if rows > limits.LOG_ROWS:
        raise BcnetError(f"{path}: more rows than the limit of {limits.LOG_ROWS:,}; split the log")


def _refuse_workbook(path: Path, start: str) -> None:
    if path.suffix.lower() in _WORKBOOK_SUFFIXES or start.startswith("PK\x03\x04"):
        raise BcnetError(f"{path}: a spreadsheet or an archive; save the log as CSV, or unpack it")


def is_absent(cell: str) -> bool:
    return cell.strip().lower() in _ABSENT


def to_number(cell: str) -> float:
    """NaN for an empty cell, and infinity for one that holds no number."""
    try:
        return float(cell.translate(_NUMBER_SPELLINGS))
    except ValueError:
        return math.nan if is_absent(cell) else math.inf


def to_numbers(cells: Sequence[str]) -> np.ndarray:
    """`to_number` for a column, and faster."""
    try:
        plain = "\n".join(cells).replace(",", ".").replace("−", "-").split("\n")
        return np.fromiter(map(float, plain), float, len(cells))
    except ValueError:
        numbers = {cell: to_number(cell) for cell in set(cells)}
        return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def looks_cut(cell: str, cells_above: Sequence[str]) -> bool:
    """Whether the number that ends a file with no line end has lost its last characters."""
    cell, above = cell.strip(), [other.strip() for other in cells_above[-20:]]
    if not above:
        return False
    if not cell or cell[-1] in ".,":
        return bool(above[-1])
    lost_its_units = cell.isdigit() and cell != "0" and to_number(above[-1]) // 10 == float(cell)
    return lost_its_units or (len(above) >= 5 and len(cell) < min(map(len, above)) - 1)
