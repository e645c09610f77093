"""Records the built-in driver in the simulator's own format: `driving_log.csv` and `IMG/`."""

import dataclasses
import datetime
import os
import zlib

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.practice.car import Car
from bcnet.practice.driver import ROW_SECONDS, make_drives
from bcnet.practice.options import RecordOptions
from bcnet.practice.renderer import load_renderer
from bcnet.progress import progress_bar
from bcnet.rig import CAMERAS

__all__ = ["LOG_NAME", "RecordOptions", "record"]

LOG_NAME = "driving_log.csv"

_GAP_BETWEEN_DRIVES = datetime.timedelta(seconds=30)


def record(
    folder: storage.PathLike, options: RecordOptions | None = None, progress: bool = False
) -> int:
    """Write a recording and return its number of rows. The same options give the same bytes."""
    options = options or RecordOptions()
    log = os.path.join(folder, LOG_NAME)
    with storage.claim(log):
        if storage.exists(log):
            raise BcnetError(f"{folder}: already holds a recording; choose another folder")
        storage.make_folder(os.path.join(folder, "IMG"))
        drives = make_drives(options)
        clock = _start_time(options)
        lines = []
        rows = sum(map(len, drives))
        with progress_bar(f"Recording {options.track}", rows, "rows", show=progress) as bar:
            for drive in drives:
                for car in drive:
                    lines.append(_write_row(folder, options.track, car, clock))
                    clock += datetime.timedelta(seconds=ROW_SECONDS)
                    bar.update()
                clock += _GAP_BETWEEN_DRIVES
        # Last, so that an interrupted recording never looks whole.
        storage.write_whole(log, "".join(lines).encode())
    return rows


def _write_row(folder: storage.PathLike, track: str, car: Car, clock: datetime.datetime) -> str:
    """Write a row's images and return its line of the log."""
    stamp = clock.strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
    names = [f"IMG/{camera}_{stamp}.jpg" for camera in CAMERAS]
    for camera, name in enumerate(names):
        with storage.open_file(os.path.join(folder, name), "wb") as file:
            file.write(load_renderer(track).jpeg(car, camera))
    numbers = [f"{number:.7g}" for number in (car.steering, car.throttle, 0, car.mph)]
    return ",".join(names + numbers) + "\n"


def _start_time(options: RecordOptions) -> datetime.datetime:
    """A clock of its own for each set of options, so that recordings can share a data set."""
    settings = repr(dataclasses.replace(options, speed=float(options.speed)))
    tenths = zlib.crc32(settings.encode())  # spread over 13 years
    return datetime.datetime(2010, 1, 1) + datetime.timedelta(milliseconds=100 * tenths)
