"""Runs one workload on one collector, and reads its result."""

import math
import mmap
import os
import subprocess
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from . import BenchmarkError
from .build import CLASSES, OUTPUT, java_tool
from .catalogue import Collector, Family, Workload
from .pauses import pause_statistics

LOGS = OUTPUT / "logs"
_EXIT_OUT_OF_MEMORY = 3


@dataclass(frozen=True)
class Settings:
    """What all runs have in common."""

    work_scale: float
    threads: int | None
    gleaner_options: str
    one_core: bool
    pauses: bool
    timeout_seconds: float


@dataclass(frozen=True)
class Case:
    workload: Workload
    collector: Collector
    heap_factor: float | None  # None leaves the size to the collector.

    @property
    def heap_mib(self) -> int | None:
        if self.heap_factor is None:
            return None
        # HotSpot rounds up to 2 MiB, and every collector must get the same.
        return 2 * math.ceil(self.workload.live_mib * self.heap_factor / 2)

    @property
    def log(self) -> Path:
        size = f"{self.heap_mib}m" if self.heap_mib else "unsized"
        label = self.workload.label.replace(":", "-")
        return LOGS / f"{label}-{self.collector.name}-{size}.log"


class Status(str, Enum):
    OK = "ok"
    OUT_OF_MEMORY = "no memory"
    TIMED_OUT = "timed out"
    FAILED = "failed"


@dataclass(frozen=True)
class Run:
    case: Case
    status: Status
    checksum: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    error: str = ""


def command_for(case: Case, settings: Settings) -> list[str]:
    if case.collector.family is Family.HOTSPOT:
        command = [java_tool("java"), *_jvm_flags(case, settings), "Main", case.workload.name]
    else:
        command = [str(OUTPUT / case.collector.binary), case.workload.name]
        if options := _native_options(case, settings):
            command += ["--options", options]
    command += ["--live", repr(case.workload.live_scale), "--work", repr(settings.work_scale)]
    if settings.threads:
        command += ["--threads", str(settings.threads)]
    if settings.one_core:
        command = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *command]
    return command


def measure(case: Case, settings: Settings) -> Run:
    if settings.pauses:
        LOGS.mkdir(parents=True, exist_ok=True)
        case.log.unlink(missing_ok=True)
    command = command_for(case, settings)
    _warm_memory(math.ceil((case.heap_mib or 3 * case.workload.live_mib) * 1.2) + 64)
    try:
        process = subprocess.run(
            command, capture_output=True, text=True, timeout=settings.timeout_seconds, check=False
        )
    except subprocess.TimeoutExpired:
        return Run(case, Status.TIMED_OUT)
    except FileNotFoundError:
        raise BenchmarkError(f"cannot find {command[0]}") from None
    if process.returncode == _EXIT_OUT_OF_MEMORY:
        return Run(case, Status.OUT_OF_MEMORY)
    results = [line for line in process.stdout.splitlines() if line.startswith("workload=")]
    if process.returncode != 0 or not results:
        error = f"exit status {process.returncode}\n{process.stdout}{process.stderr}"
        return Run(case, Status.FAILED, error=error.strip())

    fields = dict(pair.split("=") for pair in results[0].split()[1:])
    checksum = fields.pop("checksum")
    metrics = {key: float(value) for key, value in fields.items()}
    if settings.pauses and case.log.exists():
        metrics |= pause_statistics(case.log.read_text())
    return Run(case, Status.OK, checksum, metrics)


def _warm_memory(mebibytes: int) -> None:
    """Touches and frees as much memory as the run will use.

    A virtual machine's host takes back pages that stay free. Getting them again is so slow that
    it would otherwise decide the result for whichever collector ran first.
    """
    with mmap.mmap(-1, mebibytes << 20, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


def _jvm_flags(case: Case, settings: Settings) -> list[str]:
    flags = [case.collector.option, "-XX:+UseTransparentHugePages", "-XX:+ExitOnOutOfMemoryError"]
    if case.heap_mib:
        flags += [f"-Xms{case.heap_mib}m", f"-Xmx{case.heap_mib}m"]
    if settings.pauses:
        # ZGC logs its pauses only as phases.
        tags = "gc,gc+phases" if case.collector.name == "zgc" else "gc"
        flags.append(f"-Xlog:{tags}:file={case.log}")
    return [*flags, "-cp", str(CLASSES)]


def _native_options(case: Case, settings: Settings) -> str:
    if case.collector.family is Family.BOEHM:
        return f"heap={case.heap_mib}m" if case.heap_mib else ""
    options = [case.collector.option]
    if case.heap_mib:
        options += [f"min-heap={case.heap_mib}m", f"max-heap={case.heap_mib}m"]
    if settings.pauses:
        options += ["log=gc", f"log-file={case.log}"]
    return ",".join(filter(None, [*options, settings.gleaner_options]))
