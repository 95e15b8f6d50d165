"""The workloads and collectors that the driver knows."""

from dataclasses import dataclass
from enum import Enum, auto

# Peak live MiB on Gleaner at scale 1. Each workload's C file shows the arithmetic.
_DEFAULT = {
    "trees": 96,
    "populate": 56,
    "lru": 360,
    "splay": 150,
    "queue": 200,
    "persistent": 80,
    "churn": 192,
    "fragment": 150,
    "warehouse": 128,
    "phases": 96,
}
# Other shapes, which show whether gains on the default set carry over.
_EXTRA = {"json": 96, "tables": 104, "pipeline": 64, "graph": 128}
LIVE_MIB = {**_DEFAULT, **_EXTRA, "bigram": 400}
WORKLOAD_SETS = {"default": list(_DEFAULT), "extra": list(_EXTRA), "all": list(LIVE_MIB)}


@dataclass(frozen=True)
class Workload:
    """A program at a live size. The label tells two sizes of one program apart."""

    label: str
    name: str
    live_mib: float

    @property
    def live_scale(self) -> float:
        return self.live_mib / LIVE_MIB[self.name]


class Family(Enum):
    GLEANER = auto()
    BOEHM = auto()
    HOTSPOT = auto()


@dataclass(frozen=True)
class Collector:
    name: str
    family: Family
    binary: str = ""  # The C build that it runs; HotSpot has none.
    option: str = ""  # What selects it: Gleaner options, or a JVM flag.


COLLECTORS = {
    collector.name: collector
    for collector in (
        Collector("gleaner", Family.GLEANER, "gleaner"),
        Collector("gleaner-exported", Family.GLEANER, "gleaner-exported"),
        Collector("gleaner-dlopen", Family.GLEANER, "gleaner-dlopen"),
        Collector("gleaner-concurrent", Family.GLEANER, "gleaner-load-barriers", "mode=concurrent"),
        Collector("gleaner-passive", Family.GLEANER, "gleaner", "mode=passive,moving=off"),
        Collector("boehm", Family.BOEHM, "boehm"),
        Collector("g1", Family.HOTSPOT, option="-XX:+UseG1GC"),
        Collector("parallel", Family.HOTSPOT, option="-XX:+UseParallelGC"),
        Collector("shenandoah", Family.HOTSPOT, option="-XX:+UseShenandoahGC"),
        Collector("zgc", Family.HOTSPOT, option="-XX:+UseZGC"),
    )
}
COLLECTOR_SETS = {
    "default": ["gleaner", "boehm", "g1", "parallel"],
    "native": [name for name, collector in COLLECTORS.items() if collector.binary],
    "all": list(COLLECTORS),
}
