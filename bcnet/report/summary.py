"""What a set of recordings holds, as figures, as text and as CSV."""

import csv
import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, TextIO

import numpy as np

from bcnet import rig
from bcnet.logs.builder import MEASUREMENTS
from bcnet.logs.images import describe_size
from bcnet.logs.table import Damage
from bcnet.records import Data

STRAIGHT_SHARE_OF_SCALE = 0.02
PARKED_MPH = 0.5

_DRIVES_LISTED = 20
_CSV_BLOCK_ROWS = 2**16
_FORMULA_STARTS = ("=", "+", "-", "@")


class Drive(NamedTuple):
    source: str
    frames: int
    seconds: float
    """NaN where the recording has no clock."""


class Spread(NamedTuple):
    lowest: float
    median: float
    mean: float
    highest: float


class Balance(NamedTuple):
    """Shares of the frames, by the way that they steer."""

    left: float
    straight: float
    right: float


@dataclass(frozen=True)
class Summary:
    """The figures that `bcnet-inspect` prints."""

    sources: dict[str, str]
    """Each log, with its format."""
    frames: int
    images: dict[str, int]
    """Usable images by camera."""
    frame_size: tuple[int, int]
    drives: list[Drive]
    steering_unit: str
    steering: Spread
    balance: Balance
    speed: Spread | None
    """In miles per hour; None where the format has no speed."""
    parked_frames: int
    damage: list[Damage]
    left_out: dict[str, int]
    duplicates: int
    passed_over: list[str]
    """Other driving logs in the same folders, which were not read."""

    @property
    def seconds(self) -> float:
        """The time driven, in the drives that have a clock."""
        return float(np.nansum([drive.seconds for drive in self.drives]))

    def facts(self) -> dict[str, list[str]]:
        """Lines of text by title, without the list of damage."""
        images = ", ".join(f"{count:,} {camera}" for camera, count in self.images.items() if count)
        left, straight, right = self.balance
        speed = "not recorded"
        if self.speed:
            speed = f"{_describe_spread(self.speed, '.1f')} mph; {self.parked_frames:,} parked"
        lost_rows = sum(entry.whole_row for entry in self.damage)
        lost = f"{counted(lost_rows, 'row')}, {counted(len(self.damage) - lost_rows, 'side image')}"
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        return {
            "Recordings": [f"{source} ({kind})" for source, kind in self.sources.items()],
            "Not read": self.passed_over,
            "Frames": [f"{self.frames:,}"],
            "Images": [f"{images}; {describe_size(self.frame_size)}"],
            "Duration": [_describe_duration(self.seconds or math.nan)],
            "Drives": [f"{len(self.drives):,}", *self._describe_drives()],
            "Speed": [speed],
            "Steering": [f"{_describe_spread(self.steering, '.3f')} ({self.steering_unit})"],
            "Balance": [f"{left:.0%} left, {straight:.0%} straight, {right:.0%} right"],
            "Left out": [left_out] if left_out else [],
            "Duplicates": [counted(self.duplicates, "frame")] if self.duplicates else [],
            "Damage": [f"skipped {lost}" if self.damage else "none"],
        }

    def describe(self) -> str:
        sections = self.facts()
        sections["Damage"] += [f"{entry.place}: {entry.cause}" for entry in self.damage]
        return "\n".join(
            f"{'' if index else title:<12}{line}"
            for title, lines in sections.items()
            for index, line in enumerate(lines)
        )

    def _describe_drives(self) -> list[str]:
        lines = [
            f"{number}: {counted(drive.frames, 'frame')}, {_describe_duration(drive.seconds)}"
            + (f", in {drive.source}" if len(self.sources) > 1 else "")
            for number, drive in enumerate(self.drives[:_DRIVES_LISTED], 1)
        ]
        if len(self.drives) > _DRIVES_LISTED:
            lines.append(f"and {len(self.drives) - _DRIVES_LISTED:,} more")
        return lines if len(lines) > 1 else []


def summarise(data: Data) -> Summary:
    frames = data.frames
    steering, speed = frames["steering"], frames["speed"][~np.isnan(frames["speed"])]
    straight = STRAIGHT_SHARE_OF_SCALE * rig.STEERING_SCALE[data.steering_unit]
    ways = steering < -straight, np.abs(steering) <= straight, steering > straight
    images = np.count_nonzero(frames["digest"], axis=0).tolist()
    return Summary(
        sources={part.source: part.kind for part in data.parts},
        frames=len(frames),
        images=dict(zip(rig.CAMERAS, images, strict=True)),
        frame_size=data.frame_size,
        drives=_drives(data),
        steering_unit=data.steering_unit,
        steering=_spread(steering),
        balance=Balance(*(float(way.mean()) for way in ways)),
        speed=_spread(speed) if len(speed) else None,
        parked_frames=int(np.count_nonzero(np.abs(speed) < PARKED_MPH)),
        damage=list(dict.fromkeys(entry for part in data.parts for entry in part.damage)),
        left_out=dict(sum((Counter(part.left_out) for part in data.parts), Counter[str]())),
        duplicates=data.duplicates,
        passed_over=data.passed_over(),
    )


def _drives(data: Data) -> list[Drive]:
    starts = np.flatnonzero(np.diff(data.frames["drive"], prepend=-1))
    ends = np.append(starts[1:], len(data.frames))
    seconds = data.frames["time"][ends - 1] - data.frames["time"][starts]
    return [
        Drive(data.part_of(start).source, end - start, length)
        for start, end, length in zip(starts.tolist(), ends.tolist(), seconds.tolist(), strict=True)
    ]


def _spread(values: np.ndarray) -> Spread:
    return Spread(*(float(figure(values)) for figure in (np.min, np.median, np.mean, np.max)))


def _describe_spread(spread: Spread, form: str) -> str:
    lowest, median, mean, highest = (format(figure, form) for figure in spread)
    return f"median {median}, mean {mean}, from {lowest} to {highest}"


def _describe_duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "no clock"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_csv(data: Data, file: TextIO) -> None:
    """The frames as a plain simulator log, which reads back the same."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*rig.CAMERAS, *MEASUREMENTS])
    for start in range(0, len(data.frames), _CSV_BLOCK_ROWS):
        block = slice(start, start + _CSV_BLOCK_ROWS)
        names = [map(_as_text, column) for column in data.names()[block].T.tolist()]
        numbers = [_spell(data.frames[field][block]) for field in MEASUREMENTS]
        writer.writerows(zip(*names, *numbers, strict=True))


def _as_text(name: str) -> str:
    """A spreadsheet runs no formula in "./=name", and it is still the same file."""
    return f"./{name}" if name.startswith(_FORMULA_STARTS) else name


def _spell(values: np.ndarray) -> list[str]:
    """The fewest digits that give each value back, as the simulator writes them."""
    text = "\n".join(map(repr, (values + 0.0).tolist())) + "\n"  # adding 0 turns -0 into 0
    return text.replace(".0\n", "\n").replace("nan", "").upper().split("\n")[:-1]
