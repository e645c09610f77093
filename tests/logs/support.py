"""Small logs with known content."""

import datetime

import numpy as np

from bcnet.logs import find_recording, read_log
from bcnet.rig import CAMERAS

FIELDS = ["center", "left", "right", "steering", "throttle", "brake", "speed"]
START = datetime.datetime(2024, 2, 28, 23, 59, 59, tzinfo=datetime.UTC)
NUMBERS = [
    ["-0.1234567", "0.4321987", "0", "21.54321"],
    ["0", "1", "0", "22.65432"],
    ["0.45", "1", "0", "23.7654"],
    ["-1", "0", "0.625", "24.87654"],
    ["3.456789E-05", "0.8765432", "0", "25.98765"],
    ["1", "0.5", "0", "26.19876"],
]


def image_names(seconds):
    stamp = (START + datetime.timedelta(seconds=seconds)).strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
    return [f"{camera}_{stamp}.jpg" for camera in CAMERAS]


def spell(numbers=NUMBERS, *, folder="IMG/", separator=",", mark=".", quote="", order=range(7)):
    """A log's lines, at 10 rows a second."""
    lines = []
    for row, values in enumerate(numbers):
        cells = [folder + name for name in image_names(row / 10)]
        cells += [value.replace(".", mark) for value in values]
        lines.append(separator.join(quote + cells[column] + quote for column in order))
    return lines


def joined(lines, end="\n"):
    return "".join(line + end for line in lines)


def read(folder, content, name="driving_log.csv"):
    content = joined(content) if isinstance(content, list) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (path,) = find_recording(folder / name)
    return read_log(path)


def measurements(log):
    return np.array(log.rows[FIELDS[3:]].tolist())


def assert_holds(log, numbers=NUMBERS, rows=None):
    rows = range(len(numbers)) if rows is None else rows
    assert log.names.tolist() == [image_names(row / 10) for row in rows]
    assert measurements(log).tolist() == [list(map(float, numbers[row])) for row in rows]
