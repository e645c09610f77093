"""One table over any mix of recordings and shard folders."""

import collections
import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import simplejpeg
import xxhash

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs import passed_over_logs
from bcnet.logs.images import describe_size
from bcnet.logs.table import SIMULATOR_LOG
from bcnet.records import schema
from bcnet.records.manifest import Entry
from bcnet.records.part import Part, corrupt_shard
from bcnet.rig import CENTER, SIMULATOR, Rig

_DAMAGE_NAMED = 5


class Data:
    """Frames in recorded order, each once, with drives and shards numbered across all parts."""

    def __init__(self, parts: Sequence[Part]) -> None:
        refuse_mixture(parts)
        self.frame_size = parts[0].frame_size
        self.steering_unit = parts[0].steering_unit
        self.shards = [shard for part in parts for shard in part.shards]
        self._starts = np.cumsum([0, *(len(part.frames) for part in parts)])
        frames = np.concatenate([part.frames for part in parts])
        first_drives: dict[tuple[str, str], int] = {}
        drives = shards = 0
        self.parts = []
        for part, start in zip(parts, self._starts, strict=False):
            own = frames[start : start + len(part.frames)]
            own["drive"] += first_drives.setdefault((part.source, part.log_digest), drives)
            own["shard"][own["shard"] >= 0] += shards
            drives = max(drives, own["drive"].max(initial=-1) + 1)
            shards += len(part.shards)
            self.parts.append(dataclasses.replace(part, frames=own))
        self._kept = _first_appearances(frames)
        self.duplicates = len(frames) - len(self._kept)
        """How many frames were given more than once."""
        self.frames = frames[self._kept] if self.duplicates else frames
        """One `schema.FRAME` a row."""

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def rig(self) -> Rig | None:
        """The car's geometry, where it is known."""
        simulated = all(part.kind == SIMULATOR_LOG for part in self.parts)
        return SIMULATOR if simulated and self.frame_size == SIMULATOR.frame_size else None

    def digest(self) -> str:
        """Equal for equal frames stored in the same order, wherever they are."""
        return xxhash.xxh3_64_hexdigest(self.frames.tobytes())

    def part_of(self, row: int) -> Part:
        return self.parts[np.searchsorted(self._starts, self._kept[row], side="right") - 1]

    def names(self) -> np.ndarray:
        """File names of shape (frames, cameras), with "" where there is no image."""
        return self._names

    @functools.cached_property
    def _names(self) -> np.ndarray:
        return np.concatenate([part.names() for part in self.parts])[self._kept]

    def jpeg(self, row: int, camera: int = CENTER) -> bytes:
        frame = self.frames[row]
        if frame["shard"] < 0:
            folder = self.part_of(row).image_folder
            return storage.read_bytes(os.path.join(folder, self._names[row, camera]))
        shard, offset = self.shards[frame["shard"]], int(frame["offset"])
        with storage.open_file(shard) as file:
            file.seek(offset)
            try:
                return schema.jpeg_in(schema.read_record(file) or b"", camera)
            except ValueError as error:
                raise corrupt_shard(shard, f"at byte {offset:,} {error}") from None

    def pixels(self, row: int, camera: int = CENTER) -> np.ndarray:
        """One image as RGB uint8."""
        return simplejpeg.decode_jpeg(self.jpeg(row, camera), strict=False)

    def passed_over(self) -> list[str]:
        """Other driving logs in the same folders, such as backups, which were not read."""
        read = {Path(part.source) for part in self.parts if part.kind == SIMULATOR_LOG}
        folders = filter(Path.is_dir, {log.parent for log in read})
        return sorted(map(str, {log for at in folders for log in passed_over_logs(at)} - read))

    def notes(self) -> list[str]:
        """What was skipped and why, one line each."""
        damage = [entry for part in self.parts for entry in part.damage]
        lines = []
        for noun, whole_row in (("row", True), ("side image", False)):
            lost = [entry for entry in damage if entry.whole_row == whole_row]
            if lost:
                lines.append(f"Skipped {len(lost):,} damaged {noun}{'s' * (len(lost) > 1)}:")
                lines += [f"  {entry.place}: {entry.cause}" for entry in lost[:_DAMAGE_NAMED]]
            if len(lost) > _DAMAGE_NAMED:
                lines.append(f"  and {len(lost) - _DAMAGE_NAMED:,} more; bcnet-inspect lists them")
        left_out: collections.Counter[str] = collections.Counter()
        for part in self.parts:
            left_out.update(part.left_out)
        lines += [f"Left out {count:,} {why} records." for why, count in left_out.items() if count]
        if self.duplicates:
            lines.append(f"{self.duplicates:,} duplicate frames were given twice and count once.")
        if others := self.passed_over():
            more = f" and {len(others) - 1} more" * (len(others) > 1)
            lines.append(f"Did not read {others[0]}{more}; name a log to use it.")
        return lines


def refuse_mixture(parts: Sequence[Part | Entry]) -> None:
    """One network cannot take two frame sizes or answer in two units."""
    first = parts[0]
    for part in parts[1:]:
        if part.steering_unit != first.steering_unit:
            raise BcnetError(
                f"steering units cannot be mixed: {first.source} is {first.steering_unit}, "
                f"and {part.source} is {part.steering_unit}"
            )
        if tuple(part.frame_size) != tuple(first.frame_size):
            raise BcnetError(
                f"frame sizes cannot be mixed: {first.source} is {describe_size(first.frame_size)}"
                f", and {part.source} is {describe_size(part.frame_size)}"
            )


def _first_appearances(frames: np.ndarray) -> np.ndarray:
    """A frame is its centre image at its time: a parked car repeats only the image."""
    times = np.nan_to_num(frames["time"]).view(np.uint64)
    keys = frames["digest"][:, CENTER] ^ times
    return np.sort(np.unique(keys, return_index=True)[1])
