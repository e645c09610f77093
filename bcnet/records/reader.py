"""Opening whatever a user gave as data."""

import os
from pathlib import Path

import numpy as np

from bcnet.errors import BcnetError
from bcnet.logs import read_log
from bcnet.logs.table import ROW
from bcnet.records import cache
from bcnet.records.convert import Stretch
from bcnet.records.data import Data
from bcnet.records.manifest import MANIFEST, Entry, open_part, read_manifest
from bcnet.records.part import Part, scan
from bcnet.records.sources import Paths, find_sources


def read_data(paths: Paths, *, sharded: bool = False, progress: bool = False) -> Data:
    """Read shard folders, recordings, logs, or folders of them, as one table.

    Args:
        sharded: Convert recordings into the cache, as the training pipeline needs.
            Otherwise nothing is written.
    """
    parts = []
    sources = find_sources(paths)
    for source in sources:
        if isinstance(source, Path):
            parts.append(
                (cache.converted if sharded else scan)(read_log(source), progress=progress)
            )
        else:
            parts += _open_folder(source)
    if sharded and any(isinstance(source, Path) for source in sources):
        cache.trim()
    if not parts:
        raise BcnetError(f"{sources[0]}: holds no frames")
    return Data(parts)


def _open_folder(folder: str) -> list[Part]:
    try:
        entries = read_manifest(folder)
    except FileNotFoundError:
        raise BcnetError(
            f"{folder}: has no {MANIFEST}, so its conversion did not finish. Convert again."
        ) from None
    parts = [open_part(folder, entry) for entry in entries]
    for entry, part in zip(entries, parts, strict=True):
        if _has_changed(entry, part):
            raise BcnetError(
                f"{folder}: is stale: {entry.source} has changed since it was converted. "
                "Convert it again."
            )
    return parts


def _has_changed(entry: Entry, part: Part) -> bool:
    """Shards outlive their recording: one that is gone, or lost its images, has not changed."""
    if not os.path.exists(entry.source):
        return False
    try:
        stretch = Stretch.of(read_log(Path(entry.source)), entry.rows)
        if stretch.log_digest != entry.log_digest:
            return True
        if entry.id.startswith(stretch.id):
            return False
        # Copying or touching a file changes its stamp too, so the images' content decides.
        now = scan(stretch.log).frames
    except (BcnetError, OSError):
        return False
    fields = [*(ROW.names or ()), "digest"]
    return len(now) != len(part.frames) or not all(
        np.array_equal(now[field], part.frames[field], equal_nan=True) for field in fields
    )
