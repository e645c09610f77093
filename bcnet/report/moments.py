"""Pictures of where models did worst, and of what they look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bcnet.driving.pilot import Pilot
from bcnet.driving.saliency import Saliency
from bcnet.errors import BcnetError
from bcnet.report import charts
from bcnet.report.page import Block, Gallery, Section, Text
from bcnet.report.pictures import picture

MOMENTS_SHOWN = 6
MODELS_SHOWN = len(charts.COLOURS)
SCENES_SHOWN = 3


class Scene(NamedTuple):
    pixels: np.ndarray
    title: str
    caption: str = ""


class Entrant:
    """A model, as one of those that a report shows."""

    def __init__(self, pilot: Pilot, colour: str) -> None:
        self.name, self.colour = pilot.name, colour
        self.saliency: Saliency | None = None
        try:
            self.saliency = Saliency(pilot)
        except BcnetError as refusal:
            self.why_no_saliency = f"{refusal}."

    def worst_moments(self, scenes: Sequence[Scene]) -> Gallery:
        """Numbered as on the charts, each with what the network looked at beside it."""
        pictures = []
        for number, (pixels, title, caption) in enumerate(scenes, 1):
            pictures.append(picture(pixels, f"{number}. {title}", caption))
            if self.saliency:
                pictures.append(picture(self.saliency.overlay(pixels), "What it looks at"))
        return Gallery(pictures, 4 if self.saliency else 3)


def entrants(ranked: Sequence[Pilot]) -> list[Entrant]:
    """As many of the best as charts have colours for."""
    return [Entrant(pilot, colour) for pilot, colour in zip(ranked, charts.COLOURS, strict=False)]


def name_the_best(name: str, models: int) -> str:
    """The subject of a headline."""
    return f"The best of {models} models, {name}," if models > 1 else "The model"


def unshown_note(models: int) -> list[Block]:
    note = Text(f"The charts and pictures show the best {MODELS_SHOWN} of the {models} models.")
    return [note] if models > MODELS_SHOWN else []


def saliency_section(shown: Sequence[Entrant], scenes: Sequence[Scene]) -> Section:
    """The same scenes for every model, a row each."""
    pictures = [
        picture(entrant.saliency.overlay(pixels), title, entrant.name)
        for entrant in shown
        if entrant.saliency
        for pixels, title, _ in scenes
    ]
    explanation = (
        "Pink marks the pixels to which the steering is most sensitive. A sound model looks at the "
        "road ahead, toward its edges. One that looks at trees or sky has learned the scenery, "
        "and needs more varied data."
    )
    blocks: list[Block] = [Text(explanation), Gallery(pictures, SCENES_SHOWN)] if pictures else []
    blocks += [Text(entrant.why_no_saliency) for entrant in shown if not entrant.saliency]
    return Section("What the network looks at", blocks)
