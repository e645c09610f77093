"""Holding out validation rows in contiguous stretches, as neighbours are near copies."""

import numpy as np

_ROWS_PER_STRETCH = 60
_GAP_ROWS = 8
# A shorter drive is a clip recorded to teach one thing, so it stays whole in training.
_CLIP_ROWS = 100


def hold_out(frames: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the validation rows, and of the rows beside them that training must leave.

    The split depends on the data alone, so runs with different seeds can be compared.
    """
    drives, steering = frames["drive"], frames["steering"]
    held, beside = np.zeros((2, len(drives)), bool)
    wanted = min(max(round(share * len(drives)), bool(share)), len(drives) - 1)
    if wanted < 1:
        return held, beside
    candidates = np.flatnonzero(np.bincount(drives)[drives] >= _CLIP_ROWS)
    if len(candidates) < 2.5 * wanted:
        candidates = np.arange(len(drives))
    stretches = max(1, round(wanted / _ROWS_PER_STRETCH))
    gap = min(_GAP_ROWS, (len(drives) - wanted) // stretches // 16)
    lengths = np.diff(np.linspace(0, wanted, stretches + 1).round().astype(int))
    for section, length in zip(np.array_split(candidates, stretches), lengths, strict=True):
        start = _most_typical(steering[section], length)
        held[section[start : start + length]] = True
    for lag in range(1, gap + 1):
        same_drive = drives[lag:] == drives[:-lag]
        beside[lag:] |= held[:-lag] & same_drive
        beside[:-lag] |= held[lag:] & same_drive
    return held, beside & ~held


def _most_typical(steering: np.ndarray, length: int) -> int:
    """The start of the stretch that steers left and right most as the whole section does.

    Evenly spaced stretches can keep time with the laps, and then all fall on one straight.
    """
    length = min(length, len(steering))
    turns = np.stack([steering.clip(min=0), steering.clip(max=0)])
    sums = np.pad(turns.cumsum(axis=1), [(0, 0), (1, 0)])
    means = (sums[:, length:] - sums[:, :-length]) / length
    unlikeness = np.abs(means - turns.mean(axis=1, keepdims=True)).sum(axis=0).round(6)
    off_centre = np.abs(np.arange(len(unlikeness)) - (len(unlikeness) - 1) // 2)
    return int(np.lexsort((off_centre, unlikeness))[0])
