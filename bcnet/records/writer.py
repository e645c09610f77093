"""Writing one recording's shards."""

import math
import os
from collections.abc import Callable

import numpy as np

from bcnet import storage
from bcnet.logs.images import ImageChecker
from bcnet.logs.table import Log
from bcnet.records import schema
from bcnet.records.manifest import write_index
from bcnet.records.part import Part, assemble, blank_frames
from bcnet.rig import CENTER
from bcnet.threads import in_parallel

_FRAMES_PER_SHARD = 2000  # about 85 MB with the simulator's three cameras
# Smaller recordings are still split this far, so that every core has a shard to write.
_PARALLEL_SHARDS, _FEWEST_FRAMES = 8, 100
_WRITE_BYTES = 2**20


def shard_count(frames: int) -> int:
    return max(
        math.ceil(frames / _FRAMES_PER_SHARD), min(_PARALLEL_SHARDS, frames // _FEWEST_FRAMES)
    )


def write_shards(
    log: Log, folder: str, recording_id: str, shards: int, advance: Callable[[int], object]
) -> tuple[Part, dict[str, int]]:
    """Verify every image, and write the shards and their index. Also returns each shard's size.

    Frames are dealt at random, so that any run of records samples the whole recording.
    """
    checker = ImageChecker(log)
    frames = blank_frames(log)
    shards = min(shards, len(frames))
    hands = np.array_split(np.random.RandomState(0).permutation(len(frames)), shards)
    names = [f"{recording_id}-{shard:05}-of-{shards:05}.tfrecord" for shard in range(shards)]

    def write(shard: int) -> int:
        rows, offsets, size = [], [], 0
        pending = bytearray()
        with storage.open_file(os.path.join(folder, names[shard]), "wb") as file:
            for row in hands[shard]:
                jpegs = [checker.read(name) if name else None for name in log.names[row]]
                if jpegs[CENTER]:
                    record = schema.encode_frame(log.rows[row], log.names[row], jpegs)
                    rows.append(row)
                    offsets.append(size)
                    size += len(record)
                    pending += record
                if len(pending) >= _WRITE_BYTES:
                    file.write(bytes(pending))
                    pending.clear()
                advance(1)
            file.write(bytes(pending))
        frames["shard"][rows] = shard
        frames["record"][rows] = np.arange(len(rows))
        frames["offset"][rows] = offsets
        return size

    sizes = in_parallel(write, range(shards))
    part = assemble(log, checker, frames)
    write_index(folder, recording_id, part)
    return part, dict(zip(names, sizes, strict=True))
