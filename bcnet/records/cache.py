"""Automatic conversions: where they are kept, and for how long."""

import math
import os
import re
import shutil
from pathlib import Path

import platformdirs
import psutil

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs.table import Log
from bcnet.records.convert import update_folder
from bcnet.records.manifest import MANIFEST, open_part
from bcnet.records.part import Part
from bcnet.records.stretch import Stretch

_DEFAULT_GIGABYTES = 10
_IN_USE = "in-use-by-"


def cache_folder() -> Path:
    folder = os.environ.get("BCNET_CACHE_DIR") or platformdirs.user_cache_dir("bcnet")
    return Path(os.path.expanduser(folder))


def converted(log: Log, *, progress: bool = False) -> Part:
    """The recording's shards, converted now unless this very content was before."""
    _room()  # a wrong setting is reported before the work
    stretch = Stretch.of(log)
    folder = cache_folder() / "shards" / stretch.id
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / f"{_IN_USE}{os.getpid()}").touch()
        for mark in _marks(folder, alive=False):
            mark.unlink(missing_ok=True)
        os.utime(folder)  # its time of last use
        with storage.claim(folder / MANIFEST, wait=True):
            (entry,) = update_folder(str(folder), [stretch], progress=progress).entries
    except OSError as error:
        raise BcnetError(
            f"{folder}: cannot hold the converted recording: {error.strerror}. "
            "Set BCNET_CACHE_DIR to another place."
        ) from None
    return open_part(str(folder), entry)


def trim() -> None:
    """Delete the least recently used conversions past the bound, but none that a run is using."""
    room = _room()
    found = []
    for folder in (cache_folder() / "shards").glob("*"):
        if re.fullmatch(r"[0-9a-f]{16}", folder.name):
            try:
                size = sum(file.stat().st_size for file in folder.iterdir())
                in_use = bool(_marks(folder, alive=True))
                found.append((in_use, folder.stat().st_mtime, size, folder))
            except FileNotFoundError:  # another run is converting or trimming it
                continue
    for in_use, _, size, folder in sorted(found, reverse=True):
        room -= size
        if room < 0 and not in_use:
            shutil.rmtree(folder, ignore_errors=True)


def _room() -> float:
    setting = os.environ.get("BCNET_CACHE_GB") or _DEFAULT_GIGABYTES
    try:
        gigabytes = float(setting)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise BcnetError(f"BCNET_CACHE_GB must be a number, 0 or more, not {setting!r}")
    return gigabytes * 1e9


def _marks(folder: Path, *, alive: bool) -> list[Path]:
    """The marks left by processes that are still running, or by those that have ended."""
    marks = folder.glob(f"{_IN_USE}*")
    return [m for m in marks if psutil.pid_exists(int(m.name.removeprefix(_IN_USE))) == alive]
