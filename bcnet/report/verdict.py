"""What a report opens with: a headline, its grounds, and what to do next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Level = Literal["bad", "warning", "good"]
BAD: Level = "bad"
WARNING: Level = "warning"
GOOD: Level = "good"

_GRAVEST_FIRST = (BAD, WARNING, GOOD)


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
