"""One recording's checked frames, whether its images are in shards or still loose."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs.images import ImageChecker
from bcnet.logs.table import ROW, Damage, Log
from bcnet.progress import progress_bar
from bcnet.records import schema
from bcnet.rig import CENTER
from bcnet.threads import in_parallel

CONVERT_AGAIN = "Convert its recording again."

_IMAGES_PER_TASK = 256


@dataclass(frozen=True)
class Part:
    """A recording, or the stretch of it that one conversion job took."""

    source: str
    """The log that it was read from."""
    kind: str
    steering_unit: str
    frame_size: tuple[int, int]
    frames: np.ndarray
    """One `schema.FRAME` per usable row, in recorded order."""
    damage: list[Damage]
    left_out: dict[str, int]
    names: Callable[[], np.ndarray]
    """Gives each frame's three file names. Training never needs them, so they load on demand."""
    log_digest: str
    """The same for all stretches of one log, whose drives join up again."""
    shards: tuple[str, ...] = ()
    image_folder: Path = Path()


def scan(log: Log, *, progress: bool = False) -> Part:
    """Check a recording's images and write nothing."""
    checker = ImageChecker(log)
    names = [name for name in dict.fromkeys(log.names.flat) if name]
    with progress_bar("Checking", len(names), "images", show=progress) as bar:

        def check(start: int) -> None:
            batch = names[start : start + _IMAGES_PER_TASK]
            for name in batch:
                checker.read(name)
            bar.update(len(batch))

        in_parallel(check, range(0, len(names), _IMAGES_PER_TASK))
    return assemble(log, checker, blank_frames(log))


def blank_frames(log: Log) -> np.ndarray:
    frames = np.zeros(len(log.rows), schema.FRAME)
    frames[list(ROW.names or ())] = log.rows
    frames["shard"] = -1
    return frames


def assemble(log: Log, checker: ImageChecker, frames: np.ndarray) -> Part:
    """Keep the frames whose centre image `checker` found sound."""
    frames["digest"] = checker.digests()
    usable = frames["digest"][:, CENTER] != 0
    names = np.where(frames["digest"] != 0, log.names, "")[usable]
    return Part(
        source=os.path.abspath(log.path),
        kind=log.kind,
        steering_unit=log.steering_unit,
        frame_size=checker.frame_size,
        frames=frames[usable],
        damage=checker.damage(),
        left_out=log.left_out,
        names=lambda: names,
        log_digest=log_digest(log),
        image_folder=log.image_folder,
    )


def log_digest(log: Log) -> str:
    digest = xxhash.xxh3_64(log.rows.tobytes())
    digest.update("\n".join(log.names.flat).encode(errors="backslashreplace"))
    return digest.hexdigest()


def stamp(log: Log) -> str:
    """Changes whenever the log or one of its images does. No image is opened."""
    facts = (os.path.abspath(log.path), log_digest(log), log.damage, log.left_out, schema.VERSION)
    digest = xxhash.xxh3_64(ascii(facts).encode())
    folder = os.path.join(log.image_folder, "")
    for name in filter(None, log.names.flat):
        try:
            status = os.stat(folder + name)
            digest.update(b"%d %d %d," % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except (OSError, ValueError):
            digest.update(b"absent,")
    return digest.hexdigest()


def verify_shards(shards: Iterable[str], advance: Callable[[int], object] | None = None) -> None:
    """`verify_shard` for many, telling `advance` of each."""

    def check(shard: str) -> None:
        verify_shard(shard)
        if advance:
            advance(1)

    in_parallel(check, shards)


def verify_shard(path: str) -> None:
    """Read a whole shard, and name the place where it is corrupt."""
    with storage.open_file(path) as file:
        offset = 0
        try:
            while schema.read_record(file) is not None:
                offset = file.tell()
        except ValueError as error:
            raise corrupt_shard(path, f"at byte {offset:,} {error}") from None


def corrupt_shard(path: str, cause: str) -> BcnetError:
    return BcnetError(f"{path}: the shard is corrupt: {cause}. {CONVERT_AGAIN}")
