#!/usr/bin/env python3
"""Compares Gleaner with Boehm and HotSpot. See --help."""

import json
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from driver import BenchmarkError, arguments, report
from driver.build import build
from driver.measure import Case, Run, Settings, Status, command_for, measure


def measure_all(cases: Sequence[Case], rounds: int, settings: Settings) -> Iterator[Run]:
    """Goes round all cases in turn, so that the machine's drift falls on every collector alike."""
    given_up = set()
    for number in range(1, rounds + 1):
        for case in cases:
            if case in given_up:
                continue
            run = measure(case, settings)
            if run.status is Status.OK:
                outcome = f"{run.metrics['seconds']:.2f} s"
            else:
                outcome = run.status.value
                given_up.add(case)
            print(f"[{number}/{rounds}] {describe(case)}: {outcome}", file=sys.stderr)
            yield run


def describe(case: Case) -> str:
    heap = f" in {case.heap_mib} MiB" if case.heap_mib else ""
    return f"{case.workload.label} on {case.collector.name}{heap}"


def find_errors(runs: Sequence[Run]) -> list[str]:
    errors = [f"{describe(run.case)}: {run.error}" for run in runs if run.status is Status.FAILED]
    checksums: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for run in runs:
        if run.checksum:
            checksums[run.case.workload.label].add((run.case.collector.name, run.checksum))
    for label, pairs in checksums.items():
        if len({checksum for _, checksum in pairs}) > 1:
            listing = ", ".join(f"{name} {checksum}" for name, checksum in sorted(pairs))
            errors.append(f"{label}: checksums differ: {listing}")
    return errors


def write_json(path: Path, runs: Sequence[Run], settings: Settings) -> None:
    records = [
        {
            "workload": run.case.workload.label,
            "live_mib": run.case.workload.live_mib,
            "collector": run.case.collector.name,
            "heap_factor": run.case.heap_factor,
            "heap_mib": run.case.heap_mib,
            "status": run.status.value,
            "checksum": run.checksum,
            **run.metrics,
        }
        for run in runs
    ]
    path.write_text(json.dumps({"settings": asdict(settings), "runs": records}, indent=2) + "\n")


def main() -> None:
    args = arguments.parse()
    settings = Settings(
        work_scale=args.work,
        threads=args.threads,
        gleaner_options=args.gleaner_options,
        one_core=args.one_core,
        pauses=args.pauses,
        timeout_seconds=args.timeout,
    )
    cases = [
        Case(replace(workload, live_mib=workload.live_mib * args.scale), collector, factor)
        for factor in args.heap_factors
        for workload in args.workloads
        for collector in args.collectors
    ]
    if args.dry_run:
        print("\n".join(shlex.join(command_for(case, settings)) for case in cases))
        return
    if not args.no_build:
        build(args.collectors)
    if args.build_only:
        return

    runs = list(measure_all(cases, args.runs, settings))
    metrics = [
        *report.MAIN_METRICS,
        *(report.PAUSE_METRICS if args.pauses else ()),
        *(report.DETAIL_METRICS if args.details else ()),
    ]
    print(report.render(runs, metrics))
    if args.json:
        write_json(args.json, runs, settings)
    if args.plots:
        from driver import plots  # Only here, since matplotlib is optional.

        plots.draw(runs, args.plots)
    if errors := find_errors(runs):
        raise BenchmarkError("\n".join(errors))


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
