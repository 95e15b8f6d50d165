"""Draws time against heap size, and stall percentiles. It needs matplotlib."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from .catalogue import Collector
from .measure import Run
from .report import median_of

_PANELS_PER_ROW = 5
_USUAL_FACTOR = 2.5
_PERCENTILES = {
    "99%": "stall_p99_ms",
    "99.9%": "stall_p999_ms",
    "99.99%": "stall_p9999_ms",
    "worst": "stall_max_ms",
}


def draw(runs: Sequence[Run], folder: Path) -> None:
    by_factor = {
        factor: [run for run in runs if run.case.heap_factor == factor]
        for factor in sorted({run.case.heap_factor for run in runs if run.case.heap_factor})
    }
    labels = list(dict.fromkeys(run.case.workload.label for run in runs))
    collectors = list(dict.fromkeys(run.case.collector for run in runs))
    usual = min(by_factor, key=lambda factor: abs(factor - _USUAL_FACTOR))
    _times(by_factor, labels, collectors).savefig(folder / "time-by-heap.png")
    _stalls(by_factor[usual], usual, labels, collectors).savefig(folder / "stalls.png")


def _value(runs: Sequence[Run], label: str, collector: Collector, key: str) -> float:
    cell = median_of(runs, label, collector, key)
    return math.nan if isinstance(cell, str) else cell


def _times(
    by_factor: dict[float, list[Run]], labels: Sequence[str], collectors: Sequence[Collector]
) -> Figure:
    rows, columns = math.ceil(len(labels) / _PANELS_PER_ROW), min(len(labels), _PANELS_PER_ROW)
    figure = Figure(figsize=(max(2.3 * columns, 7), 2.1 * rows + 1), layout="constrained")
    for position, label in enumerate(labels, 1):
        panel = figure.add_subplot(rows, columns, position, title=label, xscale="log")
        for collector in collectors:
            seconds = [_value(runs, label, collector, "seconds") for runs in by_factor.values()]
            panel.plot(list(by_factor), seconds, "o-", markersize=4, label=collector.name)
        panel.set_xticks(list(by_factor), [f"{factor:g}" for factor in by_factor])
        panel.minorticks_off()
        panel.set_ylim(bottom=0)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.supxlabel("Heap size over live size. A missing point ran out of memory or time.")
    figure.supylabel("Seconds")
    return figure


def _stalls(
    runs: Sequence[Run], factor: float, labels: Sequence[str], collectors: Sequence[Collector]
) -> Figure:
    def is_finished(label: str) -> bool:
        return not any(math.isnan(_value(runs, label, each, "seconds")) for each in collectors)

    finished = list(filter(is_finished, labels))
    figure = Figure(figsize=(7, 4), layout="constrained")
    title = f"Stalls at {factor:g} times the live size, geometric mean of {len(finished)} workloads"
    panel = figure.add_subplot(title=title, ylabel="Milliseconds", yscale="log")
    for collector in collectors if finished else ():
        means = [
            geometric_mean(_value(runs, label, collector, key) for label in finished)
            for key in _PERCENTILES.values()
        ]
        panel.plot(list(_PERCENTILES), means, "o-", label=collector.name)
    panel.yaxis.set_major_formatter("{x:g}")
    panel.grid(axis="y", alpha=0.3)
    panel.legend()
    return figure
