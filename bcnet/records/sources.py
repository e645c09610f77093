"""Finding the recordings and shard folders among the paths that a user gave."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs import find_recording
from bcnet.records.jobs import finished_jobs, job_count_in
from bcnet.records.manifest import MANIFEST, is_shard_folder

Paths = storage.PathLike | Sequence[storage.PathLike]


def as_list(paths: Paths) -> list[str]:
    single = isinstance(paths, str | os.PathLike)
    return [os.path.expanduser(path) for path in ([paths] if single else paths)]  # type: ignore


def find_sources(paths: Paths, *, skip: str | None = None) -> list[Path | str]:
    """Each log as a `Path` and each shard folder as a `str`, in the order given.

    Args:
        skip: A sub-folder not to search, such as the one being written.
    """
    sources: list[Path | str] = []
    for path in as_list(paths):
        if not storage.exists(path):
            raise BcnetError(f"{path}: no such file or folder")
        if path.endswith(".tfrecord") and not os.path.isdir(path):
            raise BcnetError(f"{path}: is one shard; give the folder that holds it")
        folder, name = os.path.split(path)
        if name == MANIFEST and is_shard_folder(folder or "."):
            path = folder or "."
        found = list(_walk(path, {os.path.realpath(skip)} if skip else set()))
        if not found:
            remote = storage.is_remote(path)
            wanted = "shards" if remote else "driving_log.csv, Donkey tub, data.txt or shards"
            raise BcnetError(f"{path}: holds no {wanted}")
        sources += found
    if not sources:
        raise BcnetError("no recording or shard folder was given")
    return sources


def _walk(path: str, seen: set[str]) -> Iterator[Path | str]:
    seen.add(os.path.realpath(path))
    if is_shard_folder(path):
        yield path
        yield from finished_jobs(path)
    elif not storage.is_remote(path) and (logs := find_recording(Path(path))):
        yield from logs
    else:
        yield from finished_jobs(path)
        for name in storage.list_folder(path):
            child = os.path.join(path, name)
            if name.startswith((".", "__MACOSX")) or job_count_in(name):
                continue
            is_folder = storage.is_remote(child) or os.path.isdir(child)
            if is_folder and os.path.realpath(child) not in seen:
                yield from _walk(child, seen)
