"""Which logs a path holds, and which reader each one needs."""

import os
from pathlib import Path

from bcnet.errors import BcnetError
from bcnet.logs import data_txt, donkey, simulator
from bcnet.logs.table import Log

_USUAL_NAMES = ("driving_log.csv", "data.txt")


def find_recording(path: Path) -> list[Path]:
    """The logs that `path` is, or directly holds. Sub-folders are not searched."""
    if path.is_dir():
        if donkey.is_tub(path):
            return [path]
        files = _visible_files(path)
        return [file for file in files if file.name.lower() in _USUAL_NAMES] or _csv_logs(files)
    if not path.is_file():
        raise BcnetError(f"{path}: {'not a file' if path.exists() else 'no such file or folder'}")
    return [path.parent if path.name in (donkey.MANIFEST, donkey.META) else path]


def passed_over_logs(folder: Path) -> list[Path]:
    """Driving logs in `folder` that `find_recording` leaves out, such as backup copies."""
    chosen = find_recording(folder)
    return _csv_logs([file for file in _visible_files(folder) if file not in chosen])


def read_log(path: Path) -> Log:
    """Read a log that `find_recording` returned."""
    if path.is_dir():
        return donkey.read(path)
    return data_txt.read(path) if data_txt.is_log(path) else simulator.read(path)


def _visible_files(folder: Path) -> list[Path]:
    names = [name for name in os.listdir(folder) if name.lower().endswith((".csv", ".txt"))]
    return [folder / name for name in sorted(names) if name[0] != "." and (folder / name).is_file()]


def _csv_logs(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() == ".csv" and simulator.is_log(file)]
