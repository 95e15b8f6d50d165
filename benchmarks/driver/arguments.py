"""The command line."""

import argparse
import importlib.util
import math
from collections.abc import Mapping
from pathlib import Path

from .catalogue import COLLECTOR_SETS, COLLECTORS, LIVE_MIB, WORKLOAD_SETS, Collector, Workload

_MAX_THREADS = 64

_DESCRIPTION = """\
Builds the benchmark suite, runs it, and prints Markdown tables of medians. Ratios are Gleaner's
figure over the other's, so below 1 is better. A crash or a checksum that differs is an error."""

_EPILOG = f"""\
workloads, with their live MiB:
  default   {" ".join(f"{name}:{LIVE_MIB[name]}" for name in WORKLOAD_SETS["default"][:5])}
            {" ".join(f"{name}:{LIVE_MIB[name]}" for name in WORKLOAD_SETS["default"][5:])}
  extra     {" ".join(f"{name}:{LIVE_MIB[name]}" for name in WORKLOAD_SETS["extra"])}
  all       both sets, and bigram:{LIVE_MIB["bigram"]}

collectors:
  default   {" ".join(COLLECTOR_SETS["default"])}
  native    {" ".join(COLLECTOR_SETS["native"])}
  all       native, and on HotSpot 25 (from JAVA_HOME or PATH): g1 parallel shenandoah zgc

examples:
  benchmarks/run.py -w extra -f 1.5,2.5,none
  benchmarks/run.py -w bigram:4096 -c gleaner,g1 -f 2 -n 1 --pauses --timeout 600
  benchmarks/run.py -w warehouse --threads 64 -o pause-goal=5ms

to profile one run (--dry-run prints the command for any other):
  benchmarks/run.py --build-only -c gleaner
  perf record -g target/benchmarks/gleaner splay --options min-heap=376m,max-heap=376m"""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "-w",
        "--workloads",
        type=_workloads,
        default="default",
        metavar="LIST",
        help="names or sets, separated by commas; NAME:MIB sets a live size",
    )
    add(
        "-c",
        "--collectors",
        type=_collectors,
        default="default",
        metavar="LIST",
        help="names or sets, separated by commas",
    )
    add(
        "-f",
        "--heap-factors",
        type=_heap_factors,
        default="2.5",
        metavar="LIST",
        help="heap sizes as multiples of the live size, or 'none' for no size (default: 2.5)",
    )
    add("-n", "--runs", type=_count, default=3, help="runs of each case (default: 3)")
    add("-o", "--gleaner-options", default="", metavar="OPTIONS", help="added to the driver's own")
    add("--scale", type=_positive, default=1.0, help="scales the live size, heap and work")
    add("--work", type=_positive, default=1.0, help="scales the work alone")
    add("--threads", type=_threads, help="for populate, churn, warehouse and pipeline; up to 64")
    add("--one-core", action="store_true", help="confine each run to one CPU")
    add("--timeout", type=_positive, default=60.0, help="seconds for each run (default: 60)")
    add("--pauses", action="store_true", help="add pause statistics from GC logs")
    add("--details", action="store_true", help="add stall percentiles and Gleaner's counters")
    add("--json", type=Path, metavar="FILE", help="write every run's raw results")
    add("--plots", type=Path, metavar="FOLDER", help="draw plots there; needs matplotlib")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--no-build", action="store_true", help="use what is built already")
    only("--build-only", action="store_true", help="build for the chosen collectors and stop")
    only("--dry-run", action="store_true", help="print the commands and stop")
    args = parser.parse_args()
    if args.plots and not args.plots.is_dir():
        parser.error(f"--plots: {args.plots} is not a folder")
    if args.plots and not any(args.heap_factors):
        parser.error("--plots needs a heap factor other than 'none'")
    if args.plots and not importlib.util.find_spec("matplotlib"):
        parser.error("--plots needs matplotlib: pip install matplotlib")
    return args


def _expand(text: str, sets: Mapping[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(name for item in text.split(",") for name in sets.get(item, [item])))


def _workloads(text: str) -> list[Workload]:
    workloads = []
    for label in _expand(text, WORKLOAD_SETS):
        name, colon, size = label.partition(":")
        if name not in LIVE_MIB:
            raise argparse.ArgumentTypeError(f"unknown workload {name!r}")
        workloads.append(Workload(label, name, _positive(size) if colon else LIVE_MIB[name]))
    return workloads


def _collectors(text: str) -> list[Collector]:
    try:
        return [COLLECTORS[name] for name in _expand(text, COLLECTOR_SETS)]
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"unknown collector {name}") from None


def _heap_factors(text: str) -> list[float | None]:
    factors = (None if item == "none" else _positive(item) for item in text.split(","))
    return list(dict.fromkeys(factors))


def _positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return number


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _threads(text: str) -> int:
    if _count(text) > _MAX_THREADS:
        raise argparse.ArgumentTypeError(f"the most is {_MAX_THREADS}")
    return int(text)
