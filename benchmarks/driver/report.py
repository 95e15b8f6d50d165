"""Markdown tables of medians: a row for each workload and a column for each collector."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from .catalogue import Collector, Family
from .measure import Run, Status

# A median, or the text that explains why there is none.
Cell = float | str
Column = list[Cell]

_ABSENT = "-"
_BEST_PEER = "best peer"


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    decimals: int
    compared: bool = True  # Whether means and ratios make sense.


MAIN_METRICS = (
    Metric("seconds", "Time (s)", 2),
    Metric("cpu_seconds", "CPU time (s)", 2),
    Metric("stall_max_ms", "Worst stall (ms)", 1),
    Metric("peak_rss_mib", "Peak RSS (MiB)", 0),
)
PAUSE_METRICS = (
    Metric("log_pause_max_ms", "Worst pause (ms)", 2),
    Metric("log_pause_p99_ms", "99th percentile pause (ms)", 2),
    Metric("log_young_max_ms", "Worst young pause (ms)", 2),
    Metric("log_mixed_max_ms", "Worst mixed pause (ms)", 2),
    Metric("log_full_pauses", "Full pauses", 0, compared=False),
)
DETAIL_METRICS = (
    Metric("stall_p99_ms", "99th percentile stall (ms)", 3),
    Metric("stall_p999_ms", "99.9th percentile stall (ms)", 3),
    Metric("stall_p9999_ms", "99.99th percentile stall (ms)", 3),
    Metric("young_collections", "Young collections", 0, compared=False),
    Metric("full_collections", "Full collections", 0, compared=False),
    Metric("copied_bytes", "Copied bytes", 0, compared=False),
    Metric("pause_total_ms", "Total pause (ms)", 1, compared=False),
)


def render(runs: Sequence[Run], metrics: Sequence[Metric]) -> str:
    sections = []
    for factor in dict.fromkeys(run.case.heap_factor for run in runs):
        heap = "No heap size given" if factor is None else f"Heap of {factor:g} times the live size"
        chosen = [run for run in runs if run.case.heap_factor == factor]
        sections.append(f"## {heap}")
        sections += filter(None, (_section(chosen, metric) for metric in metrics))
    return "\n\n".join(sections)


def _section(runs: Sequence[Run], metric: Metric) -> str:
    labels = list(dict.fromkeys(run.case.workload.label for run in runs))
    columns = {
        collector: [median_of(runs, label, collector, metric.key) for label in labels]
        for collector in dict.fromkeys(run.case.collector for run in runs)
        if metric in MAIN_METRICS or _reports(runs, collector, metric)
    }
    if not columns:
        return ""
    shown = [(each.name, cells, metric.decimals) for each, cells in columns.items()]
    if metric.compared:
        shown += [(title, cells, 2) for title, cells in _ratio_columns(columns).items()]

    texts = [["workload", *labels, "geometric mean"]]
    for title, cells, decimals in shown:
        texts.append([title, *(_text(cell, decimals) for cell in cells), _mean(cells, decimals)])
    if not metric.compared:
        texts = [column[:-1] for column in texts]
    return f"### {metric.title}\n\n{_table(texts)}"


def _reports(runs: Sequence[Run], collector: Collector, metric: Metric) -> bool:
    return any(run.case.collector == collector and metric.key in run.metrics for run in runs)


def median_of(runs: Sequence[Run], label: str, collector: Collector, key: str) -> Cell:
    """One bad run spoils the cell, since a median of the rest would flatter the collector."""
    own = [r for r in runs if r.case.workload.label == label and r.case.collector == collector]
    for run in own:
        if run.status is not Status.OK:
            return str(run.status.value)
    values = [run.metrics[key] for run in own if key in run.metrics]
    return median(values) if values else _ABSENT


def _ratio_columns(columns: dict[Collector, Column]) -> dict[str, Column]:
    """The first Gleaner column over each of the others: below 1, it is ahead."""
    subject = next((each for each in columns if each.family is Family.GLEANER), None)
    if subject is None:
        return {}
    others = {each.name: cells for each, cells in columns.items() if each != subject}
    peers = [cells for each, cells in columns.items() if each.family is not Family.GLEANER]
    if len(peers) > 1:
        others[_BEST_PEER] = [min(_numbers(r), default=_ABSENT) for r in zip(*peers, strict=True)]
    return {
        f"{subject.name} / {name}": list(map(_ratio, columns[subject], cells))
        for name, cells in others.items()
    }


def _ratio(own: Cell, other: Cell) -> Cell:
    if isinstance(own, str) or isinstance(other, str) or other == 0:
        return _ABSENT
    return own / other


def _numbers(cells: Sequence[Cell]) -> list[float]:
    return [cell for cell in cells if not isinstance(cell, str) and cell > 0]


def _mean(cells: Column, decimals: int) -> str:
    """Says so when it covers only some of the workloads."""
    values = _numbers(cells)
    if not values:
        return _ABSENT
    coverage = "" if len(values) == len(cells) else f" ({len(values)} of {len(cells)})"
    return _text(geometric_mean(values), decimals) + coverage


def _text(cell: Cell, decimals: int) -> str:
    return cell if isinstance(cell, str) else f"{cell:,.{decimals}f}"


def _table(columns: Sequence[Sequence[str]]) -> str:
    padded = []
    for index, column in enumerate(columns):
        width = max(3, *map(len, column))
        cells = [text.rjust(width) if index else text.ljust(width) for text in column]
        cells.insert(1, "-" * (width - 1) + (":" if index else "-"))
        padded.append(cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
