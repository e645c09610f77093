"""Bringing a shard folder up to date with recordings."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs import find_recording, read_log
from bcnet.logs.table import Log
from bcnet.progress import progress_bar
from bcnet.records import jobs
from bcnet.records.data import Data, refuse_mixture
from bcnet.records.manifest import (
    JOURNAL,
    MANIFEST,
    Entry,
    Manifest,
    match_recording_file,
    open_part,
    read_manifest,
    write_manifest,
)
from bcnet.records.part import Part, verify_shards
from bcnet.records.sources import Paths, as_list, find_sources
from bcnet.records.stretch import Stretch, is_only_copy
from bcnet.records.writer import shard_count, write_shards
from bcnet.rig import CENTER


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
    (folder,) = as_list(output)
    if not folder:
        raise BcnetError("the output folder's name is empty")
    if shards is not None and shards < 1:
        raise BcnetError(f"shards must be at least 1, not {shards}")
    logs = _read_logs(inputs, folder)
    stretches = list(jobs.share(logs, *job) if job else map(Stretch.of, logs))
    if not append:
        jobs.refuse_other_splits(folder, job[1] if job else None)
    if job:
        folder = jobs.job_folder(folder, *job)
    with storage.claim(os.path.join(folder, MANIFEST)):
        return update_folder(
            folder,
            stretches,
            append=append,
            overwrite=overwrite,
            shards=shards,
            job_inputs=jobs.inputs_digest(logs) if job else None,
            progress=progress,
        )


def _read_logs(inputs: Paths, output: str) -> list[Log]:
    logs: dict[str, Log] = {}
    for source in find_sources(inputs, skip=output):
        if not isinstance(source, Path):
            raise BcnetError(f"{source}: these are shards already; give recordings to convert")
        if os.path.abspath(source) not in logs:
            logs[os.path.abspath(source)] = read_log(source)
    # A folder with shards in it is read as shards, which would hide its recordings.
    if os.path.realpath(output) in map(os.path.realpath, as_list(inputs)) or (
        os.path.isdir(output) and find_recording(Path(output))
    ):
        raise BcnetError(f"{output}: holds recordings; give the shards a folder of their own")
    return list(logs.values())


def update_folder(
    folder: str,
    stretches: list[Stretch],
    *,
    append: bool = False,
    overwrite: bool = False,
    shards: int | None = None,
    job_inputs: str | None = None,
    progress: bool = False,
) -> Conversion:
    """Convert into a folder that the caller has claimed. The new manifest commits the change."""
    earlier = _listed(folder)
    sources = {os.path.abspath(stretch.log.path) for stretch in stretches}
    others = [entry for entry in earlier if entry.source not in sources]
    for entry in [] if append or overwrite else others:
        if is_only_copy(entry):
            raise BcnetError(
                f"{folder}: holds the only copy of {entry.source}. "
                "Add --append to keep it, or --overwrite to delete it."
            )
    wanted = {stretch.id + (f"s{shards}" if shards else ""): stretch for stretch in stretches}
    ids = list(wanted)
    kept = [entry for entry in earlier if entry.id in wanted and _is_sound(folder, entry)]
    for entry in kept:
        del wanted[entry.id]
    entries = {entry.id: entry for entry in (others if append else []) + kept}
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
            entries[entry.id] = entry
            refuse_mixture([next(iter(entries.values())), entry])
            if append and not overwrite:
                _refuse_reused_place(folder, earlier, entry, part)
        # The order decides the validation split, so it must not depend on what was kept.
        order = [entry.id for entry in others if append] + ids
        manifest = Manifest([entries[each] for each in order], job_inputs)
        write_manifest(folder, manifest)
    return Conversion(folder, manifest.entries, converted, [] if append else others)


def _listed(folder: str) -> list[Entry]:
    try:
        return read_manifest(folder).entries
    except FileNotFoundError:
        return []


def _refuse_reused_place(folder: str, earlier: list[Entry], entry: Entry, part: Part) -> None:
    """A new recording in an old one's folder is no edit of it, and must not replace it unasked."""
    for old in earlier:
        if old.source != entry.source or old.log_digest == entry.log_digest:
            continue
        if _is_sound(folder, old):
            images = open_part(folder, old).frames["digest"][:, CENTER]
            if not np.isin(images, part.frames["digest"][:, CENTER]).any():
                raise BcnetError(
                    f"{folder}: holds the only copy of an earlier recording at {old.source}. "
                    "Move the new one elsewhere to keep both, or add --overwrite to replace it."
                )


def _is_sound(folder: str, entry: Entry) -> bool:
    """Converting again is how a user repairs a shard, so what is kept is read through."""
    try:
        verify_shards(open_part(folder, entry).shards)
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
        ours -= {entry.id for entry in _listed(folder)}
        for name in storage.list_folder(folder):
            match = match_recording_file(name)
            if match and match[1] in ours:
                storage.remove(os.path.join(folder, name))
        storage.remove(path)
