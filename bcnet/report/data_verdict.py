"""Whether a set of recordings is fit to train on."""

from collections.abc import Iterator

import numpy as np

from bcnet.errors import BcnetError
from bcnet.pipeline.examples import Selection
from bcnet.report.summary import Summary, counted
from bcnet.report.verdict import BAD, GOOD, WARNING, Finding, Verdict

_HEADLINES = {
    GOOD: "This data is ready to train on.",
    WARNING: "You can train on this data, but it has weak spots.",
    BAD: "This data cannot teach a network to steer.",
}
_ENOUGH_FRAMES = 1000  # about a lap and a half of the simulator
_LOPSIDED_RATIO = 3
_MOSTLY_STRAIGHT = 0.8
_MUCH_DROPPED = 0.25


def data_verdict(summary: Summary, selection: Selection) -> Verdict:
    findings = list(weak_spots(summary, selection))
    if not any(finding.level == BAD for finding in findings):
        amount = (
            f"Training would use {counted(len(selection.training), 'image')}, "
            f"and hold out {counted(len(selection.validation), 'frame')} for validation."
        )
        advice = "Train with bcnet-train, then score the model on another lap with bcnet-eval."
        findings.append(Finding(GOOD, amount, advice))
    return Verdict.by_level(_HEADLINES, findings)


def refused_verdict(refusal: BcnetError) -> Verdict:
    advice = "Record the car moving forward, or keep slow frames with bcnet-train --min-speed 0."
    return Verdict(_HEADLINES[BAD], [Finding(BAD, f"{refusal}.", advice)])


def weak_spots(summary: Summary, selection: Selection) -> Iterator[Finding]:
    left, straight, right = summary.balance
    bends = "Record more bends, steering smoothly with a mouse or a gamepad."
    if summary.steering.lowest == summary.steering.highest:
        yield Finding(BAD, "The steering is the same in every frame.", bends)
        return
    usable = len(np.unique(selection.training.rows))
    if usable < _ENOUGH_FRAMES:
        statement = f"There is little to learn from: {counted(usable, 'frame')} for training."
        yield Finding(WARNING, statement, "Record at least two whole laps.")
    if straight > _MOSTLY_STRAIGHT:
        yield Finding(WARNING, f"{straight:.0%} of the frames steer straight ahead.", bends)
    if max(left, right) > _LOPSIDED_RATIO * min(left, right):
        statement = f"The steering is lopsided: {left:.0%} of frames go left and {right:.0%} right."
        yield Finding(WARNING, statement, "Record a lap in the other direction.")
    if not (summary.images["left"] or summary.images["right"]):
        yield Finding(
            WARNING,
            "There are no side cameras to show the way back to the middle of the road.",
            "Record recoveries: start at the road's edge, and steer back to its middle.",
        )
    dropped = sum(map(len, selection.dropped.values())) / summary.frames
    if dropped > _MUCH_DROPPED:
        why = max(selection.dropped, key=lambda why: len(selection.dropped[why]))
        statement = f"{dropped:.0%} of the frames are dropped, most of them as {why}."
        yield Finding(WARNING, statement, "Check the reasons under “What was dropped”.")
    if summary.damage:
        statement = f"Damage was skipped in {counted(len(summary.damage), 'place')}."
        yield Finding(WARNING, statement, "Restore the files named under “What was dropped”.")
