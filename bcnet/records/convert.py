"""Bringing a shard folder up to date with recordings."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs import read_log
from bcnet.logs.table import Log
from bcnet.progress import progress_bar
from bcnet.records.data import Data, refuse_mixture
from bcnet.records.manifest import (
    JOURNAL,
    MANIFEST,
    Entry,
    open_part,
    read_manifest,
    write_manifest,
)
from bcnet.records.part import log_digest, stamp, verify_shard
from bcnet.records.sources import Paths, find_sources
from bcnet.records.writer import shard_count, write_shards


@dataclass(frozen=True)
class Conversion:
    """What `convert` did."""

    folder: str
    entries: list[Entry]
    """Everything that the folder holds now."""
    converted: list[Entry]
    removed: list[Entry]

    def describe(self) -> str:
        frames = sum(entry.frames for entry in self.entries)
        shards = sum(len(entry.shards) for entry in self.entries)
        lines = [
            f"{self.folder} holds {frames:,} frames in {shards:,} shards. Recordings: "
            f"{len(self.converted)} converted, {len(self.entries) - len(self.converted)} kept."
        ]
        lines += [f"Removed the earlier shards of {entry.source}." for entry in self.removed]
        if self.entries:
            lines += Data([open_part(self.folder, entry) for entry in self.entries]).notes()
        return "\n".join(lines)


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
            log = dataclasses.replace(log, rows=log.rows[taken], names=log.names[taken])
            if rows[0]:  # the log's own notes go with its first stretch
                log = dataclasses.replace(log, damage=[], left_out={})
        return cls(log, stamp(log), digest, rows)


def convert(
    inputs: Paths,
    output: storage.PathLike,
    *,
    append: bool = False,
    overwrite: bool = False,
    shards: int | None = None,
    job: tuple[int, int] | None = None,
    progress: bool = False,
) -> Conversion:
    """Make `output` hold `inputs` as shards. A recording that is there unchanged is kept.

    Args:
        append: Keep the folder's other recordings too.
        overwrite: Drop other recordings even when their shards are the only copy left.
        shards: Shards per recording. By default each holds up to 2,000 frames.
        job: `(k, n)` converts the k-th of n equal shares, into `output/job-k-of-n`.
    """
    folder = os.fspath(output)
    if shards is not None and shards < 1:
        raise BcnetError(f"shards must be at least 1, not {shards}")
    logs = []
    for source in find_sources(inputs):
        if isinstance(source, Path):
            logs.append(read_log(source))
        elif os.path.realpath(source) != os.path.realpath(folder):
            raise BcnetError(f"{source}: these are shards already; give recordings to convert")
    if not logs:
        raise BcnetError(f"{folder}: these are shards already; give recordings to convert")
    if job:
        stretches = list(_share(logs, *job))
        folder = os.path.join(folder, "job-{}-of-{}".format(*job))
    else:
        stretches = [Stretch.of(log) for log in logs]
    with storage.claim(os.path.join(folder, MANIFEST)):
        return update_folder(
            folder, stretches, append=append, overwrite=overwrite, shards=shards, progress=progress
        )


def _share(logs: list[Log], job: int, jobs: int) -> Iterator[Stretch]:
    if not 1 <= job <= jobs:
        raise BcnetError(f"job {job}/{jobs} does not exist: jobs count from 1 to {jobs}")
    total = sum(len(log.rows) for log in logs)
    start, stop = total * (job - 1) // jobs, total * job // jobs
    for log in logs:
        rows = [max(start, 0), min(stop, len(log.rows))]
        if rows[0] < rows[1]:
            yield Stretch.of(log, rows)
        start, stop = start - len(log.rows), stop - len(log.rows)


def update_folder(
    folder: str,
    stretches: list[Stretch],
    *,
    append: bool = False,
    overwrite: bool = False,
    shards: int | None = None,
    progress: bool = False,
) -> Conversion:
    """Convert into a folder that the caller has claimed. The new manifest commits the change."""
    earlier = read_manifest(folder) if storage.exists(os.path.join(folder, MANIFEST)) else []
    sources = {os.path.abspath(stretch.log.path) for stretch in stretches}
    others = [entry for entry in earlier if entry.source not in sources]
    for entry in [] if append or overwrite else others:
        if not os.path.exists(entry.source):
            raise BcnetError(
                f"{folder}: holds the only copy of {entry.source}. "
                "Add --append to keep it, or --overwrite to delete it."
            )
    wanted = {stretch.id + (f"s{shards}" if shards else ""): stretch for stretch in stretches}
    kept = [entry for entry in earlier if entry.id in wanted and _is_sound(folder, entry)]
    for entry in kept:
        del wanted[entry.id]
    entries = (others if append else []) + kept
    converted = []
    rows = sum(len(stretch.log.rows) for stretch in wanted.values())
    with (
        _journal(folder, [*wanted, *(entry.id for entry in earlier)]),
        progress_bar("Converting", rows, "frames", show=progress) as bar,
    ):
        for recording_id, stretch in wanted.items():
            count = shards or shard_count(len(stretch.log.rows))
            part, sizes = write_shards(stretch.log, folder, recording_id, count, bar.update)
            entry = Entry(
                id=recording_id,
                source=part.source,
                log_digest=stretch.log_digest,
                rows=stretch.rows,
                kind=part.kind,
                steering_unit=part.steering_unit,
                frame_size=list(part.frame_size),
                frames=len(part.frames),
                shards=sizes,
            )
            converted.append(entry)
            entries.append(entry)
            refuse_mixture([entries[0], entry])
        write_manifest(folder, entries)
    return Conversion(folder, entries, converted, [] if append else others)


def _is_sound(folder: str, entry: Entry) -> bool:
    """Converting again is how a user repairs a shard, so what is kept is read through."""
    try:
        for shard in open_part(folder, entry).shards:
            verify_shard(shard)
    except BcnetError:
        return False
    return True


@contextlib.contextmanager
def _journal(folder: str, ids: list[str]) -> Iterator[None]:
    """Afterwards, remove the files of `ids` and of killed runs that the manifest doesn't list."""
    path = os.path.join(folder, JOURNAL)
    ours = set(ids)
    if storage.exists(path):
        ours.update(storage.read_bytes(path).decode(errors="replace").split())
    storage.write_whole(path, "\n".join(ours).encode())
    try:
        yield
    finally:
        if storage.exists(os.path.join(folder, MANIFEST)):
            ours -= {entry.id for entry in read_manifest(folder)}
        for name in storage.list_folder(folder):
            match = re.fullmatch(r"\.?(\w+)(-\d+-of-\d+\.tfrecord|\.index\.npz(\.partial)?)", name)
            if match and match[1] in ours:
                storage.remove(os.path.join(folder, name))
        storage.remove(path)
