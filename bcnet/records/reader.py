"""Opening whatever a user gave as data."""

import collections
from pathlib import Path

from bcnet.errors import BcnetError
from bcnet.logs import read_log
from bcnet.logs.table import refuse_if_too_damaged
from bcnet.progress import progress_bar
from bcnet.records import cache
from bcnet.records.data import Data
from bcnet.records.manifest import MANIFEST, Entry, open_part, read_manifest
from bcnet.records.part import Part, scan, verify_shards
from bcnet.records.sources import Paths, find_sources
from bcnet.records.stretch import has_changed


def read_data(
    paths: Paths, *, sharded: bool = False, verify: bool = False, progress: bool = False
) -> Data:
    """Read shard folders, recordings, logs, or folders of them, as one table.

    Args:
        sharded: Convert recordings into the cache, as the training pipeline needs.
            Otherwise nothing is written.
        verify: Read every shard through now. Otherwise a corrupt record is an error once it is
            reached.
    """
    parts = []
    stretches: dict[tuple[str, str], dict[int, Part]] = collections.defaultdict(dict)
    sources = find_sources(paths)
    for source in sources:
        if isinstance(source, Path):
            read = cache.converted if sharded else scan
            parts.append(read(read_log(source), progress=progress))
            continue
        for entry, part in _open_folder(source):
            parts.append(part)
            if entry.rows:
                stretches[entry.source, entry.log_digest][entry.rows[0]] = part
    if sharded and any(isinstance(source, Path) for source in sources):
        cache.trim()
    for pieces in stretches.values():
        _refuse_summed_damage(list(pieces.values()))
    if not any(len(part.frames) for part in parts):
        raise BcnetError(f"{sources[0]}: holds no frames")
    data = Data(parts)
    if verify:
        with progress_bar("Verifying", len(data.shards), "shards", show=progress) as bar:
            verify_shards(data.shards, bar.update)
    return data


def _open_folder(folder: str) -> list[tuple[Entry, Part]]:
    try:
        entries = read_manifest(folder).entries
    except FileNotFoundError:
        raise BcnetError(
            f"{folder}: has no {MANIFEST}, so its conversion did not finish. Convert again."
        ) from None
    opened = [(entry, open_part(folder, entry)) for entry in entries]
    for entry, part in opened:
        if has_changed(entry, part):
            raise BcnetError(
                f"{folder}: is stale: {entry.source} has changed since it was converted. "
                "Convert it again."
            )
    return opened


def _refuse_summed_damage(stretches: list[Part]) -> None:
    """Each job saw only its own share of a recording's damage."""
    damage = [entry for part in stretches for entry in part.damage]
    usable_rows = sum(len(part.frames) for part in stretches)
    refuse_if_too_damaged(Path(stretches[0].source), damage, usable_rows)
