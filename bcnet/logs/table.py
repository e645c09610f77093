"""The table that every log reader returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bcnet import limits
from bcnet.errors import BcnetError

SIMULATOR_LOG, DONKEY_TUB, DATA_TXT = "simulator", "donkey", "data.txt"

# A measurement that the format lacks is NaN.
ROW = np.dtype(
    [
        ("drive", "<i4"),  # from 0; a new drive starts where the clock jumps or runs backwards
        ("time", "<f8"),  # seconds since 1970, by the recording's own clock
        ("steering", "<f8"),  # as recorded; positive is right
        ("throttle", "<f8"),
        ("brake", "<f8"),
        ("speed", "<f8"),  # miles per hour
    ]
)


class Damage(NamedTuple):
    """Something that was skipped because it is broken."""

    place: str
    """A file, with the line where that helps."""
    cause: str
    whole_row: bool = True
    """False when only a side image was lost."""


@dataclass(frozen=True)
class Log:
    """What a recording's log says. Its images have not been opened."""

    path: Path
    """The log file, or a tub's folder."""
    kind: str
    steering_unit: str
    """`rig.NORMALISED` or `rig.DEGREES`."""
    image_folder: Path
    rows: np.ndarray
    """One `ROW` per frame, in recorded order."""
    names: np.ndarray
    """Strings (dtype object) of shape (rows, 3): each camera's file in `image_folder`, or ""."""
    damage: list[Damage] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    """Counts of sound records that hold no label, by reason: "erased", "autopilot"."""
    whole: "Log | None" = None
    """The log that this is a stretch of. Frame size and the share of damage are judged on that."""


def refuse_if_too_damaged(path: Path, damage: list[Damage], usable_rows: int) -> None:
    """Stop rather than train on the remains of a mostly broken recording."""
    lost = [entry for entry in damage if entry.whole_row]
    total = usable_rows + len(lost)
    allowed = max(limits.DAMAGED_ROWS_ALWAYS_SKIPPED, limits.DAMAGED_SHARE * total)
    if lost and (len(lost) > allowed or not usable_rows):
        raise BcnetError(
            f"{path}: {len(lost):,} of {total:,} rows are damaged, over the limit of "
            f"{limits.DAMAGED_SHARE:.0%}. The first is {lost[0].place}: {lost[0].cause}"
        )
