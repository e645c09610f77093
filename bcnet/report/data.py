"""The report on a set of recordings, and the sections that a training report shares with it."""

import numpy as np

from bcnet.errors import BcnetError
from bcnet.models.networks import NETWORKS
from bcnet.options import DataOptions, TrainOptions
from bcnet.pipeline.examples import Selection, select_examples, with_data_defaults
from bcnet.records import Data
from bcnet.report import charts, illustration
from bcnet.report.data_verdict import data_verdict, refused_verdict
from bcnet.report.page import Block, Facts, Gallery, Page, Section, Table, Text
from bcnet.report.pictures import picture, spell_steering, steering_axis
from bcnet.report.summary import Summary, counted, summarise
from bcnet.report.timeline import Timeline
from bcnet.rig import CAMERAS, CENTER, LEFT, RIGHT, STEERING_SCALE
from bcnet.view import View

# The example frame steers more than this share of the others, so that mirroring shows.
_EXAMPLE_QUANTILE = 0.9


def data_page(data: Data) -> Page:
    """The data, and what training with the default settings would make of it."""
    options, summary = with_data_defaults(TrainOptions(), data), summarise(data)
    view = NETWORKS[options.model].view(data.frame_size)
    try:
        selection = select_examples(data, None, options)
        verdict = data_verdict(summary, selection)
    except BcnetError as refusal:
        selection, verdict = None, refused_verdict(refusal)
    first, *others = summary.sources
    return Page(
        "Data report",
        first + f" and {len(others):,} more" * bool(others),
        verdict,
        data_sections(data, summary, selection, options, view),
    )


def data_sections(
    data: Data, summary: Summary, selection: Selection | None, options: DataOptions, view: View
) -> list[Section]:
    """`selection` is None where nothing can be trained on."""
    return [
        Section("The data", [Facts(summary.facts())]),
        Section("Steering and speed", [*_histograms(data, selection, options), *_over_time(data)]),
        *(_examples(selection, options, view) if selection else []),
        Section("What was dropped", _dropped(data, summary, selection)),
    ]


def _histograms(data: Data, selection: Selection | None, options: DataOptions) -> list[Block]:
    recorded, unit = data.frames["steering"], data.steering_unit
    shown = [("As recorded", recorded, "frames", charts.GREY)]
    if selection:
        labels = illustration.corrected_steering(selection.training, options)
        changes = {
            f"smoothed over {options.smoothing:g} s": options.smoothing,
            f"side cameras corrected by ±{options.correction:g}": (
                options.correction and (selection.training.cameras != CENTER).any()
            ),
            "mirrored": options.mirror,
        }
        made = ", ".join(change for change, applies in changes.items() if applies) or "unchanged"
        labels = np.append(labels, -labels) if options.mirror else labels
        shown.append((f"As trained on: {made}", labels, "examples", charts.COLOURS[0]))
    reach = max(0.1 * STEERING_SCALE[unit], *(np.abs(values).max() for _, values, *_ in shown))
    return [
        charts.histogram(title, values, reach, steering_axis(unit), noun, colour)
        for title, values, noun, colour in shown
    ]


def _over_time(data: Data) -> list[Block]:
    timeline = Timeline(data)

    def chart(field: str, axis: str) -> Block:
        if np.isnan(data.frames[field]).all():
            return Text(f"This data holds no {field}.")
        line = charts.Line("", charts.COLOURS[0], timeline.x, data.frames[field])
        return charts.line_chart(f"{field.title()} over time", [line], timeline.label, axis)

    return [chart("steering", steering_axis(data.steering_unit)), chart("speed", "mph")]


def _examples(selection: Selection, options: DataOptions, view: View) -> list[Section]:
    training = selection.training
    data, unit = training.data, training.data.steering_unit
    cameras_in_row = np.bincount(training.rows)[training.rows]
    fullest = np.flatnonzero(cameras_in_row == cameras_in_row.max())
    by_steering = fullest[np.argsort(np.abs(training.targets[fullest, 0]))]
    row = int(training.rows[by_steering[int(_EXAMPLE_QUANTILE * len(fullest))]])
    chosen = training.take(training.rows == row)
    corrected = illustration.corrected_steering(chosen, options).tolist()
    labels = dict(zip(chosen.cameras.tolist(), corrected, strict=True))

    def label(steering: float | None) -> str:
        return "not trained on" if steering is None else f"label {spell_steering(steering, unit)}"

    cameras = [
        picture(data.pixels(row, camera), CAMERAS[camera].title(), label(labels.get(camera)))
        for camera in (LEFT, CENTER, RIGHT)
        if data.frames["digest"][row, camera]
    ]
    recorded = f"recorded steering {spell_steering(data.frames['steering'][row], unit)}"
    sides = (
        "A side camera sees what a car off its path would see, so its label steers back."
        if len(cameras) > 1
        else "There is only a centre camera."
    )
    frame, steering = data.pixels(row, min(labels)), labels[min(labels)]
    steps = [picture(frame, "As recorded", recorded)] + [
        picture(step.pixels, step.name, label(step.steering))
        for step in illustration.steps(frame, steering, unit, view, options)
    ]
    introduction = f"{Timeline(data).image_name(row)}, with {recorded}. {sides}"
    return [
        Section("Cameras", [Text(introduction), Gallery(cameras, 3)]),
        Section("From frame to example", [Text(_explain(options, view)), Gallery(steps, 4)]),
    ]


def _explain(options: DataOptions, view: View) -> str:
    changes = {
        f"moves it sideways by up to {counted(options.shift or 0, 'pixel')}": options.shift,
        f"changes its brightness by up to {options.lighting:.0%}": options.lighting,
    }
    made = " and ".join(change for change, amount in changes.items() if amount)
    return (
        "The label is the smoothed steering. " * bool(options.smoothing)
        + f"The network sees rows {view.top} to {view.bottom} of an image."
        + f" Each epoch {made}, at random; this is the extreme." * bool(made)
    )


def _dropped(data: Data, summary: Summary, selection: Selection | None) -> list[Block]:
    timeline = Timeline(data)
    dropped = dict(selection.dropped) if selection else {}
    if selection and selection.validation.data is data and len(selection.validation):
        dropped["held out for validation"] = selection.validation.rows
    table = [[why, f"{len(rows):,}", timeline.place(rows.min())] for why, rows in dropped.items()]
    unread = {**summary.left_out, "given twice": summary.duplicates}
    table += [[why, f"{count:,}", ""] for why, count in unread.items() if count]
    blocks: list[Block] = [Table([["Not trained on", "frames", "first at"], *table])] * bool(table)
    if summary.damage:
        damage = [
            [entry.place, entry.cause, "the row" if entry.whole_row else "a side image"]
            for entry in summary.damage
        ]
        blocks.append(Table([["Damaged", "cause", "cost"], *damage], text_columns=3))
    if not selection:
        blocks.append(Text("No frame is left to train on."))
    return blocks or [Text("Nothing was dropped.")]
