"""Picking the worst moments so that no two show the same place."""

from collections.abc import Sequence

import numpy as np


def peaks(
    values: np.ndarray, places: np.ndarray, *, apart: float, count: int, taken: Sequence[int] = ()
) -> list[int]:
    """`taken`, then the indexes of the values farthest from 0, until there are `count`.

    Those added are at least `apart` from the others in `places`. NaN is passed over.
    """
    indexes, candidates = list(taken), np.abs(values)

    def exclude_around(index: int) -> None:
        candidates[np.abs(places - places[index]) < apart] = np.nan

    for index in indexes[:count]:
        exclude_around(index)
    while len(indexes) < count and np.isfinite(candidates).any():
        indexes.append(int(np.nanargmax(candidates)))
        exclude_around(indexes[-1])
    return indexes
