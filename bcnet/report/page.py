"""The pieces that every report is made of, and the HTML page that holds them."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2

from bcnet import __version__, storage
from bcnet.report.target import OPENING
from bcnet.report.verdict import Verdict

_MOST_ROWS = 100


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Facts:
    lines: Mapping[str, Sequence[str]]
    """By title. A title with no lines is left out."""


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]
    """The headings come first."""
    text_columns: int = 1
    """The rest hold numbers."""


@dataclass(frozen=True)
class Chart:
    title: str
    svg: bytes
    legend: Mapping[str, str] = field(default_factory=dict)
    """Colours by label. The page sets it, so no file name passes through the plotting library."""


class Picture(NamedTuple):
    jpeg: bytes
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]
    columns: int


Block = Text | Facts | Table | Chart | Gallery


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subject: str
    """What the report is about: a recording or a model."""
    verdict: Verdict
    sections: Sequence[Section]

    def write(self, path: storage.PathLike) -> None:
        """Write one HTML file that needs no other."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("bcnet.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
        environment.filters["kind"] = lambda block: type(block).__name__.lower()
        template = environment.get_template("page.html")
        html = OPENING + template.render(page=self, version=__version__, most_rows=_MOST_ROWS)
        # File names need not be valid text.
        storage.write_whole(path, html.encode(errors="backslashreplace"))
