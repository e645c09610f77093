"""Plots as SVG, whose size does not grow with the data."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bcnet.report.page import Chart

GREY, RED = "#aab1bb", "#bf2b2b"
# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")

_INCHES_WIDE = 11
_COLUMNS = 1000
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebef",
    "svg.hashsalt": "bcnet",
}
# The user's own matplotlibrc may ask for anything, even LaTeX.
house_style = matplotlib.style.context(["default", _STYLE])


class Line(NamedTuple):
    label: str
    colour: str
    x: np.ndarray
    y: np.ndarray


def new_axes(inches_high: float) -> Axes:
    return Figure((_INCHES_WIDE, inches_high), layout="constrained").subplots()


def finish(axes: Axes, title: str, legend: Mapping[str, str]) -> Chart:
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(title, svg.getvalue(), legend)


@house_style
def line_chart(
    title: str,
    lines: Sequence[Line],
    x_label: str,
    y_label: str,
    *,
    limit: float | None = None,
    marks: Sequence[tuple[float, float]] = (),
) -> Chart:
    """With dashes at ±`limit`, and `marks` numbered from 1. Earlier lines lie on top."""
    axes = new_axes(2.6)
    for line in reversed(lines):
        dot = "o" if np.isfinite(line.y).sum() == 1 else None
        axes.plot(*envelope(line.x, line.y), color=line.colour, linewidth=1.1, marker=dot)
    for level in (-limit, limit) if limit else ():
        axes.axhline(level, color=RED, linestyle="--", linewidth=0.8)
    number_places(axes, marks)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(x=0.01, y=0.1)
    return finish(axes, title, {line.label: line.colour for line in lines if line.label})


def number_places(axes: Axes, places: Sequence[tuple[float, float]]) -> None:
    disc = {"boxstyle": "circle,pad=0.2", "color": RED}
    for number, place in enumerate(places, 1):
        axes.text(*place, str(number), color="white", ha="center", va="center", bbox=disc)


def envelope(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A long line cut to the lowest and highest value in each column, so that no spike is lost."""
    if len(x) <= 2 * _COLUMNS:
        return x, y
    starts = np.linspace(0, len(x), _COLUMNS, endpoint=False).astype(int)
    extremes = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    return x[starts].repeat(2), np.stack(extremes, axis=1).ravel()


@house_style
def histogram(
    title: str, values: np.ndarray, reach: float, x_label: str, y_label: str, colour: str
) -> Chart:
    """From −`reach` to `reach`, with one bar centred on 0."""
    axes = new_axes(2.1)
    counts, edges = np.histogram(values, 81, (-reach, reach))
    axes.bar(edges[:-1], counts, 0.9 * np.diff(edges), align="edge", color=colour)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.locator_params(axis="y", integer=True, nbins=4)
    return finish(axes, title, {})
