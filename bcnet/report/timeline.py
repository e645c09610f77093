"""Where each frame lies along a chart."""

import numpy as np

from bcnet.pipeline.labels import clock
from bcnet.records import Data
from bcnet.rig import CENTER

_LONGEST_IN_SECONDS = 1200


class Timeline:
    """The drives laid end to end, by their clocks if they all have one and else by row."""

    def __init__(self, data: Data) -> None:
        self._data = data
        steps = np.diff(clock(data.frames))
        within = np.diff(data.frames["drive"]) == 0
        steps[~within] = np.median(steps[within]) if within.any() else 1
        self.seconds = np.append(0, steps.clip(0).cumsum())
        """At the usual frame rate where there is no clock."""
        if np.isnan(data.frames["time"]).any():
            self.x, self.label, self._form = np.arange(len(data)), "row", "row {:,}"
        elif self.seconds[-1] > _LONGEST_IN_SECONDS:
            self.x, self.label, self._form = self.seconds / 60, "minutes recorded", "{:,.1f} min"
        else:
            self.x, self.label, self._form = self.seconds, "seconds recorded", "{:,.1f} s"

    def place(self, row: int) -> str:
        return self._form.format(self.x[row])

    def image_name(self, row: int) -> str:
        """With its log, where there are several."""
        data = self._data
        several = len({part.source for part in data.parts}) > 1
        return str(data.names()[row, CENTER]) + f" in {data.part_of(row).source}" * several
