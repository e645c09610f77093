"""The report on a training run."""

from collections.abc import Iterator

import numpy as np

from bcnet.report import charts
from bcnet.report.data import data_sections
from bcnet.report.data_verdict import weak_spots
from bcnet.report.page import Chart, Facts, Page, Section, Table, Text
from bcnet.report.summary import counted, summarise
from bcnet.report.verdict import BAD, GOOD, WARNING, Finding, Verdict
from bcnet.training.forward import Forward
from bcnet.training.result import LOSS_LABELS, TrainResult, draw_losses

# As shares of the error of the best constant answer, and of the best epoch's.
_LEARNED, _OVERFITTED = 0.95, 1.15
_STILL_FALLING = 0.8  # of the epoch before


def training_page(result: TrainResult) -> Page:
    selection = result.selection
    data = selection.training.data
    summary = summarise(data)
    constant = (
        float(selection.validation.targets.var(axis=0).mean()) if len(selection.validation) else 0
    )
    headline, first = _judge(result, constant)
    findings = [first, *_trends(result), *weak_spots(summary, selection)]
    losses = (
        "Training loss is against smoothed steering on augmented images, and validation loss "
        "against the steering as recorded, so compare each curve only with itself."
    )
    sections = [
        Section("Loss", [_loss_chart(result, constant), Text(losses)]),
        Section("Speed and memory", [_performance(result)]),
        Section("Network", [_layers(result)]),
        Section("Settings", [_settings(result)]),
        *data_sections(data, summary, selection, result.options, Forward(result.model).view),
    ]
    return Page("Training report", result.output, Verdict(headline, findings), sections)


def _judge(result: TrainResult, constant: float) -> tuple[str, Finding]:
    """A headline, and the finding behind it."""
    if "val_loss" not in result.history or not constant:
        why = (
            "The validation frames all steer alike"
            if len(result.selection.validation)
            else "There was no validation data"
        )
        advice = "Record another lap, and score the model on it with bcnet-eval."
        return "The model is trained, but nothing has tested it.", Finding(
            WARNING, f"{why}.", advice
        )
    loss = result.history["val_loss"][-1]
    statement = (
        f"On {counted(len(result.selection.validation), 'validation frame')} its error is "
        f"{loss:.4f}, and that of the best constant answer is {constant:.4f}."
    )
    if loss > _LEARNED * constant:
        advice = "Record more laps, or train for more epochs with -n."
        return "The model does no better than a constant answer.", Finding(BAD, statement, advice)
    advice = (
        "A low error does not prove that it can drive. Score it on a lap that it has not seen, "
        "with bcnet-eval --report."
    )
    headline = f"The model has learned: it beats a constant answer by {1 - loss / constant:.0%}."
    return headline, Finding(GOOD, statement, advice)


def _trends(result: TrainResult) -> Iterator[Finding]:
    losses = result.history.get("val_loss", [])
    if losses and losses[-1] > _OVERFITTED * min(losses):
        best = int(np.argmin(losses)) + 1
        statement = f"Validation loss was lowest after epoch {best}, and has risen since."
        yield Finding(WARNING, statement, f"Train with -n {best}, or on more laps.")
    elif len(losses) > 1 and losses[-1] < _STILL_FALLING * losses[-2]:
        statement = "Validation loss was still falling fast at the end."
        yield Finding(WARNING, statement, f"Try more epochs, such as -n {2 * len(losses)}.")


@charts.house_style
def _loss_chart(result: TrainResult, constant: float) -> Chart:
    axes = charts.new_axes(3)
    axes.margins(y=0.2)
    axes.set_prop_cycle(color=charts.COLOURS)
    legend = {
        label: colour
        for (name, label), colour in zip(LOSS_LABELS.items(), charts.COLOURS, strict=False)
        if name in result.history
    }
    if constant:
        axes.axhline(constant, color=charts.GREY, linestyle="--")
        legend["the best constant answer, on validation"] = charts.GREY
    draw_losses(axes, result.history)
    return charts.finish(axes, "Loss by epoch", legend)


def _performance(result: TrainResult) -> Facts:
    speed = result.performance
    facts = {
        "Speed": f"{speed.images_per_second:,.0f} images/s, in {speed.precision}",
        "Time": f"{speed.seconds:,.1f} s in all",
        "Peak memory": f"{speed.peak_memory_bytes / 1e9:.2f} GB",
        "Hardware": speed.hardware,
        "Limit": f"{speed.limit}: steps waited for input {speed.waiting_share:.0%} of the time",
        "Cached": f"{speed.cached_share:.0%} of the images",
    }
    return Facts({title: [line] for title, line in facts.items()})


def _layers(result: TrainResult) -> Table:
    rows = [
        [
            layer.name,
            type(layer).__name__,
            " × ".join(map(str, layer.output.shape[1:])),
            f"{layer.count_params():,}",
        ]
        for layer in result.model.layers
    ]
    total = ["total", "", "", f"{result.model.count_params():,}"]
    return Table([["Layer", "kind", "output", "parameters"], *rows, total], text_columns=2)


def _settings(result: TrainResult) -> Facts:
    def spell(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    record = result.to_json()
    values = record["settings"] | record["versions"]
    lines = {name.replace("_", "-"): [spell(v)] for name, v in values.items() if v is not None}
    if result.selection.validation.data is not result.selection.training.data:
        del lines["validation-share"]
        lines["validation"] = record["data"]["validation"]
    return Facts(lines)
