"""The rows that one conversion takes, and whether their recording is still what it was."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bcnet.errors import BcnetError
from bcnet.logs import find_recording, read_log
from bcnet.logs.table import ROW, Log
from bcnet.records.manifest import Entry
from bcnet.records.part import Part, log_digest, scan, stamp
from bcnet.rig import CENTER


@dataclass(frozen=True)
class Stretch:
    """The rows of a log that are to be converted."""

    log: Log
    id: str
    log_digest: str
    rows: list[int] | None

    @classmethod
    def of(cls, log: Log, rows: list[int] | None = None) -> "Stretch":
        digest = log_digest(log)
        if rows:
            taken = slice(*rows)
            log = dataclasses.replace(log, rows=log.rows[taken], names=log.names[taken], whole=log)
            if rows[0]:  # the log's own notes go with its first stretch
                log = dataclasses.replace(log, damage=[], left_out={})
        return cls(log, stamp(log), digest, rows)


def is_only_copy(entry: Entry) -> bool:
    """Whether the recording can no longer give these shards: its log or its images are gone."""
    try:
        return _has_no_images(read_log(Path(entry.source)))
    except (BcnetError, OSError):
        return True


def has_changed(entry: Entry, part: Part) -> bool:
    """Shards outlive their recording: one that is gone, or lost all its images, has not changed."""
    source = Path(entry.source)
    try:
        if not source.exists() or not find_recording(source):
            return False
        log = read_log(source)
        stretch = Stretch.of(log, entry.rows)
        if stretch.log_digest != entry.log_digest:
            return True
        if entry.id.startswith(stretch.id) or _has_no_images(log):
            return False
        # Copying or touching a file changes its stamp too, so the images' content decides.
        now = scan(stretch.log).frames
    except OSError:  # such as another user's recording
        return False
    except BcnetError:  # it was sound when it was converted
        return True
    fields = [*(ROW.names or ()), "digest"]
    return len(now) != len(part.frames) or not all(
        np.array_equal(now[field], part.frames[field], equal_nan=True) for field in fields
    )


def _has_no_images(log: Log) -> bool:
    folder = os.path.join(log.image_folder, "")
    return not any(os.path.exists(folder + name) for name in log.names[:, CENTER])
