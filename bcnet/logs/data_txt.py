"""`data.txt`: an image and the steering wheel's angle in degrees (clockwise) on each line."""

import re
from pathlib import Path

from bcnet import rig
from bcnet.errors import BcnetError
from bcnet.logs import text
from bcnet.logs.builder import LogBuilder
from bcnet.logs.clock import parse_time
from bcnet.logs.names import IMAGE_END
from bcnet.logs.table import DATA_TXT, Log

_match_row = re.compile(
    rf"\s*+(.*?{IMAGE_END})[\s,;]++([^\s,;]+(?:,\d+)??)"
    r"(?:[\s,;]+(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[:.]\d{1,6})?))?[\s,;]*"
).fullmatch


def is_log(path: Path) -> bool:
    if path.name.lower() == "data.txt":
        return True
    return path.suffix.lower() == ".txt" and any(map(_match_row, text.first_lines(path)[:9]))


def read(path: Path) -> Log:
    start = text.first_lines(path)
    if all(map(_is_title, start)) and not all(map(text.is_filler, start)):
        raise BcnetError(f"{path}: {text.NO_IMAGE_NAMED}")
    log = LogBuilder(path, DATA_TXT, rig.DEGREES, text.count_lines(path))
    above: list[tuple[str, ...]] = []
    for block in text.read_blocks(path):
        rows, numbers = [], []
        for number, line in enumerate(block.lines, block.first_number):
            if match := _match_row(line.replace('"', "")):
                rows.append(match.groups(""))
                numbers.append(number)
            elif not text.is_filler(line) and (rows or above or not _is_title(line)):
                log.skip(f"{path}:{number}", "not an image's name followed by an angle")
        above = (above + rows)[-30:]
        if block.unterminated and numbers[-1:] == [number] and _looks_cut(above):
            rows.pop()
            log.skip(f"{path}:{numbers.pop()}", text.CUT_SHORT)
        if rows:
            _add(log, rows, numbers)
        log.refuse_if_hopeless()
    return log.finish()


def _is_title(line: str) -> bool:
    return not re.search(rf"^\d|{IMAGE_END}", line)


def _looks_cut(rows: list[tuple[str, ...]]) -> bool:
    *above, (_, angle, time) = rows
    if time or not above:
        return False
    # Where the angles above all have decimals, one without them has lost them.
    lost_decimals = "." not in angle and all("." in row[1] for row in above)
    return bool(above[-1][2]) or lost_decimals or text.looks_cut(angle, [row[1] for row in above])


def _add(log: LogBuilder, rows: list[tuple[str, ...]], numbers: list[int]) -> None:
    paths, angles, times = zip(*rows, strict=True)
    log.add(
        lambda row: f"{log.path}:{numbers[row]}",
        [paths],
        {"steering": text.to_numbers(angles), "time": list(map(parse_time, times))},
    )
