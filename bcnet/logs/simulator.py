"""The Udacity simulator's `driving_log.csv`, however it was saved or edited since."""

from pathlib import Path

from bcnet import rig
from bcnet.errors import BcnetError
from bcnet.logs import layout as layouts
from bcnet.logs import text
from bcnet.logs.builder import MEASUREMENTS, LogBuilder
from bcnet.logs.commas import Ambiguous
from bcnet.logs.layout import FIELDS, Layout, mentions_image
from bcnet.logs.names import clock_in_names
from bcnet.logs.table import SIMULATOR_LOG, Log

_ROWS_TO_TELL_THE_LAYOUT = 30


def is_log(path: Path) -> bool:
    """Whether a file starts as a driving log does. Other tables lie beside recordings too."""
    try:
        lines = text.first_lines(path)
        layout, start = _find_start(path, lines)
    except BcnetError:
        return False
    return any(layouts.fits(layout, line) for line in lines[start:])


def read(path: Path) -> Log:
    layout, titles = _find_start(path, text.first_lines(path))
    log = LogBuilder(path, SIMULATOR_LOG, rig.NORMALISED, text.count_lines(path))
    cells_above: list[str] = []
    for block in text.read_blocks(path):
        rows, numbers = [], []
        for number, line in enumerate(block.lines[titles:], block.first_number + titles):
            try:
                row = layout.split(line)
            except ValueError as misfit:
                if text.is_filler(line):
                    continue
                if header := _read_header(f"{path}:{number}", line):
                    layout = header
                    continue
                other = None if isinstance(misfit, Ambiguous) else _joined_layout(layout, line)
                if other is None:
                    log.skip(f"{path}:{number}", str(misfit))
                    continue
                layout, row = other, other.split(line)
            if line[0] != "#":
                rows.append(row)
                numbers.append(number)
        titles = 0
        if layout.columns[-1] in MEASUREMENTS and rows:
            last_field = FIELDS.index(layout.columns[-1])
            *cells_above, cell = cells_above + [row[last_field] for row in rows[-30:]]
            ends_file = block.unterminated and numbers[-1] == number
            if ends_file and text.looks_cut(cell, cells_above):
                rows.pop()
                log.skip(f"{path}:{numbers.pop()}", text.CUT_SHORT)
            cells_above.append(cell)
        if rows:
            _add(log, rows, numbers)
        log.refuse_if_hopeless()
    return log.finish()


def _add(log: LogBuilder, rows: list[tuple[str, ...]], numbers: list[int]) -> None:
    columns = dict(zip(FIELDS, zip(*rows, strict=True), strict=True))
    log.add(
        lambda row: f"{log.path}:{numbers[row]}",
        [columns[camera] for camera in rig.CAMERAS],
        {field: text.to_numbers(columns[field]) for field in MEASUREMENTS},
        clock_in_names,
    )


def _find_start(path: Path, lines: list[str]) -> tuple[Layout, int]:
    """The layout of the first rows, and how many lines of titles come before them."""
    rows = [i for i, line in enumerate(lines) if mentions_image(line) and not text.is_filler(line)]
    for index in reversed(range(rows[0] if rows else len(lines))):
        if header := _read_header(f"{path}:{index + 1}", lines[index]):
            if not rows and all(map(text.is_filler, lines[index + 1 :])):
                raise BcnetError(f"{path}: has only a header, and no rows")
            return header, index + 1
    if rows:
        return layouts.from_rows([lines[i] for i in rows[:_ROWS_TO_TELL_THE_LAYOUT]]), rows[0]
    if all(map(text.is_filler, lines)):
        raise BcnetError(f"{path}: the log is empty")
    raise BcnetError(f"{path}: {text.NO_IMAGE_NAMED}")


def _read_header(place: str, line: str) -> Layout | None:
    layout = layouts.from_header(line)
    if layout is None:
        return None
    for field in FIELDS:
        if layout.columns.count(field) > 1:
            raise BcnetError(f"{place}: the header has two columns for {field}")
    for field, name in (("steering", "steering"), ("center", "centre image")):
        if field not in layout.columns:
            raise BcnetError(f"{place}: the header has no {name} column (titled {field!r})")
    return layout


def _joined_layout(layout: Layout, line: str) -> Layout | None:
    """The layout of a row that begins another log, joined on without a header."""
    if not mentions_image(line):
        return None
    separator = layouts.separator_of(line)
    choices = [layout.columns, FIELDS, (FIELDS[0], *MEASUREMENTS)]
    others = (layouts.known_layout(columns, separator) for columns in choices)
    if separator == layout.separator and layout.columns not in choices[1:]:
        return None  # a row cut short may pass for one with fewer columns, in another order
    return next((other for other in others if layouts.fits(other, line)), None)
