"""A shard folder's `manifest.json`, and the index that lies beside each recording's shards."""

import dataclasses
import io
import json
import os
import re
import zipfile
from dataclasses import dataclass

import numpy as np

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs.table import Damage
from bcnet.records import schema
from bcnet.records.part import CONVERT_AGAIN, Part, corrupt_shard
from bcnet.rig import CAMERAS
from bcnet.threads import in_parallel

MANIFEST = "manifest.json"
# Lists the ids that a conversion may leave behind, so that the next one can tidy up.
JOURNAL = ".bcnet-journal"

_REMOTE_REQUESTS = 32

# A shard, an index, or an index's draft. The first group is the recording's id.
match_recording_file = re.compile(
    r"\.?([0-9a-f]{16}(?:s\d+)?)(?:-\d+-of-\d+\.tfrecord|\.index\.npz(?:\.partial)?)"
).fullmatch


@dataclass(frozen=True)
class Entry:
    """One recording in a manifest."""

    id: str
    """Starts its files' names. It is the recording's stamp, so other content gets other names."""
    source: str
    log_digest: str
    rows: list[int] | None
    """The range of the log's rows, where a job took only some."""
    kind: str
    steering_unit: str
    frame_size: list[int]
    frames: int
    shards: dict[str, int]
    """Each shard's file name and size in bytes."""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"\w[\w.-]*", name) for name in (self.id, *self.shards)):
            raise ValueError("a file name in it is not a plain name")
        height, width = self.frame_size
        numbers = (height, width, self.frames, *self.shards.values(), *(self.rows or ()))
        texts = (self.source, self.log_digest, self.kind, self.steering_unit)
        if {*map(type, numbers)} != {int} or {*map(type, texts)} != {str}:
            raise ValueError("a value in it has the wrong type")


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry]
    job_inputs: str | None = None
    """In one job's folder, a digest of the logs that all the jobs shared out."""


def is_shard_folder(folder: str) -> bool:
    """Tell ours from a Donkey tub, which has a `manifest.json` too."""
    names = storage.list_folder(folder)
    if JOURNAL in names or any(map(match_recording_file, names)):
        return True
    if MANIFEST not in names:
        return False
    with storage.open_file(os.path.join(folder, MANIFEST)) as file:
        return schema.FORMAT.encode() in file.read(256)


def has_manifest(folder: str) -> bool:
    return storage.exists(os.path.join(folder, MANIFEST))


def read_manifest(folder: str) -> Manifest:
    path = os.path.join(folder, MANIFEST)

    def parse(content: bytes) -> Manifest:
        try:
            manifest = json.loads(content)
            if manifest["format"] != schema.FORMAT:
                raise ValueError("it is another program's")
            if manifest["version"] > schema.VERSION:
                raise BcnetError(
                    f"{path}: the shards have format version {manifest['version']}, newer than "
                    f"version {schema.VERSION}, which this bcnet reads. Upgrade bcnet."
                )
            entries = [Entry(**entry) for entry in manifest["recordings"]]
            return Manifest(entries, manifest.get("job_inputs"))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise BcnetError(
                f"{path}: not a whole bcnet manifest ({cause}). Convert into another folder."
            ) from None

    return storage.read_whole(path, parse)


def write_manifest(folder: str, manifest: Manifest) -> None:
    content = {
        "format": schema.FORMAT,
        "version": schema.VERSION,
        "job_inputs": manifest.job_inputs,
        "recordings": [dataclasses.asdict(entry) for entry in manifest.entries],
    }
    storage.write_whole(os.path.join(folder, MANIFEST), json.dumps(content, indent=1).encode())


def write_index(folder: str, recording_id: str, part: Part) -> None:
    def as_json(value: object) -> np.ndarray:
        return np.frombuffer(json.dumps(value).encode(), np.uint8)

    content = io.BytesIO()
    np.savez(
        content,
        frames=part.frames,
        names=as_json(part.names().tolist()),
        skipped=as_json({"damage": part.damage, "left_out": part.left_out}),
    )
    storage.write_whole(_index_path(folder, recording_id), content.getvalue())


def open_part(folder: str, entry: Entry) -> Part:
    """Read a recording's index, and check that each of its shards is there at its full size."""
    sizes = {os.path.join(folder, name): size for name, size in entry.shards.items()}

    def check(shard: str) -> None:
        try:
            found = storage.size(shard)
        except FileNotFoundError:
            raise BcnetError(f"{shard}: the shard is missing. {CONVERT_AGAIN}") from None
        if found != sizes[shard]:
            cause = "truncated" if found < sizes[shard] else "too long"
            raise corrupt_shard(shard, f"it is {cause}, {found:,} bytes for {sizes[shard]:,}")

    if storage.is_remote(folder):
        in_parallel(check, sizes, _REMOTE_REQUESTS)
    else:
        for shard in sizes:
            check(shard)
    index = _index_path(folder, entry.id)
    frames, skipped = _read_index(index, "frames", "skipped")
    if (
        frames.dtype != schema.FRAME
        or frames.shape != (entry.frames,)
        or frames["shard"].max(initial=-1) >= len(sizes)
    ):
        raise BcnetError(f"{index}: the index does not match {MANIFEST}. {CONVERT_AGAIN}")
    notes = json.loads(skipped.tobytes())
    return Part(
        source=entry.source,
        kind=entry.kind,
        steering_unit=entry.steering_unit,
        frame_size=(entry.frame_size[0], entry.frame_size[1]),
        frames=frames,
        damage=[Damage(*damage) for damage in notes["damage"]],
        left_out=notes["left_out"],
        names=lambda: _read_names(index),
        log_digest=entry.log_digest,
        shards=tuple(sizes),
    )


def _read_names(path: str) -> np.ndarray:
    names = json.loads(_read_index(path, "names")[0].tobytes())
    return np.array(names, object).reshape(-1, len(CAMERAS))


def _read_index(path: str, *members: str) -> list[np.ndarray]:
    try:
        content = storage.read_bytes(path)
    except FileNotFoundError:
        raise BcnetError(f"{path}: the index is missing. {CONVERT_AGAIN}") from None
    try:
        # `np.load` alone compares a member's checksum only if it reads to that member's end.
        if zipfile.ZipFile(io.BytesIO(content)).testzip():
            raise zipfile.BadZipFile
        with np.load(io.BytesIO(content), allow_pickle=False) as index:
            return [index[member] for member in members]
    except MemoryError:
        raise
    except Exception:  # zipfile raises every kind for a broken archive
        raise BcnetError(f"{path}: the index is corrupt. {CONVERT_AGAIN}") from None


def _index_path(folder: str, recording_id: str) -> str:
    return os.path.join(folder, f"{recording_id}.index.npz")
