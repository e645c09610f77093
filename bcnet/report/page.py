"""The pieces that every report is made of, and the HTML page that holds them."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import jinja2

from bcnet import __version__, storage
from bcnet.report.target import OPENING

Level = Literal["bad", "warning", "good"]
BAD: Level = "bad"
WARNING: Level = "warning"
GOOD: Level = "good"

_GRAVEST_FIRST = (BAD, WARNING, GOOD)
_MOST_ROWS = 100


class Finding(NamedTuple):
    level: Level
    statement: str
    advice: str = ""


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: Sequence[Finding]

    @classmethod
    def by_level(cls, headlines: Mapping[Level, str], findings: Sequence[Finding]) -> "Verdict":
        """With the headline for the gravest of the findings."""
        return cls(headlines[cls("", findings).level], findings)

    @property
    def level(self) -> Level:
        return min((finding.level for finding in self.findings), key=_GRAVEST_FIRST.index)

    @property
    def next_steps(self) -> list[str]:
        """The most urgent first, each once."""
        findings = sorted(self.findings, key=lambda finding: _GRAVEST_FIRST.index(finding.level))
        return list(dict.fromkeys(finding.advice for finding in findings if finding.advice))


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
