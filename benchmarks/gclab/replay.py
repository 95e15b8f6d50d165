#!/usr/bin/env python3
"""Records the warehouse workload's GCLAB events, and replays them under two sizing policies."""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from driver import BenchmarkError
from driver.build import build
from driver.catalogue import COLLECTORS, LIVE_MIB, Collector, Workload
from driver.measure import Case, Settings, command_for

KIB, MIB = 1 << 10, 1 << 20
LEAST_BUFFER = 2 * KIB
# Gleaner's largest buffer, and the largest in the post's histograms.
LIMITS = {"256K": 256 * KIB, "32M": 32 * MIB}
# HotSpot's OldPLABSize, TargetSurvivorRatio, TargetPLABWastePct and PLABWeight.
FIRST_SIZE, SURVIVOR_RATIO, WASTE_PERCENT, WEIGHT = 8 * KIB, 50, 10, 0.75

EVENT = re.compile(r"gleaner::heap::lab\] (?:pause|(\d+) (\w+) (refill|retire) (\d+))$", re.M)

# For each collection, the bytes that each thread copied.
Demand = Sequence[Sequence[int]]


@dataclass
class Cost:
    refills: int = 0
    volume: int = 0

    def add(self, refills: int, size: int) -> None:
        self.refills += refills
        self.volume += refills * size


@dataclass
class Collection:
    """The bytes that each thread copied since the last pause, and in the pause that ends this."""

    concurrent: Counter[str] = field(default_factory=Counter)
    paused: Counter[str] = field(default_factory=Counter)


def record(collector: Collector, args: argparse.Namespace) -> tuple[str, int]:
    """Returns the trace, and the bytes that the collector itself counts as copied."""
    case = Case(Workload("warehouse", "warehouse", LIVE_MIB["warehouse"]), collector, 2.5)
    settings = Settings(
        work_scale=args.work,
        threads=args.threads,
        gleaner_options="heuristics=aggressive",
        one_core=False,
        pauses=False,
        timeout_seconds=300,
    )
    run = subprocess.run(
        command_for(case, settings),
        env={**os.environ, "GLEANER_LOG": "gleaner::heap::lab=trace"},
        capture_output=True,
        text=True,
        timeout=settings.timeout_seconds,
        check=False,
    )
    if run.returncode != 0:
        raise BenchmarkError(f"{collector.name} failed: {run.stderr[-500:]}")
    metrics = dict(pair.split("=") for pair in run.stdout.split())
    return run.stderr, int(metrics["copied_bytes"])


def parse(trace: str) -> tuple[list[Collection], Cost]:
    """Returns the demand, as refilled less retired bytes, and what the real run paid for it."""
    collections, recorded = [Collection()], Cost()
    last_refills: dict[str, int] = {}
    is_paused = False
    for thread, kind, action, amount in EVENT.findall(trace):
        current = collections[-1]
        if not thread:
            collections.append(Collection())
            last_refills, is_paused = {}, False
            continue
        # A pause begins by retiring every buffer.
        is_paused |= action == "retire"
        if kind != "Gclab":
            continue
        size = int(amount)
        if action == "refill":
            recorded.add(1, size)
            (current.paused if is_paused else current.concurrent)[thread] += size
            if not is_paused:
                last_refills[thread] = size
        elif thread in current.paused:
            current.paused[thread] -= size
        else:
            # The pause logs other threads' buffers under its own id, so the owner is unknown.
            for owner, last in last_refills.items():
                current.concurrent[owner] -= size * last // sum(last_refills.values())
    return collections, recorded


def demand_of(collections: Sequence[Collection], with_pauses: bool) -> Demand:
    def amounts(each: Collection) -> list[int]:
        both = [*each.concurrent.values(), *(each.paused.values() if with_pauses else ())]
        return [amount for amount in both if amount > 0]

    return [copied for each in collections if (copied := amounts(each))]


def replay_doubling(demand: Demand, limit: int) -> Cost:
    cost = Cost()
    for collection in demand:
        for left in collection:
            size = LEAST_BUFFER
            while left > 0:
                cost.add(1, size)
                left, size = left - size, min(2 * size, limit)
    return cost


def replay_global(demand: Demand, limit: int) -> Cost:
    """One size for all threads, adjusted after each collection as HotSpot's PLABStats did."""
    cost, average = Cost(), float(FIRST_SIZE)
    for collection in demand:
        size = min(max(int(average), LEAST_BUFFER), limit)
        refills = sum(-(-copied // size) for copied in collection)
        cost.add(refills, size)
        used = sum(collection)
        unused_share = 1 - used / (refills * size)
        target_refills = max(1, int(unused_share * SURVIVOR_RATIO / WASTE_PERCENT))
        average += WEIGHT * (used / (target_refills * len(collection)) - average)
    return cost


def row(label: str, limit: str, before: Cost, after: Cost) -> str:
    refills = f"{before.refills} | {after.refills} | {after.refills / before.refills - 1:+.0%}"
    volumes = f"{before.volume / MIB:.0f} | {after.volume / MIB:.0f}"
    return (
        f"| {label} | {limit} | {refills} | {volumes} | {after.volume / before.volume - 1:+.0%} |"
    )


def rows(label: str, demand: Demand) -> Iterator[str]:
    if not demand:
        raise BenchmarkError(f"nothing was copied for '{label}'; try a larger --work")
    for name, limit in LIMITS.items():
        yield row(label, name, replay_global(demand, limit), replay_doubling(demand, limit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=4, help="warehouses (4)")
    parser.add_argument("--work", type=float, default=1, help="scales the transactions (1)")
    parser.add_argument("--no-build", action="store_true", help="use the binaries as they are")
    args = parser.parse_args()
    runs = {"concurrent": COLLECTORS["gleaner-concurrent"], "generational": COLLECTORS["gleaner"]}
    if not args.no_build:
        build(list(runs.values()))

    table = [
        "| Copying | Largest buffer | Refills, global | Doubling | Change "
        "| MiB, global | Doubling | Change |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
        row("The post", "32M", Cost(8078, 20101 * MIB), Cost(3770, 14344 * MIB)),
    ]
    for mode, collector in runs.items():
        trace, copied = record(collector, args)
        collections, recorded = parse(trace)
        demand = demand_of(collections, with_pauses=True)
        if mode == "concurrent":
            table += rows(f"mode={mode}, outside pauses", demand_of(collections, with_pauses=False))
        table += rows(f"mode={mode}, all", demand)
        print(
            f"mode={mode}: recorded {recorded.refills} refills of {recorded.volume / MIB:.0f} MiB "
            f"in {len(demand)} collections; derived {sum(map(sum, demand)) / MIB:.0f} MiB copied, "
            f"where the collector counts {copied / MIB:.0f}"
        )
    print("", *table, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
