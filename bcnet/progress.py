"""Progress bars on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str, total: float | None, unit: str, *, show: bool, initial: int = 0
) -> "tqdm[Any]":
    """A bar that appears only for work that takes a while, and seldom redraws in a log file."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=initial,
        unit=f" {unit}",
        disable=not show,
        delay=0.2 if terminal else 1.0,
        mininterval=0.1 if terminal else 5.0,
        dynamic_ncols=True,
    )
