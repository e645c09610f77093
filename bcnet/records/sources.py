"""Finding the recordings and shard folders among the paths that a user gave."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs import find_recording
from bcnet.records.manifest import MANIFEST, is_shard_folder

Paths = storage.PathLike | Sequence[storage.PathLike]


def as_list(paths: Paths) -> list[str]:
    single = isinstance(paths, str | os.PathLike)
    return [os.path.expanduser(path) for path in ([paths] if single else paths)]  # type: ignore


def find_sources(paths: Paths) -> list[Path | str]:
    """Each log as a `Path` and each shard folder as a `str`, in the order given."""
    sources: list[Path | str] = []
    for path in as_list(paths):
        if not storage.exists(path):
            raise BcnetError(f"{path}: no such file or folder")
        if path.endswith(".tfrecord"):
            raise BcnetError(f"{path}: is one shard; give the folder that holds it")
        folder, name = os.path.split(path)
        if name == MANIFEST and is_shard_folder(folder or "."):
            path = folder or "."
        found = list(_walk(path, set()))
        if not found:
            remote = storage.is_remote(path)
            wanted = "shards" if remote else "driving_log.csv, Donkey tub, data.txt or shards"
            raise BcnetError(f"{path}: holds no {wanted}")
        sources += found
    if not sources:
        raise BcnetError("no recording or shard folder was given")
    return sources


def _walk(path: str, seen: set[str]) -> Iterator[Path | str]:
    if os.path.realpath(path) in seen:
        return
    seen.add(os.path.realpath(path))
    if is_shard_folder(path):
        yield path
    elif not storage.is_remote(path) and (logs := find_recording(Path(path))):
        yield from logs
    else:
        names = storage.list_folder(path)
        _refuse_missing_jobs(path, names)
        for name in names:
            child = os.path.join(path, name)
            is_folder = storage.is_remote(child) or os.path.isdir(child)
            if is_folder and not name.startswith((".", "__MACOSX")):
                yield from _walk(child, seen)


def _refuse_missing_jobs(folder: str, names: list[str]) -> None:
    present = set(names)
    for jobs in {m[1] for name in names if (m := re.fullmatch(r"job-\d+-of-(\d+)", name))}:
        for job in range(1, int(jobs) + 1):
            if f"job-{job}-of-{jobs}" not in present:
                raise BcnetError(f"{folder}: conversion job {job}/{jobs} has not run")
