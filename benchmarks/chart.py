"""The tables that have peers, as bar charts."""

import statistics

from matplotlib.figure import Figure

from benchmarks.harness import Table

_OURS, _THEIRS = "#1f6fb2", "#a9b4bf"


def draw(tables: list[Table], hardware: str, path: str) -> None:
    tables = [
        table for table in tables if table.ratios and next(iter(table.runs)).startswith("bcnet")
    ]
    if not tables:
        return
    rows = (len(tables) + 1) // 2
    figure = Figure(figsize=(12, 0.5 + 1.9 * rows), layout="constrained")
    figure.suptitle(f"Median and range on {hardware}")
    for number, table in enumerate(tables, 1):
        axes = figure.add_subplot(rows, 2, number)
        for place, name in enumerate(table.runs):
            values = table.values(name)
            middle = statistics.median(values)
            spread = [[middle - min(values)], [max(values) - middle]]
            axes.barh(name.replace("`", ""), middle, xerr=spread, color=_THEIRS if place else _OURS)
        axes.set_title(f"{table.title.replace('`', '')} ({table.measure})", fontsize=10, loc="left")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=80)
