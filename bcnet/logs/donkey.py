"""Donkey Car tubs, versions 1 and 2."""

import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bcnet import limits, rig
from bcnet.errors import BcnetError
from bcnet.logs import text
from bcnet.logs.builder import LogBuilder
from bcnet.logs.clock import parse_time
from bcnet.logs.table import DONKEY_TUB, Log

MANIFEST, META = "manifest.json", "meta.json"

_RECORD_FILE = re.compile(r"record_(\d+)\.json")
# The erased records are listed on one line, which may name every row.
_LIST_CHARACTERS = 10 * limits.LOG_ROWS
_BLOCK_ROWS = 4096

# A record's place, its content (None if that is broken) and its index (None if unknown).
_Entry = tuple[str, dict[str, Any] | None, int | None]


def is_tub(folder: Path) -> bool:
    return any(
        name.endswith(".catalog") or _RECORD_FILE.fullmatch(name) for name in os.listdir(folder)
    )


def read(folder: Path) -> Log:
    if (folder / MANIFEST).exists() or any(folder.glob("*.catalog")):
        catalogs, erased = _read_manifest(folder / MANIFEST)
        count, entries = text.count_lines(*catalogs), _catalog_entries(catalogs)
    else:
        matches = filter(None, map(_RECORD_FILE.fullmatch, os.listdir(folder)))
        files = sorted((int(match[1]), folder / match[0]) for match in matches)
        text.refuse_if_too_long(folder, len(files))
        erased = _read_excluded(folder / "exclude.json")
        count, entries = len(files), _file_entries(files)
    log = LogBuilder(folder, DONKEY_TUB, rig.NORMALISED, count)
    rows = _labelled_rows(log, entries, erased)
    while block := list(itertools.islice(rows, _BLOCK_ROWS)):
        places, images, *columns = zip(*block, strict=True)
        fields = ("drive", "time", "steering", "throttle")
        log.add(places.__getitem__, [images], dict(zip(fields, columns, strict=True)))
    return log.finish()


def _labelled_rows(
    log: LogBuilder, entries: Iterable[_Entry], erased: set[int]
) -> Iterator[tuple[str, str, int, float, float, float]]:
    stretch, session, next_index = 0, None, None
    for place, record, index in entries:
        if index is not None and next_index not in (None, index):
            stretch += 1  # records were deleted from the disk
        next_index = None if index is None else index + 1
        if index in erased:
            log.left_out["erased"] += 1
            stretch += 1
        elif record is None:
            log.skip(place, "the record is cut short, or is not JSON")
            log.refuse_if_hopeless()
        elif record.get("user/mode") not in ("user", None):
            log.left_out["autopilot"] += 1
            stretch += 1
        else:
            if record.get("_session_id") != session:
                stretch, session = stretch + 1, record.get("_session_id")
            image = str(record.get("cam/image_array", ""))
            angle, throttle = record.get("user/angle"), record.get("user/throttle")
            yield place, image, stretch, _time(record), _number(angle), _number(throttle)


def _number(value: object) -> float:
    if value is None:
        return math.nan
    return value if isinstance(value, float) else text.to_number(str(value))


def _time(record: dict[str, Any]) -> float:
    if isinstance(written := record.get("timestamp"), str) and "_timestamp_ms" not in record:
        return parse_time(written)
    milliseconds = _number(record.get("_timestamp_ms", record.get("milliseconds")))
    return milliseconds / 1000 if abs(milliseconds) < 1e14 else math.nan


def _parse(content: str) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _read_text(path: Path, most_characters: int) -> str:
    with text.open_text(path) as file:
        content = file.read(most_characters + 1)
    if len(content) > most_characters:
        raise BcnetError(f"{path}: longer than the limit of {most_characters:,} characters")
    return content


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _read_manifest(path: Path) -> tuple[list[Path], set[int]]:
    """The catalogs, and the indexes of erased records."""
    if not path.is_file():
        raise BcnetError(f"{path}: missing, so the tub's erased records are unknown")
    listing = _parse(_read_text(path, _LIST_CHARACTERS).rstrip().rpartition("\n")[2])
    listing = listing if isinstance(listing, dict) else {}
    names, erased = listing.get("paths", 0), listing.get("deleted_indexes", [])
    if not (_is_list_of(names, str) and _is_list_of(erased, int)):
        raise BcnetError(f"{path}: its last line does not list a tub's catalogs and erased records")
    catalogs = [path.parent / re.split(r"[/\\]", name)[-1] for name in names]
    for catalog in catalogs:
        if not os.path.isfile(catalog):
            raise BcnetError(f"{path}: lists the catalog {catalog.name!r}, which is missing")
    return list(dict.fromkeys(catalogs)), set(erased)


def _read_excluded(path: Path) -> set[int]:
    erased = _parse(_read_text(path, _LIST_CHARACTERS)) if path.exists() else []
    if not _is_list_of(erased, int):
        raise BcnetError(f"{path}: not a list of the erased records' numbers")
    return set(erased)


def _catalog_entries(catalogs: list[Path]) -> Iterator[_Entry]:
    for catalog in catalogs:
        for block in text.read_blocks(catalog):
            for number, line in enumerate(block.lines, block.first_number):
                record = _parse(line)
                if isinstance(record, dict) and isinstance(record.get("_index"), int):
                    yield f"{catalog}:{number}", record, record["_index"]
                elif line.strip():
                    yield f"{catalog}:{number}", None, None


def _file_entries(files: list[tuple[int, Path]]) -> Iterator[_Entry]:
    for index, path in files:
        record = _parse(_read_text(path, limits.LINE_CHARACTERS))
        yield str(path), record if isinstance(record, dict) else None, index
