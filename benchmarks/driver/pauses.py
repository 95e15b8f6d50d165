"""Pause statistics from a log in HotSpot's format, which Gleaner shares."""

import math
import re

# ZGC puts the generation before the name.
_PAUSE = re.compile(r"GC\(\d+\) (?:[YyO]: )?Pause (.*) (\d+\.\d+)ms$", re.MULTILINE)


def pause_statistics(log: str) -> dict[str, float]:
    """Leaves out the figures for kinds of pause that did not occur."""
    pauses = [(name, float(millis)) for name, millis in _PAUSE.findall(log)]
    if not pauses:
        return {}
    ordered = sorted(millis for _, millis in pauses)
    statistics = {
        "log_pause_max_ms": ordered[-1],
        "log_pause_p99_ms": ordered[math.ceil(0.99 * len(ordered)) - 1],
        "log_full_pauses": sum(name.startswith("Full") for name, _ in pauses),
    }
    for name, millis in pauses:
        if name.startswith("Young"):
            key = "log_mixed_max_ms" if "(Mixed)" in name else "log_young_max_ms"
            statistics[key] = max(millis, statistics.get(key, 0))
    return statistics
