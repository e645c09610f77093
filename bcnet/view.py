"""The part of a camera's frame that a network looks at."""

import math
from dataclasses import dataclass

from bcnet.errors import BcnetError


@dataclass(frozen=True)
class View:
    """Rows `top` up to `bottom` of a frame, keeping every `stride`-th pixel both ways."""

    frame_size: tuple[int, int]
    top: int
    bottom: int
    stride: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.top < self.bottom <= self.frame_size[0]:
            raise BcnetError(
                f"the crop {self.top}:{self.bottom} does not fit frames of "
                f"{self.frame_size[0]} rows"
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, columns = self.bottom - self.top, self.frame_size[1]
        return math.ceil(rows / self.stride), math.ceil(columns / self.stride), 3
